/* What the core adds to every backend: checks, timeouts, lifetimes, staging, loss and forks.
 * accel-conform covers what the backends do. */
#include "rig.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void null_handles_are_named(void **state)
{
    (void)state;
    accel_buffer *buffer = first->buffer;
    accel_queue *queue;
    accel_event *event;
    accel_module *loaded;
    accel_kernel *kernel;
    int32_t reached;
    int64_t ns;
    assert_invalid(accel_buffer_create(NULL, 0, 1, &buffer), "device is NULL");
    assert_null(buffer);
    assert_invalid(accel_buffer_create(first->device, 0, 1, NULL), "out_buffer is NULL");
    assert_invalid(accel_buffer_pin(first->device, NULL, 1, 0, &buffer), "memory is NULL");
    assert_invalid(accel_buffer_view(NULL, 0, 1, &buffer), "parent is NULL");
    assert_invalid(accel_buffer_wrap(first->device, 0, 1, &buffer), "native is NULL");
    assert_invalid(accel_queue_create(NULL, NULL, &queue), "device is NULL");
    assert_invalid(accel_queue_fill(first->queue, first->buffer, 0, 1, NULL, 1), "pattern is NULL");
    assert_invalid(accel_queue_write(first->queue, NULL, 0, "", 1), "to is NULL");
    assert_invalid(accel_queue_read(first->queue, NULL, first->buffer, 0, 1), "to is NULL");
    assert_invalid(accel_queue_copy(first->queue, first->buffer, 0, NULL, 0, 1), "from is NULL");
    assert_invalid(accel_queue_wait(NULL, 0), "queue is NULL");
    assert_invalid(accel_queue_record(NULL, &event), "queue is NULL");
    assert_invalid(accel_queue_after(first->queue, NULL), "event is NULL");
    assert_invalid(accel_event_wait(NULL, 0), "event is NULL");
    assert_invalid(accel_event_query(NULL, &reached), "event is NULL");
    assert_invalid(accel_event_elapsed(NULL, NULL, &ns), "start is NULL");
    assert_invalid(accel_module_load_memory(first->device, NULL, 1, NULL, &loaded),
                   "image is NULL");
    assert_invalid(accel_kernel_create(NULL, "k", &kernel), "is NULL");
    assert_invalid(accel_queue_launch(NULL, first->gate, &single, NULL, 0), "queue is NULL");
    assert_invalid(accel_queue_launch(first->queue, NULL, &single, NULL, 0), "kernel is NULL");
    assert_invalid(accel_queue_launch(first->queue, first->gate, NULL, NULL, 0), "launch is NULL");
    assert_invalid(accel_queue_launch(first->queue, first->gate, &single, NULL, 1),
                   "arguments is NULL");
    assert_null(accel_device_capabilities(NULL));
    assert_int_equal(accel_buffer_bytes(NULL), 0);
    assert_usable(first);
}

static void ranges_are_checked(void **state)
{
    (void)state;
    accel_queue *queue = first->queue;
    accel_buffer *buffer = first->buffer;
    accel_buffer *other = NULL;
    char data[16] = "";
    assert_invalid(accel_queue_write(queue, buffer, BYTES - 1, data, 2), "2 bytes at offset 4095");
    assert_invalid(accel_queue_write(queue, buffer, SIZE_MAX, data, 2), "do not fit");
    assert_invalid(accel_queue_read(queue, data, buffer, 2, SIZE_MAX), "do not fit");
    assert_invalid(accel_queue_copy(queue, buffer, 0, buffer, SIZE_MAX - 3, 8), "do not fit");
    assert_invalid(accel_queue_copy(queue, buffer, 0, buffer, 7, 8), "overlap");
    assert_ok(accel_queue_copy(queue, buffer, 0, buffer, 8, 8));
    assert_ok(accel_queue_write(queue, buffer, BYTES, NULL, 0));
    assert_invalid(accel_queue_fill(queue, buffer, 0, 6, data, 3), "1, 2 or 4");
    assert_invalid(accel_queue_fill(queue, buffer, 2, 4, data, 4), "not aligned");
    assert_invalid(accel_queue_fill(queue, buffer, 0, 6, data, 4), "not aligned");
    assert_invalid(accel_queue_wait(queue, -2), "ACCEL_FOREVER");

    assert_invalid(accel_buffer_create(first->device, 7, 1, &other), "7 is not a kind");
    assert_fails(
        accel_buffer_create(first->device, 0, SIZE_MAX, &other), ACCEL_ERROR_OUT_OF_MEMORY,
        "flawed:0: allocating: 18446744073709551615 bytes are more than its largest buffer");
    assert_invalid(accel_buffer_view(buffer, 16, SIZE_MAX - 8, &other), "do not fit");
    assert_invalid(accel_buffer_view(buffer, 8, 8, &other), "multiple of 16");
    assert_invalid(accel_buffer_pin(first->device, data, SIZE_MAX, 0, &other), "past the end");

    assert_ok(accel_buffer_view(buffer, 16, 32, &other));
    assert_invalid(accel_queue_write(queue, other, 31, data, 2), "a buffer of 32 bytes");
    assert_invalid(accel_queue_copy(queue, other, 0, buffer, 20, 8), "overlap");
    accel_buffer_release(other);
    assert_ok(accel_buffer_pin(first->device, data, sizeof data, ACCEL_PIN_READ_ONLY, &other));
    assert_invalid(accel_queue_copy(queue, other, 0, buffer, 0, 1), "read-only");
    accel_buffer_release(other);
    assert_usable(first);
}

static void launches_are_checked(void **state)
{
    (void)state;
    uint32_t n = 0;
    double wide = 1;
    accel_argument good[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(n),
                             ACCEL_ARGUMENT_BUFFER(first->buffer),
                             ACCEL_ARGUMENT_BUFFER(first->buffer)};
    const struct {
        accel_launch launch;
        const char *message;
    } shapes[] = {
        {{32, {0, 1, 1}, {0, 1, 1}, 0}, "block[0] is 0"},
        {{32, {1, 1, 65536}, {1, 1, 1}, 0}, "grid[2] is 65536, and the limit is 65535"},
        {{32, {1, 1, 1}, {UINT32_MAX - 1, 1, 1}, 0}, "block[0] is 4294967294"},
        {{32, {1, 1, 1}, {1 << 16, 1 << 16, 1}, 0}, "a block has 4294967296 threads"},
        {{32, {1, 1, 1}, {1, 1, 1}, 4097}, "4097 bytes of shared memory, and the limit is 4096"},
        {{0, {1, 1, 1}, {1, 1, 1}, 0}, "struct_size is 0"},
    };
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        assert_invalid(accel_queue_launch(first->queue, first->saxpy, &shapes[i].launch, good, 4),
                       shapes[i].message);
    assert_ok(accel_queue_launch(first->queue, first->saxpy, &(accel_launch){32, {2}, {3}, 4096},
                                 good, 4));
    assert_invalid(accel_queue_launch(first->queue, first->saxpy, &single, good, 3),
                   "flawed:0: launching accel_test_saxpy: it takes 4 arguments, not 3");

    const struct {
        size_t position;
        accel_argument argument;
        const char *message;
    } wrong[] = {
        {1, ACCEL_ARGUMENT_VALUE(wide), "argument 1 has 8 bytes, and must have 4"},
        {0, ACCEL_ARGUMENT_BUFFER(first->buffer), "argument 0 must be a value"},
        {1, {NULL, 4}, "argument 1 is NULL"},
        {1, ACCEL_ARGUMENT_BUFFER(NULL), "argument 1 must be a value"},
        {3, ACCEL_ARGUMENT_BUFFER(second->buffer),
         "belongs to flawed:1, but the kernel to flawed:0"},
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        accel_argument arguments[4];
        memcpy(arguments, good, sizeof good);
        arguments[wrong[i].position] = wrong[i].argument;
        assert_invalid(accel_queue_launch(first->queue, first->saxpy, &single, arguments, 4),
                       wrong[i].message);
    }
    assert_usable(first);
}

static void devices_are_not_mixed(void **state)
{
    (void)state;
    accel_device *again = NULL;
    accel_queue *queue = NULL;
    assert_invalid(accel_queue_write(first->queue, second->buffer, 0, "", 1),
                   "the buffer belongs to flawed:1, but the queue to flawed:0");
    assert_invalid(accel_queue_copy(first->queue, second->buffer, 0, second->buffer, 8, 1),
                   "flawed:1");
    assert_invalid(accel_queue_launch(first->queue, second->gate, &single, NULL, 0),
                   "the kernel belongs");
    assert_ok(accel_acquire(context, "flawed:0", NULL, &again));
    assert_ok(accel_queue_create(again, NULL, &queue));
    assert_invalid(accel_queue_fill(queue, first->buffer, 0, 1, "", 1), "two separate openings");
    accel_queue_release(queue);
    accel_device_release(again);
}

static void bad_images_say_why(void **state)
{
    (void)state;
    const void *image = NULL;
    size_t bytes = 0;
    accel_module *loaded = NULL;
    assert_ok(accel_device_test_image(first->device, &image, &bytes));
    for (size_t length = 0; length < bytes; length += 61)
        assert_fails(accel_module_load_memory(first->device, image, length, NULL, &loaded),
                     ACCEL_ERROR_BAD_FORMAT, "flawed:0");
    unsigned char *foreign = memcpy(calloc(1, bytes + 19), image, bytes);
    foreign[18] ^= 1; /* e_machine */
    assert_fails(accel_module_load_memory(first->device, foreign, bytes, NULL, &loaded),
                 ACCEL_ERROR_INCOMPATIBLE, "flaw_1");
    free(foreign);
    assert_fails(accel_module_load(first->device, "/no/such", NULL, &loaded), ACCEL_ERROR_IO,
                 "/no/such");
    assert_fails(accel_module_load(first->device, "/", NULL, &loaded), ACCEL_ERROR_IO, "directory");

    char log[64];
    accel_module_options options = {sizeof options, 0, "-O9", log, sizeof log, 0, 0};
    setenv("FLAW", "logs", 1);
    assert_fails(accel_module_load_memory(first->device, "junk", 4, &options, &loaded),
                 ACCEL_ERROR_BAD_FORMAT, "\nline 2: -O9");
    assert_string_equal(log, "line 1: \\x1b[31mwarning\nline 2: -O9");
    options.log_bytes = 5;
    assert_ok(accel_module_load_memory(first->device, image, bytes, &options, &loaded));
    assert_string_equal(log, "line");
    accel_module_release(loaded);
}

static void a_hung_device_gives_timeouts(void **state)
{
    (void)state;
    accel_queue_options impatient = {sizeof impatient, ACCEL_QUEUE_TIMING, 20};
    accel_queue *waiter = NULL;
    accel_event *event = NULL;
    int32_t reached = 1;
    int64_t ns;
    hold(first);
    assert_ok(accel_queue_record(first->queue, &event));
    assert_fails(accel_queue_wait(first->queue, 0), ACCEL_ERROR_TIMEOUT, "flawed:0");
    assert_fails(accel_queue_wait(first->queue, 20), ACCEL_ERROR_TIMEOUT, "not done after 20 ms");
    assert_fails(accel_event_wait(event, 5), ACCEL_ERROR_TIMEOUT, "after 5 ms");
    assert_ok(accel_event_query(event, &reached));
    assert_false(reached);
    assert_invalid(accel_event_elapsed(event, event, &ns), "ACCEL_QUEUE_TIMING");
    assert_ok(accel_queue_create(second->device, &impatient, &waiter));
    assert_fails(accel_queue_after(waiter, event), ACCEL_ERROR_TIMEOUT, "after 20 ms");
    assert_usable(second);

    first->is_open = 1;
    assert_ok(accel_event_wait(event, 30000));
    assert_usable(first);
    accel_event_release(event);
    accel_queue_release(waiter);
}

/* Under a sanitizer, an early free shows as a use after it. */
static void releases_wait_for_the_work_but_do_not_block(void **state)
{
    (void)state;
    accel_buffer *own = NULL;
    accel_buffer *foreign = NULL;
    char text[2] = "";
    assert_ok(accel_buffer_create(first->device, ACCEL_MEMORY_DEVICE, 1 << 20, &own));
    assert_ok(accel_buffer_create(second->device, ACCEL_MEMORY_HOST, 1 << 20, &foreign));
    memset(accel_buffer_host_pointer(foreign), 'x', 1 << 20);
    hold(first);
    assert_ok(accel_queue_copy(first->queue, own, 0, foreign, 0, 1 << 20));
    assert_ok(accel_queue_read(first->queue, text, own, 999999, 1));
    accel_buffer_release(own);
    accel_buffer_release(foreign);
    accel_kernel_release(first->gate);
    first->gate = NULL;
    first->is_open = 1;
    assert_ok(accel_queue_wait(first->queue, 30000));
    assert_string_equal(text, "x");
}

static void *open_soon(void *r)
{
    usleep(50000);
    ((rig *)r)->is_open = 1;
    return NULL;
}

static void memory_pinned_for_another_device_is_the_callers_after_its_release(void **state)
{
    (void)state;
    char mine[] = "kept";
    char back[sizeof mine] = "";
    accel_buffer *pinned = NULL;
    pthread_t opener;
    assert_ok(accel_buffer_pin(second->device, mine, sizeof mine, 0, &pinned));
    hold(first);
    assert_int_equal(pthread_create(&opener, NULL, open_soon, first), 0);
    assert_ok(accel_queue_copy(first->queue, first->buffer, 0, pinned, 0, sizeof mine));
    accel_buffer_release(pinned);
    explicit_bzero(mine, sizeof mine);
    pthread_join(opener, NULL);
    assert_ok(accel_queue_read(first->queue, back, first->buffer, 0, sizeof back));
    assert_ok(accel_queue_wait(first->queue, 30000));
    assert_string_equal(back, "kept");
}

static void long_copies_are_staged(void **state)
{
    (void)state;
    enum {
        LONG = (24 << 20) + 12345
    };
    uint32_t *data = malloc(LONG + 4);
    char *back = calloc(1, LONG);
    accel_buffer *buffers[2];
    for (uint32_t i = 0; i <= LONG / 4; i++)
        data[i] = i * 2654435761U;
    for (int i = 0; i < 2; i++)
        assert_ok(accel_buffer_create(rigs[i].device, ACCEL_MEMORY_DEVICE, LONG + 9, &buffers[i]));
    for (rig *copier = rigs; copier < rigs + 2; copier++) {
        assert_ok(accel_queue_fill(second->queue, buffers[1], 0, LONG + 9, "", 1));
        assert_ok(accel_queue_write(first->queue, buffers[0], 3, data, LONG));
        assert_ok(accel_queue_wait(rigs[copier == first].queue, ACCEL_FOREVER));
        assert_ok(accel_queue_copy(copier->queue, buffers[1], 9, buffers[0], 3, LONG));
        assert_ok(accel_queue_read(second->queue, back, buffers[1], 9, LONG));
        assert_ok(accel_queue_wait(second->queue, ACCEL_FOREVER));
        assert_true(memcmp(back, data, LONG) == 0);
    }
    accel_buffer_release(buffers[0]);
    accel_buffer_release(buffers[1]);
    free(back);
    free(data);
}

static void only_reached_events_of_one_device_are_timed(void **state)
{
    (void)state;
    accel_queue_options timed = {sizeof timed, ACCEL_QUEUE_TIMING, 0};
    accel_event *events[2];
    int64_t ns = -1;
    for (int i = 0; i < 2; i++) {
        accel_queue_release(rigs[i].queue);
        assert_ok(accel_queue_create(rigs[i].device, &timed, &rigs[i].queue));
        hold(&rigs[i]);
        assert_ok(accel_queue_record(rigs[i].queue, &events[i]));
    }
    assert_fails(accel_event_elapsed(events[0], events[0], &ns), ACCEL_ERROR_BUSY, "not been");
    assert_invalid(accel_event_elapsed(events[0], events[1], &ns), "flawed:1");
    assert_invalid(accel_event_elapsed(events[0], NULL, &ns), "end is NULL");
    assert_invalid(accel_event_wait(events[0], -2), "-2");

    accel_event_release(accel_event_retain(events[0]));
    first->is_open = second->is_open = 1;
    assert_ok(accel_event_wait(events[0], 30000));
    assert_ok(accel_event_elapsed(events[0], events[0], &ns));
    assert_int_equal(ns, 0);
    accel_event_release(events[0]);
    accel_event_release(events[1]);
}

/* A C++ image with a unique symbol is one: the loader remembers its path for good. */
static void an_image_that_cannot_be_unloaded_is_not_taken_for_the_next(void **state)
{
    (void)state;
    accel_kernel_release(kernel_from(first->device, LASTING_KERNELS, "gate"));
    accel_module *loaded;
    accel_kernel *kernel;
    assert_ok(accel_module_load(first->device, BUILD_DIR "/tests/plugins/acme/accel-acme.so", NULL,
                                &loaded));
    assert_fails(accel_kernel_create(loaded, "gate", &kernel), ACCEL_ERROR_NOT_FOUND, "gate");
    accel_module_release(loaded);
}

static void the_cpu_refuses_a_buffer_that_is_passed_as_a_value(void **state)
{
    (void)state;
    uint32_t n = 1;
    float a = 2;
    accel_buffer *buffer = first->buffer;
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(a),
                                  ACCEL_ARGUMENT_BUFFER(buffer), ACCEL_ARGUMENT_VALUE(buffer)};
    assert_invalid(accel_queue_launch(first->queue, first->saxpy, &single, arguments, 4),
                   "argument 3");
    assert_usable(first);
}

static void a_set_outlives_its_caller_and_its_module_outlives_both(void **state)
{
    (void)state;
    accel_image_set *set;
    accel_device *cpu;
    accel_module *modules[2];
    assert_ok(accel_image_set_create(&set));
    assert_invalid(accel_module_load_set(first->device, set, NULL, modules), "is empty");
    assert_invalid(accel_image_set_add(set, NULL, NULL), "path is NULL");
    assert_ok(accel_image_set_add(accel_image_set_retain(set), GATE_KERNELS, NULL));
    accel_image_set_release(set);
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    options.images = set;
    assert_ok(accel_acquire(context, "cpu", &options, &cpu));
    accel_device_release(cpu); /* with the module that nobody asked for */
    assert_ok(accel_acquire(context, "cpu", &options, &cpu));
    assert_true(accel_device_takes_format(cpu, ACCEL_FORMAT_CPU));
    assert_false(accel_device_takes_format(cpu, ACCEL_FORMAT_PTX));
    for (int i = 0; i < 2; i++)
        assert_ok(accel_module_load_set(cpu, set, NULL, &modules[i]));
    accel_image_set_release(set);
    accel_device_release(cpu);
    for (int i = 0; i < 2; i++) {
        accel_kernel *kernel;
        assert_string_equal(accel_module_get_info(modules[i])->name, GATE_KERNELS);
        assert_ok(accel_kernel_create(modules[i], "gate", &kernel));
        accel_module_release(modules[i]);
        accel_kernel_release(kernel);
    }
}

static void a_buffer_tells_its_kind(void **state)
{
    (void)state;
    for (accel_memory_kind kind = ACCEL_MEMORY_DEVICE; kind <= ACCEL_MEMORY_HOST; kind++) {
        accel_buffer *buffer;
        assert_ok(accel_buffer_create(first->device, kind, 1, &buffer));
        assert_int_equal(accel_buffer_kind(buffer), kind);
        accel_buffer_release(buffer);
    }
}

static void a_lost_device_fails_only_its_own_handles(void **state)
{
    (void)state;
    accel_buffer *buffer = NULL;
    atomic_int *word = &first->is_open;
    setenv("FLAW", "is-lost", 1);
    assert_fails(accel_queue_launch(first->queue, first->gate, &single,
                                    &(accel_argument)ACCEL_ARGUMENT_VALUE(word), 1),
                 ACCEL_ERROR_DEVICE_LOST, "flawed:0: launching: it fell off the bus");
    unsetenv("FLAW");
    assert_fails(accel_queue_wait(first->queue, 0), ACCEL_ERROR_DEVICE_LOST,
                 "lost earlier: it fell off");
    assert_fails(accel_buffer_create(first->device, 0, 1, &buffer), ACCEL_ERROR_DEVICE_LOST, "");
    assert_fails(accel_queue_copy(second->queue, second->buffer, 0, first->buffer, 0, 1),
                 ACCEL_ERROR_DEVICE_LOST, "flawed:0");
    assert_usable(second);
}

static void acquire_moves_on_from_a_full_device(void **state)
{
    (void)state;
    accel_device *device = NULL;
    accel_selection *both = NULL;
    setenv("FLAW", "first-is-full", 1);
    assert_ok(accel_acquire(context, "gpu", NULL, &device));
    assert_int_equal(accel_device_route(device)->device_index, 1);
    assert_contains(accel_device_explanation(device), "cannot allocate one byte");
    accel_device_release(device);
    assert_fails(accel_acquire_set(context, "gpu", 2, NULL, &both), ACCEL_ERROR_NO_MATCH,
                 "one byte");

    accel_acquire_options unopened = {.struct_size = sizeof unopened,
                                      .flags = ACCEL_ACQUIRE_NO_OPEN};
    accel_queue *queue = NULL;
    assert_ok(accel_acquire(context, "gpu", &unopened, &device));
    assert_fails(accel_queue_create(device, NULL, &queue), ACCEL_ERROR_UNSUPPORTED, "NO_OPEN");
    accel_device_release(device);
}

static void a_forked_child_gets_errors(void **state)
{
    accel_device *device = NULL;
    hold(first);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        bool is_right =
            accel_queue_wait(first->queue, ACCEL_FOREVER) == ACCEL_ERROR_FORKED &&
            accel_queue_launch(first->queue, first->gate, &single, NULL, 0) == ACCEL_ERROR_FORKED &&
            accel_acquire(context, "gpu", NULL, &device) != ACCEL_OK &&
            strstr(accel_last_error(), "before this process was forked") &&
            accel_acquire(context, "cpu", NULL, &device) == ACCEL_OK;
        tear_down(state);
        _exit(!is_right);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    first->is_open = 1;
    assert_usable(first);
}

static void the_cpu_runs_blocks_on_all_its_cores(void **state)
{
    (void)state;
    cpu_set_t allowed;
    accel_device *cpu = NULL;
    accel_queue *queue = NULL;
    atomic_int arrived = 0;
    atomic_int *word = &arrived;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    accel_launch launch = ACCEL_LAUNCH_1D((uint32_t)CPU_COUNT(&allowed), 1);
    assert_ok(accel_acquire(context, "cpu", NULL, &cpu));
    assert_ok(accel_queue_create(cpu, NULL, &queue));
    accel_kernel *meet = kernel_from(cpu, GATE_KERNELS, "meet");
    assert_ok(
        accel_queue_launch(queue, meet, &launch, &(accel_argument)ACCEL_ARGUMENT_VALUE(word), 1));
    assert_ok(accel_queue_wait(queue, 60000));
    assert_int_equal(arrived, launch.grid[0]);
    accel_kernel_release(meet);
    accel_queue_release(queue);
    accel_device_release(cpu);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(null_handles_are_named),
        TEST(ranges_are_checked),
        TEST(launches_are_checked),
        TEST(devices_are_not_mixed),
        TEST(bad_images_say_why),
        TEST(a_hung_device_gives_timeouts),
        TEST(releases_wait_for_the_work_but_do_not_block),
        TEST(memory_pinned_for_another_device_is_the_callers_after_its_release),
        TEST(long_copies_are_staged),
        TEST(only_reached_events_of_one_device_are_timed),
        TEST(an_image_that_cannot_be_unloaded_is_not_taken_for_the_next),
        TEST(the_cpu_refuses_a_buffer_that_is_passed_as_a_value),
        TEST(a_set_outlives_its_caller_and_its_module_outlives_both),
        TEST(a_buffer_tells_its_kind),
        TEST(a_lost_device_fails_only_its_own_handles),
        TEST(acquire_moves_on_from_a_full_device),
        TEST(a_forked_child_gets_errors),
        TEST(the_cpu_runs_blocks_on_all_its_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
