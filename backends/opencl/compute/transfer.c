/* Fills and copies. None of them blocks. */
#include "compute.h"

enum {
    RELAY_BYTES = 4 << 20
};

static accel_status fill_object(opencl_queue *queue, cl_mem to, size_t offset, size_t bytes,
                                const void *pattern, size_t pattern_bytes)
{
    return opencl_submit(queue, "clEnqueueFillBuffer",
                         queue->device->cl.clEnqueueFillBuffer(queue->handle, to, pattern,
                                                               pattern_bytes, offset, bytes, 0,
                                                               NULL, NULL));
}

static accel_status write_object(opencl_queue *queue, cl_mem to, size_t offset, const void *from,
                                 size_t bytes)
{
    return opencl_submit(queue, "clEnqueueWriteBuffer",
                         queue->device->cl.clEnqueueWriteBuffer(queue->handle, to, CL_FALSE, offset,
                                                                bytes, from, 0, NULL, NULL));
}

static accel_status read_object(opencl_queue *queue, void *to, cl_mem from, size_t offset,
                                size_t bytes)
{
    return opencl_submit(queue, "clEnqueueReadBuffer",
                         queue->device->cl.clEnqueueReadBuffer(queue->handle, from, CL_FALSE,
                                                               offset, bytes, to, 0, NULL, NULL));
}

/* Every command of OpenCL 1.2 has a memory object on one side. So what goes from host to host, in
 * the queue's order, passes through a small one, which the driver keeps until the work is done.
 * from is a pattern if pattern_bytes is not zero. */
static accel_status relay(opencl_queue *queue, char *to, const char *from, size_t pattern_bytes,
                          size_t bytes)
{
    void *device = (void *)queue->device;
    size_t step = bytes < RELAY_BYTES ? bytes : RELAY_BYTES;
    accel_compute_memory between = {.kind = ACCEL_MEMORY_DEVICE, .bytes = step};
    accel_status status = opencl_allocate(device, &between);
    cl_mem object = opencl_mem_of(&between);
    if (status == ACCEL_OK && pattern_bytes)
        status = fill_object(queue, object, 0, step, from, pattern_bytes);
    for (size_t done = 0; status == ACCEL_OK && done < bytes; done += step) {
        size_t part = bytes - done < step ? bytes - done : step;
        if (!pattern_bytes)
            status = write_object(queue, object, 0, from + done, part);
        if (status == ACCEL_OK)
            status = read_object(queue, to + done, object, 0, part);
    }
    opencl_free(device, &between);
    return status;
}

static char *address_of(const accel_compute_memory *memory, size_t offset)
{
    return (char *)memory->host_pointer + offset;
}

accel_status opencl_fill(void *handle, const accel_compute_memory *to, size_t to_offset,
                         size_t bytes, const void *pattern, size_t pattern_bytes)
{
    if (!to->native)
        return relay(handle, address_of(to, to_offset), pattern, pattern_bytes, bytes);
    return fill_object(handle, opencl_mem_of(to), to_offset, bytes, pattern, pattern_bytes);
}

accel_status opencl_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                          const void *from, size_t bytes)
{
    if (!to->native)
        return relay(handle, address_of(to, to_offset), from, 0, bytes);
    return write_object(handle, opencl_mem_of(to), to_offset, from, bytes);
}

accel_status opencl_read(void *handle, void *to, const accel_compute_memory *from,
                         size_t from_offset, size_t bytes)
{
    if (!from->native)
        return relay(handle, to, address_of(from, from_offset), 0, bytes);
    return read_object(handle, to, opencl_mem_of(from), from_offset, bytes);
}

accel_status opencl_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                         const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    if (!from->native)
        return opencl_write(handle, to, to_offset, address_of(from, from_offset), bytes);
    if (!to->native)
        return opencl_read(handle, address_of(to, to_offset), from, from_offset, bytes);
    opencl_queue *queue = handle;
    return opencl_submit(queue, "clEnqueueCopyBuffer",
                         queue->device->cl.clEnqueueCopyBuffer(queue->handle, opencl_mem_of(from),
                                                               opencl_mem_of(to), from_offset,
                                                               to_offset, bytes, 0, NULL, NULL));
}

/* OpenCL refuses most rectangles within one buffer, and a driver may refuse others. Those go row by
 * row. */
accel_status opencl_copy_rows(void *handle, const accel_compute_memory *to,
                              const accel_compute_memory *from, const accel_compute_rows *rows)
{
    opencl_queue *queue = handle;
    const opencl_library *cl = &queue->device->cl;
    const size_t start[3] = {0};
    const size_t target[3] = {rows->to_offset % rows->to_stride, rows->to_offset / rows->to_stride};
    const size_t source[3] = {rows->from_offset % rows->from_stride,
                              rows->from_offset / rows->from_stride};
    const size_t region[3] = {rows->row_bytes, rows->count, 1};
    cl_int error;
    if (to->native == from->native)
        return ACCEL_ERROR_UNSUPPORTED;
    if (!from->native)
        error = cl->clEnqueueWriteBufferRect(queue->handle, opencl_mem_of(to), CL_FALSE, target,
                                             start, region, rows->to_stride, 0, rows->from_stride,
                                             0, address_of(from, rows->from_offset), 0, NULL, NULL);
    else if (!to->native)
        error = cl->clEnqueueReadBufferRect(queue->handle, opencl_mem_of(from), CL_FALSE, source,
                                            start, region, rows->from_stride, 0, rows->to_stride, 0,
                                            address_of(to, rows->to_offset), 0, NULL, NULL);
    else
        error = cl->clEnqueueCopyBufferRect(queue->handle, opencl_mem_of(from), opencl_mem_of(to),
                                            source, target, region, rows->from_stride, 0,
                                            rows->to_stride, 0, 0, NULL, NULL);
    return error == CL_INVALID_VALUE ? ACCEL_ERROR_UNSUPPORTED
                                     : opencl_submit(queue, "a copy of a rectangle", error);
}

/* Two devices reach each other's memory only in one context, which the caller must have made. */
accel_status opencl_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                              size_t to_offset, void *from_device, const accel_compute_memory *from,
                              size_t from_offset, size_t bytes)
{
    if (((opencl_opened *)to_device)->context != ((opencl_opened *)from_device)->context)
        return ACCEL_ERROR_UNSUPPORTED;
    return opencl_copy(handle, to, to_offset, from, from_offset, bytes);
}
