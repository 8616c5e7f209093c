#include "compute.h"

#include <stdlib.h>

typedef struct amd_event {
    const amd_device *device;
    hipEvent_t native;
    bool is_owned;
} amd_event;

accel_status amd_wrap_event(void *opened, void *native, void **out_event)
{
    const amd_device *device = opened;
    if (!native)
        return amd_refuse(device, ACCEL_ERROR_INVALID_ARGUMENT, "the event is NULL");
    amd_event *event = *out_event = malloc(sizeof *event);
    if (!event)
        return accel_fail_memory(device->host);
    *event = (amd_event){device, native, false};
    return ACCEL_OK;
}

accel_status amd_record(void *queue_handle, void **out_event)
{
    const amd_queue *queue = queue_handle;
    const amd_device *device = queue->device;
    amd_event *event = calloc(1, sizeof *event);
    if (!event)
        return accel_fail_memory(device->host);
    event->device = device;
    accel_status status =
        AMD_CALL(device, hipEventCreateWithFlags, &event->native, queue->event_flags);
    event->is_owned = status == ACCEL_OK;
    if (status == ACCEL_OK)
        status = AMD_CALL(device, hipEventRecord, event->native, queue->stream);
    if (status == ACCEL_OK)
        *out_event = event;
    else
        amd_destroy_event(event);
    return status;
}

void *amd_native_event(void *handle)
{
    const amd_event *event = handle;
    return event->native;
}

void amd_destroy_event(void *handle)
{
    amd_event *event = handle;
    if (event->is_owned)
        AMD_UNDO(event->device, hipEventDestroy, event->native);
    free(event);
}

/* A stream can wait for any device's event. */
accel_status amd_after(void *queue_handle, void *handle)
{
    const amd_queue *queue = queue_handle;
    const amd_event *event = handle;
    if (queue->device->hip.handle != event->device->hip.handle)
        return amd_refuse(queue->device, ACCEL_ERROR_UNSUPPORTED, "it is another HIP's event");
    return AMD_CALL(queue->device, hipStreamWaitEvent, queue->stream, event->native, 0);
}

accel_status amd_finish_event(void *handle)
{
    const amd_event *event = handle;
    return AMD_CALL(event->device, hipEventSynchronize, event->native);
}

accel_status amd_query_event(void *handle)
{
    const amd_event *event = handle;
    return amd_check_query(event->device, "hipEventQuery",
                           AMD_TRY(event->device, hipEventQuery, event->native));
}

accel_status amd_elapsed(void *start_handle, void *end_handle, int64_t *out_ns)
{
    const amd_event *start = start_handle;
    const amd_event *end = end_handle;
    float ms = 0;
    accel_status status =
        AMD_CALL(start->device, hipEventElapsedTime, &ms, start->native, end->native);
    *out_ns = (int64_t)((double)ms * 1e6);
    return status;
}
