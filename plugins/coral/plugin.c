/* The coral plugin: Google's Edge TPU on PCIe and USB. */
#include "backend.h"

/* libedgetpu has no mask. */
static void number(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, entry->group_id);
        host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX, entry->group_id);
    }
}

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
    .number = number,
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
