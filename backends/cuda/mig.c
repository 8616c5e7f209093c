/* MIG instances. A divided card is listed as its compute instances, and not as itself. */
#include "backend.h"

#include <inttypes.h>
#include <string.h>

/* Takes the card's minor number. It holds gi<N>/ci<M>/access for each instance, but no UUIDs. */
#define MIG_DIRECTORY NVIDIA_PROC "/capabilities/gpu%s/mig"

static int32_t next_partition(const accel_host *host, const accel_entry *sibling)
{
    int32_t count = 0;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        count += cuda_is_instance(entry) && cuda_same_card(entry, sibling);
    return count;
}

static const accel_entry *add_partition(const accel_host *host, const accel_entry *sibling,
                                        int32_t partition)
{
    static const accel_field own_numbers[] = {ACCEL_FIELD_DEVICE_INDEX, ACCEL_FIELD_COMPUTE_UNITS,
                                              ACCEL_FIELD_MEMORY_TOTAL_BYTES,
                                              ACCEL_FIELD_MEMORY_FREE_BYTES};
    const accel_entry *instance = host->copy_entry(host, sibling);
    host->set_text(instance, ACCEL_FIELD_CARD_UUID, cuda_card_uuid(sibling));
    host->set_text(instance, ACCEL_FIELD_UUID, NULL);
    host->set_number(instance, ACCEL_FIELD_PARTITION, partition);
    host->add_node(instance, host->property(sibling, "node"), true);
    host->set_property(instance, "node", NULL);
    host->set_property(instance, KEY_GPU_INSTANCE, NULL);
    host->set_property(instance, KEY_COMPUTE_INSTANCE, NULL);
    for (size_t i = 0; i < ACCEL_LENGTH_OF(own_numbers); i++)
        host->set_number(instance, own_numbers[i], ACCEL_UNKNOWN);
    return instance;
}

const accel_entry *cuda_add_instance(const accel_host *host, const accel_entry *sibling)
{
    return add_partition(host, sibling, next_partition(host, sibling));
}

static const accel_entry *name_instance(const accel_host *host, const accel_entry *entry,
                                        int64_t gpu_instance, int64_t compute_instance)
{
    accel_set_number_property(host, entry, KEY_GPU_INSTANCE, gpu_instance);
    accel_set_number_property(host, entry, KEY_COMPUTE_INSTANCE, compute_instance);
    if (entry->pci)
        host->set_text(entry, ACCEL_FIELD_ID,
                       host->format(host, "pci:%s/%" PRId64 ".%" PRId64, entry->pci, gpu_instance,
                                    compute_instance));
    return entry;
}

const accel_entry *cuda_instance_at(const accel_host *host, size_t card_position,
                                    int64_t gpu_instance, int64_t compute_instance)
{
    const accel_entry *first = host->entry_at(host, card_position);
    const accel_entry *entry;
    for (size_t i = card_position; (entry = host->entry_at(host, i)); i++)
        if (cuda_same_card(entry, first) &&
            accel_number_property(host, entry, KEY_GPU_INSTANCE) == gpu_instance &&
            accel_number_property(host, entry, KEY_COMPUTE_INSTANCE) == compute_instance)
            return entry;
    return name_instance(host, cuda_add_instance(host, first), gpu_instance, compute_instance);
}

/* A container can see every instance in procfs, but has nodes only for those that it was given. */
static void check_capability(const accel_host *host, const accel_entry *instance,
                             const char *directory)
{
    if (!host->in_container(host) || host->capture_lacks(host, "/dev"))
        return;
    const char *access = host->read_text(host, "%s/access", directory);
    int64_t minor = host->parse_number(host->value_of(host, access, "DeviceFileMinor", ':'), 10);
    if (minor >= 0 && !host->exists(host, "/dev/nvidia-caps/nvidia-cap%" PRId64, minor))
        host->add_fault(instance, ACCEL_STATE_NO_ACCESS, "node-missing",
                        "this MIG instance was not passed into this container",
                        "Start the container with the instance's UUID, from nvidia-smi -L, in "
                        "NVIDIA_VISIBLE_DEVICES.");
}

static int64_t id_in(const accel_host *host, const char *name)
{
    return host->parse_number(name + strlen("gi"), 10);
}

/* Returns whether the card has any. */
static bool add_instances(const accel_host *host, const accel_entry *card, const char *minor)
{
    int32_t count = 0;
    for (const char *const *gi = host->list_dir(host, "gi", MIG_DIRECTORY, minor); *gi; gi++) {
        const char *directory = host->format(host, MIG_DIRECTORY "/%s", minor, *gi);
        for (const char *const *ci = host->list_dir(host, "ci", "%s", directory); *ci; ci++) {
            if (id_in(host, *gi) < 0 || id_in(host, *ci) < 0)
                continue;
            const accel_entry *instance = name_instance(host, add_partition(host, card, count++),
                                                        id_in(host, *gi), id_in(host, *ci));
            check_capability(host, instance, host->format(host, "%s/%s", directory, *ci));
        }
    }
    return count > 0;
}

void cuda_scan_instances(const accel_host *host)
{
    const accel_entry *card;
    /* Instances are appended, so the first of them ends the cards. */
    for (size_t i = 0; (card = host->entry_at(host, i)) && !cuda_is_instance(card);) {
        const char *minor = host->property(card, KEY_MINOR);
        if (minor && add_instances(host, card, minor))
            host->remove_entry(host, card);
        else
            i++;
    }
}
