/* The memryx plugin: MemryX MX3 modules on PCIe and USB. */
#include "backend.h"
#include "images.h"

/* libmemx has no mask, and its calls take the group_id itself. */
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
    .number = number,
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
