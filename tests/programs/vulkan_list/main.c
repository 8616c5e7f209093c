/* Prints the devices that a plain Vulkan program sees, and fails if its lists disagree.
 * Usage: vulkan_list MINOR, for the version 1.MINOR; "-" gives the loader no version at all. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

enum {
    ROOM = 16
};

#define EXPECT(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))
#define CALL(name) ((PFN_##name)get(instance, #name))

static PFN_vkGetInstanceProcAddr get;
static VkInstance instance;

static void check_groups(PFN_vkEnumeratePhysicalDeviceGroups list, const VkPhysicalDevice *devices,
                         uint32_t count)
{
    VkPhysicalDeviceGroupProperties groups[ROOM] = {0};
    for (size_t i = 0; i < ROOM; i++)
        groups[i].sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GROUP_PROPERTIES;
    uint32_t told = 0;
    uint32_t filled = ROOM;
    EXPECT(list(instance, &told, NULL) == VK_SUCCESS && told == count);
    EXPECT(list(instance, &filled, groups) == VK_SUCCESS && filled == count);
    for (uint32_t g = 0; g < count; g++) {
        uint32_t matches = 0;
        for (uint32_t i = 0; i < count; i++)
            matches += groups[g].physicalDevices[0] == devices[i];
        EXPECT(groups[g].physicalDeviceCount == 1 && matches == 1);
    }
    filled = count - 1;
    EXPECT(count < 2 || (list(instance, &filled, groups) == VK_INCOMPLETE && filled == count - 1));
}

static void open_and_print(VkPhysicalDevice physical)
{
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo how = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                              .queueCreateInfoCount = 1,
                              .pQueueCreateInfos = &queue};
    VkDevice device;
    EXPECT(CALL(vkCreateDevice)(physical, &how, NULL, &device) == VK_SUCCESS);
    CALL(vkDestroyDevice)(device, NULL);
    VkPhysicalDeviceProperties properties;
    CALL(vkGetPhysicalDeviceProperties)(physical, &properties);
    puts(properties.deviceName);
}

int main(int argc, char **argv)
{
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    EXPECT(argc == 2 && loader);
    void *symbol = dlsym(loader, "vkGetInstanceProcAddr");
    memcpy(&get, &symbol, sizeof get);
    uint32_t minor = (uint32_t)strtoul(argv[1], NULL, 10);
    VkApplicationInfo program = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                 .apiVersion = VK_MAKE_API_VERSION(0, 1, minor, 0)};
    const char *extension = VK_KHR_DEVICE_GROUP_CREATION_EXTENSION_NAME;
    VkInstanceCreateInfo how = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                .pApplicationInfo = *argv[1] == '-' ? NULL : &program,
                                .enabledExtensionCount = minor == 0,
                                .ppEnabledExtensionNames = &extension};
    EXPECT(CALL(vkCreateInstance)(&how, NULL, &instance) == VK_SUCCESS);

    VkPhysicalDevice devices[ROOM];
    uint32_t count = 0;
    EXPECT(CALL(vkEnumeratePhysicalDevices)(instance, &count, NULL) == VK_SUCCESS);
    uint32_t filled = count - 1;
    EXPECT(count < 2 ||
           (CALL(vkEnumeratePhysicalDevices)(instance, &filled, devices) == VK_INCOMPLETE &&
            filled == count - 1));
    filled = ROOM;
    EXPECT(CALL(vkEnumeratePhysicalDevices)(instance, &filled, devices) == VK_SUCCESS &&
           filled == count);
    check_groups(minor ? CALL(vkEnumeratePhysicalDeviceGroups)
                       : CALL(vkEnumeratePhysicalDeviceGroupsKHR),
                 devices, count);
    for (uint32_t i = 0; i < count; i++)
        open_and_print(devices[i]);
    CALL(vkDestroyInstance)(instance, NULL);
    return EXIT_SUCCESS;
}
