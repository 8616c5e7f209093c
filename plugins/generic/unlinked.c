/* Drivers that number their nodes in an order of their own, and tell a user nothing that ties one
 * to a PCI function. Pairing them by position would be a guess, so of several devices each is known
 * by its node, which is also what a job, a mask and a container go by. */
#include "backend.h"

#include <string.h>

enum {
    MAX_NODES = 1024
};

/* Marks the numbers of the nodes in a directory, and counts them. */
static size_t mark_nodes(const accel_host *host, const char *directory, const char *prefix,
                         bool *present)
{
    size_t count = 0;
    for (const char *const *name = host->list_dir(host, prefix, "%s", directory); *name; name++) {
        int64_t number = generic_number_after(host, *name, prefix);
        if (number >= 0 && number < MAX_NODES && !present[number]) {
            present[number] = true;
            count++;
        }
    }
    return count;
}

static void give_node(const accel_host *host, const generic_maker *maker, const accel_entry *entry,
                      int number)
{
    host->set_number(entry, ACCEL_FIELD_GROUP_ID, number);
    generic_own_node(host, entry, host->format(host, "/dev/%s%d", maker->unlinked_prefix, number));
}

/* model is one of the functions, which stands for all; or NULL if they differ. */
static void add_by_node(const accel_host *host, const generic_maker *maker,
                        const accel_entry *model, int number)
{
    const accel_entry *entry = host->add_entry(host, ACCEL_KIND_NPU, maker->vendor);
    host->set_text(entry, ACCEL_FIELD_ID,
                   host->format(host, "node:%s%d", maker->unlinked_prefix, number));
    host->set_text(entry, ACCEL_FIELD_NAME,
                   model ? model->name : host->format(host, "%s NPU", maker->brand));
    host->set_text(entry, ACCEL_FIELD_DRIVER, model ? model->driver : maker->driver);
    host->set_number(entry, ACCEL_FIELD_INTEGRATED, 0);
    host->set_number(entry, ACCEL_FIELD_PCI_VENDOR_ID, maker->pci_vendor_id);
    if (model) {
        host->set_text(entry, ACCEL_FIELD_ARCH, model->arch);
        host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION, model->driver_version);
        host->set_number(entry, ACCEL_FIELD_PCI_DEVICE_ID, model->pci_device_id);
    }
    give_node(host, maker, entry, number);
}

void generic_scan_unlinked(const accel_host *host, const generic_maker *maker, size_t first)
{
    const accel_entry *model = NULL;
    const accel_entry *entry;
    size_t bound = 0;
    bool are_alike = true;
    for (size_t i = first; (entry = host->entry_at(host, i)); i++) {
        if (host->has_fault(entry, ACCEL_STATE_NO_DRIVER))
            continue;
        are_alike &= !model || accel_same_text(model->name, entry->name);
        model = entry;
        bound++;
    }
    /* The class shows a container the whole machine, and has models that the table lacks. */
    bool present[MAX_NODES] = {false};
    const char *prefix = maker->unlinked_prefix;
    size_t count = maker->class_name
                       ? mark_nodes(host, host->format(host, "/sys/class/%s", maker->class_name),
                                    prefix, present)
                       : 0;
    if (!count && bound)
        count = mark_nodes(host, "/dev", prefix, present);
    if (!count)
        return;
    if (count == 1 && bound == 1) {
        give_node(host, maker, model, (int)((bool *)memchr(present, true, MAX_NODES) - present));
        return;
    }
    for (size_t i = host->entry_count(host); i-- > first;)
        if (!host->has_fault(host->entry_at(host, i), ACCEL_STATE_NO_DRIVER))
            host->remove_entry(host, host->entry_at(host, i));
    /* A function that has no node stays in the list, under a number that is free. */
    size_t lacking = bound > count ? bound - count : 0;
    for (int number = 0; number < MAX_NODES; number++) {
        if (!present[number] && !lacking)
            continue;
        lacking -= !present[number];
        add_by_node(host, maker, are_alike ? model : NULL, number);
    }
}
