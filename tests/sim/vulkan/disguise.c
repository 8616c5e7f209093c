/* A Vulkan driver that dresses lavapipe up as a GPU, with the identity and the faults that a test
 * gives it. All work is really done by lavapipe.
 *
 * A copy called NAME.so reads the [device] section of NAME.profile: library (lavapipe's), name,
 * type, vendor, version, uuid, driver_uuid, pci, render (a minor number), memory, budget, without
 * (an extension to leave out), no_float64, and own_memory, which puts the device's memory out of
 * the host's reach. Faults are planted on NAME.FUNCTION. */
#include "sim.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name);
VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version);

#define FUNCTIONS(X)                                                                               \
    X(CreateInstance)                                                                              \
    X(EnumeratePhysicalDevices)                                                                    \
    X(EnumeratePhysicalDeviceGroups)                                                               \
    X(EnumerateDeviceExtensionProperties)                                                          \
    X(GetPhysicalDeviceProperties)                                                                 \
    X(GetPhysicalDeviceProperties2)                                                                \
    X(GetPhysicalDeviceMemoryProperties2)                                                          \
    X(GetPhysicalDeviceMemoryProperties)                                                           \
    X(GetBufferMemoryRequirements)                                                                 \
    X(GetMemoryHostPointerPropertiesEXT)                                                           \
    X(GetPhysicalDeviceFeatures2)                                                                  \
    X(CreateDevice)                                                                                \
    X(GetDeviceProcAddr)                                                                           \
    X(AllocateMemory)                                                                              \
    X(CreateComputePipelines)                                                                      \
    X(QueueSubmit)                                                                                 \
    X(WaitSemaphores)

#define POINTER(name) PFN_vk##name name;
static struct {
    FUNCTIONS(POINTER)
} real;

static char own_name[64];
static PFN_vkGetInstanceProcAddr real_get;

static const char *text(const char *key)
{
    return sim_text(own_name, "device", 0, key, NULL);
}

static long long number(const char *key, long long otherwise)
{
    return sim_number(own_name, "device", 0, key, otherwise);
}

static VkResult enter(const char *function)
{
    char name[128];
    long long code = 0;
    snprintf(name, sizeof name, "%s.vk%s", own_name, function);
    return sim_enter(name, &code) ? (VkResult)code : VK_SUCCESS;
}

#define FORWARD(name, ...)                                                                         \
    VkResult planted = enter(#name);                                                               \
    return planted ? planted : real.name(__VA_ARGS__)

static VkResult CreateInstance(const VkInstanceCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkInstance *out)
{
    FORWARD(CreateInstance, info, allocator, out);
}

static VkResult EnumeratePhysicalDevices(VkInstance instance, uint32_t *count,
                                         VkPhysicalDevice *out)
{
    FORWARD(EnumeratePhysicalDevices, instance, count, out);
}

static VkResult EnumeratePhysicalDeviceGroups(VkInstance instance, uint32_t *count,
                                              VkPhysicalDeviceGroupProperties *out)
{
    FORWARD(EnumeratePhysicalDeviceGroups, instance, count, out);
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info,
                               const VkAllocationCallbacks *allocator, VkDeviceMemory *out)
{
    VkMemoryAllocateInfo only_type = *info;
    only_type.memoryTypeIndex = 0;
    FORWARD(AllocateMemory, device, &only_type, allocator, out);
}

static VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                       const VkComputePipelineCreateInfo *infos,
                                       const VkAllocationCallbacks *allocator, VkPipeline *out)
{
    FORWARD(CreateComputePipelines, device, cache, count, infos, allocator, out);
}

static VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    FORWARD(QueueSubmit, queue, count, infos, fence);
}

/* Vulkan promises that work is over when a wait for it finds the device lost. */
static VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
    VkResult planted = enter("WaitSemaphores");
    VkResult result = real.WaitSemaphores(device, info, planted ? UINT64_MAX : timeout);
    return planted ? planted : result;
}

static VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkDevice *out)
{
    FORWARD(CreateDevice, physical, info, allocator, out);
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char *layer,
                                                   uint32_t *count, VkExtensionProperties *out)
{
    static const char *const added[][2] = {{"pci", "VK_EXT_pci_bus_info"},
                                           {"render", "VK_EXT_physical_device_drm"},
                                           {"budget", "VK_EXT_memory_budget"}};
    VkExtensionProperties all[512];
    uint32_t total = 500;
    real.EnumerateDeviceExtensionProperties(device, layer, &total, all);
    for (uint32_t i = total; i--;)
        if (!strcmp(all[i].extensionName, added[2][1]) ||
            (text("without") && !strcmp(all[i].extensionName, text("without"))))
            all[i] = all[--total];
    for (size_t i = 0; i < 3; i++) {
        if (!text(added[i][0]))
            continue;
        all[total].specVersion = 1;
        snprintf(all[total++].extensionName, VK_MAX_EXTENSION_NAME_SIZE, "%s", added[i][1]);
    }
    *count = out && *count < total ? *count : total;
    if (out)
        memcpy(out, all, *count * sizeof *out);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *out)
{
    real.GetPhysicalDeviceProperties(device, out);
    out->deviceType = (VkPhysicalDeviceType)number("type", out->deviceType);
    out->vendorID = (uint32_t)number("vendor", out->vendorID);
    out->apiVersion = (uint32_t)number("version", out->apiVersion);
    snprintf(out->deviceName, sizeof out->deviceName, "%s", text("name"));
}

static void read_uuid(const char *key, uint8_t out[VK_UUID_SIZE])
{
    const char *digits = text(key);
    for (size_t i = 0; digits && i < VK_UUID_SIZE; i++)
        out[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
}

static void disguise(VkBaseOutStructure *link)
{
    if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES) {
        VkPhysicalDeviceIDProperties *ids = (void *)link;
        read_uuid("uuid", ids->deviceUUID);
        read_uuid("driver_uuid", ids->driverUUID);
    } else if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES) {
        VkPhysicalDeviceVulkan11Properties *ids = (void *)link;
        read_uuid("uuid", ids->deviceUUID);
        read_uuid("driver_uuid", ids->driverUUID);
    } else if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT &&
               text("pci")) {
        VkPhysicalDevicePCIBusInfoPropertiesEXT *bus = (void *)link;
        char *rest;
        bus->pciDomain = (uint32_t)strtoul(text("pci"), &rest, 16);
        bus->pciBus = (uint32_t)strtoul(rest + 1, &rest, 16);
        bus->pciDevice = (uint32_t)strtoul(rest + 1, &rest, 16);
        bus->pciFunction = (uint32_t)strtoul(rest + 1, &rest, 16);
    } else if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRM_PROPERTIES_EXT) {
        VkPhysicalDeviceDrmPropertiesEXT *drm = (void *)link;
        drm->hasRender = text("render") != NULL;
        drm->renderMajor = 226;
        drm->renderMinor = number("render", 0);
    }
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out)
{
    real.GetPhysicalDeviceProperties2(device, out);
    GetPhysicalDeviceProperties(device, &out->properties);
    for (VkBaseOutStructure *link = out->pNext; link; link = link->pNext)
        disguise(link);
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *out)
{
    real.GetPhysicalDeviceFeatures2(device, out);
    out->features.shaderFloat64 &= !text("no_float64");
}

static void disguise_memory(VkPhysicalDeviceMemoryProperties *memory)
{
    VkMemoryHeap *heap = &memory->memoryHeaps[0];
    heap->size = (VkDeviceSize)number("memory", (long long)heap->size);
    if (!text("own_memory"))
        return;
    memory->memoryTypeCount = memory->memoryHeapCount = 2;
    memory->memoryHeaps[1] = (VkMemoryHeap){heap->size, 0};
    memory->memoryTypes[1] = (VkMemoryType){
        memory->memoryTypes[0].propertyFlags & ~(VkFlags)VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 1};
    memory->memoryTypes[0].propertyFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *out)
{
    real.GetBufferMemoryRequirements(device, buffer, out);
    out->memoryTypeBits = text("own_memory") ? 3 : 1;
}

static VkResult GetMemoryHostPointerPropertiesEXT(VkDevice device,
                                                  VkExternalMemoryHandleTypeFlagBits type,
                                                  const void *pointer,
                                                  VkMemoryHostPointerPropertiesEXT *out)
{
    VkResult result = real.GetMemoryHostPointerPropertiesEXT(device, type, pointer, out);
    out->memoryTypeBits = text("own_memory") ? 2 : 1;
    return result;
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                              VkPhysicalDeviceMemoryProperties *out)
{
    real.GetPhysicalDeviceMemoryProperties(device, out);
    disguise_memory(out);
}

static void GetPhysicalDeviceMemoryProperties2(VkPhysicalDevice device,
                                               VkPhysicalDeviceMemoryProperties2 *out)
{
    real.GetPhysicalDeviceMemoryProperties2(device, out);
    disguise_memory(&out->memoryProperties);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget = out->pNext;
    if (budget) {
        budget->heapBudget[0] = (VkDeviceSize)number("budget", 0);
        budget->heapUsage[0] = 0;
    }
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction wrap(const char *name, PFN_vkVoidFunction function)
{
#define WRAP(which)                                                                                \
    if (function && !strcmp(name, "vk" #which)) {                                                  \
        real.which = (PFN_vk##which)function;                                                      \
        return (PFN_vkVoidFunction)(which);                                                        \
    }
    FUNCTIONS(WRAP)
    return function;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name)
{
    return wrap(name, real.GetDeviceProcAddr(device, name));
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    if (!strncmp(name, "vk_icd", strlen("vk_icd")))
        return NULL;
    if (instance)
        wrap("vkGetPhysicalDeviceProperties", real_get(instance, "vkGetPhysicalDeviceProperties"));
    return wrap(name, real_get(instance, name));
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    Dl_info self;
    dladdr(own_name, &self);
    const char *file = strrchr(self.dli_fname, '/') + 1;
    snprintf(own_name, sizeof own_name, "%.*s", (int)strcspn(file, "."), file);
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NODELETE);
    void *lavapipe = dlopen(text("library"), RTLD_NOW | RTLD_LOCAL);
    if (!lavapipe)
        return VK_ERROR_INCOMPATIBLE_DRIVER;
    VkResult (*negotiate)(uint32_t *);
    *(void **)&negotiate = dlsym(lavapipe, "vk_icdNegotiateLoaderICDInterfaceVersion");
    *(void **)&real_get = dlsym(lavapipe, "vk_icdGetInstanceProcAddr");
    *version = *version < 5 ? *version : 5;
    return negotiate(version);
}
