/* The opencl backend: every device behind the ICD loader. */
#include "backend.h"

#ifdef HAVE_VENDOR_HEADERS
static const accel_probe_table probe = {
    .struct_size = sizeof probe,
    .wanted = opencl_is_installed,
    .probe = opencl_probe,
};
#endif

/* It declares no variables. Those that choose the drivers hold paths, often under a home directory,
 * which a snapshot must not show; and a replay needs none, since it has the probe's answers. */
static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "opencl",
    .description = "OpenCL devices, through the ICD loader",
    .vendors =
        (const char *const[]){"nvidia", "amd", "intel", "arm", "qualcomm", "imagination", NULL},
    .role = ACCEL_ROLE_SECONDARY,
    .scan = opencl_scan,
    .diagnosis = &opencl_diagnosis,
#ifdef HAVE_VENDOR_HEADERS
    .probe = &probe,
    .device = &opencl_device_table,
    .compute = &opencl_compute_table,
    .modules = &opencl_module_table,
#else
    .scan_only = "built without CL/cl_ext.h, so it lists nothing; install opencl-c-headers and "
                 "build again",
#endif
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
