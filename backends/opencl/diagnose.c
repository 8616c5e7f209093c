/* The diagnosis of a device that only OpenCL lists, and of drivers that failed the probe. The scan
 * never looks for the loader. */
#include "backend.h"

#include <accel/plugin/diagnosis.h>
#include <string.h>

static void examine(const accel_examiner *examiner, const accel_entry *entry)
{
    const accel_host *host = examiner->host;
    const accel_library *loader = host->find_library(host, OPENCL_LOADER, NULL);
    const char *origin = examiner->library_origin(examiner, loader);
    if (origin)
        examiner->describe(examiner, entry, ACCEL_LAYER_LIBRARY, true,
                           host->format(host, "%s, because %s", loader->path, origin));
}

static void examine_backend(const accel_examiner *examiner)
{
    const accel_host *host = examiner->host;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        const char *place = host->property(entry, OPENCL_PLACE);
        if (place && entry->reason)
            examiner->add_finding(
                examiner, NULL, ACCEL_SEVERITY_WARNING, ACCEL_LAYER_RUNTIME, entry->reason->code,
                host->format(host, "opencl: %s %s: %s", strchr(place, '.') ? "device" : "platform",
                             place, entry->reason->message),
                "Programs that start OpenCL may fail in the same way. Update or remove that "
                "driver; clinfo -l lists the platforms.");
    }
}

const accel_diagnosis_table opencl_diagnosis = {
    .struct_size = sizeof opencl_diagnosis,
    .examine = examine,
    .examine_backend = examine_backend,
};
