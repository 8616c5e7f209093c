/* Memory, fills and copies. */
#include "driver.h"

#include <stdio.h>

/* A block's tag. */
enum {
    MAPPED = 1,
    MANAGED = 2,
    READ_ONLY = 4,
};

static void *pointer_to(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static CUresult allocate(const char *function, void **out, sim_memory_kind kind, size_t bytes,
                         uintptr_t tag)
{
    TRY(check_safe(function));
    if (!bytes)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s of no bytes", function);
    int section = current_context()->section;
    long long used = model_flag(section, "used") ? model_number(section, "used") : 0;
    size_t room = (size_t)(model_number(section, "total") - used) * MIB - sim_bytes_used(section);
    /* As users of sglang and llama.cpp report of large requests, whatever cuda.h says. */
    if (kind == SIM_HOST && !(tag & MANAGED) && bytes >= 1024 * MIB)
        return CUDA_ERROR_INVALID_VALUE;
    if ((tag & MANAGED) && bytes >= MIB * MIB)
        return MISUSE(CUDA_ERROR_OUT_OF_MEMORY, "%s of more than anything could back", function);
    *out = bytes <= room || kind != SIM_DEVICE ? sim_allocate(section, kind, bytes, tag) : NULL;
    return *out ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    ENTER();
    void *address;
    TRY(allocate(__func__, &address, SIM_DEVICE, bytesize, MAPPED));
    *dptr = (uintptr_t)address;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    ENTER();
    void *address;
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with flags %u", __func__, flags);
    if (!attribute_of(current_context()->dev, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS))
        sim_violation("managed memory, on which the host would fault while any kernel runs");
    TRY(allocate(__func__, &address, SIM_HOST, bytesize, MAPPED | MANAGED));
    *dptr = (uintptr_t)address;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    ENTER();
    return allocate(__func__, pp, SIM_HOST, bytesize,
                    Flags & CU_MEMHOSTALLOC_DEVICEMAP ? MAPPED : 0);
}

/* The driver "may perform implicit synchronization". So none is done that a caller could rely on,
 * but a device that has hung holds the call up. */
static CUresult release(const char *function, void *address, sim_memory_kind kind, bool is_managed)
{
    sim_memory memory;
    TRY(check_safe(function));
    if (sim_is_stalled(current_context()->section))
        sim_device_finish(current_context()->section);
    if (!sim_find(address, &memory) || !(memory.tag & MANAGED) == is_managed ||
        !sim_free(address, kind))
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with %p, which is not its", function, address);
    return health_of(current_context());
}

CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    ENTER_TO_DESTROY();
    sim_memory memory;
    bool is_managed = sim_find(pointer_to(dptr), &memory) && (memory.tag & MANAGED);
    return release(__func__, pointer_to(dptr), is_managed ? SIM_HOST : SIM_DEVICE, is_managed);
}

CUresult cuMemFreeHost(void *p)
{
    ENTER_TO_DESTROY();
    return release(__func__, p, SIM_HOST, false);
}

static bool is_writable(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    unsigned long start, end;
    char modes[8];
    bool found = false;
    while (!found && fscanf(maps, "%lx-%lx %7s%*[^\n]", &start, &end, modes) == 3)
        found = (uintptr_t)address - start < end - start;
    fclose(maps);
    return found && modes[1] == 'w';
}

CUresult cuMemHostRegister_v2(void *p, size_t bytesize, unsigned Flags)
{
    ENTER();
    TRY(check_safe(__func__));
    CUcontext context = current_context();
    bool is_read_only = Flags & CU_MEMHOSTREGISTER_READ_ONLY;
    if (!attribute_of(context->dev, is_read_only
                                        ? CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED
                                        : CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!is_read_only && !is_writable(p))
        return CUDA_ERROR_INVALID_VALUE;
    uintptr_t tag =
        (Flags & CU_MEMHOSTREGISTER_DEVICEMAP ? MAPPED : 0) | (is_read_only ? READ_ONLY : 0);
    return sim_register(context->section, p, bytesize, tag)
               ? CUDA_SUCCESS
               : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
}

CUresult cuMemHostUnregister(void *p)
{
    ENTER_TO_DESTROY();
    return release(__func__, p, SIM_REGISTERED, false);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    ENTER();
    sim_memory memory;
    if (Flags || !sim_find(p, &memory) || memory.kind == SIM_DEVICE || !(memory.tag & MAPPED))
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s of memory that is not mapped", __func__);
    *pdptr = (uintptr_t)p;
    return CUDA_SUCCESS;
}

static int ordinal_of(int section)
{
    int dev = 0;
    while (section_of(dev) != section)
        dev++;
    return dev;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): cuda.h declares it */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    ENTER();
    sim_memory memory = {0};
    bool is_known = sim_find(pointer_to(ptr), &memory);
    bool on_device = memory.kind == SIM_DEVICE || (memory.tag & MANAGED);
    for (unsigned i = 0; i < numAttributes; i++) {
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *(unsigned *)data[i] = !is_known   ? 0
                                   : on_device ? CU_MEMORYTYPE_DEVICE
                                               : CU_MEMORYTYPE_HOST;
            break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            *(unsigned *)data[i] = (memory.tag & MANAGED) != 0;
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *(int *)data[i] = is_known ? ordinal_of(memory.device) : CU_DEVICE_INVALID;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            *(CUdeviceptr *)data[i] = (uintptr_t)memory.address;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
            *(size_t *)data[i] = memory.bytes;
            break;
        default:
            return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with %d", __func__, (int)attributes[i]);
        }
    }
    return CUDA_SUCCESS;
}

/* ---- Work ---- */

/* Device memory must be the context's own, and a range must not leave its block. */
CUresult check_range(const char *function, CUcontext context, CUdeviceptr address, size_t bytes,
                     bool to_write)
{
    sim_memory memory;
    if (!sim_find(pointer_to(address), &memory))
        return CUDA_SUCCESS;
    bool runs_out = bytes > (uintptr_t)memory.address + memory.bytes - address;
    if (runs_out && memory.kind == SIM_REGISTERED) /* the caller cannot know who registered what */
        return CUDA_ERROR_INVALID_VALUE;
    if (runs_out || (memory.kind == SIM_DEVICE && memory.device != context->section) ||
        (to_write && (memory.tag & READ_ONLY)))
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with %zu bytes that it cannot use at %#llx",
                      function, bytes, address);
    return CUDA_SUCCESS;
}

static CUresult fill(const char *function, CUdeviceptr to, unsigned pattern, size_t pattern_bytes,
                     size_t count, CUstream stream)
{
    sim_memory memory;
    TRY(find_stream(function, &stream));
    TRY(check_range(function, stream->context, to, count * pattern_bytes, true));
    if (to % pattern_bytes || !sim_find(pointer_to(to), &memory) || !(memory.tag & MAPPED))
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s at %#llx", function, to);
    return submit(stream, &(operation){.to = pointer_to(to),
                                       .bytes = count * pattern_bytes,
                                       .pattern = pattern,
                                       .pattern_bytes = pattern_bytes});
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    ENTER();
    return fill(__func__, dstDevice, uc, 1, N, hStream);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream)
{
    ENTER();
    return fill(__func__, dstDevice, us, 2, N, hStream);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream)
{
    ENTER();
    return fill(__func__, dstDevice, ui, 4, N, hStream);
}

static bool is_on_host(CUdeviceptr address)
{
    sim_memory memory;
    return !sim_find(pointer_to(address), &memory) ||
           (memory.kind != SIM_DEVICE && !(memory.tag & MANAGED));
}

static CUresult copy(const char *function, CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                     CUcontext from_context, size_t bytes, CUstream stream)
{
    TRY(find_stream(function, &stream));
    TRY(check_range(function, to_context, to, bytes, true));
    TRY(check_range(function, from_context, from, bytes, false));
    TRY(submit(stream,
               &(operation){.to = pointer_to(to), .from = pointer_to(from), .bytes = bytes}));
    /* "From any host memory to any host memory, the function is fully synchronous." */
    if (is_on_host(to) && is_on_host(from) && !stream->capture)
        sim_stream_finish(stream->work);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    ENTER();
    return copy(__func__, dst, current_context(), src, current_context(), ByteCount, hStream);
}

/* Within a device it "may fail for pitches not computed by cuMemAllocPitch", and here it does. */
CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    ENTER();
    const CUDA_MEMCPY2D *c = pCopy;
    if (c->srcMemoryType != CU_MEMORYTYPE_UNIFIED || c->dstMemoryType != CU_MEMORYTYPE_UNIFIED ||
        c->srcXInBytes || c->srcY || c->dstXInBytes || c->dstY || c->srcPitch < c->WidthInBytes ||
        c->dstPitch < c->WidthInBytes)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with what is wrong or not simulated", __func__);
    if (!is_on_host(c->dstDevice) && !is_on_host(c->srcDevice) && (c->srcPitch | c->dstPitch) % 4)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < c->Height; i++)
        TRY(copy(__func__, c->dstDevice + i * c->dstPitch, current_context(),
                 c->srcDevice + i * c->srcPitch, current_context(), c->WidthInBytes, hStream));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    ENTER();
    TRY(check_handle(__func__, CONTEXT, dstContext));
    TRY(check_handle(__func__, CONTEXT, srcContext));
    TRY(health_of(dstContext));
    TRY(health_of(srcContext));
    return copy(__func__, dstDevice, dstContext, srcDevice, srcContext, ByteCount, hStream);
}
