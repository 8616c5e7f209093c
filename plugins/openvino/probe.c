/* Asks OpenVINO which devices it has. Its GPUs are OpenCL's, of any vendor and in an order of its
 * own, so only an address or a UUID tells which is which. */
#include "backend.h"

enum {
    UUID_BYTES = 16
};

static unsigned number_after(const char *text, const char *label, int base, bool *is_whole)
{
    const char *start = strstr(text, label);
    char *end = NULL;
    unsigned long number = start ? strtoul(start + strlen(label), &end, base) : 0;
    *is_whole = *is_whole && start && end != start + strlen(label);
    return (unsigned)number;
}

/* From "{domain: 0 bus: 59 device: 0x1f function: 0}". A driver that does not tell gives zeros. */
static const char *read_address(const accel_host *host, const char *text)
{
    bool is_whole = true;
    if (!text)
        return NULL;
    unsigned domain = number_after(text, "domain: ", 10, &is_whole);
    unsigned bus = number_after(text, "bus: ", 10, &is_whole);
    unsigned slot = number_after(text, "device: ", 16, &is_whole);
    unsigned function = number_after(text, "function: ", 10, &is_whole);
    return is_whole && (domain || bus || slot) ? accel_format_pci(host, domain, bus, slot, function)
                                               : NULL;
}

/* From 32 hexadecimal digits. */
static const char *read_uuid(const accel_host *host, const char *text)
{
    uint8_t bytes[UUID_BYTES];
    if (!text || strspn(text, "0123456789abcdef") != 2 * sizeof bytes)
        return NULL;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return accel_format_uuid(host, "", bytes);
}

const vino_listed *vino_list(const accel_host *host, const vino_api *ov, const ov_core_t *core,
                             const char *family, const char **out_why)
{
    char error[300];
    const char *ids = vino_property(host, ov, core, family, "AVAILABLE_DEVICES");
    *out_why = ids ? host->format(host, "OpenVINO lists no %s with its address or UUID", family)
                   : host->format(host, "OpenVINO cannot list %ss: %s", family,
                                  vino_last_error(ov, error, sizeof error));
    vino_listed *list = NULL;
    while (ids && *(ids += strspn(ids, " "))) {
        vino_listed *item = host->alloc(host, 1, sizeof *item);
        if (!item)
            break;
        int length = (int)strcspn(ids, " ");
        const char *name = host->format(host, "%s.%.*s", family, length, ids);
        *item = (vino_listed){
            name, read_address(host, vino_property(host, ov, core, name, "DEVICE_PCI_INFO")),
            read_uuid(host, vino_property(host, ov, core, name, "DEVICE_UUID")), list};
        list = item;
        ids += length;
    }
    return list;
}

/* A card's tiles share its address, so only a UUID can name one of them. */
const char *vino_match(const vino_listed *list, const accel_device_info *info)
{
    const char *found = NULL;
    size_t count = 0;
    for (const vino_listed *item = list; item; item = item->next) {
        bool is_there = accel_same_text(item->pci, info->pci);
        if (accel_same_uuid(item->uuid, info->uuid) && (is_there || !item->pci))
            return item->name;
        if (is_there && count++ == 0)
            found = item->name;
    }
    return count == 1 && info->partition < 0 ? found : NULL;
}

static void probe_family(const accel_host *host, const vino_api *ov, const accel_entry *note)
{
    char error[300];
    const char *why = NULL;
    const vino_listed *list = NULL;
    ov_core_t *core = NULL;
    if (ov->core_create(&core) == VINO_OK)
        list = vino_list(host, ov, core, host->property(note, VINO_NOTE_FAMILY), &why);
    else
        why = host->format(host, "OpenVINO would not start: %s",
                           vino_last_error(ov, error, sizeof error));
    for (; list; list = list->next) {
        const accel_entry *entry = host->add_entry(host, 0, NULL);
        host->set_property(entry, VINO_NOTE_DEVICE, list->name);
        host->set_text(entry, ACCEL_FIELD_PCI, list->pci);
        host->set_text(entry, ACCEL_FIELD_UUID, list->uuid);
    }
    host->set_property(note, VINO_NOTE_ANSWER, why);
    if (core)
        ov->core_free(core);
}

static void probe(const accel_host *host)
{
    vino_api ov;
    const char *error = vino_load_library(host, &ov);
    size_t family_count = host->entry_count(host);
    for (size_t i = 0; i < family_count; i++) {
        const accel_entry *note = host->entry_at(host, i);
        if (error)
            host->add_fault(note, ACCEL_STATE_NO_RUNTIME, "library-broken", error,
                            "Run `pip install --upgrade --force-reinstall openvino`.");
        else if (accel_ask_about(host, note))
            probe_family(host, &ov, note);
    }
}

const accel_probe_table vino_probe_table = {
    .struct_size = sizeof(accel_probe_table),
    .probe = probe,
};
