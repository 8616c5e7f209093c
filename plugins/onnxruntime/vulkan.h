/* The part of Vulkan that tells physical devices apart. A test checks it against vulkan_core.h. */
#ifndef ONNXRUNTIME_VULKAN_H
#define ONNXRUNTIME_VULKAN_H

#include <stdint.h>

enum {
    VULKAN_SUCCESS = 0,
    VULKAN_INCOMPLETE = 5,
    VULKAN_PROPERTIES_2 = 1000059001,
    VULKAN_ID_PROPERTIES = 1000071004,
    VULKAN_PCI_BUS_INFO_PROPERTIES = 1000212000,
};

typedef struct vulkan_properties {
    int32_t type;
    void *next;
    uint64_t unused[103];
} vulkan_properties;

typedef struct vulkan_ids {
    int32_t type;
    void *next;
    uint8_t device_uuid[16];
    uint8_t unused[32];
} vulkan_ids;

typedef struct vulkan_bus {
    int32_t type;
    void *next;
    uint32_t domain;
    uint32_t bus;
    uint32_t device;
    uint32_t function;
} vulkan_bus;

typedef void vulkan_function(void);
typedef vulkan_function *vulkan_find(void *instance, const char *name);
typedef int32_t vulkan_enumerate(void *instance, uint32_t *count, void **devices);
typedef void vulkan_describe(void *device, vulkan_properties *properties);

#endif
