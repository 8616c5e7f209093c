/* Vulkan has no numbering of its own: loaders and layers sort devices as they please. So those with
 * no identity come first, in the drivers' order, and keep their ids when a card comes or goes. The
 * others follow by address. */
#include "backend.h"

static const char *identity_of(const accel_entry *entry)
{
    return entry->pci ? entry->pci : entry->id ? entry->id : entry->uuid ? entry->uuid : "";
}

static int32_t rank_of(const accel_host *host, size_t position)
{
    const char *own = identity_of(host->entry_at(host, position));
    int32_t rank = 0;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *other = host->entry_at(host, i);
        int order = strcmp(identity_of(other), own);
        rank += vulkan_is_device(other) && (order < 0 || (order == 0 && i < position));
    }
    return rank;
}

void vulkan_number(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (!vulkan_is_device(entry))
            continue;
        int32_t rank = rank_of(host, i);
        host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX, rank);
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, rank);
    }
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (vulkan_is_device(entry) && !*identity_of(entry))
            host->set_text(entry, ACCEL_FIELD_ID,
                           host->format(host, "vulkan:%d", entry->unmasked_index));
    }
}
