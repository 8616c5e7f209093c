/* What only the vendor's library knows. The probe runs in a helper process under a deadline, so the
 * library may crash or hang there. */
#include "backend.h"

#define SYMBOL(name) ACCEL_REQUIRED(api, name, "skeleton_" #name)

const char *load_api(const accel_host *host, api *out_api)
{
    static const accel_symbol symbols[] = {
        SYMBOL(count), SYMBOL(address), SYMBOL(firmware), SYMBOL(open), SYMBOL(close),
        SYMBOL(load),  SYMBOL(unload),  SYMBOL(run),      {0},
    };
    const char *error = NULL;
    accel_open_library(host, LIBRARY, NULL, symbols, out_api, &error);
    return error;
}

/* By identity, never by position: the runtime may count in another order (N1, M15). */
int index_in_runtime(const api *vendor, const accel_device_info *info)
{
    for (int index = 0; index < vendor->count(); index++)
        if (accel_same_text(vendor->address(index), info->pci))
            return index;
    return -1;
}

/* What the runtime refuses becomes a fault, and the probe goes on (D8). */
void probe(const accel_host *host)
{
    api vendor;
    const char *error = load_api(host, &vendor);
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (error)
            host->add_fault(entry, ACCEL_STATE_NO_RUNTIME, "library-broken", error,
                            "Install the libskeleton1 package again.");
        else
            host->set_text(entry, ACCEL_FIELD_FIRMWARE_VERSION,
                           vendor.firmware(index_in_runtime(&vendor, entry)));
    }
}
