/* Gives a card a failed route when the driver that is meant for it crashed, hung or is broken. Such
 * a driver names no card, so its manifest's name must tell whose it is. */
#include "backend.h"

static const struct {
    const char *kernel_driver;
    const char *manifest; /* how the name starts */
} pairs[] = {
    {"amdgpu", "radeon"}, {"amdgpu", "amd"},    {"i915", "intel"},
    {"xe", "intel"},      {"nvidia", "nvidia"}, {"nouveau", "nouveau"},
};

static bool is_meant_for(const char *manifest, const accel_entry *card)
{
    const char *slash = strrchr(manifest, '/');
    for (size_t i = 0; i < ACCEL_LENGTH_OF(pairs); i++)
        if (accel_same_text(card->driver, pairs[i].kernel_driver) &&
            accel_starts_with(slash ? slash + 1 : manifest, pairs[i].manifest))
            return true;
    return false;
}

const accel_entry *vulkan_failed_driver_of(const accel_host *host, const accel_entry *card)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *note = host->entry_at(host, i);
        const char *manifest = host->property(note, VULKAN_NOTE_MANIFEST);
        if (manifest && note->reason && is_meant_for(manifest, card))
            return note;
    }
    return NULL;
}

static void attach_failure(const accel_host *host, const accel_entry *card)
{
    const accel_entry *driver = vulkan_failed_driver_of(host, card);
    const accel_device_info *device;
    for (size_t i = 0; driver && (device = host->device_at(host, i)); i++) {
        if (!accel_same_text(device->pci, card->pci))
            continue;
        const accel_reason *reason = driver->reason;
        const char *manifest = host->property(driver, VULKAN_NOTE_MANIFEST);
        host->add_fault(host->add_route(host, device, ACCEL_UNKNOWN), reason->state, reason->code,
                        host->format(host, "%s: %s", manifest, reason->message), reason->remedy);
    }
}

void vulkan_attach(const accel_host *host)
{
    for (size_t i = 0, count = host->entry_count(host); i < count; i++)
        if (host->property(host->entry_at(host, i), VULKAN_NOTE_UNSERVED))
            attach_failure(host, host->entry_at(host, i));
}
