/* Asks each driver by itself, so that one which crashes or hangs costs only its own devices. This
 * runs in a helper alone, which is why it may set variables and keep instances in a global. */
#include "devices.h"

#include <sys/auxv.h>

/* A driver that has been started. It stays so, for the sample that follows the probe. */
typedef struct driver {
    const accel_entry *note;
    vulkan_instance vk;
    vulkan_physical *devices;
    struct driver *next;
} driver;

static driver *started;

static bool show_only(const char *manifest)
{
    return !setenv("VK_DRIVER_FILES", manifest, 1) && !setenv("VK_ICD_FILENAMES", manifest, 1) &&
           !unsetenv("VK_ADD_DRIVER_FILES");
}

/* A driver for other hardware, or for 32-bit programs, is incompatible without any complaint. */
static void blame(const accel_host *host, const driver *d, VkResult result)
{
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER && *d->vk.complaint)
        host->add_fault(d->note, ACCEL_STATE_NO_RUNTIME, "library-broken", d->vk.complaint,
                        "Reinstall that Vulkan driver, or remove its manifest.");
    else if (result != VK_ERROR_INCOMPATIBLE_DRIVER && result != VK_SUCCESS)
        host->add_fault(d->note, ACCEL_STATE_FAILED, "init-failed",
                        host->format(host, "it would not start (VkResult %d)", result),
                        "Run vulkaninfo with VK_LOADER_DEBUG=all to see why.");
}

/* NULL if it crashed or hung an earlier helper. */
static const driver *start(const accel_host *host, const accel_entry *note)
{
    if (!accel_ask_about(host, note))
        return NULL;
    for (const driver *d = started; d; d = d->next)
        if (d->note == note)
            return d;
    const char *error;
    PFN_vkGetInstanceProcAddr get = vulkan_load_loader(host, &error);
    driver *d = get ? host->alloc(host, 1, sizeof *d) : NULL;
    if (!d || !show_only(host->property(note, VULKAN_NOTE_MANIFEST)))
        return NULL;
    *d = (driver){.note = note, .next = started};
    started = d;
    VkResult result = vulkan_instance_create(host, get, true, &d->vk);
    if (result == VK_SUCCESS)
        result = vulkan_list_physical(&d->vk, &d->devices);
    blame(host, d, result);
    return d;
}

static void read_memory(const driver *d, const vulkan_physical *device, const accel_entry *entry)
{
    const accel_host *host = d->vk.host;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT};
    VkPhysicalDeviceMemoryProperties2 memory = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
        .pNext = device->has[VULKAN_MEMORY_BUDGET] ? &budget : NULL};
    d->vk.GetPhysicalDeviceMemoryProperties2(device->handle, &memory);
    uint32_t heap = vulkan_main_heap(&memory.memoryProperties);
    uint64_t total = memory.memoryProperties.memoryHeaps[heap].size;
    if (!total || total > INT64_MAX)
        return;
    host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES, (int64_t)total);
    host->set_text(entry, ACCEL_FIELD_MEMORY_SOURCE, "vulkan");
    /* The budget is what this process could have, with what it has already. */
    uint64_t limit = budget.heapBudget[heap] < total ? budget.heapBudget[heap] : total;
    uint64_t used = budget.heapUsage[heap] < limit ? budget.heapUsage[heap] : limit;
    if (memory.pNext)
        host->set_number(entry, ACCEL_FIELD_MEMORY_FREE_BYTES, (int64_t)(limit - used));
}

static void identify(const driver *d, const vulkan_physical *device, const accel_entry *entry)
{
    const accel_host *host = d->vk.host;
    unsigned twin = 0;
    for (size_t i = 0; i < host->entry_count(host); i++)
        twin += vulkan_looks_like(host, device, host->entry_at(host, i));
    host->set_property(entry, ACCEL_PROPERTY_PROVIDER,
                       host->property(d->note, VULKAN_NOTE_MANIFEST));
    host->set_property(entry, VULKAN_UUID, device->uuid);
    host->set_property(entry, VULKAN_DRIVER_UUID, device->driver_uuid);
    host->set_property(entry, VULKAN_PCI, device->pci);
    host->set_property(entry, VULKAN_RENDER, device->render);
    host->set_property(entry, VULKAN_TWIN, host->format(host, "%u", twin));
}

static void describe(const accel_host *host, const vulkan_physical *device,
                     const accel_entry *entry)
{
    const VkPhysicalDeviceProperties *properties = &device->properties;
    uint32_t version = properties->apiVersion;
    host->set_text(entry, ACCEL_FIELD_NAME, properties->deviceName);
    host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION, device->driver.driverInfo);
    host->set_text(entry, ACCEL_FIELD_RUNTIME_VERSION,
                   host->format(host, "Vulkan %u.%u.%u", VK_API_VERSION_MAJOR(version),
                                VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version)));
    if (device->subgroup.subgroupSize)
        host->set_number(entry, ACCEL_FIELD_WARP_SIZE, device->subgroup.subgroupSize);
    host->set_number(entry, ACCEL_FIELD_SHARED_MEMORY_PER_BLOCK_BYTES,
                     properties->limits.maxComputeSharedMemorySize);
    host->set_property(entry, VULKAN_DRIVER, device->driver.driverName);
    host->set_property(entry, VULKAN_SPIRV, host->format(host, "1.%u", vulkan_spirv_minor(device)));
    host->set_property(entry, VULKAN_CAPABILITIES, vulkan_list_capabilities(host, device));
}

/* Whatever starts the loader starts every driver, and would share a failed one's fate. */
static void report_failures(const accel_host *host)
{
    const char *message = NULL;
    bool is_fatal = false;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *note = host->entry_at(host, i);
        const char *manifest = host->property(note, VULKAN_NOTE_MANIFEST);
        if (!manifest || !note->reason)
            continue;
        is_fatal |= note->state == ACCEL_STATE_FAILED;
        message = host->format(host, "%s%s%s: %s", message ? message : "", message ? "; " : "",
                               manifest, note->reason->message);
    }
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE, message);
    for (size_t i = 0; is_fatal && i < host->entry_count(host); i++)
        if (vulkan_is_device(host->entry_at(host, i)))
            host->set_property(host->entry_at(host, i), VULKAN_ALONE, "yes");
}

/* The host knows a note by its position, so all are made before any driver can fail. */
static void note_drivers(const accel_host *host)
{
    for (const char *const *manifest = vulkan_list_manifests(host); *manifest; manifest++) {
        host->set_property(host->add_entry(host, ACCEL_UNKNOWN, NULL), VULKAN_NOTE_MANIFEST,
                           *manifest);
        /* In a privileged process the loader obeys no variable, and gives every driver at once. */
        if (getauxval(AT_SECURE))
            break;
    }
}

void vulkan_probe(const accel_host *host)
{
    const char *error;
    if (!vulkan_load_loader(host, &error)) {
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE, error);
        host->set_property(host->add_entry(host, ACCEL_UNKNOWN, NULL), VULKAN_NOTE_NO_LOADER,
                           error);
        return;
    }
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_LIBRARY,
                           host->find_library(host, VULKAN_LOADER, NULL)->path);
    size_t first = host->entry_count(host);
    note_drivers(host);
    for (size_t i = first, end = host->entry_count(host); i < end; i++) {
        const driver *d = start(host, host->entry_at(host, i));
        for (const vulkan_physical *device = d ? d->devices : NULL; device; device = device->next) {
            const accel_entry *entry = vulkan_add_card(host, device);
            identify(d, device, entry);
            describe(host, device, entry);
        }
    }
    accel_ask_about(host, NULL);
    vulkan_drop_shared_uuids(host);
    vulkan_note_cards(host, false);
    report_failures(host);
    host->set_runtime_numbered(host);
}

/* A driver's entries are in the order of its devices. */
static void sample_driver(const accel_host *host, const accel_entry *note, const char *manifest)
{
    const driver *d = NULL;
    const vulkan_physical *device = NULL;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (!accel_same_text(host->property(entry, ACCEL_PROPERTY_PROVIDER), manifest))
            continue;
        if (!d && (d = start(host, note)))
            device = d->devices;
        const vulkan_physical *found = device;
        while (found && !vulkan_looks_like(host, found, entry))
            found = found->next;
        if (!found)
            continue;
        read_memory(d, found, entry);
        device = found == device ? device->next : device;
    }
}

void vulkan_sample(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *note = host->entry_at(host, i);
        const char *manifest = host->property(note, VULKAN_NOTE_MANIFEST);
        if (manifest)
            sample_driver(host, note, manifest);
    }
}
