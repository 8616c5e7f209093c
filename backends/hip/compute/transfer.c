/* Fills and copies. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

/* Where all of the memory is the host's, HIP waits for the stream and then does the work on the
 * calling thread, so a GPU that has hung would block the call for ever. A callback does the same
 * work in its turn instead. */
static void do_host_work(hipStream_t stream, hipError_t error, void *work)
{
    (void)stream;
    if (error == hipSuccess)
        accel_do_host_work(work);
    else
        free(work);
}

static accel_status queue_host_work(const hip_queue *queue, const accel_host_work *wanted)
{
    accel_host_work *work = malloc(sizeof *work);
    if (!work)
        return accel_fail_memory(queue->device->host);
    *work = *wanted;
    hipError_t error =
        HIP_TRY(queue->device, hipStreamAddCallback, queue->stream, do_host_work, work, 0);
    if (error != hipSuccess)
        free(work);
    return hip_check(queue->device, "hipStreamAddCallback", error);
}

accel_status hip_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                      const void *pattern, size_t pattern_bytes)
{
    const hip_queue *queue = handle;
    const hip_device *device = queue->device;
    char *start = hip_address(to, to_offset);
    /* HIP 6 fills managed memory on the GPU, which leaves its pages there. */
    bool is_on_host = to->kind == ACCEL_MEMORY_HOST ||
                      (hip_is_on_host(to) && device->release < HIP_RELEASE(6, 0));
    if (is_on_host && !hip_is_capturing(queue)) {
        accel_host_work work = {.to = start, .bytes = bytes, .pattern_bytes = pattern_bytes};
        memcpy(work.pattern, pattern, pattern_bytes);
        return queue_host_work(queue, &work);
    }
    union {
        uint8_t byte;
        uint16_t half;
        int32_t word;
    } value;
    memcpy(&value, pattern, pattern_bytes);
    if (pattern_bytes == 1)
        return HIP_CALL(device, hipMemsetD8Async, start, value.byte, bytes, queue->stream);
    if (pattern_bytes == 2)
        return HIP_CALL(device, hipMemsetD16Async, start, value.half, bytes / 2, queue->stream);
    return HIP_CALL(device, hipMemsetD32Async, start, value.word, bytes / 4, queue->stream);
}

/* HIP tells the direction from the addresses. It refuses, before it queues anything, a copy that
 * starts in pinned memory and runs past its end. No call says where the caller's own pinned ranges
 * end, so halving finds that. */
static hipError_t copy_in_parts(const hip_queue *queue, char *to, const char *from, size_t bytes)
{
    hipError_t error =
        HIP_TRY(queue->device, hipMemcpyAsync, to, from, bytes, hipMemcpyDefault, queue->stream);
    if (error != hipErrorInvalidValue || bytes == 1)
        return error;
    hip_clear_error(queue->device, error);
    size_t half = bytes / 2;
    error = copy_in_parts(queue, to, from, half);
    return error != hipSuccess ? error : copy_in_parts(queue, to + half, from + half, bytes - half);
}

static accel_status transfer(const hip_queue *queue, void *to, const void *from, size_t bytes,
                             bool is_on_host)
{
    if (is_on_host && !hip_is_capturing(queue))
        return queue_host_work(queue, &(accel_host_work){.to = to, .from = from, .bytes = bytes});
    return hip_check(queue->device, "hipMemcpyAsync", copy_in_parts(queue, to, from, bytes));
}

accel_status hip_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                       const void *from, size_t bytes)
{
    return transfer(handle, hip_address(to, to_offset), from, bytes, hip_is_on_host(to));
}

accel_status hip_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                      size_t bytes)
{
    return transfer(handle, to, hip_address(from, from_offset), bytes, hip_is_on_host(from));
}

accel_status hip_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                      const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    return transfer(handle, hip_address(to, to_offset), hip_address(from, from_offset), bytes,
                    hip_is_on_host(to) && hip_is_on_host(from));
}

/* With the host's memory on either side, HIP may wait for the stream. */
accel_status hip_copy_rows(void *handle, const accel_compute_memory *to,
                           const accel_compute_memory *from, const accel_compute_rows *rows)
{
    const hip_queue *queue = handle;
    const hip_device *device = queue->device;
    if (!device->hip.hipMemcpy2DAsync || to->kind != ACCEL_MEMORY_DEVICE ||
        from->kind != ACCEL_MEMORY_DEVICE)
        return ACCEL_ERROR_UNSUPPORTED;
    hipError_t error =
        HIP_TRY(device, hipMemcpy2DAsync, hip_address(to, rows->to_offset), rows->to_stride,
                hip_address(from, rows->from_offset), rows->from_stride, rows->row_bytes,
                rows->count, hipMemcpyDeviceToDevice, queue->stream);
    if (error != hipErrorInvalidValue && error != hipErrorInvalidPitchValue)
        return hip_check(device, "hipMemcpy2DAsync", error);
    hip_clear_error(device, error);
    return ACCEL_ERROR_UNSUPPORTED;
}

static bool can_reach(const hip_device *device, const hip_device *other)
{
    const hip_library *hip = &device->hip;
    if (!hip->hipMemcpyPeerAsync || !hip->hipDeviceCanAccessPeer ||
        hip->handle != other->hip.handle)
        return false;
    int can = device->index == other->index;
    if (!can)
        hip_clear_error(device, hip->hipDeviceCanAccessPeer(&can, device->index, other->index));
    return can;
}

/* A copy does not need hipDeviceEnablePeerAccess, which would change what the caller's own
 * allocations cost and can reach. */
accel_status hip_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                           size_t to_offset, void *from_device, const accel_compute_memory *from,
                           size_t from_offset, size_t bytes)
{
    const hip_queue *queue = handle;
    const hip_device *target = to_device;
    const hip_device *source = from_device;
    if (!can_reach(queue->device, queue->device == target ? source : target))
        return hip_fail(queue->device, ACCEL_ERROR_UNSUPPORTED, "the GPUs are not peers");
    return HIP_CALL(queue->device, hipMemcpyPeerAsync, hip_address(to, to_offset), target->index,
                    hip_address(from, from_offset), source->index, bytes, queue->stream);
}
