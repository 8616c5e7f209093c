/* The diagnosis of a device that only OpenCL lists. The scan never looks for the loader. */
#include "backend.h"

#include <accel/plugin/diagnosis.h>

static void examine(const accel_examiner *examiner, const accel_entry *entry)
{
    const accel_host *host = examiner->host;
    const accel_library *loader = host->find_library(host, OPENCL_LOADER, NULL);
    const char *origin = examiner->library_origin(examiner, loader);
    if (origin)
        examiner->describe(examiner, entry, ACCEL_LAYER_LIBRARY, true,
                           host->format(host, "%s, because %s", loader->path, origin));
}

const accel_diagnosis_table opencl_diagnosis = {
    .struct_size = sizeof opencl_diagnosis,
    .examine = examine,
};
