/* An implicit Vulkan layer that shows a program only the devices of its hand-over. It takes part in
 * no device's calls, so it costs nothing once the devices have been listed. */
#ifndef VULKAN_LAYER_H
#define VULKAN_LAYER_H

#include "mask.h"

#include <vulkan/vk_layer.h>

/* One VkInstance, with the functions of the next layer. */
typedef struct layer_instance {
    VkInstance handle;
    char *mask; /* as it was when the instance was made; NULL hides nothing */
    PFN_vkGetInstanceProcAddr get_address;
    PFN_vkDestroyInstance destroy;
    PFN_vkEnumeratePhysicalDevices list_devices;
    PFN_vkEnumeratePhysicalDeviceGroups list_groups;
    PFN_vkEnumerateDeviceExtensionProperties list_extensions;
    PFN_vkGetPhysicalDeviceProperties get_properties;
    PFN_vkGetPhysicalDeviceProperties2 get_properties2;
    struct layer_instance *next;
} layer_instance;

/* ---- filter.c: as vkEnumeratePhysicalDevices and vkEnumeratePhysicalDeviceGroups ---- */

VkResult layer_list_devices(const layer_instance *instance, uint32_t *count,
                            VkPhysicalDevice *out_devices);
VkResult layer_list_groups(const layer_instance *instance, uint32_t *count,
                           VkPhysicalDeviceGroupProperties *out_groups);

#endif
