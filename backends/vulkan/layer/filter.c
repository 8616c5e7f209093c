/* The lists of devices and of device groups, less what the mask hides. */
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct device_list {
    VkPhysicalDevice *handles;
    uint32_t count;
} device_list;

static void write_hex(char *text, const uint8_t bytes[VK_UUID_SIZE])
{
    for (size_t i = 0; i < VK_UUID_SIZE; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

static bool has_extension(const VkExtensionProperties *list, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(list[i].extensionName, name) == 0)
            return true;
    return false;
}

static VkResult find_extensions(const layer_instance *instance, VkPhysicalDevice device,
                                bool *out_has_bus, bool *out_has_drm)
{
    uint32_t count = 0;
    VkResult result = instance->list_extensions(device, NULL, &count, NULL);
    if (result < 0)
        return result;
    VkExtensionProperties *list = calloc((size_t)count + 1, sizeof *list);
    result =
        list ? instance->list_extensions(device, NULL, &count, list) : VK_ERROR_OUT_OF_HOST_MEMORY;
    *out_has_bus = result >= 0 && has_extension(list, count, "VK_EXT_pci_bus_info");
    *out_has_drm = result >= 0 && has_extension(list, count, "VK_EXT_physical_device_drm");
    free(list);
    return result;
}

/* A driver of Vulkan 1.0 may tell nothing, which leaves zeros. */
static VkResult identify(const layer_instance *instance, VkPhysicalDevice device,
                         vulkan_identity *out_identity)
{
    VkPhysicalDevicePCIBusInfoPropertiesEXT bus = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT};
    VkPhysicalDeviceDrmPropertiesEXT drm = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT};
    VkPhysicalDeviceIDProperties ids = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &ids};
    bool has_bus = false;
    bool has_drm = false;
    instance->get_properties(device, &all.properties);
    if (all.properties.apiVersion >= VK_API_VERSION_1_1 && instance->get_properties2) {
        VkResult result = find_extensions(instance, device, &has_bus, &has_drm);
        if (result < 0)
            return result;
        bus.pNext = has_drm ? &drm : NULL;
        ids.pNext = has_bus ? (void *)&bus : bus.pNext;
        instance->get_properties2(device, &all);
    }
    write_hex(out_identity->uuid, ids.deviceUUID);
    write_hex(out_identity->driver_uuid, ids.driverUUID);
    if (has_bus)
        snprintf(out_identity->pci, sizeof out_identity->pci, "%04x:%02x:%02x.%x", bus.pciDomain,
                 bus.pciBus, bus.pciDevice, bus.pciFunction);
    out_identity->render_minor = drm.hasRender ? drm.renderMinor : -1;
    out_identity->stands_for_later = all.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    return VK_SUCCESS;
}

/* The caller frees the handles, whatever the result. */
static VkResult list_allowed(const layer_instance *instance, device_list *out_list)
{
    uint32_t count = 0;
    VkResult result = instance->list_devices(instance->handle, &count, NULL);
    if (result < 0)
        return result;
    VkPhysicalDevice *handles = calloc((size_t)count + 1, sizeof(VkPhysicalDevice));
    vulkan_identity *identities = calloc((size_t)count + 1, sizeof *identities);
    out_list->handles = handles;
    result = handles && identities ? instance->list_devices(instance->handle, &count, handles)
                                   : VK_ERROR_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; result >= 0 && i < count; i++)
        result = identify(instance, handles[i], &identities[i]);
    if (result >= 0)
        vulkan_count_twins(identities, count);
    for (uint32_t i = 0; result >= 0 && i < count; i++)
        if (vulkan_mask_allows(instance->mask, &identities[i]))
            handles[out_list->count++] = handles[i];
    free(identities);
    return result;
}

/* Vulkan's rule for a list of found items, of which the caller has room for *count or asks how many
 * there are. */
static VkResult finish(uint32_t found, bool has_room, uint32_t *count)
{
    if (has_room && *count < found)
        return VK_INCOMPLETE;
    *count = found;
    return VK_SUCCESS;
}

VkResult layer_list_devices(const layer_instance *instance, uint32_t *count,
                            VkPhysicalDevice *out_devices)
{
    device_list allowed = {0};
    VkResult result = list_allowed(instance, &allowed);
    if (result >= 0)
        result = finish(allowed.count, out_devices != NULL, count);
    for (uint32_t i = 0; result >= 0 && out_devices && i < allowed.count && i < *count; i++)
        out_devices[i] = allowed.handles[i];
    free(allowed.handles);
    return result;
}

static void keep_allowed(const device_list *allowed, VkPhysicalDeviceGroupProperties *group)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < group->physicalDeviceCount; i++) {
        VkPhysicalDevice member = group->physicalDevices[i];
        group->physicalDevices[i] = VK_NULL_HANDLE;
        for (uint32_t j = 0; j < allowed->count; j++)
            if (allowed->handles[j] == member)
                group->physicalDevices[kept++] = member;
    }
    group->physicalDeviceCount = kept;
    group->subsetAllocation = group->subsetAllocation && kept > 1;
}

/* The caller frees the groups, whatever the result. */
static VkResult list_all_groups(const layer_instance *instance,
                                VkPhysicalDeviceGroupProperties **out_groups, uint32_t *out_count)
{
    VkResult result = instance->list_groups(instance->handle, out_count, NULL);
    if (result < 0)
        return result;
    if (!(*out_groups = calloc((size_t)*out_count + 1, sizeof **out_groups)))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; i < *out_count; i++)
        (*out_groups)[i].sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GROUP_PROPERTIES;
    return instance->list_groups(instance->handle, out_count, *out_groups);
}

VkResult layer_list_groups(const layer_instance *instance, uint32_t *count,
                           VkPhysicalDeviceGroupProperties *out_groups)
{
    device_list allowed = {0};
    VkPhysicalDeviceGroupProperties *groups = NULL;
    uint32_t total = 0;
    uint32_t found = 0;
    VkResult result = list_allowed(instance, &allowed);
    if (result >= 0)
        result = list_all_groups(instance, &groups, &total);
    for (uint32_t i = 0; result >= 0 && i < total; i++) {
        keep_allowed(&allowed, &groups[i]);
        if (!groups[i].physicalDeviceCount)
            continue;
        if (out_groups && found < *count) {
            groups[i].pNext = out_groups[found].pNext;
            out_groups[found] = groups[i];
        }
        found++;
    }
    free(groups);
    free(allowed.handles);
    return result < 0 ? result : finish(found, out_groups != NULL, count);
}
