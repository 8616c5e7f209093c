#include "compute.h"

#include <stdlib.h>

typedef struct cuda_event {
    const cuda_device *device;
    CUevent event;
    bool is_wrapped;
    bool is_captured; /* it only stands for a place in a graph */
} cuda_event;

accel_status cuda_record(void *handle, void **out_event)
{
    const cuda_queue *queue = handle;
    cuda_event *event = calloc(1, sizeof *event);
    if (!event)
        return cuda_check(queue->device, CUDA_ERROR_OUT_OF_MEMORY);
    cuda_scope scope = cuda_enter(queue->device);
    event->device = queue->device;
    event->is_captured = cuda_is_capturing(&scope, queue->stream);
    CALL(&scope, create_event, &event->event, queue->event_flags);
    if (CALL(&scope, record_event, event->event, queue->stream) == CUDA_SUCCESS)
        *out_event = event;
    else
        cuda_destroy_event(event);
    return cuda_leave(&scope);
}

/* The driver has no call that tells whose an event is. */
accel_status cuda_wrap_event(void *opened, void *native, void **out_event)
{
    cuda_event *event = *out_event = malloc(sizeof *event);
    if (!event)
        return cuda_check(opened, CUDA_ERROR_OUT_OF_MEMORY);
    *event = (cuda_event){.device = opened, .event = native, .is_wrapped = true};
    return ACCEL_OK;
}

void *cuda_native_event(void *handle)
{
    return ((cuda_event *)handle)->event;
}

void cuda_destroy_event(void *handle)
{
    cuda_event *event = handle;
    if (event->event && !event->is_wrapped) {
        cuda_scope scope = cuda_enter(event->device);
        CALL(&scope, destroy_event, event->event);
        cuda_leave_quietly(&scope);
    }
    free(event);
}

accel_status cuda_after(void *queue_handle, void *event_handle)
{
    const cuda_queue *queue = queue_handle;
    cuda_scope scope = cuda_enter(queue->device);
    CALL(&scope, wait_for_event, queue->stream, ((cuda_event *)event_handle)->event, 0);
    return cuda_leave(&scope);
}

/* The error does not say which device is lost. The host's own wait asks only the event's. */
accel_status cuda_after_peer(void *queue_handle, void *event_handle)
{
    accel_status status = cuda_after(queue_handle, event_handle);
    return status == ACCEL_ERROR_DEVICE_LOST ? ACCEL_ERROR_UNSUPPORTED : status;
}

/* To ask after a captured event would discard the caller's graph. */
static accel_status wait_for(const cuda_event *event, bool blocks)
{
    if (event->is_captured)
        return cuda_fail(event->device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "the event was recorded during a graph's capture, so it is never reached");
    cuda_scope scope = cuda_enter(event->device);
    if (blocks)
        CALL(&scope, finish_event, event->event);
    else
        CALL(&scope, query_event, event->event);
    return cuda_leave(&scope);
}

accel_status cuda_finish_event(void *handle)
{
    return wait_for(handle, true);
}

accel_status cuda_query_event(void *handle)
{
    return wait_for(handle, false);
}

accel_status cuda_elapsed(void *start_handle, void *end_handle, int64_t *out_ns)
{
    const cuda_event *start = start_handle;
    const cuda_event *end = end_handle;
    float ms = 0;
    cuda_scope scope = cuda_enter(start->device);
    CALL(&scope, get_elapsed, &ms, start->event, end->event);
    if (cuda_leave_quietly(&scope) == CUDA_ERROR_INVALID_HANDLE)
        return cuda_fail(start->device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "a wrapped event has no time: it was made without timing, was never "
                         "recorded, or is another device's");
    *out_ns = (int64_t)((double)ms * 1e6);
    return cuda_check(start->device, scope.result);
}
