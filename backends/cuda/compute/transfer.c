/* Fills and copies. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

/* CUDA does a copy within host memory before the call returns, however long the stream's earlier
 * work takes ("API synchronization behavior"), and cannot fill what it has not mapped. So each is
 * left to a function on the stream. Not for a stream that is being captured: a graph would call the
 * function again and again. */
static accel_status queue_host_work(const cuda_queue *queue, accel_host_work work)
{
    accel_host_work *kept = malloc(sizeof *kept);
    if (!kept)
        return cuda_check(queue->device, CUDA_ERROR_OUT_OF_MEMORY);
    *kept = work;
    cuda_scope scope = cuda_enter(queue->device);
    if (CALL(&scope, call_on_host, queue->stream, accel_do_host_work, kept) != CUDA_SUCCESS)
        free(kept);
    return cuda_leave(&scope);
}

static bool is_captured(const cuda_queue *queue)
{
    cuda_scope scope = cuda_enter(queue->device);
    bool captured = cuda_is_capturing(&scope, queue->stream);
    cuda_leave_quietly(&scope);
    return captured;
}

static accel_status fill_on_host(const cuda_queue *queue, char *to, size_t bytes,
                                 const void *pattern, size_t pattern_bytes)
{
    if (is_captured(queue))
        return cuda_fail(queue->device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "a graph cannot capture a fill of memory that CUDA has not mapped");
    accel_host_work work = {.to = to, .bytes = bytes, .pattern_bytes = pattern_bytes};
    memcpy(work.pattern, pattern, pattern_bytes);
    return queue_host_work(queue, work);
}

accel_status cuda_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                       const void *pattern, size_t pattern_bytes)
{
    cuda_queue *queue = handle;
    if (!to->native)
        return fill_on_host(queue, (char *)to->host_pointer + to_offset, bytes, pattern,
                            pattern_bytes);
    union {
        uint8_t one;
        uint16_t two;
        uint32_t four;
    } value = {0};
    memcpy(&value, pattern, pattern_bytes);
    CUdeviceptr start = to->native + to_offset;
    cuda_scope scope = cuda_enter(queue->device);
    if (pattern_bytes == 1)
        CALL(&scope, fill_8, start, value.one, bytes, queue->stream);
    else if (pattern_bytes == 2)
        CALL(&scope, fill_16, start, value.two, bytes / 2, queue->stream);
    else
        CALL(&scope, fill_32, start, value.four, bytes / 4, queue->stream);
    return cuda_leave(&scope);
}

static uintptr_t address_in(const accel_compute_memory *memory, size_t offset)
{
    return (memory->host_pointer ? (uintptr_t)memory->host_pointer : memory->native) + offset;
}

/* bytes, or fewer if address lies in registered host memory that ends before them. */
static size_t clip_to_registration(const cuda_device *device, CUdeviceptr address, size_t bytes)
{
    cuda_range range;
    if (cuda_find_range(device, address, &range) != CUDA_SUCCESS ||
        range.type != CU_MEMORYTYPE_HOST || address - range.start >= range.size)
        return bytes;
    size_t left = range.start + range.size - address;
    return left < bytes ? left : bytes;
}

/* A 64-bit process has unified addresses, from which the driver tells the direction. It refuses a
 * range that runs out of a registration, as when part of an array is pinned; that goes in pieces.
 */
static accel_status transfer(const cuda_queue *queue, uintptr_t to, uintptr_t from, size_t bytes)
{
    const cuda_device *device = queue->device;
    cuda_scope scope = cuda_enter(device);
    for (size_t piece; bytes && scope.result == CUDA_SUCCESS;
         to += piece, from += piece, bytes -= piece) {
        piece = bytes;
        if (CALL(&scope, copy, to, from, piece, queue->stream) != CUDA_ERROR_INVALID_VALUE)
            continue;
        piece = clip_to_registration(device, to, clip_to_registration(device, from, bytes));
        if (piece < bytes)
            scope.result = device->api.copy(to, from, piece, queue->stream);
    }
    return cuda_leave(&scope);
}

static accel_status copy_on_host(const cuda_queue *queue, char *to, const char *from, size_t bytes)
{
    return is_captured(queue) ? transfer(queue, (uintptr_t)to, (uintptr_t)from, bytes)
                              : queue_host_work(queue, (accel_host_work){to, from, .bytes = bytes});
}

accel_status cuda_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                        const void *from, size_t bytes)
{
    if (cuda_is_on_host(to))
        return copy_on_host(handle, (char *)to->host_pointer + to_offset, from, bytes);
    return transfer(handle, address_in(to, to_offset), (uintptr_t)from, bytes);
}

accel_status cuda_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                       size_t bytes)
{
    if (cuda_is_on_host(from))
        return copy_on_host(handle, to, (const char *)from->host_pointer + from_offset, bytes);
    return transfer(handle, (uintptr_t)to, address_in(from, from_offset), bytes);
}

accel_status cuda_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                       const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    if (cuda_is_on_host(to) && cuda_is_on_host(from))
        return cuda_write(handle, to, to_offset, (const char *)from->host_pointer + from_offset,
                          bytes);
    return transfer(handle, address_in(to, to_offset), address_in(from, from_offset), bytes);
}

/* The driver may refuse any stride that cuMemAllocPitch would not have chosen. */
accel_status cuda_copy_rows(void *handle, const accel_compute_memory *to,
                            const accel_compute_memory *from, const accel_compute_rows *rows)
{
    const cuda_queue *queue = handle;
    if (!queue->device->api.copy_rows || (cuda_is_on_host(to) && cuda_is_on_host(from)))
        return ACCEL_ERROR_UNSUPPORTED;
    const CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = address_in(from, rows->from_offset),
                                .srcPitch = rows->from_stride,
                                .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstDevice = address_in(to, rows->to_offset),
                                .dstPitch = rows->to_stride,
                                .WidthInBytes = rows->row_bytes,
                                .Height = rows->count};
    cuda_scope scope = cuda_enter(queue->device);
    CALL(&scope, copy_rows, &copy, queue->stream);
    CUresult result = cuda_leave_quietly(&scope);
    return result == CUDA_ERROR_INVALID_VALUE ? ACCEL_ERROR_UNSUPPORTED
                                              : cuda_check(queue->device, result);
}

/* Without this the driver copies through the host, even over NVLink. It is never undone, since
 * others in the process may have come to rely on it, and its failure costs only speed. */
static void reach_for(const cuda_scope *scope, const cuda_device *peer)
{
    const cuda_device *device = scope->device;
    int can = 0;
    if (scope->result == CUDA_SUCCESS && peer->handle != device->handle)
        (void)DRIVER_CALL(&device->api, can_access_peer, &can, device->handle, peer->handle);
    if (can)
        (void)DRIVER_CALL(&device->api, enable_peer, peer->context, 0);
}

accel_status cuda_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                            size_t to_offset, void *from_device, const accel_compute_memory *from,
                            size_t from_offset, size_t bytes)
{
    const cuda_queue *queue = handle;
    const cuda_device *receiver = to_device;
    const cuda_device *sender = from_device;
    if (receiver->context == sender->context)
        return cuda_copy(handle, to, to_offset, from, from_offset, bytes);
    cuda_scope scope = cuda_enter(queue->device);
    reach_for(&scope, receiver == queue->device ? sender : receiver);
    CALL(&scope, copy_peer, to->native + to_offset, receiver->context, from->native + from_offset,
         sender->context, bytes, queue->stream);
    /* An error does not say which device is at fault. Staging asks each apart. */
    return cuda_leave_quietly(&scope) == CUDA_SUCCESS ? ACCEL_OK : ACCEL_ERROR_UNSUPPORTED;
}
