/* An imaginary API for many vendors. Its probe finds acme's cards, last first, and refuses the one
 * whose address is in WIDE_REFUSES. */
#include <accel/plugin.h>
#include <accel/plugin/diagnosis.h>
#include <accel/plugin/handover.h>
#include <stdlib.h>
#include <string.h>

enum {
    ACME = 0xac3e
};

static void scan(const accel_host *host)
{
    (void)host;
}

static bool wanted(const accel_host *host)
{
    return host->pci_next(host, ACME, 0, 0, NULL);
}

static void probe(const accel_host *host)
{
    const char *refused = host->getenv(host, "WIDE_REFUSES");
    for (const accel_pci_function *f = NULL; (f = host->pci_next(host, ACME, 0, 0, f));) {
        const accel_entry *entry = host->add_pci_entry(host, ACCEL_KIND_GPU, NULL, "Wide", f);
        if (refused && strcmp(refused, f->address) == 0)
            host->add_fault(entry, ACCEL_STATE_FAILED, "wide-refused", "its driver is too old",
                            "Update the driver.");
    }
    size_t count = host->entry_count(host);
    for (size_t i = 0; i < count; i++)
        host->set_number(host->entry_at(host, i), ACCEL_FIELD_DEVICE_INDEX,
                         (int64_t)(count - 1 - i));
    host->set_runtime_numbered(host);
}

static void examine(const accel_examiner *examiner, const accel_entry *entry)
{
    examiner->describe(examiner, entry, ACCEL_LAYER_DRIVER, true, "not the device's own layer");
    if (entry->device_index == 0)
        examiner->add_finding(examiner, entry, ACCEL_SEVERITY_NOTE, ACCEL_LAYER_RUNTIME,
                              "wide-slow", "It is slow.", "Wait.");
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    const char *list = "";
    for (size_t i = 0; i < grant->entry_count; i++)
        list = host->format(host, "%s%s%s:%d", list, i ? "," : "", grant->entries[i]->backend,
                            grant->entries[i]->device_index);
    grant->set_variable(grant, "WIDE_GRANTED", list);
    return ACCEL_OK;
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)host;
    (void)info;
    (void)device_index;
    *out_device = malloc(1);
    return ACCEL_OK;
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const accel_probe_table probing = {sizeof probing, .wanted = wanted, .probe = probe};
    static const accel_diagnosis_table diagnosis = {sizeof diagnosis, .examine = examine};
    static const accel_handover_table handover = {sizeof handover, .hand_over = hand_over};
    static const accel_device_table opening = {sizeof opening, .open = open_device, .close = free};
    static const accel_plugin plugin = {
        ACCEL_PLUGIN_HEADER, .name = "wide",        .role = ACCEL_ROLE_SECONDARY,
        .scan = scan,        .probe = &probing,     .diagnosis = &diagnosis,
        .device = &opening,  .handover = &handover,
    };
    (void)host;
    return &plugin;
}
