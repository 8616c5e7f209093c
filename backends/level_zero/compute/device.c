/* Opens a device, and says what it can do. */
#include "compute.h"

#include <stdlib.h>

#define BFLOAT16_EXTENSION "ZE_extension_bfloat16_conversions"

enum {
    MAX_ENGINE_GROUPS = 16
};

static void close_device(void *device)
{
    lz_gpu *gpu = device;
    lz_end_backlog(&gpu->releases);
    if (!lz_destroy_events(gpu))
        gpu->host->log(gpu->host, ACCEL_LOG_WARNING,
                       "a wrapped queue has not finished, so its events and context are kept");
    else if (gpu->owns_context)
        LZ_CALL(&gpu->api, zeContextDestroy, gpu->context);
    pthread_mutex_destroy(&gpu->lock);
    pthread_mutex_destroy(&gpu->backlog_lock);
    pthread_cond_destroy(&gpu->backlog_changed);
    free(gpu);
}

/* Not zeContextCreateEx with this device alone: Intel's driver would map host buffers for no other
 * GPU, and yet treat their addresses as its own in that GPU's copies, which then go wrong. */
static accel_status create_context(lz_gpu *gpu)
{
    ze_context_desc_t description = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    accel_status status = LZ_TRY(gpu, zeContextCreate, gpu->driver, &description, &gpu->context);
    gpu->owns_context = status == ACCEL_OK;
    return status;
}

/* A context cannot be asked for its devices. Intel's driver refuses to allocate for another one,
 * and calls that a lost device. */
static accel_status borrow_context(lz_gpu *gpu, ze_context_handle_t context)
{
    accel_compute_memory byte = {.bytes = 1};
    gpu->context = context;
    accel_status status = lz_allocate(gpu, &byte);
    if (status == ACCEL_OK)
        lz_free(gpu, &byte);
    if (status == ACCEL_OK || status == ACCEL_ERROR_OUT_OF_MEMORY)
        return status;
    return LZ_FAIL(gpu, ACCEL_ERROR_INVALID_ARGUMENT, "the context does not include this device");
}

static accel_status open_gpu(lz_gpu *gpu, const accel_device_info *info, int32_t device_index,
                             ze_context_handle_t context)
{
    accel_status status = lz_find(gpu, info, device_index);
    if (status != ACCEL_OK)
        return status;
    ze_result_t health = LZ_CALL(&gpu->api, zeDeviceGetStatus, gpu->handle);
    if (lz_means_lost(health))
        return lz_check(gpu, "zeDeviceGetStatus", health);
    status = LZ_TRY(gpu, zeDriverGetApiVersion, gpu->driver, &gpu->version);
    if (status != ACCEL_OK)
        return status;
    return context ? borrow_context(gpu, context) : create_context(gpu);
}

/* The NPU runs only compiled graphs. Starting Level Zero for it would just wake the GPUs. */
static accel_status open_in(const accel_host *host, const accel_device_info *info,
                            int32_t device_index, void *native_context, void **out_device)
{
    bool is_npu = info->kind == ACCEL_KIND_NPU;
    if (is_npu && native_context)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "an NPU has no use for a context here");
    lz_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return accel_fail_memory(host);
    gpu->host = host;
    gpu->releases.gpu = gpu;
    pthread_mutex_init(&gpu->lock, NULL);
    pthread_mutex_init(&gpu->backlog_lock, NULL);
    pthread_cond_init(&gpu->backlog_changed, NULL);
    accel_status status = is_npu ? ACCEL_OK : open_gpu(gpu, info, device_index, native_context);
    if (status == ACCEL_OK)
        *out_device = gpu;
    else
        close_device(gpu);
    return status;
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    return open_in(host, info, device_index, NULL, out_device);
}

static accel_status find_compute_group(lz_gpu *gpu)
{
    ze_command_queue_group_properties_t groups[MAX_ENGINE_GROUPS];
    for (size_t i = 0; i < ACCEL_LENGTH_OF(groups); i++)
        groups[i] = (ze_command_queue_group_properties_t){
            .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    uint32_t count;
    LZ_LIST(&gpu->api, zeDeviceGetCommandQueueGroupProperties, gpu->handle, count, groups);
    for (gpu->compute_group = 0; gpu->compute_group < count; gpu->compute_group++) {
        if (groups[gpu->compute_group].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
            return ACCEL_OK;
    }
    return LZ_FAIL(gpu, ACCEL_ERROR_DEVICE, "it has no engine that runs kernels");
}

/* The first version of the struct gives whole nanoseconds a tick: 52 for 52.08. That of API 1.2
 * gives ticks a second, in the same field. */
static accel_status read_properties(lz_gpu *gpu, accel_capabilities *can)
{
    bool gives_rate = gpu->version >= ZE_API_VERSION_1_2;
    ze_device_properties_t properties = {.stype = gives_rate
                                                      ? ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                                                      : ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    accel_status status = LZ_TRY(gpu, zeDeviceGetProperties, gpu->handle, &properties);
    double resolution = (double)properties.timerResolution;
    gpu->tick_ns = gives_rate && resolution > 0 ? 1e9 / resolution : resolution;
    gpu->is_discrete = !(properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED);
    gpu->timestamp_bits = properties.kernelTimestampValidBits;
    can->max_allocation_bytes =
        properties.maxMemAllocSize > 0 && properties.maxMemAllocSize <= INT64_MAX
            ? (int64_t)properties.maxMemAllocSize
            : ACCEL_UNKNOWN;
    return status;
}

static uint32_t read_features(const lz_gpu *gpu)
{
    ze_device_memory_access_properties_t access = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES};
    uint32_t features = 0;
    if (!LZ_OK(&gpu->api, zeDeviceGetMemoryAccessProperties, gpu->handle, &access))
        return 0;
    if (access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW)
        features |= ACCEL_FEATURE_HOST_ARGUMENTS;
    if (access.sharedSingleDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW)
        features |= ACCEL_FEATURE_SHARED_BUFFERS;
    return features;
}

static void read_types(const lz_gpu *gpu, accel_capabilities *can)
{
    ze_device_module_properties_t types = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
    can->fp16 = LZ_OK(&gpu->api, zeDeviceGetModuleProperties, gpu->handle, &types)
                    ? (types.flags & ZE_DEVICE_MODULE_FLAG_FP16) != 0
                    : ACCEL_UNKNOWN;
    /* The extension speaks for all of a driver's devices, and old drivers never name it. */
    can->bf16 = lz_has_extension(&gpu->api, gpu->driver, BFLOAT16_EXTENSION) ? 1 : ACCEL_UNKNOWN;
    can->fp8 = ACCEL_UNKNOWN;
}

static accel_status describe(void *device, accel_compute_device *out)
{
    lz_gpu *gpu = device;
    if (!gpu->handle)
        return LZ_FAIL(gpu, ACCEL_ERROR_UNSUPPORTED, "an NPU runs no kernels");
    accel_capabilities *can = out->capabilities;
    ze_device_compute_properties_t limits = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    accel_status status = LZ_TRY(gpu, zeDeviceGetComputeProperties, gpu->handle, &limits);
    if (status == ACCEL_OK)
        status = read_properties(gpu, can);
    if (status == ACCEL_OK)
        status = find_compute_group(gpu);
    if (status != ACCEL_OK)
        return status;

    can->features = read_features(gpu) | (lz_has_lists(gpu) ? ACCEL_FEATURE_NATIVE_LISTS : 0);
    if (lz_find_importer(gpu))
        can->features |= ACCEL_FEATURE_PINNING;
    can->max_grid[0] = limits.maxGroupCountX;
    can->max_grid[1] = limits.maxGroupCountY;
    can->max_grid[2] = limits.maxGroupCountZ;
    can->max_block[0] = limits.maxGroupSizeX;
    can->max_block[1] = limits.maxGroupSizeY;
    can->max_block[2] = limits.maxGroupSizeZ;
    can->max_block_threads = limits.maxTotalGroupSize;
    can->max_shared_bytes = limits.maxSharedLocalMemory;
    can->alignment_bytes = LZ_ALIGNMENT_BYTES;
    can->view_alignment_bytes = 1;
    can->image_formats = "SPIR-V, or a native binary from ocloc";
    read_types(gpu, can);
    out->native_context = gpu->context;
    out->native_device = (uintptr_t)gpu->handle;
    return ACCEL_OK;
}

const accel_device_table lz_device_table = {
    .struct_size = sizeof lz_device_table,
    .open = open_device,
    .close = close_device,
};

/* There is no after_peer: a list can wait only for an event of its own context. */
const accel_compute_table lz_compute_table = {
    .struct_size = sizeof lz_compute_table,
    .describe = describe,
    .open_in = open_in,
    .test_image = lz_test_image,
    .allocate = lz_allocate,
    .pin = lz_pin,
    .wrap_memory = lz_wrap_memory,
    .free = lz_free,
    .create_queue = lz_create_queue,
    .wrap_queue = lz_wrap_queue,
    .native_queue = lz_native_queue,
    .destroy_queue = lz_destroy_queue,
    .fill = lz_fill,
    .write = lz_write,
    .read = lz_read,
    .copy = lz_copy,
    .copy_peer = lz_copy_peer,
    .finish_queue = lz_finish_queue,
    .query_queue = lz_query_queue,
    .record = lz_record,
    .wrap_event = lz_wrap_event,
    .native_event = lz_native_event,
    .destroy_event = lz_release_event,
    .after = lz_after,
    .finish_event = lz_finish_event,
    .query_event = lz_query_event,
    .elapsed = lz_elapsed,
    .load_module = lz_load_module,
    .destroy_module = lz_destroy_module,
    .create_kernel = lz_create_kernel,
    .destroy_kernel = lz_destroy_kernel,
    .launch = lz_launch,
    .copy_rows = lz_copy_rows,
    .create_list = lz_create_list,
    .submit_list = lz_submit_list,
    .destroy_list = lz_destroy_list,
};
