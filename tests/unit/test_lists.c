/* What the core adds for a runtime: lists, pools, strides, descriptors, and launches that leave
 * something out. accel-conform covers what the backends do. */
#include "rig.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static accel_buffer *allocate(accel_queue *queue, size_t bytes)
{
    accel_buffer *buffer = NULL;
    assert_ok(accel_queue_allocate(queue, bytes, &buffer));
    return buffer;
}

static void read_back(rig *r, void *to, accel_buffer *from, size_t bytes)
{
    assert_ok(accel_queue_read(r->queue, to, from, 0, bytes));
    assert_ok(accel_queue_wait(r->queue, 30000));
}

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

static void a_bad_step_or_change_leaves_the_list_as_it_was(void **state)
{
    (void)state;
    accel_list *list = NULL;
    uint32_t n = 1;
    float value = 2;
    double wide = 0;
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(value),
                                  ACCEL_ARGUMENT_BUFFER(first->buffer),
                                  ACCEL_ARGUMENT_BUFFER(first->buffer)};
    assert_invalid(accel_list_create(NULL, &list), "device is NULL");
    assert_ok(accel_list_create(first->device, &list));
    assert_ptr_equal(accel_list_device(list), first->device);
    assert_ok(accel_queue_submit(first->queue, list));
    assert_ok(accel_list_fill(list, first->buffer, 0, 4, &value, 4));
    assert_ok(accel_list_launch(list, first->saxpy, &single, arguments, 4));

    assert_invalid(accel_list_launch(list, first->saxpy, &single, arguments, 3), "not 3");
    assert_invalid(accel_list_launch(list, first->saxpy, NULL, arguments, 4), "launch is NULL");
    assert_invalid(accel_list_launch(list, second->saxpy, &single, arguments, 4),
                   "the kernel belongs to flawed:1, but the list to flawed:0");
    assert_invalid(accel_list_fill(list, first->buffer, BYTES, 1, "", 1), "do not fit");
    assert_invalid(accel_list_copy(list, first->buffer, 0, first->buffer, 1, 2), "overlap");
    assert_invalid(accel_list_copy(list, first->buffer, 0, second->buffer, 0, 1), "the source");
    assert_invalid(accel_list_set_launch(list, 2, &single), "no step 2 in a list of 2 steps");
    assert_invalid(accel_list_set_launch(list, 0, &single), "step 0 is a fill");
    assert_invalid(accel_list_set_launch(list, 1, &(accel_launch)ACCEL_LAUNCH_1D(1, 0)),
                   "block[0]");
    assert_invalid(accel_list_set_argument(list, 1, 4, arguments), "has no argument 4");
    assert_invalid(accel_list_set_argument(list, 1, 1, &(accel_argument)ACCEL_ARGUMENT_VALUE(wide)),
                   "argument 1 has 8 bytes");
    assert_invalid(accel_queue_submit(second->queue, list), "the list belongs to flawed:0");
    assert_invalid(accel_queue_submit(first->queue, NULL), "list is NULL");

    assert_int_equal(accel_list_length(list), 2);
    assert_ok(accel_queue_submit(first->queue, list));
    read_back(first, &value, first->buffer, 4);
    assert_true(value == 6);

    setenv("FLAW", "is-lost", 1);
    assert_fails(accel_queue_submit(first->queue, list), ACCEL_ERROR_DEVICE_LOST,
                 "submitting a list: step 1 (accel_test_saxpy): it fell off");
    assert_fails(accel_list_set_launch(list, 1, &single), ACCEL_ERROR_DEVICE_LOST, "earlier");
    accel_list_release(list);
}

static void a_list_runs_on_more_queues_than_it_has_plans_for(void **state)
{
    (void)state;
    accel_device *cpu = NULL;
    accel_list *list = NULL;
    accel_buffer *buffer = NULL;
    assert_ok(accel_acquire(context, "cpu", NULL, &cpu));
    assert_ok(accel_list_create(cpu, &list));
    assert_ok(accel_buffer_create(cpu, ACCEL_MEMORY_DEVICE, 64, &buffer));
    char *text = memset(accel_buffer_host_pointer(buffer), 0, 64);
    assert_ok(accel_list_copy(list, buffer, 32, buffer, 0, 31));
    assert_ok(accel_list_copy(list, buffer, 1, buffer, 32, 31));
    assert_ok(accel_list_fill(list, buffer, 0, 0, "?", 1));
    assert_ok(accel_list_fill(list, buffer, 0, 1, "x", 1));
    assert_ok(accel_list_copy_strided(
        list, buffer, buffer,
        &(accel_strides){sizeof(accel_strides), 0, 1, 2, 1, 40, 2, .from_row_stride = 3}));
    for (size_t i = 1; i <= 20; i++) {
        accel_queue *queue = NULL;
        assert_ok(accel_queue_create(cpu, NULL, &queue));
        assert_ok(accel_queue_submit(queue, list));
        assert_ok(accel_queue_wait(queue, 30000));
        accel_queue_release(queue);
        assert_int_equal(strlen(text), i);
        assert_int_equal(text[42], i > 3 ? 'x' : 0);
    }
    accel_list_release(list);
    accel_buffer_release(buffer);
    accel_device_release(cpu);
}

static void a_pool_reuses_memory_while_its_queue_is_held(void **state)
{
    (void)state;
    hold(first);
    for (size_t bytes = 1; bytes < 1 << 22; bytes += bytes / 5 + 1) {
        accel_buffer *buffer = allocate(first->queue, bytes);
        accel_buffer *beside = allocate(first->queue, bytes);
        uintptr_t native = accel_buffer_native(buffer);
        assert_true(accel_buffer_native(beside) != native);
        assert_ok(accel_queue_fill(first->queue, buffer, bytes - 1, 1, "", 1));
        assert_invalid(accel_queue_fill(first->queue, buffer, bytes, 1, "", 1), "do not fit");
        accel_buffer_release(beside);
        accel_buffer_release(buffer);
        buffer = allocate(first->queue, bytes);
        assert_int_equal(accel_buffer_native(buffer), native);
        accel_buffer_release(buffer);
    }
    accel_buffer *buffer = NULL;
    assert_fails(accel_queue_allocate(first->queue, SIZE_MAX, &buffer), ACCEL_ERROR_OUT_OF_MEMORY,
                 "18446744073709551615 bytes");
}

/* The device has room for a few of the largest, and not for one of each class. */
static void a_pool_keeps_up_with_growing_requests(void **state)
{
    (void)state;
    accel_buffer *rest = NULL;
    setenv("FLAW", "has-one-mebibyte", 1);
    for (size_t bytes = 1000; bytes < 200000; bytes += 1000)
        accel_buffer_release(allocate(first->queue, bytes));
    assert_ok(accel_buffer_create(second->device, ACCEL_MEMORY_DEVICE, 800000, &rest));
    accel_buffer_release(rest);

    accel_buffer *large = allocate(first->queue, 199000);
    uintptr_t native = accel_buffer_native(large);
    accel_buffer_release(large);
    for (size_t bytes = 120000; bytes > 50000; bytes /= 2) {
        accel_buffer *buffer = allocate(first->queue, bytes);
        assert_int_equal(accel_buffer_native(buffer) == native, bytes == 120000);
        accel_buffer_release(buffer);
    }
}

/* The other queue is not held, so without a wait of its own it would write first. */
static void another_queue_waits_for_the_memorys_earlier_use(void **state)
{
    (void)state;
    for (int is_listed = 0; is_listed < 2; is_listed++) {
        accel_queue *other = NULL;
        accel_list *list = NULL;
        accel_buffer *view = NULL;
        char text[2] = "";
        assert_ok(accel_queue_create(first->device, NULL, &other));
        assert_ok(accel_list_create(first->device, &list));
        accel_buffer *buffer = allocate(first->queue, 16);
        assert_ok(accel_queue_fill(first->queue, buffer, 0, 16, "a", 1));
        first->is_open = 0;
        hold(first);
        assert_ok(accel_queue_copy(first->queue, first->buffer, 0, buffer, 0, 1));
        accel_buffer_release(buffer);

        buffer = allocate(first->queue, 16);
        assert_ok(accel_buffer_view(buffer, 0, 8, &view));
        assert_ok(accel_list_fill(list, view, 0, 8, "b", 1));
        assert_ok(is_listed ? accel_queue_submit(other, list)
                            : accel_queue_fill(other, view, 0, 8, "b", 1));
        assert_fails(accel_queue_wait(other, 20), ACCEL_ERROR_TIMEOUT, "");
        uintptr_t strayed = accel_buffer_native(buffer);
        accel_list_release(list);
        accel_buffer_release(view);
        accel_buffer_release(buffer);
        buffer = allocate(first->queue, 16);
        assert_true(accel_buffer_native(buffer) != strayed);
        accel_buffer_release(buffer);

        first->is_open = 1;
        read_back(first, text, first->buffer, 1);
        assert_string_equal(text, "a");
        accel_queue_release(other);
    }
}

static void a_full_device_gets_its_pools_memory_back(void **state)
{
    (void)state;
    accel_buffer *buffer = NULL;
    setenv("FLAW", "has-one-mebibyte", 1);
    accel_buffer_release(allocate(first->queue, 600000));
    assert_ok(accel_buffer_create(first->device, ACCEL_MEMORY_DEVICE, 900000, &buffer));
    /* Its class would not fit in what is left. */
    accel_buffer_release(allocate(first->queue, (1 << 20) - 900000 - 8));
    accel_buffer_release(buffer);

    accel_buffer_release(allocate(first->queue, 600000));
    assert_fails(accel_queue_allocate(second->queue, 600000, &buffer), ACCEL_ERROR_OUT_OF_MEMORY,
                 "600000 bytes");
    accel_queue_trim(first->queue);
    accel_buffer_release(allocate(second->queue, 600000));
}

static void strides_are_checked(void **state)
{
    (void)state;
    const struct {
        accel_strides strides;
        const char *message;
    } wrong[] = {
        {{80, 0, 8, 2, 1, .to_row_stride = 7}, "to_row_stride is 7, which is less than the 8"},
        {{80, 0, 8, 2, 2, .to_offset = 99, .from_plane_stride = 15}, "the 16 bytes that a plane"},
        {{80, 0, 8, 3, 1, .to_row_stride = SIZE_MAX / 2}, "past the end of memory"},
        {{80, 0, 8, SIZE_MAX, 1, .to_offset = 0}, "past the end of memory"},
        {{80, 0, 8, 2, 1, .to_offset = 1, .to_row_stride = BYTES - 8}, "do not fit"},
        {{80, 0, 8, 9, 1, .to_offset = 8, .to_row_stride = 17, .from_row_stride = 16}, "overlap"},
        {{0, 0, 1, 1, 1, .to_offset = 0}, "struct_size"},
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_invalid(
            accel_queue_copy_strided(first->queue, first->buffer, first->buffer, &wrong[i].strides),
            wrong[i].message);
    assert_ok(accel_queue_copy_strided(first->queue, first->buffer, first->buffer,
                                       &(accel_strides)ACCEL_STRIDES_INIT(8, 0)));
}

/* Small random shapes in one buffer, of which many overlap. */
static void strided_copies_agree_with_a_loop_over_bytes(void **state)
{
    (void)state;
    unsigned seed = 1;
    int copied = 0;
    for (int round = 0; round < 400; round++) {
        size_t r[9];
        for (size_t i = 0; i < 9; i++)
            r[i] = (size_t)rand_r(&seed) >> 8;
        accel_strides s = {sizeof s,
                           0,
                           1 + r[0] % 3,
                           1 + r[1] % 3,
                           1 + r[2] % 3,
                           r[3] % 40,
                           .from_offset = r[4] % 40};
        s.to_row_stride = s.row_bytes + r[5] % 2 * 3;
        s.from_row_stride = s.row_bytes + r[6] % 2 * 3;
        s.to_plane_stride = s.rows * s.to_row_stride + r[7] % 2 * 5;
        s.from_plane_stride = s.rows * s.from_row_stride + r[8] % 2 * 5;
        unsigned char data[128], expected[128], roles[128] = {0};
        for (size_t i = 0; i < sizeof data; i++)
            data[i] = expected[i] = (unsigned char)i;
        for (size_t i = 0; i < s.row_bytes * s.rows * s.planes; i++) {
            size_t x = i % s.row_bytes, y = i / s.row_bytes % s.rows, z = i / s.row_bytes / s.rows;
            size_t to = s.to_offset + z * s.to_plane_stride + y * s.to_row_stride + x;
            size_t from = s.from_offset + z * s.from_plane_stride + y * s.from_row_stride + x;
            expected[to] = data[from];
            roles[to] |= 1;
            roles[from] |= 2;
        }
        if (round % 2) { /* zero stands for planes that follow one another */
            s.to_plane_stride *= r[7] % 2;
            s.from_plane_stride *= r[8] % 2;
        }
        assert_ok(accel_queue_write(first->queue, first->buffer, 0, data, sizeof data));
        accel_status status =
            accel_queue_copy_strided(first->queue, first->buffer, first->buffer, &s);
        read_back(first, data, first->buffer, sizeof data);
        assert_int_equal(status != ACCEL_OK, memchr(roles, 3, sizeof roles) != NULL);
        if (status == ACCEL_OK)
            assert_memory_equal(data, expected, sizeof data);
        copied += status == ACCEL_OK;
    }
    assert_in_range(copied, 100, 380);
}

static void rows_cross_between_devices(void **state)
{
    (void)state;
    char text[7] = "";
    accel_strides strides = ACCEL_STRIDES_INIT(2, 3);
    strides.from_row_stride = 3;
    assert_ok(accel_queue_write(second->queue, second->buffer, 0, "ab-cd-ef", 8));
    assert_ok(accel_queue_copy_strided(second->queue, first->buffer, second->buffer, &strides));
    read_back(first, text, first->buffer, 6);
    assert_string_equal(text, "abcdef");
}

static void a_descriptor_waits_for_its_own_event(void **state)
{
    (void)state;
    accel_event *events[3];
    int fds[3];
    int again = -1;
    for (int i = 0; i < 3; i++) {
        if (i == 1)
            hold(first);
        assert_ok(accel_queue_record(first->queue, &events[i]));
        assert_ok(accel_event_descriptor(events[i], &fds[i]));
    }
    assert_ok(accel_event_descriptor(events[1], &again));
    assert_int_equal(again, fds[1]);
    assert_true(is_readable(fds[0], 30000));
    assert_false(is_readable(fds[1], 20));
    accel_event_release(events[2]); /* before it is reached */
    assert_int_equal(fcntl(fds[2], F_GETFD), -1);
    assert_int_equal(fcntl(fds[1], F_GETFD), FD_CLOEXEC);

    first->is_open = 1;
    assert_true(is_readable(fds[1], 30000));
    assert_int_equal(read(fds[1], &(uint64_t){0}, 8), 8);
    assert_true(is_readable(fds[1], 0));
    accel_event_release(events[0]);
    accel_event_release(events[1]);
    assert_invalid(accel_event_descriptor(NULL, &again), "event is NULL");
    assert_int_equal(again, -1);
}

static void a_descriptor_wakes_when_the_device_is_lost(void **state)
{
    (void)state;
    accel_event *event = NULL;
    accel_queue *other = NULL;
    int fd = -1;
    int32_t reached = 0;
    accel_kernel *empty = kernel_from(first->device, NULL, "accel_test_empty");
    assert_ok(accel_queue_create(first->device, NULL, &other));
    hold(first);
    assert_ok(accel_queue_record(first->queue, &event));
    assert_ok(accel_event_descriptor(event, &fd));
    setenv("FLAW", "is-lost", 1);
    assert_fails(accel_queue_launch(other, empty, &single, NULL, 0), ACCEL_ERROR_DEVICE_LOST, "");
    assert_true(is_readable(fd, 30000));
    assert_fails(accel_event_query(event, &reached), ACCEL_ERROR_DEVICE_LOST, "fell off");
    first->is_open = 1;
    accel_event_release(event);
    accel_queue_release(other);
    accel_queue_release(first->queue); /* its thread ends before the gate's code is unloaded */
    first->queue = NULL;
    accel_kernel_release(empty);
}

static void a_forked_child_can_release_them_all(void **state)
{
    accel_list *list = NULL;
    accel_event *event = NULL;
    int fd = -1;
    accel_buffer *buffer = allocate(first->queue, 8);
    accel_buffer_release(allocate(first->queue, 8));
    assert_ok(accel_list_create(first->device, &list));
    assert_ok(accel_list_fill(list, buffer, 0, 8, "", 1));
    hold(first);
    assert_ok(accel_queue_submit(first->queue, list));
    assert_ok(accel_queue_record(first->queue, &event));
    assert_ok(accel_event_descriptor(event, &fd));
    pid_t child = fork();
    bool is_right = child || (accel_queue_submit(first->queue, list) == ACCEL_ERROR_FORKED &&
                              accel_queue_allocate(first->queue, 8, &(accel_buffer *){NULL}) ==
                                  ACCEL_ERROR_FORKED);
    accel_event_release(event);
    accel_list_release(list);
    accel_buffer_release(buffer);
    if (!child) {
        tear_down(state);
        _exit(!is_right);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void null_and_empty_buffers_are_null_pointers(void **state)
{
    (void)state;
    accel_buffer *buffers[6] = {NULL, allocate(first->queue, 0)};
    accel_kernel *note = kernel_from(first->device, GATE_KERNELS, "note");
    assert_ok(accel_buffer_create(first->device, ACCEL_MEMORY_HOST, 0, &buffers[2]));
    assert_ok(accel_buffer_pin(first->device, NULL, 0, 0, &buffers[3]));
    assert_ok(accel_buffer_wrap(first->device, 0, 0, &buffers[4]));
    assert_ok(accel_buffer_view(first->buffer, BYTES, 0, &buffers[5]));
    for (size_t i = 0; i < 6; i++) {
        uint32_t seen[7];
        accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(first->buffer),
                                      ACCEL_ARGUMENT_BUFFER(buffers[i])};
        assert_ok(accel_queue_fill(first->queue, first->buffer, 0, sizeof seen, "?", 1));
        assert_ok(accel_queue_launch(first->queue, note, &single, arguments, 2));
        read_back(first, seen, first->buffer, sizeof seen);
        assert_int_equal(seen[6], 0);
        assert_int_equal(accel_buffer_bytes(buffers[i]), 0);
        accel_buffer_release(buffers[i]);
    }
    accel_kernel_release(note);
}

static void chosen_blocks_cover_the_threads(void **state)
{
    (void)state;
    const struct {
        accel_launch launch;
        uint32_t grid_and_block[6];
    } cases[] = {
        {ACCEL_LAUNCH_THREADS(1, 1, 1), {1, 1, 1, 256, 1, 1}},
        {ACCEL_LAUNCH_THREADS(257, 0, 0), {2, 1, 1, 256, 1, 1}},
        {ACCEL_LAUNCH_THREADS(10, 100, 3), {1, 7, 3, 16, 16, 1}},
        {ACCEL_LAUNCH_THREADS(3, 2, 5), {1, 1, 1, 4, 2, 8}},
        {ACCEL_LAUNCH_THREADS(256, 1, 70000), {2, 1, 35000, 128, 1, 2}}, /* at most 65535 */
    };
    accel_kernel *note = kernel_from(first->device, GATE_KERNELS, "note");
    accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(first->buffer),
                                  ACCEL_ARGUMENT_BUFFER(NULL)};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint32_t seen[6];
        assert_ok(accel_queue_launch(first->queue, note, &cases[i].launch, arguments, 2));
        read_back(first, seen, first->buffer, sizeof seen);
        assert_memory_equal(seen, cases[i].grid_and_block, sizeof seen);
    }
    accel_kernel_release(note);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_bad_step_or_change_leaves_the_list_as_it_was),
        TEST(a_list_runs_on_more_queues_than_it_has_plans_for),
        TEST(a_pool_reuses_memory_while_its_queue_is_held),
        TEST(a_pool_keeps_up_with_growing_requests),
        TEST(another_queue_waits_for_the_memorys_earlier_use),
        TEST(a_full_device_gets_its_pools_memory_back),
        TEST(strides_are_checked),
        TEST(strided_copies_agree_with_a_loop_over_bytes),
        TEST(rows_cross_between_devices),
        TEST(a_descriptor_waits_for_its_own_event),
        TEST(a_descriptor_wakes_when_the_device_is_lost),
        TEST(a_forked_child_can_release_them_all),
        TEST(null_and_empty_buffers_are_null_pointers),
        TEST(chosen_blocks_cover_the_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
