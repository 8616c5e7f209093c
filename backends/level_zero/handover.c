/* The mask under which Level Zero counts just some GPUs. It takes numbers only, which the variables
 * for the hierarchy and the order give their meaning; those are passed on as they are. */
#include "backend.h"

#include <accel/plugin/handover.h>

static const char *with_item(const accel_host *host, const char *mask, const char *item)
{
    return mask ? host->format(host, "%s,%s", mask, item) : item;
}

/* The number of a card, or with tiles as devices, of its first tile. */
static int32_t first_number(const accel_host *host, const lz_lineup *lineup, const lz_card *card)
{
    int32_t number = 0;
    for (const lz_card *other = lineup->cards; other < card; other++)
        if (lz_has_legacy_driver(host, other->entry) == lz_has_legacy_driver(host, card->entry))
            number += lineup->tiles_are_devices ? other->tile_count : 1;
    return number;
}

/* Tiles that the caller's mask hides stay hidden. */
static const char *with_entry(const accel_host *host, const char *mask, const lz_lineup *lineup,
                              const lz_card *card, const accel_entry *entry)
{
    int32_t number = first_number(host, lineup, card);
    uint32_t tiles = card->visible_tiles & lz_tiles_of(entry);
    if (!lineup->tiles_are_devices && __builtin_popcount(tiles) == card->tile_count)
        return with_item(host, mask, host->format(host, "%d", number));
    for (int32_t tile = 0; tile < card->tile_count; tile++)
        if (tiles & 1U << tile)
            mask = with_item(host, mask,
                             lineup->tiles_are_devices ? host->format(host, "%d", number + tile)
                                                       : host->format(host, "%d.%d", number, tile));
    return mask;
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    lz_lineup lineup = lz_line_up(host);
    const char *mask = NULL;
    for (size_t i = 0; i < grant->entry_count; i++) {
        const accel_entry *entry = grant->entries[i];
        const lz_card *card = lz_card_of(&lineup, entry);
        if (!card)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "cannot name %s in " LZ_MASK ": Level Zero does not count it",
                              entry->id);
        if (entry->kind == ACCEL_KIND_GPU)
            mask = with_entry(host, mask, &lineup, card, entry);
    }
    /* The empty string would mean all of them. */
    grant->set_variable(grant, LZ_MASK, mask ? mask : "-1");
    return ACCEL_OK;
}

const accel_handover_table lz_handover = {.struct_size = sizeof lz_handover,
                                          .hand_over = hand_over};
