/* Calls that must return while the GPU stands still, and whose work must be right afterwards. */
#include "cases.h"

#include <unistd.h>

enum {
    PINNED = ACCEL_MEMORY_SHARED + 1, /* as a fourth kind of memory */
    KINDS,
    STUCK_SECONDS = 40,
};

typedef struct area {
    accel_buffer *buffer;
    size_t bytes;
    void *own_memory;
} area;

/* The host writes it last, so shared memory has to move. */
static area make_area(const rig *r, int kind, size_t bytes, uint8_t byte)
{
    area made = {.bytes = bytes, .own_memory = kind == PINNED ? calloc(1, bytes) : NULL};
    if (kind == PINNED)
        OK(accel_buffer_pin(r->device, made.own_memory, bytes, 0, &made.buffer));
    else
        OK(accel_buffer_create(r->device, kind, bytes, &made.buffer));
    if (kind == ACCEL_MEMORY_DEVICE)
        OK(accel_queue_fill(r->queue, made.buffer, 0, bytes, &byte, 1));
    else
        memset(accel_buffer_host_pointer(made.buffer), byte, bytes);
    OK(accel_queue_wait(r->queue, PATIENCE_MS));
    return made;
}

static void drop_area(area *a)
{
    accel_buffer_release(a->buffer);
    free(a->own_memory);
}

static bool holds(const rig *r, const area *a, uint8_t byte)
{
    uint8_t *read = malloc(a->bytes);
    OK(accel_queue_read(r->queue, read, a->buffer, 0, a->bytes));
    OK(accel_queue_wait(r->queue, PATIENCE_MS));
    bool is_right = read[0] == byte && memcmp(read, read + 1, a->bytes - 1) == 0;
    free(read);
    return is_right;
}

static void stall(bool on)
{
    set_flag("stall-0", on);
    alarm(on ? STUCK_SECONDS : 0);
}

static accel_queue *busy_queue(const rig *r)
{
    accel_queue *queue;
    OK(accel_queue_create(r->device, NULL, &queue));
    stall(true);
    OK(accel_queue_fill(queue, r->buffer, 0, BYTES, "x", 1));
    return queue;
}

static void resume(accel_queue *queue)
{
    FAILS(TIMEOUT, "not done", accel_queue_wait(queue, 2));
    stall(false);
    OK(accel_queue_wait(queue, PATIENCE_MS));
    accel_queue_release(queue);
}

/* Fills each kind of memory, and copies from each to each. The words are sizes. */
void stalled_transfers(rig *rigs, char **words)
{
    for (; *words; words++) {
        size_t bytes = strtoul(*words, NULL, 10);
        for (int pair = 0; pair < KINDS * (KINDS + 1); pair++) {
            int to_kind = pair % KINDS;
            int from_kind = pair / KINDS; /* past the last for a fill */
            fprintf(stderr, "%zu bytes from kind %d to %d\n", bytes, from_kind, to_kind);
            area to = make_area(rigs, to_kind, bytes, 1);
            area from = make_area(rigs, from_kind % KINDS, bytes, 2);
            accel_queue *queue = busy_queue(rigs);
            if (from_kind < KINDS)
                OK(accel_queue_copy(queue, to.buffer, 0, from.buffer, 0, bytes));
            else
                OK(accel_queue_fill(queue, to.buffer, 0, bytes, "\2\2", 2));
            resume(queue);
            CHECK(holds(rigs, &to, 2));
            drop_area(&to);
            drop_area(&from);
        }
    }
}

/* While a launch waits for its shared memory, everything else goes on: the same kernel on another
 * queue, events, and the release of what no work uses. */
void stalled_launch(rig *rigs, char **words)
{
    (void)words;
    accel_kernel *kernel = test_kernel(rigs, "accel_test_saxpy");
    area shared = make_area(rigs, ACCEL_MEMORY_SHARED, BYTES, 0);
    area spare = make_area(rigs, ACCEL_MEMORY_SHARED, BYTES, 0);
    rig other = make_rig(accel_device_retain(rigs->device));
    uint32_t n = WORDS;
    float factor = 1;
    accel_launch launch = ACCEL_LAUNCH_1D(1, WORDS);
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(factor),
                                  ACCEL_ARGUMENT_BUFFER(shared.buffer),
                                  ACCEL_ARGUMENT_BUFFER(shared.buffer)};
    accel_event *event;
    int32_t is_reached;

    stall(true);
    OK(accel_queue_launch(rigs->queue, kernel, &launch, arguments, 4));
    OK(accel_queue_record(rigs->queue, &event));
    FAILS(TIMEOUT, "not done", accel_event_wait(event, 50));
    OK(accel_event_query(event, &is_reached));
    CHECK(!is_reached);
    arguments[2] = arguments[3] = (accel_argument)ACCEL_ARGUMENT_BUFFER(other.buffer);
    OK(accel_queue_launch(other.queue, kernel, &launch, arguments, 4));
    OK(accel_queue_after(other.queue, event));
    fill(&other, 0x07070707);
    FAILS(TIMEOUT, "not done", accel_queue_wait(other.queue, 2));
    accel_event_release(event);
    accel_kernel_release(kernel);
    drop_area(&spare);
    drop_area(&shared);
    stall(false);

    CHECK(last_word(&other) == 0x07070707);
    drop_rig(&other);
}

/* The second run comes while the first is held up, and the list is released before either. */
void stalled_list(rig *rigs, char **words)
{
    (void)words;
    accel_list *list;
    area to = make_area(rigs, ACCEL_MEMORY_DEVICE, BYTES, 1);
    area from = make_area(rigs, ACCEL_MEMORY_DEVICE, BYTES, 2);
    OK(accel_list_create(rigs->device, &list));
    OK(accel_list_fill(list, to.buffer, 0, BYTES, "\3", 1));
    OK(accel_list_copy(list, to.buffer, 0, from.buffer, 0, BYTES));
    OK(accel_list_fill(list, from.buffer, 0, BYTES, "\4", 1));
    accel_queue *queue = busy_queue(rigs);
    OK(accel_queue_submit(queue, list));
    OK(accel_queue_submit(queue, list));
    accel_list_release(list);
    resume(queue);
    CHECK(holds(rigs, &to, 4));
    puts(accel_device_capabilities(rigs->device)->features & ACCEL_FEATURE_NATIVE_LISTS ? "native"
                                                                                        : "singly");
    drop_area(&to);
    drop_area(&from);
}

/* A copy from the caller's memory must see what another queue writes there first. */
void through_own_memory(rig *rigs, char **words)
{
    size_t bytes = strtoul(words[0], NULL, 10);
    area first = make_area(rigs, ACCEL_MEMORY_HOST, bytes, 3);
    area last = make_area(rigs, ACCEL_MEMORY_HOST, bytes, 4);
    uint8_t *between = calloc(1, bytes + 64);
    accel_event *event;
    accel_queue *queue = busy_queue(rigs);
    OK(accel_queue_read(queue, between + 32, first.buffer, 0, bytes));
    OK(accel_queue_record(queue, &event));
    OK(accel_queue_after(rigs->queue, event));
    OK(accel_queue_write(rigs->queue, last.buffer, 0, between + 48, bytes - 16));
    resume(queue);
    last.bytes -= 16;
    CHECK(holds(rigs, &last, 3));
    accel_event_release(event);
    drop_area(&first);
    drop_area(&last);
    free(between);
}

/* For a driver that refuses every copy. */
void late_failure(rig *rigs, char **words)
{
    (void)words;
    uint32_t word;
    accel_queue *queue = busy_queue(rigs);
    OK(accel_queue_read(queue, &word, rigs->buffer, 0, sizeof word));
    FAILS(TIMEOUT, "not done", accel_queue_wait(queue, 20));
    stall(false);
    for (int i = 0; i < 2; i++)
        FAILS(DEVICE, "zeCommandListAppendMemoryCopy", accel_queue_wait(queue, PATIENCE_MS));
    accel_queue_release(queue);
    fill(rigs, 1);
    OK(accel_queue_wait(rigs->queue, PATIENCE_MS));
}

/* The program gives up on a GPU that never goes on. */
void give_up(rig *rigs, char **words)
{
    (void)words;
    area shared = make_area(rigs, ACCEL_MEMORY_SHARED, BYTES, 0);
    accel_queue *queue = busy_queue(rigs);
    OK(accel_queue_copy(queue, shared.buffer, 0, rigs->buffer, 0, BYTES));
    FAILS(TIMEOUT, "not done", accel_queue_wait(queue, 50));
    drop_area(&shared);
    accel_queue_release(queue);
    drop_rig(rigs);
    _exit(0); /* the driver's own destructor would wait for the GPU */
}
