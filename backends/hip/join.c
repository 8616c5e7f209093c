#include "join.h"

/* What speaks for an entry; each outweighs all those before it. */
enum {
    SAME_SLOT = 1,
    SAME_FUNCTION = 2,
    SAME_PREDICTED_INDEX = 4,
    SAME_NONZERO_FUNCTION = 8,
    SAME_UUID = 16,
};

/* HIP before 6.2 prints function 0 whatever the partition, and partitions can share a UUID. Then
 * only the order that the masks give tells those of one card apart. */
static int likeness(const hip_gpu *gpu, const hip_identity *identity)
{
    const accel_entry *entry = gpu->entry;
    bool same_uuid = accel_same_uuid(entry->uuid, identity->uuid);
    if (identity->pci ? !accel_same_slot(identity->pci, entry->pci) : !same_uuid)
        return 0;

    int score = SAME_SLOT + (same_uuid ? SAME_UUID : 0);
    if (gpu->device_index == identity->device_index)
        score += SAME_PREDICTED_INDEX;
    if (identity->pci) {
        int function = hip_kfd_function_of(entry);
        if (function == hip_function_of(identity->pci))
            score += function == 0 ? SAME_FUNCTION : SAME_NONZERO_FUNCTION;
    }
    return score;
}

static const accel_entry *find_unclaimed(const hip_prediction *p, const hip_identity *identity)
{
    const accel_entry *best = NULL;
    int best_score = 0;
    for (const hip_gpu *gpu = p->gpus; gpu < p->gpus + p->gpu_count; gpu++) {
        int score = gpu->entry->device_index == ACCEL_UNKNOWN ? likeness(gpu, identity) : 0;
        if (score > best_score) {
            best = gpu->entry;
            best_score = score;
        }
    }
    return best;
}

static const accel_entry *last_partition_in_slot(const accel_host *host, const char *pci)
{
    const accel_entry *last = NULL;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (accel_same_slot(pci, entry->pci) && (!last || entry->partition > last->partition))
            last = entry;
    }
    return last;
}

/* A second device in a known slot is a partition whose KFD node the scan could not read. */
static const accel_entry *add_unscanned(const accel_host *host, const hip_identity *identity)
{
    const accel_entry *sibling = last_partition_in_slot(host, identity->pci);
    if (!sibling) {
        const accel_entry *entry = host->add_entry(host, ACCEL_KIND_GPU, "amd");
        host->set_text(entry, ACCEL_FIELD_PCI, identity->pci);
        return entry;
    }
    if (sibling->partition == ACCEL_UNKNOWN) {
        host->set_number(sibling, ACCEL_FIELD_PARTITION, 0);
        host->set_number(sibling, ACCEL_FIELD_MEMORY_FREE_BYTES, ACCEL_UNKNOWN); /* the card's */
    }
    const accel_entry *entry = host->copy_entry(host, sibling);
    host->set_number(entry, ACCEL_FIELD_PARTITION, sibling->partition + 1);
    return entry;
}

const accel_entry *hip_join(const accel_host *host, const hip_prediction *prediction,
                            const hip_identity *identity)
{
    if (!identity->pci && !identity->uuid)
        return NULL;
    const accel_entry *entry = find_unclaimed(prediction, identity);
    if (!entry)
        entry = add_unscanned(host, identity);
    host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, identity->device_index);
    if (identity->uuid)
        host->set_text(entry, ACCEL_FIELD_UUID, identity->uuid);
    return entry;
}
