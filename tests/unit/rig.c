#include "rig.h"

#include <stdlib.h>

accel_context *context;
rig rigs[2];
rig *const first = &rigs[0];
rig *const second = &rigs[1];
const accel_launch single = ACCEL_LAUNCH_1D(1, 1);

accel_kernel *kernel_from(accel_device *device, const char *path, const char *name)
{
    const void *image = NULL;
    size_t bytes = 0;
    accel_module *loaded = NULL;
    accel_kernel *kernel = NULL;
    assert_ok(accel_device_test_image(device, &image, &bytes));
    assert_ok(path ? accel_module_load(device, path, NULL, &loaded)
                   : accel_module_load_memory(device, image, bytes, NULL, &loaded));
    assert_ok(accel_kernel_create(loaded, name, &kernel));
    accel_module_release(loaded);
    return kernel;
}

int set_up(void **state)
{
    (void)state;
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    accel_queue_options brief = {sizeof brief, 0, 30000};
    options.plugin_path = BUILD_DIR "/tests/plugins/flawed";
    options.backends = "flawed";
    options.flags = ACCEL_CONTEXT_NO_PROBE;
    assert_ok(accel_context_create(&options, &context));
    for (int i = 0; i < 2; i++) {
        rig *r = &rigs[i];
        r->is_open = 0;
        assert_ok(accel_acquire(context, i ? "flawed:1" : "flawed:0", NULL, &r->device));
        assert_ok(accel_queue_create(r->device, &brief, &r->queue));
        assert_ok(accel_buffer_create(r->device, ACCEL_MEMORY_DEVICE, BYTES, &r->buffer));
        r->saxpy = kernel_from(r->device, NULL, "accel_test_saxpy");
        r->gate = kernel_from(r->device, GATE_KERNELS, "gate");
    }
    return 0;
}

int tear_down(void **state)
{
    (void)state;
    unsetenv("FLAW");
    accel_context_release(context);
    for (rig *r = rigs; r < rigs + 2; r++) {
        r->is_open = 1;
        accel_device_release(r->device);
        accel_queue_release(r->queue);
        accel_buffer_release(r->buffer);
        accel_kernel_release(r->saxpy);
        accel_kernel_release(r->gate);
    }
    return 0;
}

void hold(rig *r)
{
    atomic_int *word = &r->is_open;
    assert_ok(accel_queue_launch(r->queue, r->gate, &single,
                                 &(accel_argument)ACCEL_ARGUMENT_VALUE(word), 1));
}

void assert_usable(rig *r)
{
    char text[6] = "";
    assert_ok(accel_queue_write(r->queue, r->buffer, 7, "works", 6));
    assert_ok(accel_queue_read(r->queue, text, r->buffer, 7, 6));
    assert_ok(accel_queue_wait(r->queue, ACCEL_FOREVER));
    assert_string_equal(text, "works");
}
