/* Which cards Level Zero counts, and in what order. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>

bool lz_same_card(const accel_entry *a, const accel_entry *b)
{
    return a == b || accel_same_text(a->pci, b->pci);
}

/* A missing library does not stop the count: the job may bring its own. */
bool lz_is_counted(const accel_host *host, const accel_entry *entry)
{
    return accel_is_reachable(host, entry) && !accel_has_fault_code(entry, LZ_CODE_TOO_OLD) &&
           !accel_has_fault_code(entry, LZ_CODE_REFUSED);
}

/* NULL if the variable is unset, or has a value that the driver passes over. */
static const char *chosen_hierarchy(const accel_host *host)
{
    const char *name = host->getenv(host, LZ_HIERARCHY);
    bool is_valid = name && (strcmp(name, "COMPOSITE") == 0 || strcmp(name, "FLAT") == 0 ||
                             strcmp(name, "COMBINED") == 0);
    return is_valid ? name : NULL;
}

static bool has_tiles(const accel_host *host, const accel_entry *entry)
{
    return entry->partition != ACCEL_UNKNOWN || lz_tile_count(host, entry) > 1;
}

bool lz_tiles_are_devices(const accel_host *host)
{
    bool is_flat_by_default = false;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (entry->kind != ACCEL_KIND_GPU || !lz_is_counted(host, entry))
            continue;
        /* What the runtime has shown stands. */
        if (host->property(entry, LZ_PROPERTY_DRIVER_INDEX) && has_tiles(host, entry))
            return entry->partition != ACCEL_UNKNOWN;
        is_flat_by_default |= lz_model_is(entry->pci_device_id, LZ_MODEL_FLAT);
    }
    const char *hierarchy = chosen_hierarchy(host);
    return hierarchy ? strcmp(hierarchy, "COMPOSITE") != 0 : is_flat_by_default;
}

/* The driver takes the default of whichever GPU comes first in /dev/dri/by-path, unsorted. */
bool lz_is_hierarchy_in_doubt(const accel_host *host)
{
    bool has_flat_tiles = false;
    bool has_other_gpu = false;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (entry->kind != ACCEL_KIND_GPU || !lz_is_counted(host, entry))
            continue;
        bool is_flat = lz_model_is(entry->pci_device_id, LZ_MODEL_FLAT);
        has_flat_tiles |= is_flat && has_tiles(host, entry);
        has_other_gpu |= !is_flat;
    }
    return has_flat_tiles && has_other_gpu && !chosen_hierarchy(host) &&
           !host->runtime_numbered(host);
}

/* The driver reads the variable as a number, so "true" leaves it off. */
bool lz_orders_by_address(const accel_host *host)
{
    const char *value = host->getenv(host, LZ_PCI_ORDER);
    return value && strtoll(value, NULL, 10) != 0;
}

const lz_card *lz_card_of(const lz_lineup *lineup, const accel_entry *entry)
{
    for (size_t i = 0; i < lineup->count; i++) {
        if (lz_same_card(lineup->cards[i].entry, entry))
            return &lineup->cards[i];
    }
    return NULL;
}

bool lz_is_visible(const lz_lineup *lineup, const accel_entry *entry)
{
    const lz_card *card = lz_card_of(lineup, entry);
    return card && (card->visible_tiles & lz_tiles_of(entry));
}

typedef enum tier {
    TIER_FIRST_GPUS,
    TIER_INTEGRATED_GPUS,
    TIER_NPUS,
    TIER_COUNT,
} tier;

static tier tier_of(const accel_entry *entry, bool by_address)
{
    if (entry->kind != ACCEL_KIND_GPU)
        return TIER_NPUS;
    return entry->integrated == 1 && !by_address ? TIER_INTEGRATED_GPUS : TIER_FIRST_GPUS;
}

static lz_card card_from(const accel_host *host, const accel_entry *entry)
{
    const char *driver = host->property(entry, LZ_PROPERTY_USER_DRIVER);
    return (lz_card){entry, lz_tile_count(host, entry),
                     .has_legacy_driver = accel_same_text(driver, LZ_LEGACY_GPU_DRIVER)};
}

lz_lineup lz_line_up(const accel_host *host)
{
    lz_lineup lineup = {
        .cards = host->alloc(host, host->entry_count(host) + 1, sizeof *lineup.cards),
        .tiles_are_devices = lz_tiles_are_devices(host),
    };
    bool by_address = lz_orders_by_address(host);
    /* The scan made each kind's entries in address order, which is the order within a tier. */
    for (tier t = 0; lineup.cards && t < TIER_COUNT; t++) {
        const accel_entry *entry;
        for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
            if (tier_of(entry, by_address) == t && lz_is_counted(host, entry) &&
                !lz_card_of(&lineup, entry))
                lineup.cards[lineup.count++] = card_from(host, entry);
        }
    }
    lz_apply_mask(host, &lineup);
    return lineup;
}
