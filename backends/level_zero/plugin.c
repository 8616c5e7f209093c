/* The Level Zero backend: Intel's GPUs and NPUs. */
#include "images/images.h"
#include "sycl/sycl.h"

static const char *const vendors[] = {"intel", NULL};
static const char *const variables[] = {
    LZ_MASK, LZ_HIERARCHY, LZ_PCI_ORDER, LZ_DRIVERS_ORDER, LZ_ALT_DRIVERS, LZ_SELECTOR, NULL,
};

#ifdef HAVE_VENDOR_HEADERS
static const accel_probe_table probe = {
    .struct_size = sizeof probe,
    .wanted = lz_probe_wanted,
    .probe = lz_probe,
};
#endif

static const accel_telemetry_table telemetry = {
    .struct_size = sizeof telemetry,
    .read = lz_read_telemetry,
#ifdef HAVE_VENDOR_HEADERS
    .sample = lz_sample,
#endif
};

static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "level_zero",
    .description = "Intel GPUs and NPUs, through oneAPI Level Zero",
    .vendors = vendors,
    .variables = variables,
    .scan = lz_scan,
    .number = lz_number,
    .arch_rank = lz_arch_rank,
    .telemetry = &telemetry,
    .images = &lz_images,
    .handover = &lz_handover,
    .diagnosis = &lz_diagnosis,
#ifdef HAVE_VENDOR_HEADERS
    .probe = &probe,
    .device = &lz_device_table,
    .compute = &lz_compute_table,
    .modules = &lz_module_table,
#else
    .scan_only = "built without level_zero/zes_api.h; install libze-dev and build again",
#endif
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
