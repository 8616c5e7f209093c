/* The mask under which CUDA counts just some devices. */
#include "backend.h"

#include <accel/plugin/handover.h>

static bool has_unique_uuid(const accel_host *host, const accel_entry *entry)
{
    const accel_entry *other;
    for (size_t i = 0; (other = host->entry_at(host, i)); i++)
        if (other != entry && cuda_same_uuid(other->uuid, entry->uuid))
            return false;
    /* A Jetson's has no prefix, and would be read as a number. */
    return entry->uuid != cuda_bare_uuid(entry->uuid);
}

/* NULL if only a number can name it. */
static const char *name_of(const accel_host *host, const accel_entry *entry)
{
    if (has_unique_uuid(host, entry))
        return entry->uuid;
    const char *gpu_instance = host->property(entry, KEY_GPU_INSTANCE);
    const char *compute_instance = host->property(entry, KEY_COMPUTE_INSTANCE);
    if (!entry->card_uuid || !gpu_instance || !compute_instance)
        return NULL;
    return host->format(host, "MIG-%s/%s/%s", entry->card_uuid, gpu_instance, compute_instance);
}

/* The card's place in bus order, which is CUDA's once we have asked for that. */
static const char *number_of(const accel_host *host, const cuda_census *census,
                             const accel_entry *entry)
{
    int number = -1;
    for (const cuda_unit *unit = census->units; unit < census->end; unit++) {
        number += unit->leads;
        if (unit->entry == entry && census->confirmed && !cuda_is_instance(entry))
            return host->format(host, "%d", number);
    }
    return NULL;
}

/* CUDA takes no mixture of the two kinds. NULL if some entry has no item of this kind. */
static const char *list_of(const accel_host *host, const accel_grant *grant,
                           const cuda_census *to_number)
{
    const char **items = host->alloc(host, grant->entry_count, sizeof *items);
    for (size_t i = 0; items && i < grant->entry_count; i++) {
        const accel_entry *entry = grant->entries[i];
        items[i] = to_number ? number_of(host, to_number, entry) : name_of(host, entry);
        if (!items[i])
            return NULL;
    }
    return items ? accel_join(host, items, grant->entry_count) : "";
}

static accel_status check_instances(const accel_host *host, cuda_census *census, const char *mask)
{
    cuda_apply_mask(host, census, mask);
    for (const cuda_unit *unit = census->units; unit < census->end; unit++)
        if (unit->verdict == VERDICT_DISPLACED)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "CUDA would not let one process use %s beside the other devices "
                              "chosen. Before driver 570 it allows one MIG instance and nothing "
                              "else; since then, one for each GPU instance. Ask for fewer.",
                              unit->entry->id);
    return ACCEL_OK;
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    const char *mask = grant->entry_count ? list_of(host, grant, NULL) : "-1";
    cuda_census census = grant->entry_count ? cuda_take_census(host) : (cuda_census){0};
    if (!mask) {
        mask = list_of(host, grant, &census);
        grant->set_variable(grant, ORDER_VARIABLE, "PCI_BUS_ID");
    }
    if (!mask)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "cannot name %s in " MASK_VARIABLE ": neither its UUID nor its number is "
                          "known. A probe would tell.",
                          grant->entries[0]->id);
    grant->set_variable(grant, MASK_VARIABLE, mask);
    return census.has_instances ? check_instances(host, &census, mask) : ACCEL_OK;
}

const accel_handover_table cuda_handover = {.struct_size = sizeof cuda_handover,
                                            .hand_over = hand_over};
