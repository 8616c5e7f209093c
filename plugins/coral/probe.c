/* What libedgetpu says without opening a device, which would claim it. */
#include "backend.h"
#include "library.h"

void coral_probe(const accel_host *host)
{
    coral_edgetpu library;
    const char *error = coral_load_edgetpu(host, &library);
    int number = error ? 0 : coral_runtime_version(&library);
    const char *version = number ? host->format(host, "%d", number) : NULL;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        host->set_text(entry, ACCEL_FIELD_RUNTIME_VERSION, version);
        if (error)
            host->add_fault(entry, ACCEL_STATE_NO_RUNTIME, "version-mismatch", error,
                            CORAL_INSTALL);
        else if (entry->group_id >= 0 && !host->has_fault(entry, ACCEL_STATE_NO_ACCESS) &&
                 !coral_is_listed(host, &library, entry))
            host->add_fault(entry, ACCEL_STATE_FAILED, "device-lost", CORAL_NOT_LISTED,
                            "See `sudo dmesg`, and plug it in again or restart the machine.");
    }
}
