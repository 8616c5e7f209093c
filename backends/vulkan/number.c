/* Vulkan has no numbering of its own: loaders and layers sort devices as they please. So those with
 * no identity come first, in the drivers' order, and keep their ids when a card comes or goes. The
 * others follow by address. */
#include "backend.h"

static const char *identity_of(const accel_entry *entry)
{
    return entry->pci ? entry->pci : entry->id ? entry->id : entry->uuid ? entry->uuid : "";
}

static int32_t rank_of(const accel_host *host, size_t position, bool with_hidden)
{
    const char *own = identity_of(host->entry_at(host, position));
    int32_t rank = 0;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *other = host->entry_at(host, i);
        int order = strcmp(identity_of(other), own);
        bool counts = with_hidden || !host->has_fault(other, ACCEL_STATE_HIDDEN);
        rank += vulkan_is_device(other) && counts && (order < 0 || (order == 0 && i < position));
    }
    return rank;
}

static void apply_mask(const accel_host *host)
{
    const char *mask = host->getenv(host, VULKAN_MASK);
    if (!mask)
        return;
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_MASK,
                           host->format(host, VULKAN_MASK "=%s", mask));
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (vulkan_is_device(entry) && vulkan_is_masked(host, entry))
            accel_hide(host, entry, VULKAN_MASK, mask, "",
                       "Select this device too in the accel-run that starts the job.");
}

void vulkan_number(const accel_host *host)
{
    apply_mask(host);
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (!vulkan_is_device(entry))
            continue;
        bool is_hidden = host->has_fault(entry, ACCEL_STATE_HIDDEN);
        host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX, rank_of(host, i, true));
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX,
                         is_hidden ? ACCEL_UNKNOWN : rank_of(host, i, false));
    }
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (vulkan_is_device(entry) && !*identity_of(entry))
            host->set_text(entry, ACCEL_FIELD_ID,
                           host->format(host, "vulkan:%d", entry->unmasked_index));
    }
}
