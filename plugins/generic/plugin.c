/* The generic plugin: names the accelerators that no other plugin serves. */
#include "backend.h"

static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "generic",
    .description = "Accelerators that have no plugin, by name only",
    .vendors = generic_vendors,
    .role = ACCEL_ROLE_LISTING,
    .scan = generic_scan,
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
