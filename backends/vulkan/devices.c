#include "devices.h"

enum {
    MAX_DEVICES = 256,
    MAX_EXTENSIONS = 4096,
    COOPERATIVE_MATRIX_FEATURES = 1000506000, /* its VkStructureType */
};

const char *const vulkan_extension_names[VULKAN_EXTENSION_COUNT] = {
    [VULKAN_PCI_BUS_INFO] = "VK_EXT_pci_bus_info",
    [VULKAN_DRM] = "VK_EXT_physical_device_drm",
    [VULKAN_MEMORY_BUDGET] = "VK_EXT_memory_budget",
    [VULKAN_HOST_MEMORY] = "VK_EXT_external_memory_host",
    [VULKAN_ATOMIC_FLOAT] = "VK_EXT_shader_atomic_float",
    [VULKAN_COOPERATIVE_MATRIX] = "VK_KHR_cooperative_matrix",
};

static bool read_extensions(const vulkan_instance *vk, vulkan_physical *device)
{
    uint32_t count = 0;
    if (vk->EnumerateDeviceExtensionProperties(device->handle, NULL, &count, NULL) < 0 ||
        count > MAX_EXTENSIONS)
        return false;
    VkExtensionProperties *list = calloc(count + 1, sizeof *list);
    bool is_read =
        list && vk->EnumerateDeviceExtensionProperties(device->handle, NULL, &count, list) >= 0;
    for (uint32_t i = 0; is_read && i < count; i++)
        for (size_t e = 0; e < VULKAN_EXTENSION_COUNT; e++)
            device->has[e] |= strcmp(list[i].extensionName, vulkan_extension_names[e]) == 0;
    free(list);
    return is_read;
}

/* Puts a struct of any type at the head of a chain. */
static void link_if(bool is_known, void **chain, void *link, VkStructureType type)
{
    if (!is_known)
        return;
    VkBaseOutStructure head = {type, *chain};
    memcpy(link, &head, sizeof head);
    *chain = link;
}

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

void vulkan_chain_features(const vulkan_physical *device, vulkan_features *features)
{
    uint32_t version = device->properties.apiVersion;
    void **chain = &features->core.pNext;
    *chain = NULL;
    features->core.sType = TYPE(FEATURES_2);
    link_if(version >= VK_API_VERSION_1_2, chain, &features->v11, TYPE(VULKAN_1_1_FEATURES));
    link_if(version >= VK_API_VERSION_1_2, chain, &features->v12, TYPE(VULKAN_1_2_FEATURES));
    link_if(version >= VK_API_VERSION_1_3, chain, &features->v13, TYPE(VULKAN_1_3_FEATURES));
    link_if(device->has[VULKAN_ATOMIC_FLOAT], chain, &features->atomic_float,
            TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT));
    link_if(device->has[VULKAN_COOPERATIVE_MATRIX], chain, &features->matrix,
            (VkStructureType)COOPERATIVE_MATRIX_FEATURES);
}

static void read_details(const vulkan_instance *vk, vulkan_physical *device)
{
    uint32_t version = device->properties.apiVersion;
    VkPhysicalDeviceProperties2 all = {.sType = TYPE(PROPERTIES_2)};
    void **chain = &all.pNext;
    link_if(true, chain, &device->ids, TYPE(ID_PROPERTIES));
    link_if(true, chain, &device->subgroup, TYPE(SUBGROUP_PROPERTIES));
    link_if(true, chain, &device->allocation, TYPE(MAINTENANCE_3_PROPERTIES));
    link_if(version >= VK_API_VERSION_1_2, chain, &device->driver, TYPE(DRIVER_PROPERTIES));
    link_if(version >= VK_API_VERSION_1_2, chain, &device->floats, TYPE(FLOAT_CONTROLS_PROPERTIES));
    link_if(version >= VK_API_VERSION_1_3, chain, &device->buffers, TYPE(MAINTENANCE_4_PROPERTIES));
    link_if(device->has[VULKAN_PCI_BUS_INFO], chain, &device->bus,
            TYPE(PCI_BUS_INFO_PROPERTIES_EXT));
    link_if(device->has[VULKAN_DRM], chain, &device->drm, TYPE(DRM_PROPERTIES_EXT));
    link_if(device->has[VULKAN_HOST_MEMORY], chain, &device->host_memory,
            TYPE(EXTERNAL_MEMORY_HOST_PROPERTIES_EXT));
    vk->GetPhysicalDeviceProperties2(device->handle, &all);
    vulkan_chain_features(device, &device->features);
    vk->GetPhysicalDeviceFeatures2(device->handle, &device->features.core);
}

static const char *hex(const accel_host *host, const uint8_t bytes[VK_UUID_SIZE])
{
    char text[2 * VK_UUID_SIZE + 1];
    for (size_t i = 0; i < VK_UUID_SIZE; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return host->format(host, "%s", text);
}

vulkan_physical *vulkan_read_physical(const vulkan_instance *vk, VkPhysicalDevice handle)
{
    const accel_host *host = vk->host;
    vulkan_physical *device = host->alloc(host, 1, sizeof *device);
    if (!device)
        return NULL;
    device->handle = handle;
    vk->GetPhysicalDeviceProperties(handle, &device->properties);
    if (device->properties.apiVersion >= VK_API_VERSION_1_1) {
        if (!read_extensions(vk, device))
            return NULL;
        read_details(vk, device);
    }
    device->uuid = hex(host, device->ids.deviceUUID);
    device->driver_uuid = hex(host, device->ids.driverUUID);
    const VkPhysicalDevicePCIBusInfoPropertiesEXT *bus = &device->bus;
    if (device->has[VULKAN_PCI_BUS_INFO])
        device->pci =
            accel_format_pci(host, bus->pciDomain, bus->pciBus, bus->pciDevice, bus->pciFunction);
    if (device->drm.hasRender)
        device->render = host->format(host, "%lld", (long long)device->drm.renderMinor);
    return device;
}

VkResult vulkan_list_physical(const vulkan_instance *vk, vulkan_physical **out_first)
{
    VkPhysicalDevice handles[MAX_DEVICES];
    uint32_t count = MAX_DEVICES;
    *out_first = NULL;
    VkResult result = vk->EnumeratePhysicalDevices(vk->handle, &count, handles);
    /* That is how the loader says that no driver has a device. */
    if (result == VK_ERROR_INITIALIZATION_FAILED)
        return VK_SUCCESS;
    for (uint32_t i = 0; result >= 0 && i < count; i++) {
        if (!(*out_first = vulkan_read_physical(vk, handles[i])))
            return VK_ERROR_OUT_OF_HOST_MEMORY;
        out_first = &(*out_first)->next;
    }
    return result < 0 ? result : VK_SUCCESS;
}

bool vulkan_looks_like(const accel_host *host, const vulkan_physical *device,
                       const accel_entry *entry)
{
    const char *pci = host->property(entry, VULKAN_PCI);
    const char *render = host->property(entry, VULKAN_RENDER);
    return accel_same_text(device->uuid, host->property(entry, VULKAN_UUID)) &&
           accel_same_text(device->driver_uuid, host->property(entry, VULKAN_DRIVER_UUID)) &&
           (accel_same_text(device->pci, pci) || (!device->pci && !pci)) &&
           (accel_same_text(device->render, render) || (!device->render && !render));
}

uint32_t vulkan_main_heap(const VkPhysicalDeviceMemoryProperties *memory)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < memory->memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &memory->memoryHeaps[i];
        const VkMemoryHeap *other = &memory->memoryHeaps[best];
        if ((heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) &&
            (!(other->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) || heap->size > other->size))
            best = i;
    }
    return best;
}
