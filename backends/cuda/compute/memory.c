/* Allocating, pinning and wrapping. Host memory is portable, so that every device's copies find it
 * pinned. */
#include "compute.h"

#include <unistd.h>

/* accel_compute_memory.handle points to one of these, or is NULL if there is nothing to undo. */
static char on_device, on_host, registered;

bool cuda_is_on_host(const accel_compute_memory *memory)
{
    return memory->host_pointer && memory->handle != &on_device;
}

/* Memory that cannot be mapped is still good for copies. */
static void map_for_kernels(const cuda_scope *scope, accel_compute_memory *memory)
{
    CUdeviceptr address = 0;
    if (scope->result == CUDA_SUCCESS && DRIVER_CALL(&scope->device->api, map_host, &address,
                                                     memory->host_pointer, 0) == CUDA_SUCCESS)
        memory->native = address;
}

static bool is_refusal(CUresult result)
{
    return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_OPERATING_SYSTEM;
}

/* The driver does not look before it starts: it locks pages until the kernel kills something, and
 * grants managed memory that nothing can back. Other cards are taken to be as large as this one. */
static bool could_ever_fit(const cuda_device *device, const accel_compute_memory *memory)
{
    size_t card_bytes = 0;
    int count = 0;
    if (memory->kind == ACCEL_MEMORY_SHARED && !device->shares_by_mapping) {
        (void)DRIVER_CALL(&device->api, get_total_memory, &card_bytes, device->handle);
        (void)DRIVER_CALL(&device->api, get_count, &count);
    }
    size_t host_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return memory->bytes <= host_bytes || memory->bytes - host_bytes <= card_bytes * (size_t)count;
}

/* Nothing but the size can be wrong, yet drivers often call too much an invalid argument. */
static accel_status allocate_on_host(const cuda_device *device, accel_compute_memory *memory)
{
    cuda_scope scope = cuda_enter(device);
    CALL(&scope, allocate_host, &memory->host_pointer, memory->bytes,
         CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    map_for_kernels(&scope, memory);
    memory->handle = &on_host;
    if (is_refusal(cuda_leave_quietly(&scope)))
        return cuda_fail(device, ACCEL_ERROR_OUT_OF_MEMORY,
                         "CUDA cannot lock that much host memory (error %d)", (int)scope.result);
    return cuda_check(device, scope.result);
}

accel_status cuda_allocate(void *opened, accel_compute_memory *memory)
{
    const cuda_device *device = opened;
    if (memory->kind != ACCEL_MEMORY_DEVICE && !could_ever_fit(device, memory))
        return cuda_fail(device, ACCEL_ERROR_OUT_OF_MEMORY, "that is more than the machine has");
    if (memory->kind == ACCEL_MEMORY_HOST ||
        (memory->kind == ACCEL_MEMORY_SHARED && device->shares_by_mapping))
        return allocate_on_host(device, memory);
    CUdeviceptr address = 0;
    cuda_scope scope = cuda_enter(device);
    if (memory->kind == ACCEL_MEMORY_SHARED) {
        CALL(&scope, allocate_managed, &address, memory->bytes, CU_MEM_ATTACH_GLOBAL);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        memory->host_pointer = (void *)(uintptr_t)address;
    } else {
        CALL(&scope, allocate, &address, memory->bytes);
    }
    memory->native = address;
    memory->handle = &on_device;
    return cuda_leave(&scope);
}

accel_status cuda_pin(void *opened, accel_compute_memory *memory)
{
    const cuda_device *device = opened;
    bool is_read_only = memory->flags & ACCEL_PIN_READ_ONLY;
    bool can_say_so = is_read_only &&
                      cuda_attribute(device, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED);
    cuda_scope scope = cuda_enter(device);
    CALL(&scope, register_host, memory->host_pointer, memory->bytes,
         CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
             (can_say_so ? CU_MEMHOSTREGISTER_READ_ONLY : 0));
    map_for_kernels(&scope, memory);
    CUresult result = cuda_leave_quietly(&scope);
    if (result == CUDA_SUCCESS) {
        memory->handle = &registered;
        return ACCEL_OK;
    }
    /* A registration is the whole process's. Whoever made an earlier one may end it at any time, so
     * kernels get no address in it. Copies work whether the pages are locked or not. A card that
     * can register read-only pages still depends on the kernel or sandbox to lock a file's. */
    if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED || result == CUDA_ERROR_NOT_SUPPORTED ||
        result == CUDA_ERROR_NOT_FOUND || (is_read_only && is_refusal(result))) {
        device->host->log(
            device->host, ACCEL_LOG_INFO,
            "CUDA does not register %zu bytes (error %d), so only copies can use them",
            memory->bytes, (int)result);
        return ACCEL_OK;
    }
    if (is_refusal(result))
        return cuda_fail(
            device, ACCEL_ERROR_INVALID_ARGUMENT,
            "CUDA cannot lock those pages (error %d); if they cannot be written, pass "
            "ACCEL_PIN_READ_ONLY. Reads and writes also take memory that is not pinned",
            (int)result);
    return cuda_check(device, result);
}

CUresult cuda_find_range(const cuda_device *device, CUdeviceptr address, cuda_range *out_range)
{
    static CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    *out_range = (cuda_range){0};
    void *answers[] = {&out_range->type, &out_range->is_managed, &out_range->ordinal,
                       &out_range->start, &out_range->size};
    cuda_scope scope = cuda_enter(device);
    CALL(&scope, get_pointer_attributes, ACCEL_LENGTH_OF(questions), questions, answers, address);
    return cuda_leave_quietly(&scope);
}

/* One array can span several mappings, as with PyTorch's expandable segments. */
accel_status cuda_wrap_memory(void *opened, accel_compute_memory *memory)
{
    const cuda_device *device = opened;
    for (CUdeviceptr at = memory->native; at - memory->native < memory->bytes;) {
        cuda_range range;
        accel_status status = cuda_check(device, cuda_find_range(device, at, &range));
        if (status != ACCEL_OK)
            return status;
        bool is_ours = range.is_managed ||
                       (range.type == CU_MEMORYTYPE_DEVICE && range.ordinal == device->handle);
        if (!is_ours && at != memory->native)
            return cuda_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                             "the allocation ends after %llu of the %zu bytes", at - memory->native,
                             memory->bytes);
        if (!is_ours && range.type == CU_MEMORYTYPE_DEVICE)
            return cuda_fail(device, ACCEL_ERROR_INVALID_ARGUMENT, "%#llx is memory of cuda:%d", at,
                             range.ordinal);
        if (!is_ours)
            return cuda_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                             "%#llx is not device memory; for the host's, use accel_buffer_pin",
                             at);
        if (range.start + range.size <= at)
            break; /* the driver does not tell where it ends */
        at = range.start + range.size;
    }
    return ACCEL_OK;
}

void cuda_free(void *opened, accel_compute_memory *memory)
{
    if (!memory->handle)
        return;
    cuda_scope scope = cuda_enter(opened);
    if (memory->handle == &on_device)
        CALL(&scope, free_device, memory->native);
    else if (memory->handle == &on_host)
        CALL(&scope, free_host, memory->host_pointer);
    else
        CALL(&scope, unregister_host, memory->host_pointer);
    cuda_leave_quietly(&scope);
}
