/* What the files of the opencl backend share, less what needs OpenCL's headers. */
#ifndef OPENCL_BACKEND_H
#define OPENCL_BACKEND_H

#include <accel/sdk.h>

/* Of an entry that stands for what failed the probe: "platform" or "platform.device". */
#define OPENCL_PLACE "place"

#define OPENCL_LOADER "libOpenCL.so.1"

void opencl_scan(const accel_host *host);
/* Whether the ICD loader is installed, and has a driver to load. */
bool opencl_is_installed(const accel_host *host);
void opencl_probe(const accel_host *host);

extern const accel_device_table opencl_device_table;
extern const struct accel_compute_table opencl_compute_table;
extern const struct accel_module_table opencl_module_table;

extern const struct accel_diagnosis_table opencl_diagnosis;

#endif
