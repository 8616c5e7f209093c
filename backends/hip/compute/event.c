#include "compute.h"

#include <stdlib.h>

typedef struct hip_event {
    const hip_device *device;
    hipEvent_t native;
    bool is_owned;
} hip_event;

accel_status hip_wrap_event(void *opened, void *native, void **out_event)
{
    const hip_device *device = opened;
    if (!native)
        return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT, "the event is NULL");
    hip_event *event = *out_event = malloc(sizeof *event);
    if (!event)
        return accel_fail_memory(device->host);
    *event = (hip_event){device, native, false};
    return ACCEL_OK;
}

accel_status hip_record(void *queue_handle, void **out_event)
{
    const hip_queue *queue = queue_handle;
    const hip_device *device = queue->device;
    hip_event *event = calloc(1, sizeof *event);
    if (!event)
        return accel_fail_memory(device->host);
    event->device = device;
    accel_status status =
        HIP_CALL(device, hipEventCreateWithFlags, &event->native, queue->event_flags);
    event->is_owned = status == ACCEL_OK;
    if (status == ACCEL_OK)
        status = HIP_CALL(device, hipEventRecord, event->native, queue->stream);
    if (status == ACCEL_OK)
        *out_event = event;
    else
        hip_destroy_event(event);
    return status;
}

void *hip_native_event(void *handle)
{
    const hip_event *event = handle;
    return event->native;
}

void hip_destroy_event(void *handle)
{
    hip_event *event = handle;
    if (event->is_owned)
        HIP_UNDO(event->device, hipEventDestroy, event->native);
    free(event);
}

/* A stream can wait for any device's event. */
accel_status hip_after(void *queue_handle, void *handle)
{
    const hip_queue *queue = queue_handle;
    const hip_event *event = handle;
    if (queue->device->hip.handle != event->device->hip.handle)
        return hip_fail(queue->device, ACCEL_ERROR_UNSUPPORTED, "it is another HIP's event");
    return HIP_CALL(queue->device, hipStreamWaitEvent, queue->stream, event->native, 0);
}

accel_status hip_finish_event(void *handle)
{
    const hip_event *event = handle;
    return HIP_CALL(event->device, hipEventSynchronize, event->native);
}

accel_status hip_query_event(void *handle)
{
    const hip_event *event = handle;
    return hip_check_query(event->device, "hipEventQuery",
                           HIP_TRY(event->device, hipEventQuery, event->native));
}

accel_status hip_elapsed(void *start_handle, void *end_handle, int64_t *out_ns)
{
    const hip_event *start = start_handle;
    const hip_event *end = end_handle;
    float ms = 0;
    accel_status status =
        HIP_CALL(start->device, hipEventElapsedTime, &ms, start->native, end->native);
    *out_ns = (int64_t)((double)ms * 1e6);
    return status;
}
