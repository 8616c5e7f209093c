/* The mask under which Level Zero counts just some GPUs. It takes numbers only, which the variables
 * for the hierarchy and the order give their meaning; those are passed on as they are. */
#include "sycl/sycl.h"

/* The number of a card, or with tiles as devices, of its first tile. */
static int32_t first_number(const lz_lineup *lineup, const lz_card *card)
{
    int32_t number = 0;
    for (const lz_card *other = lineup->cards; other < card; other++)
        if (other->has_legacy_driver == card->has_legacy_driver)
            number += lineup->tiles_are_devices ? other->tile_count : 1;
    return lineup->mask && !card->entry->pci ? lz_nth_in_mask(lineup->mask, number) : number;
}

/* Tiles that the caller's mask hides stay hidden. */
static void add_entry(const accel_host *host, lz_texts *mask, const lz_lineup *lineup,
                      const lz_card *card, const accel_entry *entry)
{
    int32_t number = first_number(lineup, card);
    uint32_t tiles = card->visible_tiles & lz_tiles_of(entry);
    if (!lineup->tiles_are_devices && __builtin_popcount(tiles) == card->tile_count) {
        mask->texts[mask->count++] = host->format(host, "%d", number);
        return;
    }
    for (int32_t tile = 0; tile < card->tile_count && tile < LZ_MAX_TILES; tile++)
        if (tiles & 1U << tile)
            mask->texts[mask->count++] = lineup->tiles_are_devices
                                             ? host->format(host, "%d", number + tile)
                                             : host->format(host, "%d.%d", number, tile);
}

/* The legacy driver has at most one GPU, which is its number 0, and so is the current driver's
 * first. To show only one of the two, the loader is given just the drivers of what is granted. */
static accel_status choose_drivers(const accel_host *host, const accel_grant *grant,
                                   const lz_lineup *lineup)
{
    bool is_present[2] = {0}; /* both are indexed by has_legacy_driver */
    bool is_granted[2] = {0};
    bool has_first = false;
    for (const lz_card *card = lineup->cards; card < lineup->cards + lineup->count; card++)
        is_present[card->has_legacy_driver] |= card->entry->kind == ACCEL_KIND_GPU;
    if (!is_present[false] || !is_present[true] || host->getenv(host, LZ_ALT_DRIVERS))
        return ACCEL_OK;

    const char *paths = "";
    for (size_t i = 0; i < grant->entry_count; i++) {
        const lz_card *card = lz_card_of(lineup, grant->entries[i]);
        const char *name = host->property(card->entry, LZ_PROPERTY_USER_DRIVER);
        const accel_library *driver = name ? host->find_library(host, name, NULL) : NULL;
        if (driver && driver->path && !strstr(paths, driver->path))
            paths = host->format(host, "%s%s%s", paths, *paths ? "," : "", driver->path);
        if (card->entry->kind == ACCEL_KIND_GPU) {
            is_granted[card->has_legacy_driver] = true;
            has_first |= !card->has_legacy_driver && first_number(lineup, card) == 0;
        }
    }
    if (is_granted[false] && is_granted[true] && !has_first)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          LZ_MASK " cannot show the GPU of Intel's legacy driver and still hide "
                                  "the first of its current one");
    if (is_granted[true] != has_first)
        grant->set_variable(grant, LZ_ALT_DRIVERS, paths);
    return ACCEL_OK;
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    lz_lineup lineup = lz_line_up(host);
    lz_texts mask = {host->alloc(host, grant->entry_count * LZ_MAX_TILES + 1, sizeof *mask.texts),
                     0};
    if (!mask.texts)
        return accel_fail_memory(host);
    for (size_t i = 0; i < grant->entry_count; i++) {
        const accel_entry *entry = grant->entries[i];
        const lz_card *card = lz_card_of(&lineup, entry);
        if (!card)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "cannot name %s in " LZ_MASK ": Level Zero does not count it",
                              entry->id);
        if (entry->kind == ACCEL_KIND_GPU)
            add_entry(host, &mask, &lineup, card, entry);
    }
    /* The empty string would mean all of them. */
    grant->set_variable(grant, LZ_MASK,
                        mask.count ? accel_join(host, mask.texts, mask.count) : "-1");
    lz_hand_over_selector(host, grant);
    return choose_drivers(host, grant, &lineup);
}

const accel_handover_table lz_handover = {.struct_size = sizeof lz_handover,
                                          .hand_over = hand_over};
