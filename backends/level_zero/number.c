/* Sets group_id and device_index, and explains what the mask hides. device_index counts the devices
 * of the first driver handle, then those of the second, and so on. */
#include "sycl/sycl.h"

#include <stdlib.h>
#include <string.h>

bool lz_same_family(const accel_entry *a, const accel_entry *b)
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
    if (lz_same_family(a, b))
        return true;
    if (lz_orders_by_address(host) || host->getenv(host, LZ_DRIVERS_ORDER) ||
        host->getenv(host, LZ_ALT_DRIVERS))
        return false;
    return a->kind != b->kind || a->integrated != b->integrated;
}

/* An entry that Level Zero counts when no mask is set. */
typedef struct unit {
    const accel_entry *entry;
    const lz_card *card;
} unit;

static int compare_units(const void *left, const void *right)
{
    const unit *a = left;
    const unit *b = right;
    if (a->card != b->card)
        return a->card < b->card ? -1 : 1;
    return (a->entry->partition > b->entry->partition) -
           (a->entry->partition < b->entry->partition);
}

static bool is_visible(const unit *u)
{
    return u->card->visible_tiles & lz_tiles_of(u->entry);
}

/* Whether order_is_known cannot tell them apart. */
static bool are_alike(const accel_entry *a, const accel_entry *b)
{
    return a->pci_device_id == b->pci_device_id && a->kind == b->kind &&
           a->integrated == b->integrated &&
           accel_has_fault_code(a, "library-missing") == accel_has_fault_code(b, "library-missing");
}

/* Sets device_index of the visible units, or unmasked_index of all. The first card of each kind
 * stands for the rest, so that not every pair is compared. */
static void work_out_indices(const accel_host *host, const unit *units, size_t count, bool masked)
{
    const lz_card **kinds = host->alloc(host, count + 1, sizeof *kinds);
    bool complete = true;
    for (const unit *u = units; kinds && u < units + count; u++) {
        if (masked && !is_visible(u))
            continue;
        /* Tiles that only a masked runtime has shown may not be all of them. */
        complete &=
            u->entry->partition == ACCEL_UNKNOWN || host->property(u->entry, LZ_PROPERTY_TILES);
        const lz_card **kind = kinds;
        while (*kind && !are_alike((*kind)->entry, u->card->entry))
            kind++;
        if (!*kind)
            *kind = u->card;
    }
    int32_t index = 0;
    for (const unit *u = units; kinds && u < units + count; u++) {
        if (masked && !is_visible(u))
            continue;
        bool known = complete;
        for (const lz_card **kind = kinds; known && *kind; kind++)
            known = order_is_known(host, u->card, *kind);
        host->set_number(u->entry, masked ? ACCEL_FIELD_DEVICE_INDEX : ACCEL_FIELD_UNMASKED_INDEX,
                         known ? index : ACCEL_UNKNOWN);
        index++;
    }
}

static void add_masked_fault(const accel_host *host, const lz_lineup *lineup,
                             const accel_entry *entry)
{
    const char *detail = "";
    const char *remedy = NULL;
    if (lineup->mask_aborts) {
        detail = ", a value on which Intel's GPU driver aborts the program";
        remedy = "Set " LZ_MASK " to device numbers, such as 0,1, or unset it. It takes no UUIDs.";
    } else if (lineup->tiles_are_devices && strchr(lineup->mask, '.')) {
        remedy = "Tiles are numbered as devices here, and CARD.TILE selects nothing. Write plain "
                 "numbers in " LZ_MASK ", or set " LZ_HIERARCHY "=COMPOSITE.";
    }
    accel_hide(host, entry, LZ_MASK, lineup->mask, detail, remedy);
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

static void finish_unit(const accel_host *host, const lz_lineup *lineup, const unit *u)
{
    const accel_entry *entry = u->entry;
    host->set_number(entry, ACCEL_FIELD_GROUP_ID, u->card - lineup->cards);
    if (!lineup->mask) {
        host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX, entry->device_index);
        return;
    }
    bool visible =
        host->runtime_numbered(host) ? entry->device_index != ACCEL_UNKNOWN : is_visible(u);
    /* A missing library is enough to explain why the runtime left out a device. */
    if (!visible && entry->kind == ACCEL_KIND_GPU && !(is_visible(u) && entry->reason))
        add_masked_fault(host, lineup, entry);
    if (visible && !lineup->tiles_are_devices)
        note_visible_tiles(host, u->card);
}

static void note_masks(const accel_host *host, const char *mask, const char *selector)
{
    const char *text = mask ? host->format(host, LZ_MASK "=%s", mask) : "";
    if (selector)
        text = host->format(host, "%s%s" LZ_SELECTOR "=%s", text, mask ? " " : "", selector);
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_MASK, text);
}

static void add_hierarchy_unknown(const accel_host *host, const lz_lineup *lineup, const unit *u)
{
    host->set_number(u->entry, ACCEL_FIELD_GROUP_ID, u->card - lineup->cards);
    if (u->entry->kind != ACCEL_KIND_GPU)
        return;
    host->add_fault(u->entry, ACCEL_STATE_UNKNOWN, "needs-probe",
                    "among these GPUs, only a probe can tell whether tiles count as devices",
                    "Run accel-ls on the machine itself, without --no-probe, or set " LZ_HIERARCHY
                    " to FLAT or COMPOSITE.");
}

void lz_number(const accel_host *host)
{
    lz_lineup lineup = lz_line_up(host);
    lz_selector selector = lz_read_selector(host);
    note_masks(host, lineup.mask, selector.text);
    unit *units = host->alloc(host, host->entry_count(host) + 1, sizeof *units);
    if (!units || !lineup.cards)
        return;
    size_t count = 0;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (lz_is_counted(host, entry))
            units[count++] = (unit){entry, lz_card_of(&lineup, entry)};
    }
    qsort(units, count, sizeof *units, compare_units);

    if (lz_is_hierarchy_in_doubt(host)) {
        for (size_t i = 0; i < count; i++)
            add_hierarchy_unknown(host, &lineup, &units[i]);
        return;
    }
    if (!host->runtime_numbered(host))
        work_out_indices(host, units, count, true);
    if (lineup.mask)
        work_out_indices(host, units, count, false);
    for (size_t i = 0; i < count; i++)
        finish_unit(host, &lineup, &units[i]);
    lz_apply_selector(host, &lineup, &selector);
    lz_number_as_torch(host, &lineup, &selector);
}
