/* Opening a device, and what it can do. */
#include "../probe/probe.h"
#include "compute.h"

#include <stdlib.h>

enum {
    ALIGNMENT_BYTES = 256 /* the least that the programming guide promises of any allocation */
};

uint32_t cuda_attribute(const cuda_device *device, CUdevice_attribute which)
{
    int value = 0;
    CUresult result = DRIVER_CALL(&device->api, get_attribute, &value, which, device->handle);
    return result == CUDA_SUCCESS && value > 0 ? (uint32_t)value : 0;
}

static accel_status start_driver(cuda_device *device)
{
    const driver_api *api = &device->api;
    const char *error = cuda_load_driver(device->host, &device->api);
    if (!error && !(api->get_context && api->push_context && api->pop_context && api->launch &&
                    api->retain_context && api->release_context))
        error = "it lacks the functions for contexts and launches";
    if (error)
        return cuda_fail(device, ACCEL_ERROR_DEVICE, DRIVER_LIBRARY " cannot be used: %s", error);
    CUresult result = api->init(0);
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        return cuda_fail(device, ACCEL_ERROR_FORKED,
                         "CUDA cannot start (error 3), as happens when it was started before this "
                         "process was forked; fork first, or exec in the child");
    if (result != CUDA_SUCCESS)
        return cuda_fail(device, ACCEL_ERROR_DEVICE, "%s",
                         cuda_explain_init_failure(device->host, api, result));
    return ACCEL_OK;
}

/* The CUDA runtime, and so PyTorch, uses the same context. Its flags are theirs to set. */
static accel_status retain_primary(cuda_device *device)
{
    CUresult result = device->api.retain_context(&device->context, device->handle);
    device->is_retained = result == CUDA_SUCCESS;
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY &&
        cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) ==
            CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
        return cuda_fail(device, ACCEL_ERROR_BUSY,
                         "it is in exclusive mode, and another process has it (error %d)",
                         (int)result);
    return cuda_check(device, result);
}

static accel_status adopt(cuda_device *device, CUcontext context)
{
    CUdevice owner = device->handle;
    device->context = context;
    cuda_scope scope = cuda_enter(device);
    CALL(&scope, get_context_device, &owner);
    if (cuda_leave_quietly(&scope) == CUDA_ERROR_INVALID_CONTEXT)
        return cuda_fail(device, ACCEL_ERROR_INVALID_ARGUMENT, "that is not a CUDA context");
    if (owner != device->handle)
        return cuda_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "the context is for cuda:%d, and this is cuda:%d", owner, device->handle);
    return cuda_check(device, scope.result);
}

static accel_status open_in(const accel_host *host, const accel_device_info *info,
                            int32_t device_index, void *native_context, void **out_device)
{
    cuda_device *device = calloc(1, sizeof *device);
    if (!device)
        return accel_fail_memory(host);
    device->host = host;
    accel_status status = start_driver(device);
    if (status == ACCEL_OK)
        status = cuda_find(device, info, device_index);
    if (status == ACCEL_OK)
        status = native_context ? adopt(device, native_context) : retain_primary(device);
    if (status != ACCEL_OK) {
        free(device);
        return status;
    }
    device->capability =
        (int)(10 * cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              cuda_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    /* Without concurrent access, as on Tegra and WSL2, the host faults if it touches any managed
     * memory while any kernel runs. */
    device->shares_by_mapping =
        !device->api.allocate_managed ||
        !cuda_attribute(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    cuda_find_compilers(device, info);
    *out_device = device;
    return ACCEL_OK;
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    return open_in(host, info, device_index, NULL, out_device);
}

static void close_device(void *opened)
{
    cuda_device *device = opened;
    if (device->is_retained)
        device->api.release_context(device->handle);
    free(device);
}

static int32_t has_since(const cuda_device *device, int capability)
{
    return device->capability ? device->capability >= capability : ACCEL_UNKNOWN;
}

static accel_status describe(void *opened, accel_compute_device *out)
{
    const cuda_device *device = opened;
    accel_capabilities *can = out->capabilities;
    for (unsigned axis = 0; axis < 3; axis++) {
        can->max_grid[axis] = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
        can->max_block[axis] = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
    }
    can->max_block_threads = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (!can->max_block_threads)
        return cuda_fail(device, ACCEL_ERROR_DEVICE, "CUDA does not give its launch limits");
    uint32_t plain = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    uint32_t opt_in = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    can->max_shared_bytes = opt_in > plain && device->api.set_function_attribute ? opt_in : plain;

    bool maps =
        device->api.map_host && cuda_attribute(device, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
    if (maps)
        can->features |= ACCEL_FEATURE_HOST_ARGUMENTS;
    if (!device->shares_by_mapping ||
        (maps && cuda_attribute(device, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)))
        can->features |= ACCEL_FEATURE_SHARED_BUFFERS;
    if (device->api.register_host &&
        cuda_attribute(device, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED))
        can->features |= ACCEL_FEATURE_PINNING;

    if (device->api.instantiate_graph)
        can->features |= ACCEL_FEATURE_NATIVE_LISTS;

    size_t total = 0;
    (void)DRIVER_CALL(&device->api, get_total_memory, &total, device->handle);
    can->max_allocation_bytes = total ? (int64_t)total : ACCEL_UNKNOWN;
    can->alignment_bytes = ALIGNMENT_BYTES;
    can->view_alignment_bytes = 1;
    can->fp16 = has_since(device, 53);
    can->bf16 = has_since(device, 80);
    can->fp8 = has_since(device, 89);
    static const char *const compiled[] = {ACCEL_FORMAT_CUBIN, ACCEL_FORMAT_FATBIN,
                                           ACCEL_FORMAT_PTX, NULL};
    can->image_formats =
        device->compilers.count ? "PTX, cubin, fatbin or CUDA C++" : "PTX, cubin or fatbin";
    if (!device->compilers.count && ACCEL_HAS_FIELD(accel_capabilities, can, formats))
        can->formats = compiled;
    out->native_context = device->context;
    out->native_device = (uintptr_t)device->handle;
    return ACCEL_OK;
}

const accel_device_table cuda_device_table = {
    .struct_size = sizeof cuda_device_table,
    .open = open_device,
    .close = close_device,
};

const accel_compute_table cuda_compute_table = {
    .struct_size = sizeof cuda_compute_table,
    .flags = ACCEL_COMPUTE_FREE_WAITS,
    .describe = describe,
    .open_in = open_in,
    .test_image = cuda_test_image,
    .allocate = cuda_allocate,
    .pin = cuda_pin,
    .wrap_memory = cuda_wrap_memory,
    .free = cuda_free,
    .create_queue = cuda_create_queue,
    .wrap_queue = cuda_wrap_queue,
    .native_queue = cuda_native_queue,
    .destroy_queue = cuda_destroy_queue,
    .fill = cuda_fill,
    .write = cuda_write,
    .read = cuda_read,
    .copy = cuda_copy,
    .copy_peer = cuda_copy_peer,
    .finish_queue = cuda_finish_queue,
    .query_queue = cuda_query_queue,
    .record = cuda_record,
    .wrap_event = cuda_wrap_event,
    .native_event = cuda_native_event,
    .destroy_event = cuda_destroy_event,
    .after = cuda_after,
    .after_peer = cuda_after_peer,
    .finish_event = cuda_finish_event,
    .query_event = cuda_query_event,
    .elapsed = cuda_elapsed,
    .destroy_module = cuda_destroy_module,
    .create_kernel = cuda_create_kernel,
    .destroy_kernel = accel_release_nothing, /* a kernel is part of its module */
    .launch = cuda_launch,
    .copy_rows = cuda_copy_rows,
    .create_list = cuda_create_list,
    .submit_list = cuda_submit_list,
    .destroy_list = cuda_destroy_list,
};
