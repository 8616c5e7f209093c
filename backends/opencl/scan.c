/* What files tell of OpenCL: only whether there is anything to ask. */
#include "backend.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

/* The kernel knows of no OpenCL device, so every entry comes from the probe. */
void opencl_scan(const accel_host *host)
{
    (void)host;
}

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && value[0] ? value : NULL;
}

/* This goes round the host, which would record the path in snapshots, and the path may well name a
 * user. It is only ever asked of the running machine. */
static bool has_icd_file(DIR *directory)
{
    bool found = false;
    for (const struct dirent *file; !found && (file = readdir(directory));) {
        const char *dot = strrchr(file->d_name, '.');
        found = dot && strcmp(dot, ".icd") == 0;
    }
    closedir(directory);
    return found;
}

/* Both ocl-icd and Khronos's loader take a directory from OCL_ICD_VENDORS. ocl-icd also takes one
 * driver's file there, and another default from OPENCL_VENDOR_PATH; Khronos's adds the libraries in
 * OCL_ICD_FILENAMES. */
static bool has_driver(void)
{
    if (variable("OCL_ICD_FILENAMES"))
        return true;
    const char *chosen = variable("OCL_ICD_VENDORS");
    const char *path = chosen ? chosen : variable("OPENCL_VENDOR_PATH");
    DIR *directory = opendir(path ? path : "/etc/OpenCL/vendors");
    return directory ? has_icd_file(directory) : chosen != NULL;
}

bool opencl_is_installed(const accel_host *host)
{
    const char *lacking = NULL;
    if (!has_driver())
        lacking = "no OpenCL driver (ICD) is installed";
    else if (!host->find_library(host, OPENCL_LOADER, NULL))
        lacking = OPENCL_LOADER " was not found; install ocl-icd-libopencl1";
    if (lacking)
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE, lacking);
    return !lacking;
}
