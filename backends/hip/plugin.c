#include "backend.h"
#include "images/images.h"

#ifdef HAVE_VENDOR_HEADERS
#include "compute/compute.h"
#endif

static const char *const vendors[] = {"amd", NULL};

/* GPU_DEVICE_ORDINAL is not among them: whatever AMD's manual says, only OpenCL reads it. */
static const char *const variables[] = {
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_OVERRIDE_GFX_VERSION_*",
    "HSA_ENABLE_DXG_DETECTION",
    "ROCM_PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    NULL,
};

static const accel_telemetry_table telemetry = {
    .struct_size = sizeof telemetry,
    .read = hip_read_telemetry,
};

#ifdef HAVE_VENDOR_HEADERS
static const accel_probe_table probe = {
    .struct_size = sizeof probe,
    .wanted = hip_probe_is_wanted,
    .probe = hip_probe,
};
#endif

static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "hip",
    .description = "AMD GPUs, through KFD and HIP",
    .vendors = vendors,
    .variables = variables,
    .scan = hip_scan,
    .number = hip_number,
    .arch_rank = hip_arch_rank,
    .telemetry = &telemetry,
    .images = &hip_images,
    .handover = &hip_handover,
    .diagnosis = &hip_diagnosis,
#ifdef HAVE_VENDOR_HEADERS
    .probe = &probe,
    .device = &hip_device_table,
    .compute = &hip_compute_table,
    .modules = &hip_module_table,
#else
    .scan_only = "built without hip/hip_runtime_api.h, so it cannot ask HIP; install ROCm or "
                 "libamdhip64-dev and build again",
#endif
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
