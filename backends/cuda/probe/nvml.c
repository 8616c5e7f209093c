/* Asks NVML for every card that this process can open: nvidia-smi's index, memory, instances. */
#include "probe.h"

typedef nvmlReturn_t (*text_query)(nvmlDevice_t device, char *text, unsigned bytes);

static const char *read_text(const accel_host *host, text_query query, nvmlDevice_t device)
{
    char text[TEXT_BYTES] = "";
    if (!query || query(device, text, TEXT_BYTES - 1) != NVML_SUCCESS || !text[0])
        return NULL;
    return host->format(host, "%s", text);
}

const char *cuda_nvml_uuid(const accel_host *host, const nvml_api *nvml, nvmlDevice_t device)
{
    return read_text(host, nvml->get_uuid, device);
}

const char *cuda_nvml_address(const accel_host *host, const nvmlPciInfo_t *pci)
{
    const char *bus_id = host->format(host, "%.*s", (int)sizeof pci->busId, pci->busId);
    const char *address = cuda_parse_address(host, bus_id);
    return address ? address : accel_format_pci(host, pci->domain, pci->bus, pci->device, 0);
}

/* NVML and the scan both count in PCI order. NULL if the scan knows of no such card. */
static const accel_entry *expected_at(const accel_host *host, unsigned index)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if ((unsigned)entry->group_id == index)
            break;
    return entry;
}

static nvml_card open_card(const accel_host *host, const nvml_api *nvml, unsigned index)
{
    nvml_card card = {.status = NVML_ERROR_UNKNOWN};
    if (!cuda_ask_about_card(host, expected_at(host, index)))
        return card;
    card.status = NVML_CALL(nvml, get_device, index, &card.device);
    if (card.status != NVML_SUCCESS)
        return card;
    nvmlPciInfo_t pci = {0};
    nvmlReturn_t status = NVML_CALL(nvml, get_pci, card.device, &pci);
    if (status == NVML_SUCCESS)
        card.identity.pci = cuda_nvml_address(host, &pci);
    card.identity.uuid = cuda_nvml_uuid(host, nvml, card.device);
    if (!card.identity.uuid)
        card.status = status;
    return card;
}

nvml_card *cuda_list_nvml_cards(const accel_host *host, const nvml_api *nvml, unsigned *out_count)
{
    unsigned count = 0;
    *out_count = 0;
    if (NVML_CALL(nvml, get_count, &count) != NVML_SUCCESS || count > MAX_DEVICES)
        return NULL;
    nvml_card *cards = host->alloc(host, count + 1, sizeof *cards);
    if (!cards)
        return NULL;
    for (unsigned i = 0; i < count; i++)
        cards[i] = open_card(host, nvml, i);
    *out_count = count;
    return cards;
}

unsigned cuda_instance_slots(const nvml_api *nvml, nvmlDevice_t device)
{
    unsigned current = 0, pending = 0, slots = 0;
    if (NVML_CALL(nvml, get_mig_mode, device, &current, &pending) != NVML_SUCCESS ||
        current != NVML_DEVICE_MIG_ENABLE ||
        NVML_CALL(nvml, get_max_instances, device, &slots) != NVML_SUCCESS)
        return 0;
    return slots < MAX_DEVICES ? slots : MAX_DEVICES;
}

/* Every register of a card that is gone reads as all ones, the six bits of its link width too. */
static bool is_off_the_bus(const accel_host *host, const accel_entry *card)
{
    const accel_pci_function *function = card->pci ? host->pci_find(host, card->pci) : NULL;
    return function && host->read_number(host, 10, "%s/current_link_width", function->path) == 0x3f;
}

bool cuda_check_lost(const accel_host *host, const accel_entry *card, nvmlReturn_t status)
{
    /* Many drivers call a lost card an unknown error, whatever nvml.h says. */
    if (status == NVML_ERROR_UNKNOWN && is_off_the_bus(host, card))
        status = NVML_ERROR_GPU_IS_LOST;
    if (status != NVML_ERROR_GPU_IS_LOST && status != NVML_ERROR_RESET_REQUIRED)
        return false;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (cuda_same_card(entry, card))
            host->add_fault(entry, ACCEL_STATE_FAILED, "device-lost",
                            status == NVML_ERROR_GPU_IS_LOST
                                ? "the card has fallen off the bus"
                                : "the card must be reset before it can be used again",
                            "Reboot. If it recurs, check the card's power and cooling, and its Xid "
                            "error: sudo dmesg | grep Xid");
    return true;
}

/* ---- Cards that answer ---- */

static void describe_card(const accel_host *host, const nvml_api *nvml, const nvml_card *card,
                          const accel_entry *entry)
{
    if (card->identity.uuid)
        host->set_text(entry, cuda_is_instance(entry) ? ACCEL_FIELD_CARD_UUID : ACCEL_FIELD_UUID,
                       card->identity.uuid);
    cuda_set_name(host, entry, read_text(host, nvml->get_name, card->device));
    const char *vbios = read_text(host, nvml->get_vbios_version, card->device);
    if (vbios)
        host->set_text(entry, ACCEL_FIELD_FIRMWARE_VERSION, vbios);
    int major = 0, minor = 0;
    if (NVML_CALL(nvml, get_capability, card->device, &major, &minor) == NVML_SUCCESS)
        cuda_set_capability(host, entry, major, minor);
    char version[TEXT_BYTES] = "";
    if (!entry->driver_version &&
        NVML_CALL(nvml, get_driver_version, version, TEXT_BYTES - 1) == NVML_SUCCESS)
        host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION, version);
}

static bool probe_instance(const accel_host *host, const nvml_api *nvml, nvmlDevice_t parent,
                           unsigned slot, size_t card_position)
{
    nvmlDevice_t device = NULL;
    unsigned gpu_instance = 0, compute_instance = 0;
    if (NVML_CALL(nvml, get_instance, parent, slot, &device) != NVML_SUCCESS ||
        NVML_CALL(nvml, get_gpu_instance_id, device, &gpu_instance) != NVML_SUCCESS ||
        NVML_CALL(nvml, get_compute_instance_id, device, &compute_instance) != NVML_SUCCESS)
        return false;
    const accel_entry *entry =
        cuda_instance_at(host, card_position, gpu_instance, compute_instance);
    host->set_text(entry, ACCEL_FIELD_UUID, cuda_nvml_uuid(host, nvml, device));
    cuda_set_name(host, entry, read_text(host, nvml->get_name, device));
    nvmlDeviceAttributes_t attributes = {0};
    if (NVML_CALL(nvml, get_attributes, device, &attributes) == NVML_SUCCESS)
        accel_set_amount(host, entry, ACCEL_FIELD_COMPUTE_UNITS, attributes.multiprocessorCount);
    return true;
}

/* procfs shows a job all of a card's instances, and NVML only those whose nodes it may open. */
static void mark_withheld_instances(const accel_host *host, const accel_entry *sibling)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (cuda_same_card(entry, sibling) && !entry->uuid && cuda_is_countable(host, entry))
            host->add_fault(entry, ACCEL_STATE_NO_ACCESS, "node-permission",
                            "the driver does not offer this MIG instance to this process",
                            "In a container or job, ask for this instance. Otherwise check the "
                            "modes of the nodes in /dev/nvidia-caps.");
}

static void probe_instances(const accel_host *host, const nvml_api *nvml, nvmlDevice_t device,
                            unsigned slots, const accel_entry *entry)
{
    bool found = false;
    size_t position = cuda_card_position(host, entry);
    for (unsigned slot = 0; slot < slots; slot++)
        found |= probe_instance(host, nvml, device, slot, position);
    if (cuda_is_instance(entry))
        mark_withheld_instances(host, entry);
    else if (found)
        host->remove_entry(host, entry);
    else
        host->add_fault(entry, ACCEL_STATE_NO_ACCESS, "mig-empty",
                        "the card is in MIG mode, and has no instance that this process can use",
                        "Create one with sudo nvidia-smi mig -cgi PROFILE -C, or leave MIG mode "
                        "with sudo nvidia-smi -mig 0.");
}

static void probe_card(const accel_host *host, const nvml_api *nvml, const nvml_card *card,
                       unsigned index)
{
    const accel_entry *first = cuda_find_or_add_entry(host, card->identity);
    if (!cuda_ask_about_card(host, first))
        return;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (!cuda_same_card(entry, first))
            continue;
        /* The scan took the card for withheld, but NVML has just made its node. */
        if (entry->group_id == ACCEL_UNKNOWN)
            host->remove_fault(entry, "node-missing");
        cuda_confirm_entry(host, entry);
        host->set_number(entry, ACCEL_FIELD_GROUP_ID, index);
        describe_card(host, nvml, card, entry);
    }
    unsigned slots = cuda_instance_slots(nvml, card->device);
    if (slots > 0)
        probe_instances(host, nvml, card->device, slots, first);
}

/* ---- Cards that do not ---- */

/* answered has an entry of each card that did, and then NULL. */
static bool has_answered(const accel_entry *entry, const accel_entry *const *answered)
{
    while (*answered && !cuda_same_card(*answered, entry))
        answered++;
    return *answered != NULL;
}

/* A failed handle names no card. NVML and the scan both count in PCI order, so the index does. */
static void explain_unanswered(const accel_host *host, const accel_entry *entry,
                               const nvml_card *cards, unsigned count)
{
    bool counted = (unsigned)entry->group_id < count;
    nvmlReturn_t status = counted ? cards[entry->group_id].status : NVML_SUCCESS;
    if (status == NVML_ERROR_FUNCTION_NOT_FOUND || cuda_check_lost(host, entry, status) ||
        cuda_probe_fault(entry))
        return;
    cuda_confirm_entry(host, entry);
    if (status == NVML_SUCCESS) {
        cuda_withhold_entry(host, entry);
    } else if (status == NVML_ERROR_NO_PERMISSION) {
        host->add_fault(entry, ACCEL_STATE_NO_ACCESS, "node-permission",
                        "the driver refuses this process the use of the card",
                        "Check the mode of its /dev/nvidiaN node, and that your job or container "
                        "was given the card.");
    } else {
        host->add_fault(entry, ACCEL_STATE_FAILED, "device-error",
                        status == NVML_ERROR_INSUFFICIENT_POWER
                            ? "the card's power cables are not properly attached"
                            : host->format(host, "NVML cannot open the card (error %d)", status),
                        KERNEL_LOG_REMEDY);
    }
}

void cuda_probe_nvml(const accel_host *host, const nvml_api *nvml, const nvml_card *cards,
                     unsigned count)
{
    const accel_entry **answered = host->alloc(host, count + 1, sizeof *answered);
    if (!answered)
        return;
    for (unsigned i = 0; i < count; i++)
        if (cards[i].status == NVML_SUCCESS)
            probe_card(host, nvml, &cards[i], i);
    for (unsigned i = 0, found = 0; i < count; i++) {
        answered[found] = cuda_find_entry(host, cards[i].identity);
        found += answered[found] != NULL;
    }

    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (entry->pci && !has_answered(entry, answered) &&
            (entry->group_id != ACCEL_UNKNOWN || host->property(entry, KEY_UNCONFIRMED)))
            explain_unanswered(host, entry, cards, count);

    accel_ask_about(host, NULL);
    int version = 0;
    if (NVML_CALL(nvml, get_cuda_version, &version) == NVML_SUCCESS)
        cuda_set_runtime_version(host, version);
}
