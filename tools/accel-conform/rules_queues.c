/* The rules for order, events and native objects. */
#include "conform.h"

#include <unistd.h>

enum {
    BYTES = 1 << 20
};

/* Passes the data along a chain of buffers, each step on the next of the queues. */
static void relay(const subject *s, accel_queue *const *queues, size_t count)
{
    enum {
        STEPS = 12
    };
    const unsigned char *data = new_pattern(BYTES, 1);
    accel_buffer *from = new_filled_buffer(queues[0], ACCEL_MEMORY_DEVICE, data, BYTES);
    accel_buffer *buffers[STEPS];
    for (size_t step = 0; step < STEPS; step++)
        buffers[step] = new_buffer(s->device, ACCEL_MEMORY_DEVICE, BYTES);
    for (size_t step = 0; step < STEPS; from = buffers[step++]) {
        accel_queue *queue = queues[(step + 1) % count];
        accel_event *event = NULL;
        if (count > 1) {
            must(accel_queue_record(queues[step % count], &event));
            must(accel_queue_after(queue, event));
            accel_event_release(event); /* before it is reached, and while a queue waits for it */
        }
        must(accel_queue_fill(queue, buffers[step], 0, BYTES, "", 1));
        must(accel_queue_copy(queue, buffers[step], 0, from, 0, BYTES));
    }
    expect_contents(queues[STEPS % count], from, data, "the end of a chain of copies");
}

static void work_is_in_order(const subject *s)
{
    if (computes(s))
        relay(s, (accel_queue *[]){new_queue(s->device, 0)}, 1);
}

static void events_order_queues(const subject *s)
{
    if (computes(s))
        relay(s,
              (accel_queue *[]){new_queue(s->device, 0), new_queue(s->device, 0),
                                new_queue(s->device, 0)},
              3);
}

static void await_by_asking(accel_event *event)
{
    int32_t reached = 0;
    for (int waited_ms = 0; !reached; waited_ms++) {
        expect(waited_ms < WAIT_MS, "work does not start until it is waited for");
        must(accel_event_query(event, &reached));
        usleep(reached ? 0 : 1000);
    }
}

static void waits_mean_done(const subject *s)
{
    static const char *const ways[] = {
        "a queue was finished", "a queue was waited for with a timeout", "an event was finished",
        "an event was waited for with a timeout", "an event was seen reached"};
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    accel_buffer *on_device = new_buffer(s->device, ACCEL_MEMORY_DEVICE, BYTES);
    accel_buffer *on_host = new_buffer(s->device, ACCEL_MEMORY_HOST, BYTES);
    volatile unsigned char *last = (unsigned char *)accel_buffer_host_pointer(on_host) + BYTES - 1;
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        *last = 0;
        for (unsigned char value = 1; value <= 16; value++)
            must(accel_queue_fill(queue, on_device, 0, BYTES, &value, 1));
        must(accel_queue_copy(queue, on_host, 0, on_device, 0, BYTES));
        int64_t timeout_ms = way % 2 ? WAIT_MS : ACCEL_FOREVER;
        if (way < 2)
            must(accel_queue_wait(queue, timeout_ms));
        else if (way < 4)
            must(accel_event_wait(new_event(queue), timeout_ms));
        else
            await_by_asking(new_event(queue));
        expect(*last == 16, "%s before the work was done", ways[way]);
    }
}

static void events_tell_time(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, ACCEL_QUEUE_TIMING);
    accel_buffer *buffer = new_buffer(s->device, ACCEL_MEMORY_DEVICE, BYTES);
    int64_t host_ns = -tool_now_ns();
    accel_event *events[3];
    for (int i = 0; i < 3; i++) {
        for (int fill = 0; i && fill < 8; fill++)
            must(accel_queue_fill(queue, buffer, 0, BYTES, "time", 4));
        events[i] = new_event(queue);
    }
    must(accel_event_wait(events[2], WAIT_MS));
    host_ns += tool_now_ns();
    int64_t part_ns = 0;
    int64_t whole_ns = 0;
    must(accel_event_elapsed(events[0], events[1], &part_ns));
    must(accel_event_elapsed(events[0], events[2], &whole_ns));
    /* No memory fills 16 MiB in a microsecond, and the device cannot take longer than the host. */
    expect(part_ns > 0 && whole_ns > part_ns && whole_ns >= 1000 &&
               whole_ns <= 2 * host_ns + 1000000,
           "it gives %lld and %lld ns for 8 and 16 fills that the host saw take %lld ns",
           (long long)part_ns, (long long)whole_ns, (long long)host_ns);
}

static bool is_offered(accel_status status)
{
    if (status != ACCEL_ERROR_UNSUPPORTED)
        must(status);
    return status == ACCEL_OK;
}

static void natives_can_be_wrapped(const subject *s)
{
    if (!computes(s))
        return;
    const unsigned char *data = new_pattern(BYTES, 2);
    accel_queue *queue = new_queue(s->device, 0);
    accel_buffer *buffer = new_filled_buffer(queue, ACCEL_MEMORY_DEVICE, data, BYTES);
    accel_event *event = new_event(queue);
    void *context = accel_device_native_context(s->device);

    accel_device *device = NULL;
    accel_queue *same_queue = NULL;
    accel_buffer *same_buffer = NULL;
    accel_event *same_event = NULL;
    if (!context || !is_offered(accel_device_wrap(s->device, context, &device)))
        device = accel_device_retain(s->device);
    if (!is_offered(accel_queue_wrap(device, accel_queue_native(queue), NULL, &same_queue)))
        must(accel_queue_create(device, NULL, &same_queue));
    if (accel_event_native(event) &&
        is_offered(accel_event_wrap(device, accel_event_native(event), &same_event)))
        must(accel_queue_after(same_queue, same_event));
    else
        must(accel_queue_after(same_queue, event));
    if (is_offered(accel_buffer_wrap(device, accel_buffer_native(buffer), BYTES, &same_buffer)))
        expect_contents(same_queue, same_buffer, data, "a wrapped buffer");
    else
        not_checked("it wraps no memory");
    must(accel_queue_wait(same_queue, WAIT_MS));
    accel_event_release(same_event);
    accel_buffer_release(same_buffer);
    accel_queue_release(same_queue);
    accel_device_release(device);

    must(accel_event_wait(event, WAIT_MS));
    expect_contents(queue, buffer, data, "after its wrapper was released");
}

const rule queue_rules[] = {
    {"Q1", "a queue works in order", work_is_in_order},
    {"Q2", "work starts by itself, and a wait ends only when it is done", waits_mean_done},
    {"Q3", "events order queues, and can be released early", events_order_queues},
    {"Q4", "events tell the time in nanoseconds", events_tell_time},
    {"Q5", "native objects can be wrapped without being owned", natives_can_be_wrapped},
    {0},
};
