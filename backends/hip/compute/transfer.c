/* Fills and copies. */
#include "compute.h"

#include <string.h>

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

accel_status amd_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                       const void *from, size_t bytes)
{
    return transfer(handle, amd_address(to, to_offset), from, bytes);
}

accel_status amd_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                      size_t bytes)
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
