/* Queues, which are streams. */
#include "compute.h"

#include <stdlib.h>

static hip_queue *new_queue(hip_device *device, uint32_t flags)
{
    hip_queue *queue = calloc(1, sizeof *queue);
    if (queue) {
        queue->device = device;
        queue->event_flags = flags & ACCEL_QUEUE_TIMING ? hipEventDefault : hipEventDisableTiming;
    }
    return queue;
}

accel_status hip_create_queue(void *opened, uint32_t flags, void **out_queue)
{
    hip_device *device = opened;
    hip_queue *queue = new_queue(device, flags);
    if (!queue)
        return accel_fail_memory(device->host);
    /* A blocking stream would wait for the caller's default stream, and hold it up. */
    accel_status status =
        HIP_CALL(device, hipStreamCreateWithFlags, &queue->stream, hipStreamNonBlocking);
    if (status == ACCEL_OK)
        *out_queue = queue;
    else
        free(queue);
    return status;
}

/* The default stream is that of whichever device is current. */
static accel_status check_owner(const hip_device *device, hipStream_t stream)
{
    int owner = device->index;
    hip_scope scope;
    if (hip_enter(device, &scope) && device->hip.hipGetStreamDeviceId)
        owner = device->hip.hipGetStreamDeviceId(stream);
    accel_status status = hip_check(device, "hipSetDevice", hip_leave(device, &scope));
    if (status != ACCEL_OK || owner == device->index)
        return status;
    if (owner < 0)
        return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT, "HIP does not know that stream");
    return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT, "the stream is of HIP's device %d",
                    owner);
}

accel_status hip_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue)
{
    hip_device *device = opened;
    accel_status status = check_owner(device, native);
    if (status != ACCEL_OK)
        return status;
    hip_queue *queue = *out_queue = new_queue(device, flags);
    if (!queue)
        return accel_fail_memory(device->host);
    queue->stream = native;
    queue->is_wrapped = true;
    return ACCEL_OK;
}

void *hip_native_queue(void *handle)
{
    const hip_queue *queue = handle;
    return queue->stream;
}

void hip_destroy_queue(void *handle)
{
    hip_queue *queue = handle;
    if (!queue->is_wrapped)
        HIP_UNDO(queue->device, hipStreamDestroy, queue->stream);
    free(queue);
}

accel_status hip_finish_queue(void *handle)
{
    const hip_queue *queue = handle;
    return HIP_CALL(queue->device, hipStreamSynchronize, queue->stream);
}

accel_status hip_query_queue(void *handle)
{
    const hip_queue *queue = handle;
    return hip_check_query(queue->device, "hipStreamQuery",
                           HIP_TRY(queue->device, hipStreamQuery, queue->stream));
}

bool hip_is_capturing(const hip_queue *queue)
{
    const hip_device *device = queue->device;
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (device->hip.hipStreamIsCapturing && queue->stream)
        hip_clear_error(device, HIP_TRY(device, hipStreamIsCapturing, queue->stream, &capture));
    return capture != hipStreamCaptureStatusNone;
}
