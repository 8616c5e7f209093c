/* Buffers. DEVICE and SHARED memory has a cl_mem as its native. HOST memory has none, since kernels
 * must not use an object while it is mapped: copies take its address instead. */
#include "compute.h"

#include <stdlib.h>

enum {
    FORCE_HOST_MEMORY = 1 << 20, /* CL_MEM_FORCE_HOST_MEMORY_INTEL, which old headers lack */
    LINE_BYTES = 64,             /* Intel's driver copies memory that is not whole cache lines */
};

/* The handle of HOST memory that the driver knows. That of SHARED memory is its address. */
typedef struct mapping {
    cl_mem object;
    void *address;
    bool is_callers;
} mapping;

static accel_status create(const opencl_opened *device, cl_mem_flags flags, size_t bytes,
                           void *storage, cl_mem *out_object)
{
    cl_int error = CL_SUCCESS;
    *out_object = device->cl.clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, bytes,
                                            storage, &error);
    if (*out_object)
        return ACCEL_OK;
    return error == CL_OUT_OF_RESOURCES
               ? opencl_fail_as(device, ACCEL_ERROR_OUT_OF_MEMORY, "clCreateBuffer", error)
               : opencl_fail(device, "clCreateBuffer", error);
}

/* Drivers pin an object of this kind, and know its mapped address when a copy names it. Nothing is
 * promised about that address's alignment. */
static accel_status allocate_host(const opencl_opened *device, accel_compute_memory *memory)
{
    size_t alignment = device->alignment_bytes;
    size_t bytes = memory->bytes + alignment - 1;
    mapping *mapped = calloc(1, sizeof *mapped);
    if (!mapped)
        return opencl_fail_memory(device);
    accel_status status = create(device, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &mapped->object);
    if (status != ACCEL_OK) {
        free(mapped);
        return status;
    }
    cl_int error = CL_SUCCESS;
    mapped->address =
        device->cl.clEnqueueMapBuffer(device->mapping_queue, mapped->object, CL_TRUE,
                                      CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &error);
    if (error != CL_SUCCESS) {
        device->cl.clReleaseMemObject(mapped->object);
        free(mapped);
        return opencl_fail(device, "clEnqueueMapBuffer", error);
    }
    size_t excess = (uintptr_t)mapped->address % alignment;
    memory->host_pointer = (char *)mapped->address + (excess ? alignment - excess : 0);
    memory->handle = mapped;
    return ACCEL_OK;
}

/* An object that is made over shared virtual memory has that very memory as its storage. */
accel_status opencl_allocate(void *opened, accel_compute_memory *memory)
{
    const opencl_opened *device = opened;
    if (memory->kind == ACCEL_MEMORY_HOST)
        return allocate_host(device, memory);
    void *shared = NULL;
    if (memory->kind == ACCEL_MEMORY_SHARED) {
        shared = device->cl.clSVMAlloc(
            device->context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, memory->bytes, 0);
        if (!shared)
            return opencl_refuse(device, ACCEL_ERROR_OUT_OF_MEMORY, "clSVMAlloc gave nothing");
    }
    cl_mem object;
    accel_status status =
        create(device, shared ? CL_MEM_USE_HOST_PTR : 0, memory->bytes, shared, &object);
    if (status != ACCEL_OK) {
        if (shared)
            device->cl.clSVMFree(device->context, shared);
        return status;
    }
    memory->native = (uintptr_t)object;
    memory->host_pointer = memory->handle = shared;
    return ACCEL_OK;
}

/* CL_MEM_USE_HOST_PTR promises no pinning, and lets a driver keep a second copy and write it back.
 * These two use the pages themselves. */
cl_mem_flags opencl_pinning_flags(const opencl_opened *device)
{
    if (opencl_has_extension(device->listed, "cl_intel_mem_force_host_memory"))
        return CL_MEM_USE_HOST_PTR | FORCE_HOST_MEMORY;
    return opencl_has_extension(device->listed, "cl_amd_device_attribute_query")
               ? CL_MEM_USE_HOST_PTR
               : 0;
}

/* Copies take any address, so memory that the driver will not pin still works. It is mapped so that
 * the driver knows its address, and in the one way that never writes to it. */
accel_status opencl_pin(void *opened, accel_compute_memory *memory)
{
    const opencl_opened *device = opened;
    const opencl_library *cl = &device->cl;
    cl_mem_flags flags = opencl_pinning_flags(device);
    if (!flags || (memory->flags & ACCEL_PIN_READ_ONLY))
        return ACCEL_OK;
    mapping *mapped = calloc(1, sizeof *mapped);
    if (!mapped)
        return opencl_fail_memory(device);
    size_t before = (uintptr_t)memory->host_pointer % LINE_BYTES;
    size_t bytes = (before + memory->bytes + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
    cl_int error = CL_SUCCESS;
    mapped->is_callers = true;
    mapped->object = cl->clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, bytes,
                                        (char *)memory->host_pointer - before, &error);
    if (mapped->object)
        mapped->address =
            cl->clEnqueueMapBuffer(device->mapping_queue, mapped->object, CL_TRUE,
                                   CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0, NULL, NULL, &error);
    if (mapped->address) {
        memory->handle = mapped;
        return ACCEL_OK;
    }
    if (mapped->object)
        cl->clReleaseMemObject(mapped->object);
    free(mapped);
    return ACCEL_OK;
}

accel_status opencl_wrap_memory(void *opened, accel_compute_memory *memory)
{
    const opencl_opened *device = opened;
    const opencl_library *cl = &device->cl;
    cl_mem object = opencl_mem_of(memory);
    cl_context context = NULL;
    cl_int error =
        cl->clGetMemObjectInfo(object, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    accel_status status = opencl_check_context(device, "buffer", error, context);
    if (status != ACCEL_OK)
        return status;
    cl_mem_object_type type = 0;
    size_t bytes = 0;
    cl->clGetMemObjectInfo(object, CL_MEM_TYPE, sizeof type, &type, NULL);
    cl->clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    if (type != CL_MEM_OBJECT_BUFFER)
        return opencl_refuse(device, ACCEL_ERROR_INVALID_ARGUMENT, "the cl_mem is not a buffer");
    if (bytes < memory->bytes)
        return opencl_refuse(device, ACCEL_ERROR_INVALID_ARGUMENT,
                             "the cl_mem has %zu bytes, not %zu", bytes, memory->bytes);
    cl->clRetainMemObject(object);
    return ACCEL_OK;
}

accel_status opencl_view(void *opened, const accel_compute_memory *whole, size_t offset,
                         accel_compute_memory *memory)
{
    const opencl_opened *device = opened;
    const opencl_library *cl = &device->cl;
    /* A wrapped object may be a sub-buffer already, and those do not nest. */
    cl_mem object = opencl_mem_of(whole);
    cl_mem parent = NULL;
    size_t start = 0;
    cl->clGetMemObjectInfo(object, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL);
    if (parent)
        cl->clGetMemObjectInfo(object, CL_MEM_OFFSET, sizeof start, &start, NULL);
    cl_buffer_region region = {start + offset, memory->bytes};
    cl_int error = CL_SUCCESS;
    memory->native = (uintptr_t)cl->clCreateSubBuffer(
        parent ? parent : object, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    return memory->native ? ACCEL_OK : opencl_fail(device, "clCreateSubBuffer", error);
}

void opencl_free(void *opened, accel_compute_memory *memory)
{
    const opencl_opened *device = opened;
    const opencl_library *cl = &device->cl;
    if (memory->native)
        cl->clReleaseMemObject(opencl_mem_of(memory));
    if (memory->handle && memory->kind == ACCEL_MEMORY_SHARED) {
        cl->clSVMFree(device->context, memory->handle);
    } else if (memory->handle) {
        mapping *mapped = memory->handle;
        cl->clEnqueueUnmapMemObject(device->mapping_queue, mapped->object, mapped->address, 0, NULL,
                                    NULL);
        /* The caller may free its memory at once. */
        (mapped->is_callers ? cl->clFinish : cl->clFlush)(device->mapping_queue);
        cl->clReleaseMemObject(mapped->object);
        free(mapped);
    }
}
