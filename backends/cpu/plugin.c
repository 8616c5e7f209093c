#include "backend.h"

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const accel_plugin plugin = {
        ACCEL_PLUGIN_HEADER,
        .name = "cpu",
        .description = "the host's processors",
        .scan = ax_cpu_scan,
        .number = ax_cpu_number,
        .device = &ax_cpu_device_table,
        .compute = &ax_cpu_compute_table,
        .modules = &ax_cpu_module_table,
    };
    (void)host;
    return &plugin;
}
