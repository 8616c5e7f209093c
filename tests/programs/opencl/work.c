/* What OpenCL makes hard: shared kernels, their parameters, and work on host memory. */
#include "fixture.h"

#include <pthread.h>

enum {
    THREADS = 4,
    ROUNDS = 500,
};

static const char source[] =
    "\xef\xbb\xbf"
    "typedef struct { int a, b, c; } triple;\r\n"
    "kernel void add(global uint *to, uint n) { *to += n * SCALE; }\r\n"
    "kernel void mixed(float3 v, triple t, local int *l) {}\r\n"
    "kernel void own(global int *o) { local volatile int l[25];\r\n"
    "  l[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); *o = l[*o]; }\r\n"
    "kernel void early(local int *l, int n) {}\r\n"
    "kernel void picture(read_only image2d_t i) {}\r\n";
static const accel_launch single = ACCEL_LAUNCH_1D(1, 1);
static accel_module *loaded;
static accel_kernel *add;

static int load(void **state)
{
    (void)state;
    accel_module_options options = {.struct_size = sizeof options, .build_options = "-DSCALE=2"};
    OK(accel_module_load_memory(devices[0], source, sizeof source, &options, &loaded));
    OK(accel_kernel_create(loaded, "add", &add));
    return 0;
}

static int unload(void **state)
{
    (void)state;
    accel_kernel_release(add);
    accel_module_release(loaded);
    return 0;
}

static accel_status launch_add(accel_queue *on, accel_buffer *to, uint32_t n)
{
    accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(to), ACCEL_ARGUMENT_VALUE(n)};
    return accel_queue_launch(on, add, &single, arguments, 2);
}

typedef struct adder {
    pthread_t thread;
    accel_queue *queue;
    accel_buffer *sum;
    uint32_t n;
    accel_status status;
} adder;

static void *keep_adding(void *argument)
{
    adder *own = argument;
    for (int i = 0; i < ROUNDS && own->status == ACCEL_OK; i++)
        own->status = launch_add(own->queue, own->sum, own->n);
    return NULL;
}

static void threads_that_share_a_kernel_keep_their_arguments(void **state)
{
    (void)state;
    adder adders[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        adder *own = &adders[i];
        *own = (adder){.sum = new_buffer(devices[0], ACCEL_MEMORY_DEVICE, 4), .n = i + 1};
        OK(accel_queue_create(devices[0], NULL, &own->queue));
        OK(accel_queue_fill(own->queue, own->sum, 0, 4, "", 1));
    }
    for (adder *own = adders; own < adders + THREADS; own++)
        assert_int_equal(pthread_create(&own->thread, NULL, keep_adding, own), 0);
    for (adder *own = adders; own < adders + THREADS; own++)
        pthread_join(own->thread, NULL);
    for (adder *own = adders; own < adders + THREADS; own++) {
        OK(own->status);
        assert_int_equal(word_at(own->queue, own->sum, 0), 2 * ROUNDS * own->n);
        accel_buffer_release(own->sum);
        accel_queue_release(own->queue);
    }
}

static void parameters_are_checked(void **state)
{
    (void)state;
    accel_kernel *kernel = NULL;
    GIVES(ACCEL_ERROR_UNSUPPORTED, "only the last", accel_kernel_create(loaded, "early", &kernel));
    GIVES(ACCEL_ERROR_UNSUPPORTED, "neither", accel_kernel_create(loaded, "picture", &kernel));
    GIVES(ACCEL_ERROR_NOT_FOUND, "absent", accel_kernel_create(loaded, "absent", &kernel));
    uint32_t words[4] = {0};
    accel_argument arguments[] = {{words, 8}, {words, 12}};
    REFUSED("must be a buffer", accel_queue_launch(queue, add, &single, arguments, 2));
    OK(accel_kernel_create(loaded, "mixed", &kernel));
    assert_int_equal(accel_kernel_get_info(kernel)->argument_count, 2);
    REFUSED("must have 16", accel_queue_launch(queue, kernel, &single, arguments, 2));
    arguments[0].bytes = 16;
    OK(accel_queue_launch(queue, kernel, &single, arguments, 2));
    OK(accel_queue_wait(queue, PATIENCE_MS));
    accel_kernel_release(kernel);
}

static void a_failed_build_gives_its_log(void **state)
{
    (void)state;
    char log[4096];
    accel_module *broken = NULL;
    accel_module_options options = {sizeof options, 0, NULL, log, sizeof log, 0, 0};
    GIVES(ACCEL_ERROR_BAD_FORMAT, "SCALE",
          accel_module_load_memory(devices[0], source, sizeof source, &options, &broken));
    assert_non_null(strstr(log, "undeclared identifier"));
    options.build_options = "-no-such-option";
    REFUSED("BUILD_OPTIONS",
            accel_module_load_memory(devices[0], source, sizeof source, &options, &broken));
}

static void a_kernels_own_local_memory_counts_in_whole_kib(void **state)
{
    (void)state;
    accel_kernel *own = NULL;
    OK(accel_kernel_create(loaded, "own", &own));
    assert_int_equal(accel_kernel_get_info(own)->max_shared_bytes,
                     accel_device_capabilities(devices[0])->max_shared_bytes - 1024);
    accel_kernel_release(own);
}

static void a_view_of_shared_memory_is_the_hosts_too(void **state)
{
    (void)state;
    size_t step = accel_device_capabilities(devices[0])->view_alignment_bytes;
    accel_buffer *shared = new_buffer(devices[0], ACCEL_MEMORY_SHARED, 2 * step);
    accel_buffer *view = NULL;
    OK(accel_buffer_view(shared, step, 4, &view));
    uint32_t *word = accel_buffer_host_pointer(view);
    for (uint32_t round = 0; round < 2; round++) {
        *word = round;
        OK(launch_add(queue, view, 5));
        OK(accel_queue_wait(queue, ACCEL_FOREVER));
        assert_int_equal(*word, round + 10);
    }
    accel_buffer_release(view);
    accel_buffer_release(shared);
}

static void host_memory_is_filled_and_copied_in_several_parts(void **state)
{
    (void)state;
    const size_t count = (9 << 20) / 4 + 3;
    accel_buffer *from = new_buffer(devices[0], ACCEL_MEMORY_HOST, 4 * count);
    accel_buffer *to = new_buffer(devices[0], ACCEL_MEMORY_HOST, 4 * count + 4);
    uint32_t *sent = accel_buffer_host_pointer(from);
    uint32_t *got = accel_buffer_host_pointer(to);
    for (uint32_t i = 0; i < count; i++)
        sent[i] = i;
    got[count] = 99;
    OK(accel_queue_copy(queue, to, 0, from, 0, 4 * count));
    OK(accel_queue_fill(queue, from, 4, 4 * count - 4, &(uint32_t){0x01020304}, 4));
    OK(accel_queue_wait(queue, ACCEL_FOREVER));
    size_t wrong = got[count] != 99;
    for (uint32_t i = 0; i < count; i++)
        wrong += got[i] != i || sent[i] != (i ? 0x01020304 : 0);
    assert_int_equal(wrong, 0);
    accel_buffer_release(from);
    accel_buffer_release(to);
}

int run_work_cases(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(threads_that_share_a_kernel_keep_their_arguments),
        cmocka_unit_test(parameters_are_checked),
        cmocka_unit_test(a_failed_build_gives_its_log),
        cmocka_unit_test(a_kernels_own_local_memory_counts_in_whole_kib),
        cmocka_unit_test(a_view_of_shared_memory_is_the_hosts_too),
        cmocka_unit_test(host_memory_is_filled_and_copied_in_several_parts),
    };
    return cmocka_run_group_tests(cases, load, unload);
}
