/* What a physical device tells of itself. */
#ifndef VULKAN_DEVICES_H
#define VULKAN_DEVICES_H

#include "library.h"

/* The extensions that are used where a device has them. */
typedef enum vulkan_extension {
    VULKAN_PCI_BUS_INFO,
    VULKAN_DRM,
    VULKAN_MEMORY_BUDGET,
    VULKAN_HOST_MEMORY,
    VULKAN_ATOMIC_FLOAT,
    VULKAN_COOPERATIVE_MATRIX,
    VULKAN_EXTENSION_COUNT,
} vulkan_extension;

extern const char *const vulkan_extension_names[VULKAN_EXTENSION_COUNT];

typedef struct vulkan_features {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
    /* VkPhysicalDeviceCooperativeMatrixFeaturesKHR, which headers before 1.3.255 lack. */
    struct {
        VkStructureType sType;
        void *pNext;
        VkBool32 cooperativeMatrix;
        VkBool32 cooperativeMatrixRobustBufferAccess;
    } matrix;
} vulkan_features;

/* What a device does not tell is zero. */
typedef struct vulkan_physical {
    VkPhysicalDevice handle;
    bool has[VULKAN_EXTENSION_COUNT];
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceIDProperties ids;
    VkPhysicalDeviceSubgroupProperties subgroup;
    VkPhysicalDeviceMaintenance3Properties allocation;
    VkPhysicalDeviceDriverProperties driver;
    VkPhysicalDeviceFloatControlsProperties floats;
    VkPhysicalDeviceMaintenance4Properties buffers;
    VkPhysicalDevicePCIBusInfoPropertiesEXT bus;
    VkPhysicalDeviceDrmPropertiesEXT drm;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host_memory;
    vulkan_features features;
    /* As the properties VULKAN_UUID, and so on; the last two may be NULL. */
    const char *uuid;
    const char *driver_uuid;
    const char *pci;
    const char *render;
    struct vulkan_physical *next;
} vulkan_physical;

/* ---- devices.c. What these return belongs to the host; NULL if memory is short. ---- */

vulkan_physical *vulkan_read_physical(const vulkan_instance *vk, VkPhysicalDevice handle);
VkResult vulkan_list_physical(const vulkan_instance *vk, vulkan_physical **out_first);

/* Links the structs of features that this device knows, starting at core. */
void vulkan_chain_features(const vulkan_physical *device, vulkan_features *features);

/* Whether the device has the UUIDs, the address and the node in an entry's properties. */
bool vulkan_looks_like(const accel_host *host, const vulkan_physical *device,
                       const accel_entry *entry);

/* The largest heap of the device's own memory. */
uint32_t vulkan_main_heap(const VkPhysicalDeviceMemoryProperties *memory);

/* ---- capabilities.c: SPIR-V's, and the features that stand behind them ---- */

bool vulkan_has_capability(const vulkan_physical *device, uint32_t capability);
/* The value of VULKAN_CAPABILITIES. */
const char *vulkan_list_capabilities(const accel_host *host, const vulkan_physical *device);
/* Turns on, in features, all that the device's capabilities need. */
void vulkan_enable_capabilities(const vulkan_physical *device, vulkan_features *features);
/* The minor number of the highest SPIR-V version that it takes. */
uint32_t vulkan_spirv_minor(const vulkan_physical *device);

/* ---- cards.c ---- */

/* Adds the entry of a device, with its identity. */
const accel_entry *vulkan_add_card(const accel_host *host, const vulkan_physical *device);
/* Takes back each UUID that turns out to be on more than one card. */
void vulkan_drop_shared_uuids(const accel_host *host);

#endif
