/* What the kernel's files tell: which cards a Vulkan driver could open. */
#include "backend.h"

/* Only a driver knows whether it serves a card, so every device comes from the probe. */
void vulkan_scan(const accel_host *host)
{
    (void)host;
}

static bool is_offered(const accel_host *host, const char *pci)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (vulkan_is_device(entry) && accel_same_text(entry->pci, pci))
            return true;
    }
    return false;
}

void vulkan_note_cards(const accel_host *host, bool only_asleep)
{
    const char *const *names = host->list_dir(host, "renderD", "/sys/class/drm");
    for (; *names; names++) {
        const char *address = host->link_name(host, "/sys/class/drm/%s/device", *names);
        const accel_pci_function *function = address ? host->pci_find(host, address) : NULL;
        const char *node = host->format(host, "/dev/dri/%s", *names);
        if (!function || (only_asleep && function->suspended != 1) ||
            is_offered(host, function->address) || host->check_node(host, NULL, node))
            continue;
        const accel_entry *note = host->add_pci_entry(host, ACCEL_UNKNOWN, NULL, NULL, function);
        if (!only_asleep)
            host->set_property(note, VULKAN_NOTE_UNSERVED, node);
    }
}
