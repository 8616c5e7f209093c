/* Memory that HIP allocates, for us or for the caller. */
#include "compute.h"

/* What a handle points to unless the memory is pinned (pin.c). */
static char is_allocated;
static char is_wrapped;
static char is_wrapped_and_managed;

bool hip_is_on_host(const accel_compute_memory *memory)
{
    return memory->host_pointer || memory->handle == &is_wrapped_and_managed;
}

accel_status hip_map(const hip_device *device, accel_compute_memory *memory)
{
    void *address = NULL;
    accel_status status =
        HIP_CALL(device, hipHostGetDevicePointer, &address, memory->host_pointer, 0);
    memory->native = (uintptr_t)address;
    return status;
}

static accel_status allocate_host(hip_device *device, accel_compute_memory *memory)
{
    accel_status status = HIP_CALL(device, hipHostMalloc, &memory->host_pointer, memory->bytes,
                                   hipHostMallocPortable | hipHostMallocMapped);
    if (status != ACCEL_OK)
        return status;
    status = hip_map(device, memory);
    if (status != ACCEL_OK)
        hip_free(device, memory);
    return status;
}

accel_status hip_allocate(void *opened, accel_compute_memory *memory)
{
    hip_device *device = opened;
    memory->handle = &is_allocated;
    if (memory->kind == ACCEL_MEMORY_HOST)
        return allocate_host(device, memory);
    void *address = NULL;
    accel_status status;
    if (memory->kind == ACCEL_MEMORY_SHARED) {
        status = HIP_CALL(device, hipMallocManaged, &address, memory->bytes, hipMemAttachGlobal);
        memory->host_pointer = address;
    } else {
        status = HIP_CALL(device, hipMalloc, &address, memory->bytes);
    }
    memory->native = (uintptr_t)address;
    return status;
}

/* HIP 6 renumbered hipMemoryType, and made ordinary memory a success where it had been an error.
 * The other fields mean the same in every release. */
bool hip_look_up(const hip_device *device, const void *address,
                 hipPointerAttribute_t *out_attributes)
{
    *out_attributes = (hipPointerAttribute_t){0};
    if (!device->hip.hipPointerGetAttributes)
        return false;
    hipError_t error = HIP_TRY(device, hipPointerGetAttributes, out_attributes, address);
    hip_clear_error(device, error);
    return error == hipSuccess && out_attributes->devicePointer;
}

accel_status hip_wrap_memory(void *opened, accel_compute_memory *memory)
{
    const hip_device *device = opened;
    if (!device->hip.hipPointerGetAttributes || !device->hip.hipMemGetAddressRange)
        return hip_fail(device, ACCEL_ERROR_UNSUPPORTED, "this HIP cannot say whose a pointer is");
    char *address = hip_address(memory, 0);
    hipPointerAttribute_t attributes;
    if (!hip_look_up(device, address, &attributes) ||
        (attributes.hostPointer && !attributes.isManaged))
        return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                        "%p is not device memory; for the host's, use accel_buffer_pin",
                        (void *)address);
    if (attributes.device != device->index && !attributes.isManaged)
        return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT, "%p is memory of HIP's device %d",
                        (void *)address, attributes.device);
    hipDeviceptr_t base = NULL;
    size_t bytes = 0;
    accel_status status = HIP_CALL(device, hipMemGetAddressRange, &base, &bytes, address);
    if (status != ACCEL_OK)
        return status;
    size_t room = (uintptr_t)base + bytes - memory->native;
    if (memory->bytes > room)
        return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                        "its allocation has %zu bytes from there on, not %zu", room, memory->bytes);
    memory->handle = attributes.isManaged ? &is_wrapped_and_managed : &is_wrapped;
    return ACCEL_OK;
}

void hip_free(void *opened, accel_compute_memory *memory)
{
    const hip_device *device = opened;
    if (memory->handle == &is_wrapped || memory->handle == &is_wrapped_and_managed)
        return;
    if (memory->handle != &is_allocated)
        hip_unpin(device, memory);
    else if (memory->kind == ACCEL_MEMORY_HOST)
        HIP_UNDO(device, hipHostFree, memory->host_pointer);
    else
        HIP_UNDO(device, hipFree, hip_address(memory, 0));
}
