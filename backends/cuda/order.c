/* The entries that CUDA could count, and their order where it can be known without asking CUDA. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>

bool cuda_orders_by_bus(const accel_host *host)
{
    return accel_same_text(host->getenv(host, ORDER_VARIABLE), "PCI_BUS_ID");
}

/* Off PCI, group_id stands in for the address, since NVML counts in bus order. */
int cuda_compare_cards(const accel_entry *a, const accel_entry *b)
{
    if (!a->pci != !b->pci)
        return a->pci ? -1 : 1;
    if (!a->pci)
        return (a->group_id > b->group_id) - (a->group_id < b->group_id);
    int wider_domain = (int)strlen(a->pci) - (int)strlen(b->pci);
    return wider_domain ? wider_domain : strcmp(a->pci, b->pci);
}

static int compare_units(const void *left, const void *right)
{
    const accel_entry *a = ((const cuda_unit *)left)->entry;
    const accel_entry *b = ((const cuda_unit *)right)->entry;
    int order = cuda_compare_cards(a, b);
    return order ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

bool cuda_same_model(const accel_entry *a, const accel_entry *b)
{
    if (a->pci_device_id != ACCEL_UNKNOWN || b->pci_device_id != ACCEL_UNKNOWN)
        return a->pci_device_id == b->pci_device_id;
    return a == b || accel_same_text(a->name, b->name);
}

/* NVIDIA does not publish how it judges speed, so among different models nothing is assumed. */
static bool is_in_bus_order(const accel_host *host, const cuda_unit_list *cards)
{
    bool by_bus = cuda_orders_by_bus(host);
    for (const cuda_unit *unit = cards->units; unit < cards->end; unit++) {
        const accel_entry *first = cards->units[0].entry;
        const accel_entry *other = unit->entry;
        if (!first->pci != !other->pci || !(by_bus || cuda_same_model(first, other)))
            return false;
    }
    return true;
}

/* A snapshot that was probed with no mask remembers the order, for a replay under any mask. */
static bool recall_order(const accel_host *host, cuda_unit_list *cards)
{
    if (cuda_orders_by_bus(host))
        return false;
    for (const cuda_unit *unit = cards->units; unit < cards->end; unit++) {
        int64_t rank = accel_number_property(host, unit->entry, KEY_FASTEST_FIRST_INDEX);
        if (rank < 0 || rank >= cards->card_count)
            return false;
    }
    for (cuda_unit *unit = cards->units; unit < cards->end; unit++)
        unit->rank = (int32_t)accel_number_property(host, unit->entry, KEY_FASTEST_FIRST_INDEX);
    return true;
}

cuda_unit_list cuda_list_units(const accel_host *host)
{
    cuda_unit_list cards = {.confirmed = true};
    cards.units = host->alloc(host, host->entry_count(host) + 1, sizeof *cards.units);
    if (!cards.units)
        return cards;
    cards.end = cards.units;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (cuda_is_countable(host, entry))
            (cards.end++)->entry = entry;
    qsort(cards.units, (size_t)(cards.end - cards.units), sizeof *cards.units, compare_units);

    for (cuda_unit *unit = cards.units; unit < cards.end; unit++) {
        unit->is_first = unit == cards.units || !cuda_same_card(unit->entry, unit[-1].entry);
        cards.card_count += unit->is_first;
        unit->rank = cards.card_count - 1;
        cards.has_instances |= cuda_is_instance(unit->entry);
        cards.confirmed &= !host->property(unit->entry, KEY_UNCONFIRMED);
    }
    cards.ordered =
        cards.confirmed && (recall_order(host, &cards) || is_in_bus_order(host, &cards));
    return cards;
}
