/* Opening a GPU, and the tables. */
#include "compute.h"

#include <stdlib.h>

enum {
    ALIGNMENT_BYTES = 256
};

static accel_status start(amd_device *device, const accel_device_info *info, int32_t hint)
{
    const amd_library *hip = &device->hip;
    const char *problem = amd_load_library(device->host, &device->hip);
    if (problem)
        return amd_refuse(device, ACCEL_ERROR_DEVICE, "HIP's library cannot be loaded: %s",
                          problem);
    if (hip->lacking)
        return amd_refuse(device, ACCEL_ERROR_UNSUPPORTED, "HIP's library has no %s", hip->lacking);
    int count;
    hipError_t error = amd_start(hip, &count);
    if (error != hipSuccess) {
        amd_forget_error(device, error);
        return amd_refuse(device, ACCEL_ERROR_DEVICE, "HIP did not start (%s)",
                          amd_describe_error(hip, error).text);
    }
    int version = amd_runtime_version(hip);
    device->release = version ? AMD_RELEASE(version / 10000000, version / 100000 % 100)
                              : amd_release(device->host, info);
    accel_status status = amd_find(device, count, info, hint);
    if (status != ACCEL_OK)
        return status;
    return amd_check(device, "hipGetDeviceProperties",
                     amd_get_properties(hip, device->index, &device->properties));
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    amd_device *device = calloc(1, sizeof *device);
    if (!device)
        return accel_fail_memory(host);
    device->host = host;
    accel_status status = start(device, info, device_index);
    if (status != ACCEL_OK) {
        free(device);
        return status;
    }
    const amd_library *hip = &device->hip;
    if (hip->hipDevicePrimaryCtxRetain && hip->hipDevicePrimaryCtxRelease)
        amd_forget_error(device, hip->hipDevicePrimaryCtxRetain(&device->context, device->index));
    amd_find_compiler(device);
    pthread_mutex_init(&device->test_image_lock, NULL);
    *out_device = device;
    return ACCEL_OK;
}

static void close_device(void *opened)
{
    amd_device *device = opened;
    if (device->context)
        AMD_UNDO(device, hipDevicePrimaryCtxRelease, device->index);
    pthread_mutex_destroy(&device->test_image_lock);
    free(device->test_image);
    free(device);
}

/* A device has one context, which hipCtxCreate gives too. */
static accel_status open_in(const accel_host *host, const accel_device_info *info,
                            int32_t device_index, void *native_context, void **out_device)
{
    void *opened = NULL;
    accel_status status = open_device(host, info, device_index, &opened);
    const amd_device *device = opened;
    if (!device)
        return status;
    if (device->context == native_context) {
        *out_device = opened;
        return ACCEL_OK;
    }
    status =
        device->context
            ? host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT, "the context is not this device's")
            : host->fail(host, ACCEL_ERROR_UNSUPPORTED, "this HIP has no contexts");
    close_device(opened);
    return status;
}

/* From the instruction sets. bf16 came with the matrix cores of CDNA 1 and RDNA 3, and fp8 with
 * those of CDNA 3 and RDNA 4. gfx909 and gfx90c are Vega APUs. */
static void describe_types(int64_t rank, accel_capabilities *can)
{
    can->fp16 = can->bf16 = can->fp8 = ACCEL_UNKNOWN;
    if (rank == ACCEL_UNKNOWN)
        return;
    bool is_cdna3_on = rank >= 0x940 && rank < 0x1000;
    can->fp16 = rank >= 0x800;
    can->bf16 = rank == 0x908 || rank == 0x90a || is_cdna3_on || rank >= 0x1100;
    if (rank < 0x1160 || rank >= 0x1200)
        can->fp8 = is_cdna3_on || rank >= 0x1200;
}

static accel_status describe(void *opened, accel_compute_device *out)
{
    amd_device *device = opened;
    if (!ACCEL_HAS_FIELD(accel_compute_device, out, read_image))
        return amd_refuse(device, ACCEL_ERROR_DEVICE, "the hip backend needs a newer libaccel");
    device->read_image = out->read_image;
    const amd_library *hip = &device->hip;
    const amd_properties *properties = &device->properties;
    accel_capabilities *can = out->capabilities;
    can->features = ACCEL_FEATURE_HOST_ARGUMENTS;
    if (hip->hipHostRegister && hip->hipHostUnregister)
        can->features |= ACCEL_FEATURE_PINNING;
    if (hip->hipMallocManaged && properties->managed_memory)
        can->features |= ACCEL_FEATURE_SHARED_BUFFERS;
    for (int i = 0; i < 3; i++) {
        can->max_grid[i] = (uint32_t)properties->max_grid[i];
        can->max_block[i] = (uint32_t)properties->max_block[i];
    }
    can->max_block_threads = (uint32_t)properties->max_block_threads;
    can->max_shared_bytes = (uint32_t)properties->shared_memory_per_block_bytes;
    can->alignment_bytes = ALIGNMENT_BYTES;
    can->view_alignment_bytes = 1;
    can->max_allocation_bytes = (int64_t)properties->memory_bytes;
    can->image_formats = "AMD GPU code object, offload bundle, HIP C++";
    describe_types(amd_arch_rank(properties->target_id), can);
    out->native_context = device->context;
    out->native_device = (uintptr_t)device->index;
    return ACCEL_OK;
}

const accel_device_table amd_device_table = {
    .struct_size = sizeof amd_device_table,
    .open = open_device,
    .close = close_device,
};

const accel_compute_table amd_compute_table = {
    .struct_size = sizeof amd_compute_table,
    .flags = ACCEL_COMPUTE_FREE_WAITS,
    .describe = describe,
    .open_in = open_in,
    .test_image = amd_test_image,
    .allocate = amd_allocate,
    .pin = amd_pin,
    .wrap_memory = amd_wrap_memory,
    .free = amd_free,
    .create_queue = amd_create_queue,
    .wrap_queue = amd_wrap_queue,
    .native_queue = amd_native_queue,
    .destroy_queue = amd_destroy_queue,
    .fill = amd_fill,
    .write = amd_write,
    .read = amd_read,
    .copy = amd_copy,
    .copy_peer = amd_copy_peer,
    .finish_queue = amd_finish_queue,
    .query_queue = amd_query_queue,
    .record = amd_record,
    .wrap_event = amd_wrap_event,
    .native_event = amd_native_event,
    .destroy_event = amd_destroy_event,
    .after = amd_after,
    .after_peer = amd_after,
    .finish_event = amd_finish_event,
    .query_event = amd_query_event,
    .elapsed = amd_elapsed,
    .load_module = amd_load_module,
    .destroy_module = amd_destroy_module,
    .create_kernel = amd_create_kernel,
    .destroy_kernel = amd_destroy_kernel,
    .launch = amd_launch,
};
