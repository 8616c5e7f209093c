/* Sets group_id and device_index, and explains what the mask hides. device_index counts the devices
 * of the first driver handle, then those of the second, and so on. */
#include "backend.h"

#include <string.h>

static bool same_family(const accel_entry *a, const accel_entry *b)
{
    const lz_model *model_a = lz_model_of(a->pci_device_id);
    const lz_model *model_b = lz_model_of(b->pci_device_id);
    if (model_a && model_b)
        return strcmp(model_a->family, model_b->family) == 0;
    return a->pci_device_id == b->pci_device_id;
}

/* Recent drivers make a handle for each family and sort them, older ones make one for all, and the
 * loader may sort again. All agree only that discrete GPUs precede integrated ones and NPUs come
 * last, and not even on that under a variable that changes the order. */
static bool order_is_known(const accel_host *host, const lz_card *card, const lz_card *other)
{
    const accel_entry *a = card->entry;
    const accel_entry *b = other->entry;
    if (other < card && accel_has_fault_code(b, "library-missing") &&
        !accel_has_fault_code(a, "library-missing"))
        return false;
    if (same_family(a, b))
        return true;
    if (lz_orders_by_address(host) || host->getenv(host, LZ_DRIVERS_ORDER) ||
        host->getenv(host, LZ_ALT_DRIVERS))
        return false;
    return a->kind != b->kind || a->integrated != b->integrated;
}

/* How many devices come before the entry, with or without the mask; or ACCEL_UNKNOWN. */
static int32_t work_out_index(const accel_host *host, const lz_lineup *lineup,
                              const accel_entry *entry, bool masked)
{
    const lz_card *card = lz_card_of(lineup, entry);
    int32_t index = 0;
    const accel_entry *other;
    for (size_t i = 0; (other = host->entry_at(host, i)); i++) {
        if (!lz_is_counted(host, other) || (masked && !lz_is_visible(lineup, other)))
            continue;
        const lz_card *other_card = lz_card_of(lineup, other);
        /* Tiles that only a masked runtime has shown may not be all of them. */
        bool more_tiles =
            other->partition != ACCEL_UNKNOWN && !host->property(other, LZ_PROPERTY_TILES);
        if (more_tiles || !order_is_known(host, card, other_card))
            return ACCEL_UNKNOWN;
        index += other_card < card || (other_card == card && other->partition < entry->partition);
    }
    return index;
}

static void add_masked_fault(const accel_host *host, const lz_lineup *lineup,
                             const accel_entry *entry)
{
    const char *detail = "";
    const char *remedy = "Add its number to " LZ_MASK ", or unset the variable.";
    if (lineup->mask_aborts) {
        detail = ", a value on which Intel's GPU driver aborts the program";
        remedy = "Set " LZ_MASK " to device numbers, such as 0,1, or unset it. It takes no UUIDs.";
    } else if (lineup->tiles_are_devices && strchr(lineup->mask, '.')) {
        remedy = "Tiles are numbered as devices here, and CARD.TILE selects nothing. Write plain "
                 "numbers in " LZ_MASK ", or set " LZ_HIERARCHY "=COMPOSITE.";
    }
    host->add_fault(entry, ACCEL_STATE_HIDDEN, "masked",
                    host->format(host, "hidden by " LZ_MASK "=%s%s", lineup->mask, detail), remedy);
}

/* Under COMPOSITE a mask can leave a card with only some of its tiles. */
static void note_visible_tiles(const accel_host *host, const lz_card *card)
{
    if (__builtin_popcount(card->visible_tiles) == card->tile_count)
        return;
    const char *list = "";
    for (int32_t tile = 0; tile < card->tile_count; tile++) {
        if (card->visible_tiles & 1U << tile)
            list = host->format(host, "%s%s%d", list, *list ? "," : "", tile);
    }
    host->set_property(card->entry, "visible_tiles", list);
}

static void number_entry(const accel_host *host, const lz_lineup *lineup, const accel_entry *entry)
{
    const lz_card *card = lz_card_of(lineup, entry);
    host->set_number(entry, ACCEL_FIELD_GROUP_ID, card - lineup->cards);

    bool by_runtime = host->runtime_numbered(host);
    bool visible = by_runtime ? entry->device_index != ACCEL_UNKNOWN : lz_is_visible(lineup, entry);
    if (visible && !by_runtime)
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX,
                         work_out_index(host, lineup, entry, true));
    host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX,
                     lineup->mask ? work_out_index(host, lineup, entry, false)
                                  : entry->device_index);

    if (!lineup->mask)
        return;
    /* A missing library is enough to explain why the runtime left out a device. */
    if (!visible && entry->kind == ACCEL_KIND_GPU &&
        !(lz_is_visible(lineup, entry) && entry->reason))
        add_masked_fault(host, lineup, entry);
    if (visible && !lineup->tiles_are_devices)
        note_visible_tiles(host, card);
}

void lz_number(const accel_host *host)
{
    lz_lineup lineup = lz_line_up(host);
    if (lineup.mask)
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MASK,
                               host->format(host, LZ_MASK "=%s", lineup.mask));
    const accel_entry *entry;
    for (size_t i = 0; lineup.cards && (entry = host->entry_at(host, i)); i++) {
        if (lz_is_counted(host, entry))
            number_entry(host, &lineup, entry);
    }
}
