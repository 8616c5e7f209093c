/* cuda-stories NAME: tells one story, on a machine with two cards. */
#include "stories.h"

#include <dlfcn.h>
#include <string.h>

card cards[2];
accel_context *library;
static const story *chosen;

void *find_symbol(const char *name)
{
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    assert_non_null(address);
    return address;
}

CUcontext current_context(void)
{
    CUcontext context;
    assert_cu(cuCtxGetCurrent, &context);
    return context;
}

accel_kernel *test_kernel(accel_device *device, const char *name)
{
    const void *image;
    size_t bytes;
    accel_module *loaded;
    accel_kernel *kernel;
    assert_ok(accel_device_test_image(device, &image, &bytes));
    assert_ok(accel_module_load_memory(device, image, bytes, NULL, &loaded));
    assert_ok(accel_kernel_create(loaded, name, &kernel));
    accel_module_release(loaded);
    return kernel;
}

accel_status number(const card *on, accel_queue *queue, accel_buffer *buffer)
{
    return accel_queue_launch(queue, on->index, &(accel_launch)ACCEL_LAUNCH_1D(1, WORDS),
                              &(accel_argument)ACCEL_ARGUMENT_BUFFER(buffer), 1);
}

void assert_words(accel_queue *queue, accel_buffer *buffer, uint32_t first, uint32_t step)
{
    uint32_t words[WORDS];
    assert_ok(accel_queue_read(queue, words, buffer, 0, BYTES));
    assert_ok(accel_queue_wait(queue, PATIENCE_MS));
    for (uint32_t i = 0; i < WORDS; i++)
        assert_int_equal(words[i], first + i * step);
}

static void tell(void **state)
{
    (void)state;
    assert_ok(accel_context_create(NULL, &library));
    for (card *c = cards; c < cards + 2; c++) {
        assert_ok(accel_acquire(library, c == cards ? "cuda:0" : "cuda:1", NULL, &c->device));
        assert_ok(accel_queue_create(c->device, NULL, &c->queue));
        assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, BYTES, &c->buffer));
        c->index = test_kernel(c->device, "accel_test_index");
    }
    assert_null(current_context());
    chosen->tell();
    for (card *c = cards; c < cards + 2; c++) {
        accel_kernel_release(c->index);
        accel_buffer_release(c->buffer);
        accel_queue_release(c->queue);
        accel_device_release(c->device);
    }
    accel_context_release(library);
    assert_null(current_context());
}

int main(int argc, char **argv)
{
    const story *lists[] = {interop_stories, fault_stories};
    for (size_t i = 0; argc == 2 && i < sizeof lists / sizeof *lists; i++)
        for (chosen = lists[i]; chosen->name; chosen++)
            if (strcmp(chosen->name, argv[1]) == 0)
                return cmocka_run_group_tests((struct CMUnitTest[]){cmocka_unit_test(tell)}, NULL,
                                              NULL);
    return 2;
}
