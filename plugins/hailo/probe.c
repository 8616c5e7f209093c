/* What a module's firmware says. Opening a module does not claim it, so all of this works beside a
 * program that is running a model. */
#include "backend.h"
#include "library.h"

#include <string.h>

enum {
    MAX_CELSIUS = 200
};

/* HailoRT's names for USB devices are not known, so those are left as the scan found them. */
static bool can_ask(const accel_host *host, const accel_entry *entry)
{
    return entry->pci && accel_is_reachable(host, entry) &&
           !host->has_fault(entry, ACCEL_STATE_NO_RUNTIME) &&
           !host->has_fault(entry, ACCEL_STATE_FAILED);
}

static const char *as_text(const accel_host *host, const hailo_release *release)
{
    return host->format(host, "%u.%u.%u", release->major, release->minor, release->revision);
}

static void probe_module(const accel_host *host, const accel_entry *entry)
{
    hailo_library library;
    const char *error = hailo_load_library(host, entry, &library);
    if (error) {
        host->add_fault(entry, ACCEL_STATE_NO_RUNTIME, "version-mismatch", error,
                        "Install HailoRT 4.17 or later, with the driver of the same version.");
        return;
    }
    const char *version = as_text(host, &library.release);
    host->set_text(entry, ACCEL_FIELD_RUNTIME_VERSION, version);

    hailo_identity identity = {0};
    hailo_status status = hailo_ask(&library, entry, &identity, NULL);
    if (status == HAILO_INVALID_DRIVER_VERSION) {
        host->add_fault(
            entry, ACCEL_STATE_NO_RUNTIME, "version-mismatch",
            host->format(host, "HailoRT %s refuses the kernel driver's version", version),
            "Install the same version of both, and reload the driver.");
    } else if (status != HAILO_SUCCESS) {
        host->add_fault(entry, ACCEL_STATE_FAILED, "device-lost",
                        host->format(host, "its firmware does not answer (%s)",
                                     hailo_status_name(&library, status)),
                        "See `sudo dmesg | grep hailo`, then power the machine off and on.");
    } else {
        host->set_text(entry, ACCEL_FIELD_FIRMWARE_VERSION, as_text(host, &identity.fw_version));
    }
    const char *arch = status == HAILO_SUCCESS ? hailo_arch_of(&identity) : NULL;
    if (arch) {
        host->set_text(entry, ACCEL_FIELD_ARCH, arch);
        host->set_text(entry, ACCEL_FIELD_NAME, strcmp(arch, "hailo8") ? "Hailo-8L" : "Hailo-8");
    }
}

void hailo_probe(const accel_host *host)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (can_ask(host, entry) && accel_ask_about(host, entry))
            probe_module(host, entry);
}

static void sample_temperature(const accel_host *host, const accel_entry *entry)
{
    hailo_library library;
    hailo_temperature sensors = {0};
    if (hailo_load_library(host, entry, &library) ||
        hailo_ask(&library, entry, NULL, &sensors) != HAILO_SUCCESS)
        return;
    float hottest = sensors.ts0_temperature > sensors.ts1_temperature ? sensors.ts0_temperature
                                                                      : sensors.ts1_temperature;
    if (hottest > 0 && hottest < MAX_CELSIUS)
        host->set_number(entry, ACCEL_FIELD_TEMPERATURE_MILLICELSIUS,
                         (int64_t)(hottest * 1000 + 0.5F));
}

void hailo_sample(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (!can_ask(host, entry) || !accel_ask_about(host, entry))
            continue;
        hailo_show_holders(host, entry);
        sample_temperature(host, entry);
    }
}
