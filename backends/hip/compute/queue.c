/* Queues, which are streams. */
#include "compute.h"

#include <stdlib.h>

static amd_queue *new_queue(amd_device *device, uint32_t flags)
{
    amd_queue *queue = calloc(1, sizeof *queue);
    if (queue) {
        queue->device = device;
        queue->event_flags = flags & ACCEL_QUEUE_TIMING ? hipEventDefault : hipEventDisableTiming;
    }
    return queue;
}

accel_status amd_create_queue(void *opened, uint32_t flags, void **out_queue)
{
    amd_device *device = opened;
    amd_queue *queue = new_queue(device, flags);
    if (!queue)
        return accel_fail_memory(device->host);
    /* A blocking stream would wait for the caller's default stream, and hold it up. */
    accel_status status =
        AMD_CALL(device, hipStreamCreateWithFlags, &queue->stream, hipStreamNonBlocking);
    if (status == ACCEL_OK)
        *out_queue = queue;
    else
        free(queue);
    return status;
}

/* The default stream is that of whichever device is current. */
static accel_status check_owner(const amd_device *device, hipStream_t stream)
{
    int owner = device->index;
    amd_visit visit;
    if (amd_enter(device, &visit) && device->hip.hipGetStreamDeviceId)
        owner = device->hip.hipGetStreamDeviceId(stream);
    accel_status status = amd_check(device, "hipSetDevice", amd_leave(device, &visit));
    if (status != ACCEL_OK || owner == device->index)
        return status;
    if (owner < 0)
        return amd_refuse(device, ACCEL_ERROR_INVALID_ARGUMENT, "HIP does not know that stream");
    return amd_refuse(device, ACCEL_ERROR_INVALID_ARGUMENT, "the stream is of HIP's device %d",
                      owner);
}

accel_status amd_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue)
{
    amd_device *device = opened;
    accel_status status = check_owner(device, native);
    if (status != ACCEL_OK)
        return status;
    amd_queue *queue = *out_queue = new_queue(device, flags);
    if (!queue)
        return accel_fail_memory(device->host);
    queue->stream = native;
    queue->is_wrapped = true;
    return ACCEL_OK;
}

void *amd_native_queue(void *handle)
{
    const amd_queue *queue = handle;
    return queue->stream;
}

void amd_destroy_queue(void *handle)
{
    amd_queue *queue = handle;
    if (!queue->is_wrapped)
        AMD_UNDO(queue->device, hipStreamDestroy, queue->stream);
    free(queue);
}

accel_status amd_finish_queue(void *handle)
{
    const amd_queue *queue = handle;
    return AMD_CALL(queue->device, hipStreamSynchronize, queue->stream);
}

accel_status amd_query_queue(void *handle)
{
    const amd_queue *queue = handle;
    return amd_check_query(queue->device, "hipStreamQuery",
                           AMD_TRY(queue->device, hipStreamQuery, queue->stream));
}

bool amd_is_capturing(const amd_queue *queue)
{
    const amd_device *device = queue->device;
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (device->hip.hipStreamIsCapturing && queue->stream)
        amd_forget_error(device, AMD_TRY(device, hipStreamIsCapturing, queue->stream, &capture));
    return capture != hipStreamCaptureStatusNone;
}
