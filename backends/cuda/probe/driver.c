/* Asks the CUDA driver API, under the caller's mask. Nothing here needs a context, which would cost
 * hundreds of megabytes of a card and occupy one in exclusive mode; free memory does, so it is left
 * to NVML. */
#include "probe.h"

#include <stdlib.h>
#include <string.h>

/* ---- One device ---- */

static int attribute(const driver_api *api, CUdevice device, CUdevice_attribute which)
{
    int value = ACCEL_UNKNOWN;
    bool known = DRIVER_CALL(api, get_attribute, &value, which, device) == CUDA_SUCCESS;
    return known ? value : ACCEL_UNKNOWN;
}

/* The sixteen bytes do not say whether they are a card's or an instance's. */
const char *cuda_driver_uuid(const accel_host *host, const driver_api *api, CUdevice device)
{
    CUuuid uuid = {{0}};
    if (DRIVER_CALL(api, get_uuid, &uuid, device) != CUDA_SUCCESS)
        return NULL;
    /* A mask takes whatever CUDA calls the card, zeros too. */
    const char *text = accel_format_uuid(host, "GPU-", uuid.bytes);
    return text ? text : "GPU-00000000-0000-0000-0000-000000000000";
}

const char *cuda_driver_address(const accel_host *host, const driver_api *api, CUdevice device)
{
    char bus_id[TEXT_BYTES] = "";
    if (DRIVER_CALL(api, get_bus_id, bus_id, TEXT_BYTES - 1, device) == CUDA_SUCCESS)
        return cuda_parse_address(host, bus_id);
    int domain = attribute(api, device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
    int bus = attribute(api, device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
    int slot = attribute(api, device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);
    if (domain < 0 || bus < 0 || slot < 0)
        return NULL;
    return accel_format_pci(host, (unsigned)domain, (unsigned)bus, (unsigned)slot, 0);
}

/* Without NVML nothing ties CUDA's instance to the GI and CI that procfs gave, unless there is just
 * one. Otherwise the instance is listed by its UUID, in place of the entries that it might be. */
static const accel_entry *instance_entry_for(const accel_host *host, const accel_entry *sibling,
                                             const char *uuid)
{
    size_t candidates = 0;
    const accel_entry *instance = NULL;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (cuda_same_card(entry, sibling) && cuda_is_instance(entry) && !entry->uuid &&
            cuda_is_countable(host, entry)) {
            instance = entry;
            candidates++;
        }
    }
    uuid = host->format(host, "MIG-%s", accel_bare_uuid(uuid));
    if (candidates != 1) {
        for (size_t i = host->entry_count(host); i-- > 0;) {
            entry = host->entry_at(host, i);
            if (cuda_same_card(entry, sibling) && !accel_starts_with(entry->uuid, "MIG-"))
                host->remove_entry(host, entry);
        }
        instance = cuda_add_instance(host, sibling);
        host->set_text(instance, ACCEL_FIELD_ID, host->format(host, "uuid:%s", uuid));
    }
    host->set_text(instance, ACCEL_FIELD_UUID, uuid);
    return instance;
}

static const accel_entry *entry_for(const accel_host *host, cuda_identity identity,
                                    const char *name)
{
    const accel_entry *entry = cuda_find_or_add_entry(host, identity);
    /* Before CUDA 11.4 an instance gives its card's UUID; then it is the card's first. */
    if (!identity.uuid || accel_same_uuid(entry->uuid, identity.uuid) ||
        accel_same_uuid(entry->card_uuid, identity.uuid))
        return entry;
    if (cuda_is_instance(entry) || strstr(name, " MIG "))
        return instance_entry_for(host, entry, identity.uuid);
    if (!entry->uuid)
        host->set_text(entry, ACCEL_FIELD_UUID, identity.uuid);
    return entry;
}

/* NVML's total stands where there is one: it is nvidia-smi's, and hidden cards have it too. */
static void read_memory(const accel_host *host, const driver_api *api, CUdevice device,
                        const accel_entry *entry)
{
    int integrated = attribute(api, device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    size_t total = 0;
    if ((entry->memory_total_bytes == ACCEL_UNKNOWN || integrated == 1) &&
        DRIVER_CALL(api, get_total_memory, &total, device) == CUDA_SUCCESS && total > 0) {
        host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES, (int64_t)total);
        host->set_text(entry, ACCEL_FIELD_MEMORY_SOURCE, "cuda");
    }
    if (integrated == 1)
        cuda_share_host_memory(host, entry);
    else if (integrated == 0)
        host->set_number(entry, ACCEL_FIELD_INTEGRATED, 0);
}

static void describe_device(const accel_host *host, const driver_api *api, CUdevice device,
                            const accel_entry *entry)
{
    accel_set_amount(host, entry, ACCEL_FIELD_COMPUTE_UNITS,
                     attribute(api, device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    accel_set_amount(host, entry, ACCEL_FIELD_WARP_SIZE,
                     attribute(api, device, CU_DEVICE_ATTRIBUTE_WARP_SIZE));
    accel_set_amount(host, entry, ACCEL_FIELD_SHARED_MEMORY_PER_BLOCK_BYTES,
                     attribute(api, device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK));
    int opt_in = attribute(api, device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    if (opt_in > 0)
        accel_set_number_property(host, entry, "shared_memory_per_block_opt_in", opt_in);
    cuda_set_capability(host, entry,
                        attribute(api, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                        attribute(api, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    cuda_set_compute_mode(host, entry, attribute(api, device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE));
    read_memory(host, api, device, entry);
}

static void probe_device(const accel_host *host, const driver_api *api, int ordinal, bool numbers)
{
    static const char *const disproved[] = {"node-missing", "node-permission", "cgroup-denied",
                                            "device-error", "mig-empty"};
    accel_ask_about(host, NULL);
    CUdevice device = 0;
    if (DRIVER_CALL(api, get_device, &device, ordinal) != CUDA_SUCCESS)
        return;
    cuda_identity identity = {cuda_driver_uuid(host, api, device),
                              cuda_driver_address(host, api, device)};
    if (!identity.uuid && !identity.pci)
        return;
    char name[TEXT_BYTES] = "";
    if (DRIVER_CALL(api, get_name, name, TEXT_BYTES - 1, device) != CUDA_SUCCESS)
        name[0] = '\0';

    const accel_entry *entry = entry_for(host, identity, name);
    if (!cuda_ask_about_card(host, entry))
        return;
    cuda_confirm_entry(host, entry);
    for (size_t i = 0; i < ACCEL_LENGTH_OF(disproved); i++)
        host->remove_fault(entry, disproved[i]);
    cuda_set_name(host, entry, name);
    describe_device(host, api, device, entry);
    if (!numbers)
        return;
    host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, ordinal);
    if (!host->getenv(host, MASK_VARIABLE) && !cuda_orders_by_bus(host) && !cuda_is_instance(entry))
        accel_set_number_property(host, entry, KEY_FASTEST_FIRST_INDEX, ordinal);
}

/* ---- All devices ---- */

/* A mask that leaves nothing makes cuInit itself fail. One that names a device is not to blame. */
static bool is_masked_out(const accel_host *host, CUresult result)
{
    const char *value = host->getenv(host, MASK_VARIABLE);
    if (!value || (result != CUDA_ERROR_NO_DEVICE && result != CUDA_ERROR_INVALID_DEVICE))
        return false;
    cuda_unit_list cards = cuda_list_units(host);
    return !cuda_apply_mask(host, &cards, value).names_any;
}

/* A library that has started is neither a stub nor mismatched, whatever its path suggested. */
static void clear_scan_faults(const accel_host *host, bool started)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        host->remove_fault(entry, "needs-probe");
        if (started) {
            host->remove_fault(entry, "library-stub");
            host->remove_fault(entry, "version-mismatch");
        }
    }
}

static bool is_unsettled(const accel_host *host, const accel_entry *entry)
{
    return entry->pci &&
           (entry->group_id == ACCEL_UNKNOWN || host->property(entry, KEY_UNCONFIRMED));
}

/* Where neither the scan nor NVML could tell which cards this process has, CUDA's count does,
 * unless a mask has cut it short. nvidia-smi numbers those same cards in PCI order. */
static void settle_groups(const accel_host *host, int count)
{
    cuda_unit_list cards = cuda_list_units(host);
    bool in_doubt = false;
    for (const cuda_unit *unit = cards.units; unit < cards.end; unit++)
        in_doubt |= is_unsettled(host, unit->entry);
    if (!in_doubt || cards.has_instances)
        return;
    bool is_all =
        !host->getenv(host, MASK_VARIABLE) || (size_t)count == cuda_card_node_count(host, NULL);
    int32_t group_id = 0;
    for (const cuda_unit *unit = cards.units; unit < cards.end; unit++) {
        if (is_all && host->property(unit->entry, KEY_UNCONFIRMED))
            cuda_withhold_entry(host, unit->entry);
        else
            host->set_number(unit->entry, ACCEL_FIELD_GROUP_ID,
                             is_all ? group_id++ : ACCEL_UNKNOWN);
    }
}

/* cuInit starts every card that the mask leaves, and would stall on one that NVML stalled on. So
 * the helper then gets a mask of its own, under which CUDA's numbers are not the caller's. */
static bool mask_stalled_cards(const accel_host *host)
{
    const char **uuids = host->alloc(host, host->entry_count(host) + 1, sizeof *uuids);
    size_t count = 0;
    bool any_stalled = false;
    const accel_entry *entry;
    for (size_t i = 0; uuids && (entry = host->entry_at(host, i)); i++) {
        if (cuda_probe_fault(entry))
            any_stalled = true;
        else if (entry->uuid && cuda_is_countable(host, entry) &&
                 entry->state != ACCEL_STATE_FAILED)
            uuids[count++] = entry->uuid;
    }
    return any_stalled && setenv(MASK_VARIABLE, accel_join(host, uuids, count), 1) == 0;
}

void cuda_probe_driver(const accel_host *host)
{
    accel_ask_about(host, NULL);
    bool numbers = !mask_stalled_cards(host);
    driver_api api;
    const char *error = cuda_load_driver(host, &api);
    if (error) {
        cuda_report_load_failure(host, error);
        return;
    }
    int count = 0;
    CUresult result = api.init(0);
    if (result == CUDA_SUCCESS)
        result = DRIVER_CALL(&api, get_count, &count);
    if (result == CUDA_SUCCESS || is_masked_out(host, result)) {
        for (int ordinal = 0; ordinal < count && ordinal < MAX_DEVICES; ordinal++)
            probe_device(host, &api, ordinal, numbers);
        accel_ask_about(host, NULL);
        clear_scan_faults(host, result == CUDA_SUCCESS);
        if (numbers) {
            settle_groups(host, count);
            host->set_runtime_numbered(host);
        }
    } else {
        cuda_report_init_failure(host, &api, result);
    }
    int version = 0;
    if (DRIVER_CALL(&api, get_version, &version) == CUDA_SUCCESS)
        cuda_set_runtime_version(host, version);
}
