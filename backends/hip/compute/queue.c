/* Queues, which are streams, and the copies on them. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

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
        return amd_fail_memory(device);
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
        return amd_fail_memory(device);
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

accel_status amd_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                      const void *pattern, size_t pattern_bytes)
{
    const amd_queue *queue = handle;
    const amd_device *device = queue->device;
    if (!to->native)
        return amd_refuse(device, ACCEL_ERROR_UNSUPPORTED, "this HIP could not pin the buffer");
    union {
        uint8_t byte;
        uint16_t half;
        int32_t word;
    } value;
    memcpy(&value, pattern, pattern_bytes);
    char *start = amd_address(to, to_offset);
    if (pattern_bytes == 1)
        return AMD_CALL(device, hipMemsetD8Async, start, value.byte, bytes, queue->stream);
    if (pattern_bytes == 2)
        return AMD_CALL(device, hipMemsetD16Async, start, value.half, bytes / 2, queue->stream);
    return AMD_CALL(device, hipMemsetD32Async, start, value.word, bytes / 4, queue->stream);
}

/* HIP tells the direction from the addresses. */
static accel_status transfer(const amd_queue *queue, void *to, const void *from, size_t bytes)
{
    return AMD_CALL(queue->device, hipMemcpyAsync, to, from, bytes, hipMemcpyDefault,
                    queue->stream);
}

accel_status amd_queue_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                             const void *from, size_t bytes)
{
    return transfer(handle, amd_address(to, to_offset), from, bytes);
}

accel_status amd_queue_read(void *handle, void *to, const accel_compute_memory *from,
                            size_t from_offset, size_t bytes)
{
    return transfer(handle, to, amd_address(from, from_offset), bytes);
}

accel_status amd_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                      const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    return transfer(handle, amd_address(to, to_offset), amd_address(from, from_offset), bytes);
}

static bool can_reach(const amd_device *device, const amd_device *other)
{
    const amd_library *hip = &device->hip;
    if (!hip->hipMemcpyPeerAsync || !hip->hipDeviceCanAccessPeer ||
        hip->handle != other->hip.handle)
        return false;
    int can = device->index == other->index;
    if (!can)
        amd_forget_error(device, hip->hipDeviceCanAccessPeer(&can, device->index, other->index));
    return can;
}

/* A copy does not need hipDeviceEnablePeerAccess, which would change what the caller's own
 * allocations cost and can reach. */
accel_status amd_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                           size_t to_offset, void *from_device, const accel_compute_memory *from,
                           size_t from_offset, size_t bytes)
{
    const amd_queue *queue = handle;
    const amd_device *target = to_device;
    const amd_device *source = from_device;
    if (!can_reach(queue->device, queue->device == target ? source : target))
        return amd_refuse(queue->device, ACCEL_ERROR_UNSUPPORTED, "the GPUs are not peers");
    return AMD_CALL(queue->device, hipMemcpyPeerAsync, amd_address(to, to_offset), target->index,
                    amd_address(from, from_offset), source->index, bytes, queue->stream);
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
