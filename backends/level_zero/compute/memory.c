/* Unified shared memory. A buffer's handle is its address if it is ours to free, else NULL. Pinned
 * memory has no native, and a handle from pin.c. */
#include "compute.h"

static const ze_device_mem_alloc_desc_t on_device = {.stype =
                                                         ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
static const ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};

/* The driver takes the pages only at first use. Asking now makes a full card fail here, and not in
 * some later copy. */
static accel_status allocate_resident(lz_gpu *gpu, size_t bytes, void **out_address)
{
    accel_status status = LZ_TRY(gpu, zeMemAllocDevice, gpu->context, &on_device, bytes,
                                 LZ_ALIGNMENT_BYTES, gpu->handle, out_address);
    if (status != ACCEL_OK)
        return status;
    ze_result_t result = LZ_CALL(&gpu->api, zeContextMakeMemoryResident, gpu->context, gpu->handle,
                                 *out_address, bytes);
    if (result != ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY &&
        result != ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY && !lz_means_lost(result))
        return ACCEL_OK;
    LZ_CALL(&gpu->api, zeMemFree, gpu->context, *out_address);
    return lz_check(gpu, "zeContextMakeMemoryResident", result);
}

accel_status lz_allocate(void *device, accel_compute_memory *memory)
{
    lz_gpu *gpu = device;
    void *address = NULL;
    accel_status status;
    if (memory->kind == ACCEL_MEMORY_DEVICE)
        status = allocate_resident(gpu, memory->bytes, &address);
    else if (memory->kind == ACCEL_MEMORY_HOST)
        status = LZ_TRY(gpu, zeMemAllocHost, gpu->context, &on_host, memory->bytes,
                        LZ_ALIGNMENT_BYTES, &address);
    else
        status = LZ_TRY(gpu, zeMemAllocShared, gpu->context, &on_device, &on_host, memory->bytes,
                        LZ_ALIGNMENT_BYTES, gpu->handle, &address);
    if (status != ACCEL_OK)
        return status;
    if (memory->kind == ACCEL_MEMORY_SHARED)
        gpu->has_shared_memory = true;
    memory->handle = address;
    memory->native = (uintptr_t)address;
    memory->host_pointer = memory->kind == ACCEL_MEMORY_DEVICE ? NULL : address;
    return ACCEL_OK;
}

accel_status lz_wrap_memory(void *device, accel_compute_memory *memory)
{
    lz_gpu *gpu = device;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a native is an address or a handle */
    const void *address = (const void *)memory->native;
    ze_memory_allocation_properties_t properties = {
        .stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ze_device_handle_t owner = NULL;
    accel_status status =
        LZ_TRY(gpu, zeMemGetAllocProperties, gpu->context, address, &properties, &owner);
    if (status != ACCEL_OK)
        return status;
    if (properties.type == ZE_MEMORY_TYPE_UNKNOWN)
        return LZ_FAIL(gpu, ACCEL_ERROR_INVALID_ARGUMENT, "%p is not Level Zero's memory", address);
    if (owner && owner != gpu->handle)
        return LZ_FAIL(gpu, ACCEL_ERROR_INVALID_ARGUMENT, "%p is another device's memory", address);
    if (properties.type == ZE_MEMORY_TYPE_SHARED)
        gpu->has_shared_memory = true;

    void *base = NULL;
    size_t bytes = 0;
    status = LZ_TRY(gpu, zeMemGetAddressRange, gpu->context, address, &base, &bytes);
    size_t left = (uintptr_t)base + bytes - memory->native;
    if (status == ACCEL_OK && memory->bytes > left)
        return LZ_FAIL(gpu, ACCEL_ERROR_INVALID_ARGUMENT,
                       "the allocation has %zu bytes from %p on, not %zu", left, address,
                       memory->bytes);
    return status;
}

ze_memory_type_t lz_memory_type(const lz_gpu *gpu, const void *address)
{
    ze_memory_allocation_properties_t properties = {
        .stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    return LZ_OK(&gpu->api, zeMemGetAllocProperties, gpu->context, address, &properties, NULL)
               ? properties.type
               : ZE_MEMORY_TYPE_UNKNOWN;
}

bool lz_may_migrate(const lz_gpu *gpu, const void *address)
{
    return gpu->is_discrete && gpu->has_shared_memory && address &&
           lz_memory_type(gpu, address) == ZE_MEMORY_TYPE_SHARED;
}

void lz_free_address(lz_gpu *gpu, void *address)
{
    LZ_CALL(&gpu->api, zeMemFree, gpu->context, address);
}

void lz_free(void *device, accel_compute_memory *memory)
{
    if (memory->handle)
        lz_release(device, memory->native ? lz_free_address : lz_unpin, memory->handle);
}
