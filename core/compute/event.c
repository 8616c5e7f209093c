#include "compute/compute.h"

#include <stdlib.h>

/* Records on queue, or without one wraps native. */
static accel_status make_event(accel_device *device, accel_queue *queue, void *native,
                               accel_event **out_event)
{
    if (!ax_is_usable(device))
        return ax_refuse(device);
    const accel_compute_table *table = ax_table_of(device);
    accel_event *event = calloc(1, sizeof *event);
    if (!event)
        return ax_fail_memory();
    accel_status status = queue ? table->record(queue->handle, &event->handle)
                          : table->wrap_event
                              ? table->wrap_event(device->opened, native, &event->handle)
                              : ax_fail_unoffered();
    if (status != ACCEL_OK) {
        free(event);
        return ax_note_failure(device, status, queue ? "recording an event" : "wrapping an event");
    }
    event->references = 1;
    event->device = accel_device_retain(device);
    event->queue = accel_queue_retain(queue);
    *out_event = event;
    return ACCEL_OK;
}

accel_status accel_queue_record(accel_queue *queue, accel_event **out_event)
{
    AX_BEGIN(queue, out_event);
    return make_event(queue->device, queue, NULL, out_event);
}

accel_status accel_event_wrap(accel_device *device, void *native_event, accel_event **out_event)
{
    AX_BEGIN(device, out_event);
    return native_event ? make_event(device, NULL, native_event, out_event)
                        : ax_fail_null("native_event");
}

accel_status accel_queue_after(accel_queue *queue, accel_event *event)
{
    if (!queue || !event)
        return ax_fail_null(queue ? "event" : "queue");
    if (!ax_is_usable(queue->device) || !ax_is_usable(event->device))
        return ax_refuse(ax_is_usable(queue->device) ? event->device : queue->device);
    const accel_compute_table *table = queue->table;
    if (event->device == queue->device)
        return ax_queued(queue, table->after(queue->handle, event->handle), "ordering");
    accel_status status = table->after_peer && ax_are_peers(queue->device, event->device)
                              ? table->after_peer(queue->handle, event->handle)
                              : ACCEL_ERROR_UNSUPPORTED;
    return status == ACCEL_ERROR_UNSUPPORTED
               ? accel_event_wait(event, queue->options.bridge_timeout_ms)
               : ax_queued(queue, status, "ordering");
}

accel_event *accel_event_retain(accel_event *event)
{
    if (event)
        ax_count_up(&event->references);
    return event;
}

void accel_event_release(accel_event *event)
{
    if (!event || !ax_count_down(&event->references))
        return;
    if (event->has_descriptor)
        ax_unwatch(event);
    if (!ax_is_inherited(event->device))
        ax_table_of(event->device)->destroy_event(event->handle);
    accel_queue_release(event->queue);
    accel_device_release(event->device);
    free(event);
}

accel_status accel_event_query(accel_event *event, int32_t *out_reached)
{
    AX_BEGIN(event, out_reached);
    if (!ax_is_usable(event->device))
        return ax_refuse(event->device);
    accel_status status = ax_table_of(event->device)->query_event(event->handle);
    *out_reached = status == ACCEL_OK;
    return status == ACCEL_ERROR_TIMEOUT ? ACCEL_OK
                                         : ax_result(event->device, status, "querying an event");
}

static accel_status check_timed(accel_event *event, const char *which)
{
    if (event->queue && !(event->queue->options.flags & ACCEL_QUEUE_TIMING))
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "the %s event has no time: make its queue with ACCEL_QUEUE_TIMING", which);
    int32_t reached;
    accel_status status = accel_event_query(event, &reached);
    if (status == ACCEL_OK && !reached)
        return ax_fail(ACCEL_ERROR_BUSY, "the %s event has not been reached; wait for it first",
                       which);
    return status;
}

accel_status accel_event_elapsed(accel_event *start, accel_event *end, int64_t *out_ns)
{
    AX_BEGIN(start, out_ns);
    if (!end)
        return ax_fail_null("end");
    if (start->device != end->device)
        return ax_fail_mixed("the start event", start->device, "the end event", end->device);
    accel_status status = check_timed(start, "start");
    if (status == ACCEL_OK)
        status = check_timed(end, "end");
    if (status != ACCEL_OK)
        return status;
    status = ax_table_of(start->device)->elapsed(start->handle, end->handle, out_ns);
    if (status != ACCEL_OK)
        *out_ns = 0;
    return ax_result(start->device, status, "timing events");
}

void *accel_event_native(const accel_event *event)
{
    const accel_compute_table *table = event ? ax_table_of(event->device) : NULL;
    return table && table->native_event ? table->native_event(event->handle) : NULL;
}
