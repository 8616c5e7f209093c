/* Keeps the WebGPU provider on the chosen device. It ignores the one that it is given, and takes
 * the best that Vulkan lists; so its own calls for that list, and nobody else's, are answered here.
 * It opens one device for all the sessions of a process. */
#include "backend.h"
#include "vulkan.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_DEVICES = 256,
    UUID_DIGITS = 32,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vulkan_find *real_find;
static struct {
    char id[256];
    char pci[32];
    char uuid[UUID_DIGITS + 1];
    bool was_listed; /* the provider has been shown this device, and may hold on to it */
} chosen;

static bool is_chosen(vulkan_describe *describe, void *device)
{
    vulkan_bus bus = {.type = VULKAN_PCI_BUS_INFO_PROPERTIES};
    vulkan_ids ids = {.type = VULKAN_ID_PROPERTIES, .next = &bus};
    vulkan_properties properties = {.type = VULKAN_PROPERTIES_2, .next = &ids};
    describe(device, &properties);
    char text[64];
    /* Zeros are the host bridge's address, and so mean that the driver gives none. */
    if (bus.domain || bus.bus || bus.device) {
        snprintf(text, sizeof text, "%04x:%02x:%02x.%x", bus.domain, bus.bus, bus.device,
                 bus.function);
        if (*chosen.pci)
            return strcmp(text, chosen.pci) == 0;
    }
    for (size_t i = 0; i < sizeof ids.device_uuid; i++)
        snprintf(text + 2 * i, 3, "%02x", ids.device_uuid[i]);
    return strcmp(text, chosen.uuid) == 0;
}

static int32_t enumerate(void *instance, uint32_t *count, void **devices)
{
    vulkan_enumerate *real = (vulkan_enumerate *)real_find(instance, "vkEnumeratePhysicalDevices");
    vulkan_describe *describe =
        (vulkan_describe *)real_find(instance, "vkGetPhysicalDeviceProperties2");
    void *all[MAX_DEVICES];
    uint32_t total = MAX_DEVICES;
    int32_t result = real(instance, &total, all);
    if (result < 0)
        return result;
    uint32_t kept = 0;
    for (uint32_t i = 0; describe && i < total; i++)
        if (is_chosen(describe, all[i]))
            all[kept++] = all[i];
    chosen.was_listed |= kept > 0;
    bool fits = !devices || *count >= kept;
    if (fits)
        *count = kept;
    if (devices)
        memcpy((void *)devices, (void *)all, *count * sizeof *all);
    return fits ? VULKAN_SUCCESS : VULKAN_INCOMPLETE;
}

static vulkan_function *find(void *instance, const char *name)
{
    return instance && strcmp(name, "vkEnumeratePhysicalDevices") == 0
               ? (vulkan_function *)enumerate
               : real_find(instance, name);
}

static void *answer_dlsym(void *library, const char *name)
{
    void *address = dlsym(library, name);
    if (address && strcmp(name, "vkGetInstanceProcAddr") == 0) {
        vulkan_find *own = find;
        memcpy((void *)&real_find, (void *)&address, sizeof address);
        memcpy((void *)&address, (void *)&own, sizeof address);
    }
    return address;
}

bool ort_webgpu_confine(void *library)
{
    return ort_redirect(library, "dlsym", (void (*)(void))answer_dlsym);
}

void ort_webgpu_lock(void)
{
    pthread_mutex_lock(&lock);
}

void ort_webgpu_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A software device has no UUID as its identity, but its backend keeps the one that it reports. */
static void copy_uuid(const accel_host *host, const accel_device_info *info)
{
    const char *uuid =
        info->uuid ? accel_bare_uuid(info->uuid) : host->property(info, "vulkan_uuid");
    size_t length = 0;
    for (; uuid && *uuid && length < UUID_DIGITS; uuid++)
        if (*uuid != '-')
            chosen.uuid[length++] = (char)tolower((unsigned char)*uuid);
    chosen.uuid[length] = '\0';
}

accel_status ort_webgpu_choose(const accel_host *host, const accel_device_info *info)
{
    if (chosen.was_listed && strcmp(chosen.id, info->id) != 0)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "the WebGPU provider drives one device in a process, and has %s; use a "
                          "process for each device",
                          chosen.id);
    snprintf(chosen.id, sizeof chosen.id, "%s", info->id);
    snprintf(chosen.pci, sizeof chosen.pci, "%s", info->pci ? info->pci : "");
    copy_uuid(host, info);
    return ACCEL_OK;
}

accel_status ort_webgpu_confirm(const accel_host *host)
{
    if (chosen.was_listed)
        return ACCEL_OK;
    return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                      "the WebGPU provider chose a device by itself, which may not be this one");
}
