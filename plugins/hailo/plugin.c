/* The hailo plugin: Hailo-8, 8L, 10H and 15L modules on PCIe, and the Hailo-10H on USB. */
#include "backend.h"

static const accel_probe_table probe = {
    .struct_size = sizeof probe,
    .probe = hailo_probe,
};

static const accel_telemetry_table telemetry = {
    .struct_size = sizeof telemetry,
    .sample = hailo_sample,
};

static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "hailo",
    .description = "Hailo-8 and Hailo-10 modules",
    .vendors = (const char *const[]){"hailo", NULL},
    .scan = hailo_scan,
    .number = accel_number_by_group,
    .probe = &probe,
    .telemetry = &telemetry,
    .diagnosis = &hailo_diagnosis,
    .device = &hailo_device_table,
    .model = &hailo_model_table,
    .images = &hailo_images,
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
