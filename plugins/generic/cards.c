/* Where each vendor's driver puts a card's nodes, and what else it tells. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A version or a model's name, if the file holds just that. */
static const char *read_word(const accel_host *host, const char *directory, const char *file)
{
    const char *text = host->read_text(host, "%s/%s", directory, file);
    size_t length = text ? strspn(text, "0123456789abcdefghijklmnopqrstuvwxyz.-_") : 0;
    return length && length < 32 && *text != '-' && !text[length] ? text : NULL;
}

static int64_t read_up_to(const accel_host *host, const char *directory, const char *file,
                          int64_t most)
{
    int64_t value = host->read_number(host, 10, "%s/%s", directory, file);
    return value >= 0 && value <= most ? value : ACCEL_UNKNOWN;
}

static int64_t number_at_end(const accel_host *host, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    return generic_number_after(host, name + strcspn(name, "0123456789"), "");
}

/* The order of addresses counts only where the nodes are in it too: runtimes go by either. */
void generic_count_in_order(const accel_host *host, size_t first)
{
    int64_t next = 0;
    const accel_entry *entry;
    for (size_t i = first; (entry = host->entry_at(host, i)); i++) {
        if (host->has_fault(entry, ACCEL_STATE_NO_DRIVER))
            continue;
        if (!host->property(entry, "node"))
            return;
        for (size_t n = 0; n < entry->node_count; n++)
            if (!entry->nodes[n]->shared && number_at_end(host, entry->nodes[n]->path) != next++)
                return;
    }
    next = 0;
    for (size_t i = first; (entry = host->entry_at(host, i)); i++)
        if (!host->has_fault(entry, ACCEL_STATE_NO_DRIVER))
            host->set_number(entry, ACCEL_FIELD_GROUP_ID, next++);
}

bool generic_find_accel(const accel_host *host, const accel_entry *entry,
                        const accel_pci_function *function)
{
    return generic_class_node(host, entry, function->path, "accel", "accel", "accel/");
}

/* ---- AWS ---- */

/* Only root may read core_count, and it is the same for every chip of a model. */
void generic_describe_neuron(const accel_host *host, const accel_entry *entry)
{
    static const struct {
        const char *arch;
        int cores;
    } models[] = {{"inf1", 4}, {"inf2", 2}, {"trn1", 2}, {"trn2", 8}};
    int64_t cores = 0;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(models); i++)
        if (accel_same_text(entry->arch, models[i].arch))
            cores = models[i].cores;
    if (!cores)
        for (const char *const *name = host->list_dir(
                 host, "neuron_core", "/sys/class/neuron_device/neuron%d", entry->group_id);
             *name; name++)
            cores++;
    accel_set_amount(host, entry, ACCEL_FIELD_COMPUTE_UNITS, cores);
}

/* ---- Axelera ---- */

bool generic_find_axelera(const accel_host *host, const accel_entry *entry,
                          const accel_pci_function *function)
{
    if (generic_class_node(host, entry, function->path, "metis", "", "") ||
        generic_class_node(host, entry, function->path, "axlaipu", "", ""))
        return true;
    /* With no link, the name still has the address. */
    char *rest;
    unsigned long domain = strtoul(function->address, &rest, 16);
    unsigned long bus = strtoul(rest + 1, &rest, 16);
    unsigned long slot = strtoul(rest + 1, NULL, 16);
    static const char *const places[] = {"/dev", "/sys/class/metis"};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(places); i++) {
        for (const char *mark = "-:"; *mark; mark++) {
            const char *name =
                host->format(host, "metis-%lx%c%lx%c%lx", domain, *mark, bus, *mark, slot);
            if (host->exists(host, "%s/%s", places[i], name)) {
                generic_own_node(host, entry, host->format(host, "/dev/%s", name));
                return true;
            }
        }
    }
    return false;
}

/* ---- Axera ---- */

/* All AX650 cards have these same nodes, so beside a second the host marks them as shared. Those of
 * later chips are not known. */
bool generic_find_axera(const accel_host *host, const accel_entry *entry,
                        const accel_pci_function *function)
{
    if (function->device_id != 0x0650)
        return false;
    generic_own_node(host, entry, "/dev/axcl_host");
    generic_own_node(host, entry, "/dev/ax_mmb_dev");
    generic_own_node(host, entry, "/dev/msg_userdev");
    return true;
}

/* ---- DeepX ---- */

/* The driver's other states pass by themselves. */
void generic_describe_deepx(const accel_host *host, const accel_entry *entry)
{
    const char *state =
        host->read_text(host, "/sys/class/dxrt/dxrt%d/recovery/link_state", entry->group_id);
    if (accel_same_text(state, "fw_hang") || accel_same_text(state, "perm_fail"))
        host->add_fault(entry, ACCEL_STATE_FAILED, "device-lost",
                        host->format(host, "its driver gives its state as \"%s\"", state),
                        "Reload the modules dxrt_driver and dx_dma, or reboot.");
}

/* ---- Google ---- */

bool generic_find_tpu(const accel_host *host, const accel_entry *entry,
                      const accel_pci_function *function)
{
    if (entry->pci_device_id == 0x0027) {
        int64_t subsystem = host->read_number(host, 16, "%s/subsystem_device", function->path);
        if (subsystem == 0x004e || subsystem == 0x004f) {
            host->set_text(entry, ACCEL_FIELD_ARCH, subsystem == 0x004e ? "v2" : "v3");
            host->set_text(entry, ACCEL_FIELD_NAME,
                           host->format(host, "Google TPU %s", entry->arch));
        }
    }
    /* Up to v4, Google's own driver has a class with the name of the kernel's. */
    if (!accel_same_text(function->driver, "vfio-pci"))
        return generic_class_node(host, entry, function->path, "accel", "accel", "");
    const char *group = host->link_name(host, "%s/iommu_group", function->path);
    if (generic_number_after(host, group, "") >= 0) {
        generic_own_node(host, entry, host->format(host, "/dev/vfio/%s", group));
        generic_shared_node(host, entry, "/dev/vfio/vfio");
    }
    return true;
}

/* ---- Huawei ---- */

void generic_describe_ascend(const accel_host *host, const accel_entry *entry)
{
    generic_shared_node(host, entry, "/dev/davinci_manager");
    /* Only the memory driver of the chips before the 950 is sure to have a node. */
    if ((entry->pci_device_id >= 0 && entry->pci_device_id < 0xd806) ||
        host->exists(host, "/dev/devmm_svm"))
        generic_shared_node(host, entry, "/dev/devmm_svm");
    generic_shared_node(host, entry, "/dev/hisi_hdc");
}

/* ---- Intel Gaudi ---- */

/* Before the driver hung its nodes under the card, each had a file with the card's address. */
static const char *find_by_address(const accel_host *host, const char *class_name,
                                   const char *prefix, const char *address)
{
    const char *const *name = host->list_dir(host, prefix, "/sys/class/%s", class_name);
    for (; *name; name++)
        if (generic_number_after(host, *name, prefix) >= 0 &&
            accel_same_text(host->read_text(host, "/sys/class/%s/%s/pci_addr", class_name, *name),
                            address))
            break;
    return *name;
}

static void check_gaudi_status(const accel_host *host, const accel_entry *entry,
                               const char *directory)
{
    const char *status = host->read_text(host, "%s/status", directory);
    if (status && (!strcasecmp(status, "disabled") || !strcasecmp(status, "needs reset")))
        host->add_fault(entry, ACCEL_STATE_FAILED, "device-lost",
                        host->format(host, "its driver gives its status as \"%s\"", status),
                        host->format(host, "Reset it: echo 1 | sudo tee %s/hard_reset", directory));
}

bool generic_find_gaudi(const accel_host *host, const accel_entry *entry,
                        const accel_pci_function *function)
{
    const char *class_name = "accel";
    const char *prefix = "accel";
    const char *directory = function->path;
    const char *name = accel_class_node(host, directory, class_name, prefix);
    if (generic_number_after(host, name, prefix) < 0) {
        if (!(name = find_by_address(host, class_name, prefix, function->address)))
            name =
                find_by_address(host, class_name = "habanalabs", prefix = "hl", function->address);
        if (!name)
            return false;
        directory = host->format(host, "/sys/class/%s/%s", class_name, name);
    }
    const char *folder = *prefix == 'a' ? "/dev/accel" : "/dev";
    const char *control = host->format(host, "%s_controlD%s", prefix, name + strlen(prefix));
    generic_own_node(host, entry, host->format(host, "%s/%s", folder, name));
    if (host->exists(host, "/sys/class/%s/%s", class_name, control))
        host->add_node(entry, host->format(host, "%s/%s", folder, control), false);
    host->set_number(entry, ACCEL_FIELD_GROUP_ID, read_up_to(host, directory, "module_id", 255));
    check_gaudi_status(host, entry, directory);
    return true;
}

/* A module's id is its place on the baseboard. Cards in plain slots may all give the same. */
void generic_count_gaudi(const accel_host *host, size_t first)
{
    bool seen[256] = {false};
    bool repeats = false;
    const accel_entry *entry;
    for (size_t i = first; (entry = host->entry_at(host, i)); i++) {
        if (entry->group_id >= 0) {
            repeats |= seen[entry->group_id];
            seen[entry->group_id] = true;
        }
    }
    for (size_t i = first; repeats && (entry = host->entry_at(host, i)); i++)
        host->set_number(entry, ACCEL_FIELD_GROUP_ID, ACCEL_UNKNOWN);
}

/* ---- NEC ---- */

bool generic_find_nec(const accel_host *host, const accel_entry *entry,
                      const accel_pci_function *function)
{
    const char *name = accel_class_node(host, function->path, "ve", "ve");
    if (!name)
        return false;
    generic_own_node(host, entry, host->format(host, "/dev/%s", name));
    const char *directory = host->format(host, "/sys/class/ve/%s", name);
    accel_set_amount(host, entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES,
                     read_up_to(host, directory, "memory_size", 4096) * (INT64_C(1) << 30));
    accel_set_amount(host, entry, ACCEL_FIELD_COMPUTE_UNITS,
                     read_up_to(host, directory, "num_of_core", 1024));
    host->set_text(entry, ACCEL_FIELD_FIRMWARE_VERSION, read_word(host, directory, "fw_version"));
    /* 0 is online; then come offline, starting and stopping. */
    if (read_up_to(host, directory, "os_state", 3) > 0)
        host->add_fault(entry, ACCEL_STATE_NO_RUNTIME, "service-stopped",
                        "VEOS, without which it runs nothing, is not online for it",
                        host->format(host, "Run `sudo systemctl start ve-os-launcher@%s`.",
                                     name + strlen("ve")));
    return true;
}

/* Programs count by the links that udev makes for the slots. */
void generic_count_nec(const accel_host *host, size_t first)
{
    if (host->entry_count(host) == first)
        return;
    const char *const *slot = host->list_dir(host, "veslot", "/dev");
    if (!*slot)
        generic_count_in_order(host, first);
    for (; *slot; slot++) {
        const char *name = host->link_name(host, "/dev/%s", *slot);
        const accel_entry *entry =
            name ? accel_find_entry(host, "node", host->format(host, "/dev/%s", name)) : NULL;
        if (entry)
            host->set_number(entry, ACCEL_FIELD_GROUP_ID,
                             generic_number_after(host, *slot, "veslot"));
    }
}

/* ---- Tenstorrent ---- */

bool generic_find_tenstorrent(const accel_host *host, const accel_entry *entry,
                              const accel_pci_function *function)
{
    const char *name = accel_class_node(host, function->path, "tenstorrent", "tenstorrent!");
    int64_t number = generic_number_after(host, name, "tenstorrent!");
    if (number < 0)
        return false;
    generic_own_node(host, entry, host->format(host, "/dev/tenstorrent/%d", (int)number));
    if (function->suspended == 1)
        return true;
    const char *directory = host->format(host, "/sys/class/tenstorrent/%s", name);
    const char *card = read_word(host, directory, "tt_card_type");
    if (card && strcmp(card, "unknown") != 0)
        host->set_text(entry, ACCEL_FIELD_NAME, host->format(host, "%s %s", entry->name, card));
    host->set_text(entry, ACCEL_FIELD_FIRMWARE_VERSION,
                   read_word(host, directory, "tt_fw_bundle_ver"));
    return true;
}
