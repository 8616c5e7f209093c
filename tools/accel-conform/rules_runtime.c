/* The rules for pools, strided copies, descriptors, and launches that leave something out. */
#include "conform.h"

#include <poll.h>
#include <string.h>

enum {
    N = VECTOR_FLOATS,
    BYTES = 70001,
};

static accel_buffer *allocate(accel_queue *queue, size_t bytes)
{
    accel_buffer *buffer = NULL;
    must(accel_queue_allocate(queue, bytes, &buffer));
    expect(accel_buffer_bytes(buffer) == bytes, "a pool's buffer has another size than was asked");
    return buffer;
}

/* Each round's data passes through the same memory. In the last it is another queue's. */
static void pools_keep_order(const subject *s)
{
    enum {
        ROUNDS = 6
    };
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    accel_queue *other = new_queue(s->device, 0);
    accel_buffer *outcomes[ROUNDS];
    uintptr_t native = 0;
    for (size_t i = 0; i < ROUNDS; i++)
        outcomes[i] = new_buffer(s->device, ACCEL_MEMORY_DEVICE, BYTES);
    for (size_t i = 0; i < ROUNDS; i++) {
        accel_queue *user = i + 1 < ROUNDS ? queue : other;
        accel_buffer *scratch = allocate(queue, BYTES + i);
        expect(!i || accel_buffer_native(scratch) == native, "released memory is not used again");
        native = accel_buffer_native(scratch);
        must(accel_queue_fill(user, scratch, 0, BYTES, &(char){(char)(i + 1)}, 1));
        must(accel_queue_copy(user, outcomes[i], 0, scratch, 0, BYTES));
        accel_buffer_release(scratch);
    }
    accel_buffer *next = keep_buffer(allocate(queue, BYTES));
    must(accel_queue_fill(queue, next, 0, BYTES, "x", 1));
    accel_queue_trim(queue);
    must(accel_queue_wait(other, WAIT_MS));
    for (size_t i = 0; i < ROUNDS; i++)
        expect_contents(queue, outcomes[i], memset(keep_memory(BYTES), (int)i + 1, BYTES),
                        "what passed through a pool's buffer");
}

static void copy_on_host(unsigned char *to, const unsigned char *from, const accel_strides *s)
{
    for (size_t plane = 0; plane < s->planes; plane++)
        for (size_t row = 0; row < s->rows; row++)
            memcpy(to + s->to_offset + plane * s->to_plane_stride + row * s->to_row_stride,
                   from + s->from_offset + plane * s->from_plane_stride + row * s->from_row_stride,
                   s->row_bytes);
}

static void strides_are_kept(const subject *s)
{
    static const accel_strides block = {sizeof block, 0, 13, 5, 3, 7, 31, 200, 101, 17, 1000};
    static const accel_strides woven = {sizeof woven, 0, 8, 9, 1, 2008, 32, 0, 2000, 16, 0};
    /* The last row ends with the buffers, and a whole stride would not. */
    static const accel_strides end = {sizeof end,
                                      0,
                                      4,
                                      3,
                                      1,
                                      .to_offset = BYTES - 132,
                                      .to_row_stride = 64,
                                      .from_offset = BYTES - 84,
                                      .from_row_stride = 40};
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    const unsigned char *source = new_pattern(BYTES, 1);
    for (unsigned way = 0; way < 4; way++) {
        unsigned char *expected = new_pattern(BYTES, 2 + way);
        accel_buffer *to = new_filled_buffer(queue, (accel_memory_kind)way & 1, expected, BYTES);
        accel_buffer *from = new_filled_buffer(queue, (accel_memory_kind)way >> 1, source, BYTES);
        must(accel_queue_copy_strided(queue, to, from, &block));
        must(accel_queue_copy_strided(queue, to, from, &end));
        must(accel_queue_copy_strided(queue, to, to, &woven));
        copy_on_host(expected, source, &block);
        copy_on_host(expected, source, &end);
        copy_on_host(expected, expected, &woven);
        expect_contents(queue, to, expected, "a buffer after strided copies");
    }
}

static void descriptors_mean_done(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    accel_buffer *on_device = new_buffer(s->device, ACCEL_MEMORY_DEVICE, BYTES);
    accel_buffer *on_host = new_buffer(s->device, ACCEL_MEMORY_HOST, BYTES);
    volatile unsigned char *last = (unsigned char *)accel_buffer_host_pointer(on_host) + BYTES - 1;
    *last = 0;
    for (unsigned char value = 1; value <= 3; value++) {
        must(accel_queue_fill(queue, on_device, 0, BYTES, &value, 1));
        must(accel_queue_copy(queue, on_host, 0, on_device, 0, BYTES));
        accel_event *event = new_event(queue);
        struct pollfd watched = {.events = POLLIN};
        int32_t is_reached = 0;
        must(accel_event_descriptor(event, &watched.fd));
        expect(poll(&watched, 1, WAIT_MS) == 1, "an event's descriptor does not become readable");
        must(accel_event_query(event, &is_reached));
        expect(is_reached && *last == value, "a descriptor was readable before the work was done");
    }
}

static void launch_saxpy(accel_queue *queue, accel_kernel *kernel, const accel_launch *launch,
                         uint32_t n, accel_buffer *x, accel_buffer *y)
{
    const float a = 3;
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(a),
                                  ACCEL_ARGUMENT_BUFFER(x), ACCEL_ARGUMENT_BUFFER(y)};
    must(accel_queue_launch(queue, kernel, launch, arguments, COUNT_OF(arguments)));
}

static void nothing_is_allowed(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    accel_kernel *kernel = new_test_kernel(s->device, "accel_test_saxpy");
    accel_buffer *empty = new_buffer(s->device, ACCEL_MEMORY_DEVICE, 0);
    accel_buffer *y = new_vector(queue, ACCEL_MEMORY_DEVICE, 2);
    const uint32_t n = 0;
    const float a = 1;
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(a),
                                  ACCEL_ARGUMENT_BUFFER(NULL), ACCEL_ARGUMENT_BUFFER(empty)};
    accel_status status = accel_queue_launch(queue, kernel, &(accel_launch)ACCEL_LAUNCH_1D(1, 1),
                                             arguments, COUNT_OF(arguments));
    if (status == ACCEL_ERROR_UNSUPPORTED)
        not_checked("it takes no null buffers");
    else
        must(status);
    launch_saxpy(queue, kernel, &(accel_launch)ACCEL_LAUNCH_1D(0, 1), N, y, y);
    must(accel_queue_copy(queue, y, 0, empty, 0, 0));
    expect_contents(queue, y, new_floats(N, 2), "a buffer that only an empty grid was given");
}

static void blocks_are_chosen(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    accel_kernel *kernel = new_test_kernel(s->device, "accel_test_saxpy");
    accel_buffer *x = keep_buffer(allocate(queue, N * sizeof(float)));
    accel_buffer *y = new_vector(queue, ACCEL_MEMORY_DEVICE, 2);
    must(accel_queue_write(queue, x, 0, new_floats(N, 1), N * sizeof(float)));
    launch_saxpy(queue, kernel, &(accel_launch)ACCEL_LAUNCH_THREADS(N, 1, 1), N, x, y);
    expect_contents(queue, y, new_floats(N, 5), "the result with a block of the backend's choice");
}

const rule runtime_rules[] = {
    {"R1", "a pool's memory is used again, in order", pools_keep_order},
    {"R2", "strided copies keep to their rows", strides_are_kept},
    {"R3", "an event's descriptor is readable once the work is done", descriptors_mean_done},
    {"R4", "buffers can be null or empty, and grids empty", nothing_is_allowed},
    {"R5", "a block can be left to the backend", blocks_are_chosen},
    {0},
};
