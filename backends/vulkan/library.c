#include "library.h"

/* The last version of the interface between loader and driver that asks nothing more of us. */
enum {
    DRIVER_INTERFACE = 5
};

bool vulkan_own_folder(char out_path[PATH_MAX])
{
    static const char anchor;
    Dl_info module;
    if (!dladdr(&anchor, &module) || !realpath(module.dli_fname, out_path))
        return false;
    *strrchr(out_path, '/') = '\0';
    return true;
}

PFN_vkGetInstanceProcAddr vulkan_load_loader(const accel_host *host, const char **out_error)
{
    static const accel_symbol symbols[] = {{"vkGetInstanceProcAddr", 0, false}, {0}};
    PFN_vkGetInstanceProcAddr get = NULL;
    if (host->find_library(host, VULKAN_LOADER, NULL))
        accel_open_library(host, VULKAN_LOADER, NULL, symbols, &get, out_error);
    else
        *out_error = VULKAN_LOADER " was not found";
    return get;
}

PFN_vkGetInstanceProcAddr vulkan_load_driver(const accel_host *host, const char *manifest,
                                             const char **out_error)
{
    const char *path = vulkan_library_of(host, manifest);
    const char *slash = path ? strrchr(path, '/') : NULL;
    void *handle = NULL;
    if (slash && !(handle = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
        *out_error = host->format(host, "%s", dlerror());
    else if (path && !slash)
        handle = host->load_library(host, path, NULL, out_error);
    else if (!path)
        *out_error = host->format(host, "%s names no library", manifest);

    VkResult (*negotiate)(uint32_t *) = NULL;
    PFN_vkGetInstanceProcAddr get = NULL;
    uint32_t version = DRIVER_INTERFACE;
    if (!handle)
        return NULL;
    if (accel_bind_symbol(handle, "vk_icdNegotiateLoaderICDInterfaceVersion", &negotiate) &&
        negotiate(&version) == VK_SUCCESS &&
        accel_bind_symbol(handle, "vk_icdGetInstanceProcAddr", &get))
        return get;
    *out_error = host->format(host, "%s works only through the loader", path);
    return NULL;
}

/* Drivers and layers speak here too, but only the loader knows about manifests. What it says of a
 * driver that the user left out, or of there being none, is no complaint. */
static VkBool32 listen(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                       VkDebugUtilsMessageTypeFlagsEXT types,
                       const VkDebugUtilsMessengerCallbackDataEXT *data, void *user)
{
    static const char *const harmless[] = {"ignored because", "Found no drivers", "layer",
                                           "wrong ELF class"};
    (void)severity;
    (void)types;
    vulkan_instance *instance = user;
    bool counts = accel_same_text(data->pMessageIdName, "Loader Message") && data->pMessage;
    for (size_t i = 0; counts && i < ACCEL_LENGTH_OF(harmless); i++)
        counts = !strcasestr(data->pMessage, harmless[i]);
    if (counts && !*instance->complaint)
        snprintf(instance->complaint, sizeof instance->complaint, "%s", data->pMessage);
    return VK_FALSE;
}

bool vulkan_instance_bind(const accel_host *host, PFN_vkGetInstanceProcAddr get, VkInstance handle,
                          vulkan_instance *out_instance)
{
    bool is_whole = true;
    out_instance->host = host;
    out_instance->handle = handle;
#define BIND(name) is_whole &= !!(out_instance->name = (PFN_vk##name)get(handle, "vk" #name));
    VULKAN_INSTANCE_FUNCTIONS(BIND)
    return is_whole;
}

VkResult vulkan_instance_create(const accel_host *host, PFN_vkGetInstanceProcAddr get, bool listens,
                                vulkan_instance *out_instance)
{
    *out_instance = (vulkan_instance){.host = host};
    const char *extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT,
        .pfnUserCallback = listen,
        .pUserData = out_instance,
    };
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .pEngineName = VULKAN_ENGINE,
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pNext = listens ? &messenger : NULL,
                                 .pApplicationInfo = &application,
                                 .enabledExtensionCount = listens,
                                 .ppEnabledExtensionNames = &extension};
    PFN_vkCreateInstance create = (PFN_vkCreateInstance)get(NULL, "vkCreateInstance");
    VkInstance handle = NULL;
    VkResult result = create ? create(&info, NULL, &handle) : VK_ERROR_INCOMPATIBLE_DRIVER;
    if (result != VK_SUCCESS || vulkan_instance_bind(host, get, handle, out_instance))
        return result;
    if (out_instance->DestroyInstance)
        out_instance->DestroyInstance(handle, NULL);
    out_instance->handle = NULL;
    return VK_ERROR_INCOMPATIBLE_DRIVER;
}
