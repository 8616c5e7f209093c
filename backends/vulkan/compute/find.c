/* Finds a chosen entry among this process's physical devices. */
#include "compute.h"

static const accel_entry *entry_of(const accel_host *host)
{
    return ACCEL_HAS_FIELD(accel_host, host, opened_entry) ? host->opened_entry(host) : NULL;
}

/* Twins are one piece of hardware, so where there are fewer than the probe saw, any will do. */
static const vulkan_physical *choose(const accel_host *host, const vulkan_physical *devices,
                                     const accel_entry *entry)
{
    int64_t twin = host->parse_number(host->property(entry, VULKAN_TWIN), 10);
    const vulkan_physical *found = NULL;
    for (; devices && twin >= 0; devices = devices->next) {
        if (vulkan_looks_like(host, devices, entry)) {
            found = devices;
            twin--;
        }
    }
    return found;
}

/* The loader unloads a driver with the last instance, which few drivers' globals survive. */
static void keep_loaded(const accel_host *host, const char *manifest)
{
    const char *library = vulkan_library_of(host, manifest);
    if (library)
        dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
}

accel_status vulkan_find(vulkan_device *device)
{
    const accel_host *host = device->host;
    const accel_entry *entry = entry_of(host);
    const char *manifest = entry ? host->property(entry, ACCEL_PROPERTY_PROVIDER) : NULL;
    if (!manifest)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "no Vulkan driver has offered it");
    const char *error = NULL;
    PFN_vkGetInstanceProcAddr get = host->property(entry, VULKAN_ALONE)
                                        ? vulkan_load_driver(host, manifest, &error)
                                        : vulkan_load_loader(host, &error);
    if (!get)
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s", error);
    VkResult result = vulkan_instance_create(host, get, false, &device->instance);
    if (result != VK_SUCCESS)
        return vulkan_fail(host, "vkCreateInstance", result);
    keep_loaded(host, manifest);
    vulkan_physical *devices;
    result = vulkan_list_physical(&device->instance, &devices);
    if (result != VK_SUCCESS)
        return vulkan_fail(host, "vkEnumeratePhysicalDevices", result);
    device->physical = choose(host, devices, entry);
    if (!device->physical)
        return host->fail(host, ACCEL_ERROR_DEVICE,
                          "the driver of %s does not offer it to this process; see whether a "
                          "VK_ variable or a layer hides it",
                          manifest);
    device->context = (accel_vulkan_context){
        .struct_size = sizeof device->context,
        .get_instance_proc_addr = (PFN_vkVoidFunction)get,
        .instance = device->instance.handle,
        .physical_device = device->physical->handle,
    };
    return ACCEL_OK;
}

accel_status vulkan_adopt(vulkan_device *device, const accel_vulkan_context *context)
{
    const accel_host *host = device->host;
    if (context->struct_size < sizeof *context || context->struct_size > 4096 ||
        !context->get_instance_proc_addr || !context->instance || !context->physical_device ||
        !context->device || !context->queue_count ||
        !context->lock_queues != !context->unlock_queues)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "the context must be an accel_vulkan_context with its size, handles and "
                          "queue_count filled in");
    device->context = *context;
    device->context.struct_size = sizeof *context;
    if (!vulkan_instance_bind(host, (PFN_vkGetInstanceProcAddr)context->get_instance_proc_addr,
                              context->instance, &device->instance))
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "the context's instance is older than Vulkan 1.2");
    device->physical = vulkan_read_physical(&device->instance, context->physical_device);
    if (!device->physical)
        return accel_fail_memory(host);
    const accel_entry *entry = entry_of(host);
    if (!entry || !vulkan_looks_like(host, device->physical, entry))
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "the context is for another device or driver: %s",
                          device->physical->properties.deviceName);
    return ACCEL_OK;
}
