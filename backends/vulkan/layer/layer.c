/* The layer's place in the loader's chain. */
#include "layer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static layer_instance *instances;

/* Other layers may wrap the handle, but the loader's table, which it points at, stays the same. */
static const void *key_of(VkInstance handle)
{
    return *(const void *const *)handle;
}

static layer_instance *find(VkInstance handle, bool takes_out)
{
    pthread_mutex_lock(&lock);
    layer_instance **link = &instances;
    while (*link && key_of((*link)->handle) != key_of(handle))
        link = &(*link)->next;
    layer_instance *instance = *link;
    if (instance && takes_out)
        *link = instance->next;
    pthread_mutex_unlock(&lock);
    return instance;
}

/* Moves the chain on, and returns the next layer's function. */
static PFN_vkGetInstanceProcAddr take_link(const VkInstanceCreateInfo *info)
{
    VkLayerInstanceCreateInfo *link = (VkLayerInstanceCreateInfo *)info->pNext;
    while (link && (link->sType != VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO ||
                    link->function != VK_LAYER_LINK_INFO))
        link = (VkLayerInstanceCreateInfo *)link->pNext;
    if (!link)
        return NULL;
    PFN_vkGetInstanceProcAddr next = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return next;
}

static void enter(layer_instance *instance, VkInstance handle, PFN_vkGetInstanceProcAddr next)
{
#define NEXT(name) (PFN_##name) next(handle, #name)
    instance->handle = handle;
    instance->get_address = next;
    instance->destroy = NEXT(vkDestroyInstance);
    instance->list_devices = NEXT(vkEnumeratePhysicalDevices);
    instance->list_groups = NEXT(vkEnumeratePhysicalDeviceGroups);
    instance->list_extensions = NEXT(vkEnumerateDeviceExtensionProperties);
    instance->get_properties = NEXT(vkGetPhysicalDeviceProperties);
    instance->get_properties2 = NEXT(vkGetPhysicalDeviceProperties2);
#undef NEXT
    pthread_mutex_lock(&lock);
    instance->next = instances;
    instances = instance;
    pthread_mutex_unlock(&lock);
}

static void discard(layer_instance *instance)
{
    if (instance)
        free(instance->mask);
    free(instance);
}

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkInstance *out_handle)
{
    PFN_vkGetInstanceProcAddr next = take_link(info);
    if (!next)
        return VK_ERROR_INITIALIZATION_FAILED;
    VkApplicationInfo program = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO};
    if (info->pApplicationInfo)
        program = *info->pApplicationInfo;
    bool is_own = program.pEngineName && strcmp(program.pEngineName, VULKAN_ENGINE) == 0;
    const char *mask = is_own ? NULL : getenv(VULKAN_MASK);
    layer_instance *instance = calloc(1, sizeof *instance);
    if (!instance || (mask && !(instance->mask = strdup(mask)))) {
        discard(instance);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    /* Before 1.1 a driver need not say which device is which. */
    VkInstanceCreateInfo raised = *info;
    if (mask && program.apiVersion < VK_API_VERSION_1_1) {
        program.apiVersion = VK_API_VERSION_1_1;
        raised.pApplicationInfo = &program;
    }
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)next(NULL, "vkCreateInstance");
    VkResult result = create(&raised, allocator, out_handle);
    if (result == VK_SUCCESS)
        enter(instance, *out_handle, next);
    else
        discard(instance);
    return result;
}

static VKAPI_ATTR void VKAPI_CALL destroy_instance(VkInstance handle,
                                                   const VkAllocationCallbacks *allocator)
{
    layer_instance *instance = handle ? find(handle, true) : NULL;
    if (instance)
        instance->destroy(handle, allocator);
    discard(instance);
}

static VKAPI_ATTR VkResult VKAPI_CALL list_devices(VkInstance handle, uint32_t *count,
                                                   VkPhysicalDevice *out_devices)
{
    const layer_instance *instance = find(handle, false);
    if (!instance)
        return VK_ERROR_INITIALIZATION_FAILED;
    return instance->mask ? layer_list_devices(instance, count, out_devices)
                          : instance->list_devices(handle, count, out_devices);
}

static VKAPI_ATTR VkResult VKAPI_CALL list_groups(VkInstance handle, uint32_t *count,
                                                  VkPhysicalDeviceGroupProperties *out_groups)
{
    const layer_instance *instance = find(handle, false);
    if (!instance || !instance->list_groups)
        return VK_ERROR_INITIALIZATION_FAILED;
    return instance->mask ? layer_list_groups(instance, count, out_groups)
                          : instance->list_groups(handle, count, out_groups);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_address(VkInstance handle, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } own[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)get_address},
        {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
        {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
        {"vkEnumeratePhysicalDevices", (PFN_vkVoidFunction)list_devices},
        {"vkEnumeratePhysicalDeviceGroups", (PFN_vkVoidFunction)list_groups},
        {"vkEnumeratePhysicalDeviceGroupsKHR", (PFN_vkVoidFunction)list_groups},
    };
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (strcmp(name, own[i].name) == 0)
            return own[i].function;
    const layer_instance *instance = handle ? find(handle, false) : NULL;
    return instance ? instance->get_address(handle, name) : NULL;
}

__attribute__((visibility("default"))) VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    enum {
        VERSION = 2
    };
    if (pVersionStruct->loaderLayerInterfaceVersion < VERSION)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = VERSION;
    pVersionStruct->pfnGetInstanceProcAddr = get_address;
    pVersionStruct->pfnGetDeviceProcAddr = NULL;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
