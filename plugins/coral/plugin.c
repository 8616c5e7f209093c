/* The coral plugin: Google's Edge TPU on PCIe and USB. */
#include "backend.h"

static const accel_telemetry_table telemetry = {
    .struct_size = sizeof telemetry,
    .read = coral_read_telemetry,
};

static const accel_probe_table probe = {
    .struct_size = sizeof probe,
    .probe = coral_probe,
};

static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "coral",
    .description = "Google Coral Edge TPUs",
    .vendors = (const char *const[]){"google", NULL},
    .scan = coral_scan,
    .number = accel_number_by_group,
    .probe = &probe,
    .telemetry = &telemetry,
    .diagnosis = &coral_diagnosis,
    .device = &coral_device_table,
    .model = &coral_model_table,
    .images = &coral_images,
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
