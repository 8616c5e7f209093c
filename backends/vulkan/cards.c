/* Which card a device is: by its DRM node, which the kernel vouches for; else by the address that
 * its driver gives; else by UUID. */
#include "devices.h"

#include <inttypes.h>

static const struct {
    uint32_t id;
    const char *name;
} vendors[] = {
    {0x10de, "nvidia"},   {0x1002, "amd"},         {0x8086, "intel"},    {0x13b5, "arm"},
    {0x5143, "qualcomm"}, {0x1010, "imagination"}, {0x14e4, "broadcom"}, {0x106b, "apple"},
};

static const char *vendor_of(const vulkan_physical *device)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(vendors); i++)
        if (vendors[i].id == device->properties.vendorID)
            return vendors[i].name;
    return NULL;
}

/* The node's directory in sysfs, or NULL. */
static const char *node_directory(const accel_host *host, const vulkan_physical *device)
{
    const VkPhysicalDeviceDrmPropertiesEXT *drm = &device->drm;
    if (!drm->hasRender && !drm->hasPrimary)
        return NULL;
    return host->real_path(host, "/sys/dev/char/%" PRId64 ":%" PRId64,
                           drm->hasRender ? drm->renderMajor : drm->primaryMajor,
                           drm->hasRender ? drm->renderMinor : drm->primaryMinor);
}

/* An Adreno's node is that of the display controller, whose driver's name starts with msm. */
static const accel_platform_device *gpu_behind(const accel_host *host,
                                               const accel_platform_device *part)
{
    static const char *const ids[] = {"qcom,adreno", NULL};
    const accel_platform_device *gpu =
        accel_starts_with(part->driver, "msm") ? host->platform_next(host, ids, NULL) : NULL;
    return gpu ? gpu : part;
}

/* The nearest device above the node, since a virtio GPU's hangs below its PCI function. */
static const accel_entry *add_by_node(const accel_host *host, const char *directory,
                                      const char *vendor)
{
    for (const char *slash; directory && (slash = strrchr(directory, '/'));) {
        const accel_pci_function *function = host->pci_find(host, slash + 1);
        if (function)
            return host->add_pci_entry(host, ACCEL_KIND_GPU, vendor, NULL, function);
        const accel_platform_device *part = host->platform_find(host, slash + 1);
        if (part)
            return host->add_platform_entry(host, ACCEL_KIND_GPU, vendor, gpu_behind(host, part));
        directory = host->format(host, "%.*s", (int)(slash - directory), directory);
    }
    return NULL;
}

/* 0000:00:00.0 is the host bridge: zeros mean that the driver does not know. */
static const accel_entry *add_by_address(const accel_host *host, const char *pci,
                                         const char *vendor)
{
    if (accel_same_text(pci, "0000:00:00.0"))
        pci = NULL;
    const accel_pci_function *function = pci ? host->pci_find(host, pci) : NULL;
    const accel_entry *entry = host->add_pci_entry(host, ACCEL_KIND_GPU, vendor, NULL, function);
    host->set_text(entry, ACCEL_FIELD_PCI, pci);
    return entry;
}

/* A hand-over, a fence and a container need the node. */
static void add_render_node(const accel_host *host, const accel_entry *entry, const char *directory)
{
    const char *name = directory ? strrchr(directory, '/') + 1 : NULL;
    const accel_pci_function *function = entry->pci ? host->pci_find(host, entry->pci) : NULL;
    if (!name && function)
        name = accel_class_node(host, function->path, "drm", "renderD");
    if (name)
        host->add_node(entry, host->format(host, "/dev/dri/%s", name), false);
}

const accel_entry *vulkan_add_card(const accel_host *host, const vulkan_physical *device)
{
    VkPhysicalDeviceType type = device->properties.deviceType;
    /* Every copy of a software driver has one UUID, on every machine. */
    if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        const accel_entry *entry = host->add_entry(host, ACCEL_KIND_CPU, NULL);
        host->set_number(entry, ACCEL_FIELD_INTEGRATED, 1);
        return entry;
    }
    const char *directory = node_directory(host, device);
    const accel_entry *entry = add_by_node(host, directory, vendor_of(device));
    if (!entry)
        entry = add_by_address(host, device->pci, vendor_of(device));
    host->set_text(entry, ACCEL_FIELD_UUID, accel_format_uuid(host, "", device->ids.deviceUUID));
    /* The driver has just woken it. */
    host->set_number(entry, ACCEL_FIELD_SUSPENDED, ACCEL_UNKNOWN);
    if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
        type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
        host->set_number(entry, ACCEL_FIELD_INTEGRATED,
                         type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU);
    add_render_node(host, entry, directory);
    return entry;
}

static bool are_two_cards(const accel_host *host, const accel_entry *a, const accel_entry *b)
{
    const char *here = a->pci ? a->pci : a->id;
    const char *there = b->pci ? b->pci : b->id;
    if (here && there)
        return strcmp(here, there) != 0;
    return accel_same_text(host->property(a, ACCEL_PROPERTY_PROVIDER),
                           host->property(b, ACCEL_PROPERTY_PROVIDER));
}

/* Drivers make UUIDs from a product's ids. Joined by one, a card would vanish into its twin. */
void vulkan_drop_shared_uuids(const accel_host *host)
{
    size_t count = host->entry_count(host);
    for (size_t i = 0; i < count; i++) {
        const accel_entry *entry = host->entry_at(host, i);
        const char *uuid = entry->uuid;
        bool is_shared = false;
        for (size_t j = 0; j < count; j++) {
            const accel_entry *other = host->entry_at(host, j);
            is_shared |=
                j != i && accel_same_text(uuid, other->uuid) && are_two_cards(host, entry, other);
        }
        for (size_t j = 0; is_shared && j < count; j++)
            if (accel_same_text(uuid, host->entry_at(host, j)->uuid))
                host->set_text(host->entry_at(host, j), ACCEL_FIELD_UUID, NULL);
    }
}
