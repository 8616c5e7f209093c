/* The memryx plugin: MemryX MX3 modules on PCIe and USB. */
#include "backend.h"

static const accel_telemetry_table telemetry = {
    .struct_size = sizeof telemetry,
    .read = memryx_read_telemetry,
    .sample = memryx_sample,
};

static const accel_probe_table probe = {
    .struct_size = sizeof probe,
    .probe = memryx_probe,
};

static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "memryx",
    .description = "MemryX MX3 modules",
    .vendors = (const char *const[]){"memryx", NULL},
    .scan = memryx_scan,
    .number = accel_number_by_group,
    .probe = &probe,
    .telemetry = &telemetry,
    .device = &memryx_device_table,
    .model = &memryx_model_table,
    .images = &memryx_images,
    .diagnosis = &memryx_diagnosis,
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
