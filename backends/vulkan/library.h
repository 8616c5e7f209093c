/* The loader, and an instance with its functions. */
#ifndef VULKAN_LIBRARY_H
#define VULKAN_LIBRARY_H

#include "backend.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define VULKAN_INSTANCE_FUNCTIONS(X)                                                               \
    X(DestroyInstance)                                                                             \
    X(EnumeratePhysicalDevices)                                                                    \
    X(EnumerateDeviceExtensionProperties)                                                          \
    X(GetPhysicalDeviceProperties)                                                                 \
    X(GetPhysicalDeviceProperties2)                                                                \
    X(GetPhysicalDeviceFeatures2)                                                                  \
    X(GetPhysicalDeviceMemoryProperties2)                                                          \
    X(GetPhysicalDeviceQueueFamilyProperties)                                                      \
    X(CreateDevice)                                                                                \
    X(GetDeviceProcAddr)

#define VULKAN_POINTER(name) PFN_vk##name name;

typedef struct vulkan_instance {
    const accel_host *host;
    VkInstance handle;
    VULKAN_INSTANCE_FUNCTIONS(VULKAN_POINTER)
    /* The loader's first complaint about a driver's files while it made the instance, or "". */
    char complaint[512];
} vulkan_instance;

/* Loads the loader for good. NULL, with a phrase in *out_error, on failure. */
PFN_vkGetInstanceProcAddr vulkan_load_loader(const accel_host *host, const char **out_error);

/* The same for one driver, to be used with no loader and so with no layers. */
PFN_vkGetInstanceProcAddr vulkan_load_driver(const accel_host *host, const char *manifest,
                                             const char **out_error);

/* Makes an instance. With listens, which needs the loader, complaint is filled in. */
VkResult vulkan_instance_create(const accel_host *host, PFN_vkGetInstanceProcAddr get, bool listens,
                                vulkan_instance *out_instance);

/* Binds the functions of an instance that exists. False if it is older than Vulkan 1.1. */
bool vulkan_instance_bind(const accel_host *host, PFN_vkGetInstanceProcAddr get, VkInstance handle,
                          vulkan_instance *out_instance);

#endif
