/* Memory, fills and copies. */
#include "hip_sim.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A block's tag has the device that made it, and this. */
enum {
    MANAGED = 1 << 16
};

static hipError_t allocate(const char *function, void **out, size_t bytes, sim_memory_kind kind,
                           uintptr_t tag)
{
    int gpu = use_current_gpu(function);
    *out = NULL;
    if (sim_is_lost(gpu))
        return error_of(SIM_LOST);
    size_t room = (size_t)gpu_number(gpu, "memory") - sim_bytes_used(gpu);
    if (bytes <= room && !gpu_number(gpu, "full"))
        *out = sim_allocate(gpu, kind, bytes, tag | (uintptr_t)current());
    return finish(*out ? hipSuccess : hipErrorOutOfMemory);
}

hipError_t hipMalloc(void **ptr, size_t size)
{
    HIP_ENTER();
    return allocate(__func__, ptr, size, SIM_DEVICE, 0);
}

hipError_t hipHostMalloc(void **ptr, size_t size, unsigned int flags)
{
    HIP_ENTER();
    if (flags & ~(unsigned)(hipHostMallocPortable | hipHostMallocMapped))
        return MISUSE("hipHostMalloc: flags %#x", flags);
    return allocate(__func__, ptr, size, SIM_HOST, 0);
}

hipError_t hipMallocManaged(void **dev_ptr, size_t size, unsigned int flags)
{
    HIP_ENTER();
    if (flags != hipMemAttachGlobal && flags != hipMemAttachHost)
        return MISUSE("hipMallocManaged: flags %#x", flags);
    return allocate(__func__, dev_ptr, size, SIM_HOST, MANAGED);
}

/* HIP would first wait for the device. This does not, so that freeing too early is seen. */
static hipError_t release(const char *function, void *address, sim_memory_kind kind)
{
    if (!sim_free(address, kind))
        return MISUSE("%s: no live memory of that kind starts there", function);
    return finish(hipSuccess);
}

hipError_t hipFree(void *ptr)
{
    HIP_ENTER();
    sim_memory memory;
    bool is_managed = sim_find(ptr, &memory) && (memory.tag & MANAGED);
    return release(__func__, ptr, is_managed ? SIM_HOST : SIM_DEVICE);
}

hipError_t hipHostFree(void *ptr)
{
    HIP_ENTER();
    return release(__func__, ptr, SIM_HOST);
}

/* Has the kernel write a byte back where it came from. */
static bool is_writable(void *address)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    bool writable = write(ends[1], address, 1) == 1 && read(ends[0], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return writable;
}

/* Pages that cannot be written need a flag. */
hipError_t hipHostRegister(void *hostPtr, size_t sizeBytes, unsigned int flags)
{
    HIP_ENTER();
    if (flags > 15)
        return MISUSE("hipHostRegister: flags %#x", flags);
    if (!(flags & 8) && !is_writable(hostPtr))
        return finish(hipErrorInvalidValue);
    if (!sim_register(use_current_gpu(__func__), hostPtr, sizeBytes, (uintptr_t)current()))
        return MISUSE("hipHostRegister: HIP loses track of memory that is registered twice");
    return finish(hipSuccess);
}

hipError_t hipHostUnregister(void *hostPtr)
{
    HIP_ENTER();
    return release(__func__, hostPtr, SIM_REGISTERED);
}

hipError_t hipHostGetDevicePointer(void **devPtr, void *hstPtr, unsigned int flags)
{
    HIP_ENTER();
    sim_memory memory;
    if (flags != 0 || !sim_find(hstPtr, &memory) || memory.kind == SIM_DEVICE)
        return MISUSE("hipHostGetDevicePointer: that is not pinned memory");
    *devPtr = hstPtr;
    return finish(hipSuccess);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *ptr)
{
    HIP_ENTER();
    sim_memory memory;
    *attributes = (hipPointerAttribute_t){0};
    if (!sim_find(ptr, &memory)) {
        attributes->device = -2;
        return finish(hipSuccess);
    }
    /* The first field's name and numbers changed with HIP 6. */
    int type = (memory.kind == SIM_DEVICE) + 1;
    memcpy(attributes, &type, sizeof type);
    attributes->device = (int)(memory.tag % MANAGED);
    attributes->devicePointer = (void *)ptr;
    attributes->hostPointer = memory.kind == SIM_DEVICE ? NULL : (void *)ptr;
    attributes->isManaged = memory.tag >= MANAGED;
    return finish(hipSuccess);
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *pbase, size_t *psize, hipDeviceptr_t dptr)
{
    HIP_ENTER();
    sim_memory memory;
    if (!sim_find(dptr, &memory))
        return finish(hipErrorNotFound);
    *pbase = memory.address;
    *psize = memory.bytes;
    return finish(hipSuccess);
}

static hipError_t fill(const char *function, void *to, const void *pattern, size_t pattern_bytes,
                       size_t count, hipStream_t stream)
{
    if ((uintptr_t)to % pattern_bytes)
        return MISUSE("%s: the address is not aligned", function);
    hipError_t error;
    if (begin_work(function, stream, &error))
        sim_fill(stream->work, to, count * pattern_bytes, pattern, pattern_bytes);
    return finish(error);
}

hipError_t hipMemsetD8Async(hipDeviceptr_t dest, unsigned char value, size_t count,
                            hipStream_t stream)
{
    HIP_ENTER();
    return fill(__func__, dest, &value, sizeof value, count, stream);
}

hipError_t hipMemsetD16Async(hipDeviceptr_t dest, unsigned short value, size_t count,
                             hipStream_t stream)
{
    HIP_ENTER();
    return fill(__func__, dest, &value, sizeof value, count, stream);
}

hipError_t hipMemsetD32Async(hipDeviceptr_t dst, int value, size_t count, hipStream_t stream)
{
    HIP_ENTER();
    return fill(__func__, dst, &value, sizeof value, count, stream);
}

/* The device that the address is memory of, or -1. */
static int owner_of(const void *address)
{
    sim_memory memory;
    return sim_find(address, &memory) && memory.kind == SIM_DEVICE ? (int)memory.tag : -1;
}

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind,
                          hipStream_t stream)
{
    HIP_ENTER();
    int to = owner_of(dst);
    int from = owner_of(src);
    /* HostToHost, HostToDevice, DeviceToHost and DeviceToDevice count from 0. */
    if (kind != hipMemcpyDefault && (int)kind != (to >= 0) + 2 * (from >= 0))
        return MISUSE("hipMemcpyAsync: the kind does not fit the addresses");
    if ((to >= 0 && to != current()) || (from >= 0 && from != current()))
        return MISUSE("hipMemcpyAsync: the memory is another device's");
    hipError_t error;
    if (begin_work(__func__, stream, &error))
        sim_copy(stream->work, dst, src, sizeBytes);
    return finish(error);
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream)
{
    HIP_ENTER();
    if (kind != hipMemcpyDeviceToDevice || owner_of(dst) != current() ||
        owner_of(src) != current() || width > dpitch || width > spitch)
        return MISUSE("hipMemcpy2DAsync: only rows within the current device are simulated");
    hipError_t error;
    if (begin_work(__func__, stream, &error))
        sim_copy_rows(stream->work, dst, dpitch, src, spitch, width, height);
    return finish(error);
}

hipError_t hipMemcpyPeerAsync(void *dst, int dstDeviceId, const void *src, int srcDevice,
                              size_t sizeBytes, hipStream_t stream)
{
    HIP_ENTER();
    if (owner_of(dst) != dstDeviceId || owner_of(src) != srcDevice)
        return MISUSE("hipMemcpyPeerAsync: the memory is not of the devices named");
    hipError_t error;
    if (begin_work(__func__, stream, &error))
        sim_copy(stream->work, dst, src, sizeBytes);
    return finish(error);
}
