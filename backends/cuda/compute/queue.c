/* Streams, and the fills and copies that go on them. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

static cuda_queue *new_queue(const cuda_device *device, uint32_t flags)
{
    cuda_queue *queue = malloc(sizeof *queue);
    if (queue)
        *queue = (cuda_queue){
            .context = device->context,
            .get_context = device->api.get_context,
            .push_context = device->api.push_context,
            .pop_context = device->api.pop_context,
            .launch = device->api.launch,
            .device = device,
            .event_flags = flags & ACCEL_QUEUE_TIMING ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING,
        };
    return queue;
}

/* A blocking stream would take turns with all that the process puts on the default stream. */
accel_status cuda_create_queue(void *opened, uint32_t flags, void **out_queue)
{
    cuda_queue *queue = new_queue(opened, flags);
    if (!queue)
        return cuda_check(opened, CUDA_ERROR_OUT_OF_MEMORY);
    cuda_scope scope = cuda_enter(opened);
    if (CALL(&scope, create_stream, &queue->stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS)
        *out_queue = queue;
    else
        free(queue);
    return cuda_leave(&scope);
}

accel_status cuda_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue)
{
    const cuda_device *device = opened;
    CUcontext context = NULL;
    cuda_scope scope = cuda_enter(device);
    CALL(&scope, get_stream_context, native, &context);
    accel_status status = cuda_leave(&scope);
    if (status != ACCEL_OK)
        return status;
    if (context != device->context)
        return cuda_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "the stream is of another device or context; for a context of your own, "
                         "use accel_device_wrap");
    cuda_queue *queue = *out_queue = new_queue(device, flags);
    if (!queue)
        return cuda_check(device, CUDA_ERROR_OUT_OF_MEMORY);
    queue->stream = native;
    queue->is_wrapped = true;
    return ACCEL_OK;
}

void *cuda_native_queue(void *handle)
{
    return ((cuda_queue *)handle)->stream;
}

void cuda_destroy_queue(void *handle)
{
    cuda_queue *queue = handle;
    if (!queue->is_wrapped) {
        cuda_scope scope = cuda_enter(queue->device);
        CALL(&scope, destroy_stream, queue->stream);
        cuda_leave_quietly(&scope);
    }
    free(queue);
}

/* ---- Waiting ---- */

bool cuda_is_capturing(cuda_scope *scope, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return scope->device->api.is_capturing &&
           CALL(scope, is_capturing, stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Even to ask after a stream that is being captured would discard the caller's graph. */
static accel_status wait_for(const cuda_queue *queue, bool blocks)
{
    cuda_scope scope = cuda_enter(queue->device);
    if (cuda_is_capturing(&scope, queue->stream)) {
        cuda_leave_quietly(&scope);
        return cuda_fail(queue->device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "the stream is being captured into a graph, so its work has not started");
    }
    if (blocks)
        CALL(&scope, finish_stream, queue->stream);
    else
        CALL(&scope, query_stream, queue->stream);
    return cuda_leave(&scope);
}

accel_status cuda_finish_queue(void *handle)
{
    return wait_for(handle, true);
}

accel_status cuda_query_queue(void *handle)
{
    return wait_for(handle, false);
}

/* ---- Fills and copies ---- */

/* For the caller's memory where CUDA would not map it. */
static accel_status fill_on_host(const cuda_queue *queue, char *to, size_t bytes,
                                 const void *pattern, size_t pattern_bytes)
{
    accel_status status = wait_for(queue, true);
    for (size_t done = 0; status == ACCEL_OK && done < bytes; done += pattern_bytes)
        memcpy(to + done, pattern, pattern_bytes);
    return status;
}

accel_status cuda_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                       const void *pattern, size_t pattern_bytes)
{
    const cuda_queue *queue = handle;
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

accel_status cuda_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                        const void *from, size_t bytes)
{
    return transfer(handle, address_in(to, to_offset), (uintptr_t)from, bytes);
}

accel_status cuda_read_back(void *handle, void *to, const accel_compute_memory *from,
                            size_t from_offset, size_t bytes)
{
    return transfer(handle, (uintptr_t)to, address_in(from, from_offset), bytes);
}

accel_status cuda_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                       const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    return transfer(handle, address_in(to, to_offset), address_in(from, from_offset), bytes);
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
