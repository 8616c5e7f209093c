/* Opening a device, what it can do, and the two tables. */
#include "compute.h"

enum {
    MAX_FAMILIES = 32,
    ALIGNMENT_BYTES = 64, /* the least that Vulkan promises of a mapping */
};

static void lock_queues(void *mutex)
{
    pthread_mutex_lock(mutex);
}

static void unlock_queues(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* What keeps a device from running kernels, or NULL. */
static const char *lack_of(const vulkan_physical *physical)
{
    const VkPhysicalDeviceVulkan12Features *features = &physical->features.v12;
    return physical->properties.apiVersion < VK_API_VERSION_1_2 ? "Vulkan 1.2"
           : !features->bufferDeviceAddress                     ? "bufferDeviceAddress"
           : !features->timelineSemaphore                       ? "timelineSemaphore"
                                                                : NULL;
}

/* A family that does not draw runs beside the desktop, and has the longer watchdog. */
static accel_status choose_family(vulkan_device *device)
{
    VkQueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = MAX_FAMILIES;
    device->instance.GetPhysicalDeviceQueueFamilyProperties(device->physical->handle, &count,
                                                            families);
    uint32_t best = device->is_wrapped ? device->context.queue_family : count;
    for (uint32_t i = 0; !device->is_wrapped && i < count; i++)
        if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) &&
            (best == count ||
             (families[best].queueFlags & ~families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT)))
            best = i;
    if (best >= count || !(families[best].queueFlags & VK_QUEUE_COMPUTE_BIT))
        return device->host->fail(device->host, ACCEL_ERROR_INVALID_ARGUMENT,
                                  "it has no such family of queues that can compute");
    uint32_t queues = families[best].queueCount;
    if (device->is_wrapped && device->context.queue_count < queues)
        queues = device->context.queue_count;
    device->context.queue_family = best;
    device->context.queue_count = queues < VULKAN_MAX_QUEUES ? queues : VULKAN_MAX_QUEUES;
    device->timestamp_bits = families[best].timestampValidBits;
    return ACCEL_OK;
}

static accel_status create_logical(vulkan_device *device)
{
    static const float priorities[VULKAN_MAX_QUEUES] = {1, 1, 1, 1};
    static const vulkan_extension wanted[] = {VULKAN_HOST_MEMORY, VULKAN_ATOMIC_FLOAT,
                                              VULKAN_COOPERATIVE_MATRIX};
    const vulkan_physical *physical = device->physical;
    const vulkan_features *offered = &physical->features;
    vulkan_features features = {
        .v12 = {.timelineSemaphore = VK_TRUE,
                .scalarBlockLayout = offered->v12.scalarBlockLayout,
                .shaderSubgroupExtendedTypes = offered->v12.shaderSubgroupExtendedTypes,
                .subgroupBroadcastDynamicId = offered->v12.subgroupBroadcastDynamicId},
        .v13 = {.maintenance4 = offered->v13.maintenance4,
                .shaderZeroInitializeWorkgroupMemory =
                    offered->v13.shaderZeroInitializeWorkgroupMemory},
    };
    vulkan_enable_capabilities(physical, &features);
    vulkan_chain_features(physical, &features);

    const char *extensions[ACCEL_LENGTH_OF(wanted)];
    VkDeviceQueueCreateInfo queues = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = device->context.queue_family,
                                      .queueCount = device->context.queue_count,
                                      .pQueuePriorities = priorities};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features.core,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queues,
                               .ppEnabledExtensionNames = extensions};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(wanted); i++)
        if (physical->has[wanted[i]])
            extensions[info.enabledExtensionCount++] = vulkan_extension_names[wanted[i]];
    VkDevice handle = NULL;
    VkResult result = device->instance.CreateDevice(physical->handle, &info, NULL, &handle);
    device->context.device = result == VK_SUCCESS ? handle : NULL;
    return vulkan_fail(device->host, "vkCreateDevice", result);
}

static accel_status bind_functions(vulkan_device *device)
{
    PFN_vkGetDeviceProcAddr get = device->instance.GetDeviceProcAddr;
    VkDevice handle = device->context.device;
    bool is_whole = true;
#define BIND(name) is_whole &= !!(device->name = (PFN_vk##name)get(handle, "vk" #name));
    VULKAN_DEVICE_FUNCTIONS(BIND)
    if (!is_whole)
        return device->host->fail(device->host, ACCEL_ERROR_UNSUPPORTED,
                                  "it lacks some functions of Vulkan 1.2");
    if (device->physical->has[VULKAN_HOST_MEMORY])
        device->GetMemoryHostPointerProperties = (PFN_vkGetMemoryHostPointerPropertiesEXT)get(
            handle, "vkGetMemoryHostPointerPropertiesEXT");
    device->handle = handle;
    return ACCEL_OK;
}

/* All kernels have one layout: push constants, and nothing else. */
static accel_status create_shared_objects(vulkan_device *device)
{
    uint32_t limit = device->physical->properties.limits.maxPushConstantsSize;
    device->argument_bytes = limit < VULKAN_MAX_ARGUMENT_BYTES ? limit : VULKAN_MAX_ARGUMENT_BYTES;
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, device->argument_bytes};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &range};
    VkPipelineCacheCreateInfo cache = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    accel_status status = VULKAN_CALL(device, CreatePipelineLayout, &layout, NULL, &device->layout);
    if (status == ACCEL_OK)
        status = VULKAN_CALL(device, CreatePipelineCache, &cache, NULL, &device->cache);
    if (status == ACCEL_OK)
        status = vulkan_memory_create(device, ACCEL_MEMORY_SHARED, 256, &device->byte_table);
    for (int i = 0; status == ACCEL_OK && i < 256; i++)
        device->byte_table->mapped[i] = (char)i;
    return status;
}

static accel_status start(vulkan_device *device)
{
    VkPhysicalDeviceMemoryProperties2 memory = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    device->instance.GetPhysicalDeviceMemoryProperties2(device->physical->handle, &memory);
    device->memory = memory.memoryProperties;
    accel_vulkan_context *context = &device->context;
    device->can_defer = !device->is_wrapped || context->lock_queues;
    if (!context->lock_queues) {
        context->lock_queues = lock_queues;
        context->unlock_queues = unlock_queues;
        context->user = &device->submit_lock;
    }
    accel_status status = choose_family(device);
    if (status == ACCEL_OK && !device->is_wrapped)
        status = create_logical(device);
    if (status == ACCEL_OK)
        status = bind_functions(device);
    for (uint32_t i = 0; status == ACCEL_OK && i < context->queue_count; i++)
        device->GetDeviceQueue(device->handle, context->queue_family, i, &device->queues[i]);
    return status == ACCEL_OK ? create_shared_objects(device) : status;
}

static void close_device(void *opened)
{
    vulkan_device *device = opened;
    if (!vulkan_destroy_parked(device))
        return;
    if (device->handle) {
        vulkan_memory_destroy(device, device->byte_table);
        device->DestroyPipelineCache(device->handle, device->cache, NULL);
        device->DestroyPipelineLayout(device->handle, device->layout, NULL);
    }
    if (!device->is_wrapped && device->DestroyDevice)
        device->DestroyDevice(device->context.device, NULL);
    if (!device->is_wrapped && device->instance.handle)
        device->instance.DestroyInstance(device->instance.handle, NULL);
    pthread_mutex_destroy(&device->submit_lock);
    pthread_mutex_destroy(&device->lock);
    free(device);
}

/* context is NULL for one of our own. */
static accel_status open_in(const accel_host *host, const accel_device_info *info,
                            int32_t device_index, void *context, void **out_device)
{
    (void)info;
    (void)device_index;
    vulkan_device *device = calloc(1, sizeof *device);
    if (!device)
        return accel_fail_memory(host);
    device->host = host;
    device->is_wrapped = context;
    pthread_mutex_init(&device->submit_lock, NULL);
    pthread_mutex_init(&device->lock, NULL);
    accel_status status = context ? vulkan_adopt(device, context) : vulkan_find(device);
    if (status == ACCEL_OK && !lack_of(device->physical))
        status = start(device);
    if (status == ACCEL_OK)
        *out_device = device;
    else
        close_device(device);
    return status;
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    return open_in(host, info, device_index, NULL, out_device);
}

static accel_status describe(void *opened, accel_compute_device *out)
{
    vulkan_device *device = opened;
    const accel_host *host = device->host;
    const vulkan_physical *physical = device->physical;
    if (!device->handle) {
        host->log(host, ACCEL_LOG_WARNING, "%s runs no kernels, since it lacks %s",
                  physical->properties.deviceName, lack_of(physical));
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "it lacks %s", lack_of(physical));
    }
    const VkPhysicalDeviceLimits *limits = &physical->properties.limits;
    accel_capabilities *can = out->capabilities;
    /* Vulkan does not promise host and device one address, so it is tried. */
    bool has_one_address =
        device->byte_table->native.address == (uintptr_t)device->byte_table->mapped;
    can->features = ACCEL_FEATURE_HOST_ARGUMENTS | ACCEL_FEATURE_NATIVE_LISTS |
                    (has_one_address ? ACCEL_FEATURE_SHARED_BUFFERS : 0);
    memcpy(can->max_grid, limits->maxComputeWorkGroupCount, sizeof can->max_grid);
    memcpy(can->max_block, limits->maxComputeWorkGroupSize, sizeof can->max_block);
    can->max_block_threads = limits->maxComputeWorkGroupInvocations;
    can->max_shared_bytes = limits->maxComputeSharedMemorySize;
    can->alignment_bytes = ALIGNMENT_BYTES;
    can->view_alignment_bytes = 1;
    can->fp16 = physical->features.v12.shaderFloat16 != 0;
    can->bf16 = can->fp8 = ACCEL_UNKNOWN;
    can->max_allocation_bytes = vulkan_largest_buffer(device);
    can->image_formats =
        host->format(host, "Vulkan SPIR-V up to 1.%u", vulkan_spirv_minor(physical));
    out->native_context = &device->context;
    out->native_device = (uintptr_t)physical->handle;
    return ACCEL_OK;
}

const accel_device_table vulkan_device_table = {
    .struct_size = sizeof vulkan_device_table,
    .open = open_device,
    .close = close_device,
};

const accel_compute_table vulkan_compute_table = {
    .struct_size = sizeof vulkan_compute_table,
    .flags = ACCEL_COMPUTE_NULL_BUFFERS,
    .describe = describe,
    .open_in = open_in,
    .test_image = vulkan_test_image,
    .allocate = vulkan_allocate,
    .pin = vulkan_pin,
    .wrap_memory = vulkan_wrap_memory,
    .view = vulkan_view,
    .free = vulkan_free,
    .create_queue = vulkan_create_queue,
    .wrap_queue = vulkan_wrap_queue,
    .native_queue = vulkan_native_queue,
    .destroy_queue = vulkan_destroy_queue,
    .fill = vulkan_fill,
    .write = vulkan_write,
    .read = vulkan_read,
    .copy = vulkan_copy,
    .finish_queue = vulkan_finish_queue,
    .query_queue = vulkan_query_queue,
    .record = vulkan_record,
    .wrap_event = vulkan_wrap_event,
    .native_event = vulkan_native_event,
    .destroy_event = vulkan_destroy_event,
    .after = vulkan_after,
    .finish_event = vulkan_finish_event,
    .query_event = vulkan_query_event,
    .elapsed = vulkan_elapsed,
    .load_module = vulkan_load_module,
    .destroy_module = vulkan_destroy_module,
    .create_kernel = vulkan_create_kernel,
    .destroy_kernel = vulkan_destroy_kernel,
    .launch = vulkan_launch,
    .copy_rows = vulkan_copy_rows,
    .create_list = vulkan_create_list,
    .submit_list = vulkan_submit_list,
    .destroy_list = vulkan_destroy_list,
};
