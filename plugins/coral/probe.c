/* What libedgetpu says without opening a device, which would claim it. */
#include "backend.h"
#include "library.h"

#include <stdio.h>
#include <string.h>

/* The text is "BuildLabel(...), RuntimeVersion(14)". */
static const char *runtime_version(const accel_host *host, const char *text)
{
    char digits[8];
    const char *start = text ? strstr(text, "RuntimeVersion(") : NULL;
    bool found = start && sscanf(start, "RuntimeVersion(%7[0-9]", digits) == 1;
    return found ? host->format(host, "%s", digits) : NULL;
}

void coral_probe(const accel_host *host)
{
    coral_edgetpu library;
    const char *error = coral_load_edgetpu(host, &library);
    const char *version = error ? NULL : runtime_version(host, library.version());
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
