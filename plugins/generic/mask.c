/* Reading a vendor's mask. It needs each entry's unmasked_index. */
#include "backend.h"

#include <string.h>

/* A mask is for a vendor's cards, and not for the parts of its systems on a chip. */
bool generic_is_made_by(const accel_entry *entry, const generic_maker *maker)
{
    return entry->pci_vendor_id == maker->pci_vendor_id;
}

int64_t generic_width(const accel_host *host, const generic_mask *mask, const accel_entry *entry)
{
    return mask->cores ? mask->cores(host, entry) : 1;
}

static bool parse_item(const accel_host *host, const generic_mask *mask, const char *item,
                       generic_span *out)
{
    if (mask->takes_addresses && strchr(item, ':')) {
        *out = (generic_span){ACCEL_UNKNOWN, ACCEL_UNKNOWN, item};
        return true;
    }
    int length = (int)strcspn(item, mask->cores ? "-" : mask->takes_halves ? "." : "");
    int64_t first = generic_number_after(host, host->format(host, "%.*s", length, item), "");
    int64_t last = item[length] == '-' ? generic_number_after(host, item + length, "-") : first;
    *out = (generic_span){first, last, NULL};
    return first >= 0 && last >= first;
}

static bool covers(const accel_host *host, const generic_mask *mask, const generic_span *span,
                   const accel_entry *entry)
{
    if (span->address)
        return entry->pci && strstr(entry->pci, span->address);
    int64_t width = generic_width(host, mask, entry);
    return entry->unmasked_index >= 0 && span->last >= entry->unmasked_index * width &&
           span->first < (entry->unmasked_index + 1) * width;
}

/* A range must end on a device, as well as start on one. */
static bool names_any(const accel_host *host, const generic_maker *maker, generic_span span)
{
    span.first = span.last;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (generic_is_made_by(entry, maker) && covers(host, maker->mask, &span, entry))
            return true;
    return false;
}

static bool has_unnumbered(const accel_host *host, const generic_maker *maker)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (generic_is_made_by(entry, maker) && accel_is_reachable(host, entry) &&
            entry->unmasked_index < 0)
            return true;
    return false;
}

static void read_items(const accel_host *host, const generic_maker *maker, generic_setting *setting)
{
    const generic_mask *mask = maker->mask;
    bool lacks_numbers = has_unnumbered(host, maker);
    const char *rest = setting->value;
    for (const char *item; (item = accel_next_item(host, &rest));) {
        generic_span *span = &setting->spans[setting->span_count];
        if (mask->stray != STRAY_ENDS_LIST)
            item = accel_trim(host, item);
        bool is_valid = parse_item(host, mask, item, span);
        if (is_valid && names_any(host, maker, *span)) {
            setting->span_count++;
        } else if (is_valid && !span->address && lacks_numbers) {
            setting->is_in_doubt = true;
        } else {
            setting->stray = setting->stray ? setting->stray : item;
            if (mask->stray == STRAY_IS_FATAL)
                setting->span_count = 0;
            if (mask->stray != STRAY_IS_SKIPPED)
                return;
        }
    }
}

generic_setting generic_read_mask(const accel_host *host, const generic_maker *maker)
{
    const generic_mask *mask = maker->mask;
    generic_setting setting = {mask->variable, host->getenv(host, mask->variable), .spans = NULL};
    if (!setting.value && mask->fallback)
        setting =
            (generic_setting){mask->fallback, host->getenv(host, mask->fallback), .spans = NULL};
    const char *value = setting.value;
    if (!value || (!*value && mask->empty_is_unset) ||
        (*value == '-' && !strchr(value, ',') && mask->negative_is_unset))
        return (generic_setting){0};
    if (strcmp(value, mask->none) != 0 &&
        (setting.spans = host->alloc(host, strlen(value) / 2 + 2, sizeof *setting.spans)))
        read_items(host, maker, &setting);
    return setting;
}

bool generic_names_number(const generic_setting *setting, int64_t number)
{
    for (size_t i = 0; i < setting->span_count; i++)
        if (setting->spans[i].first <= number && number <= setting->spans[i].last)
            return true;
    return false;
}

bool generic_names_entry(const accel_host *host, const generic_mask *mask,
                         const generic_setting *setting, const accel_entry *entry)
{
    for (size_t i = 0; i < setting->span_count; i++)
        if (covers(host, mask, &setting->spans[i], entry))
            return true;
    return false;
}
