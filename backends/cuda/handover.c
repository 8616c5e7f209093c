/* The mask under which CUDA counts just some devices. */
#include "backend.h"

/* NULL if only a number can name it. */
static const char *name_of(const accel_host *host, const accel_entry *entry)
{
    /* NVML gives a Jetson's UUID no prefix, so it would be read as a number, and nothing says that
     * CUDA there takes it with one. */
    if (host->entry_count(host) == 1 &&
        accel_same_text(host->property(entry, KEY_PLATFORM), "jetson"))
        return NULL;
    if (accel_has_unique_uuid(host, entry) && entry->uuid != accel_bare_uuid(entry->uuid))
        return entry->uuid;
    const char *gpu_instance = host->property(entry, KEY_GPU_INSTANCE);
    const char *compute_instance = host->property(entry, KEY_COMPUTE_INSTANCE);
    if (!entry->card_uuid || !gpu_instance || !compute_instance)
        return NULL;
    return host->format(host, "MIG-%s/%s/%s", entry->card_uuid, gpu_instance, compute_instance);
}

/* Whether CUDA has been asked with no mask, and so has shown exactly which cards it counts. */
static bool is_count_proven(const accel_host *host)
{
    return host->runtime_numbered(host) && !host->getenv(host, MASK_VARIABLE);
}

/* Why other may or may not take up a number ahead of card; NULL if that is known. */
static const char *doubt_from(const accel_host *host, const accel_entry *other,
                              const accel_entry *card)
{
    if (cuda_is_instance(other) || accel_has_fault_code(other, "mig-empty"))
        return "is in MIG mode, and only UUIDs name its devices for certain";
    if (other != card && cuda_is_countable(host, other) &&
        (!other->pci != !card->pci || (!other->pci && other->group_id == ACCEL_UNKNOWN)))
        return "has no known place in PCI order";
    if (is_count_proven(host) || cuda_compare_cards(other, card) > 0)
        return NULL;
    if (host->property(other, KEY_UNCONFIRMED))
        return "may not be this process's, which only a probe with no mask would tell";
    return host->has_fault(other, ACCEL_STATE_FAILED) ? "has failed, and CUDA may not count it"
                                                      : NULL;
}

/* The card's place in bus order, which is CUDA's under CUDA_DEVICE_ORDER=PCI_BUS_ID. */
static accel_status number_of(const accel_host *host, const accel_entry *card, const char **out)
{
    int number = 0;
    const accel_entry *other;
    for (size_t i = 0; (other = host->entry_at(host, i)); i++) {
        const char *doubt = doubt_from(host, other, card);
        if (doubt)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "cannot name %s by a number in " MASK_VARIABLE ": %s %s", card->id,
                              other == card ? "it" : other->id, doubt);
        bool is_counted = is_count_proven(host) ? other->device_index != ACCEL_UNKNOWN
                                                : cuda_is_countable(host, other);
        number += is_counted && cuda_compare_cards(other, card) < 0;
    }
    *out = host->format(host, "%d", number);
    return ACCEL_OK;
}

static accel_status check_instances(const accel_host *host, const char *mask)
{
    cuda_unit_list cards = cuda_list_units(host);
    if (cards.has_instances)
        cuda_apply_mask(host, &cards, mask);
    for (const cuda_unit *unit = cards.units; unit < cards.end; unit++)
        if (unit->visibility == UNIT_DISPLACED)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "CUDA would not let one process use %s beside the other devices "
                              "chosen. Before driver 570 it allows one MIG instance and nothing "
                              "else; since then, one for each GPU instance. Ask for fewer.",
                              unit->entry->id);
    return ACCEL_OK;
}

/* CUDA takes no mixture of UUIDs and numbers. */
static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    size_t count = grant->entry_count;
    if (count == 0) {
        grant->set_variable(grant, MASK_VARIABLE, "-1");
        return ACCEL_OK;
    }
    const char **items = host->alloc(host, count, sizeof *items);
    if (!items)
        return accel_fail_memory(host);
    bool by_number =
        ACCEL_HAS_FIELD(accel_grant, grant, flags) && (grant->flags & ACCEL_GRANT_NUMBERS);
    for (size_t i = 0; i < count && !by_number; i++) {
        items[i] = name_of(host, grant->entries[i]);
        by_number = !items[i];
    }
    for (size_t i = 0; i < count && by_number; i++) {
        accel_status status = number_of(host, grant->entries[i], &items[i]);
        if (status != ACCEL_OK)
            return status;
    }
    const char *mask = accel_join(host, items, count);
    if (by_number)
        grant->set_variable(grant, ORDER_VARIABLE, "PCI_BUS_ID");
    grant->set_variable(grant, MASK_VARIABLE, mask);
    return check_instances(host, mask);
}

const accel_handover_table cuda_handover = {.struct_size = sizeof cuda_handover,
                                            .hand_over = hand_over};
