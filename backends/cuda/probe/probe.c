/* Asks NVML, which ignores the mask and so describes every card, and then the driver API, which
 * alone knows CUDA's numbers. A container can have either library without the other. */
#include "probe.h"

static bool may_have_hardware(const accel_host *host)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (entry->group_id != ACCEL_UNKNOWN || cuda_is_countable(host, entry))
            return true;
    return false;
}

bool cuda_probe_wanted(const accel_host *host)
{
    return may_have_hardware(host) &&
           (cuda_find_library(host, DRIVER_LIBRARY) || cuda_find_library(host, NVML_LIBRARY));
}

static void report_nvml_failure(const accel_host *host, nvmlReturn_t status)
{
    const char *cause = status == NVML_ERROR_LIBRARY_NOT_FOUND
                            ? NVML_LIBRARY " could not be loaded"
                            : host->format(host, "nvmlInit failed with error %d", (int)status);
    host->set_backend_text(
        host, ACCEL_BACKEND_FIELD_MESSAGE,
        host->format(host, "%s, so free memory, sensors and processes are unknown.", cause));
    /* With libcuda at hand, cuInit has had the last word on versions. */
    if (status != NVML_ERROR_LIB_RM_VERSION_MISMATCH)
        return;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        if (accel_has_fault_code(entry, "library-missing"))
            host->add_fault(entry, ACCEL_STATE_NO_RUNTIME, "version-mismatch",
                            NVML_LIBRARY " does not match the nvidia kernel module",
                            MISMATCH_REMEDY);
}

/* NVML is asked everything first, sensors too, so that a hang in cuInit loses none of it. It is
 * left running, and cuda_sample stops it: without persistence mode the driver would otherwise tear
 * each card down before cuInit, and take seconds to bring it up again. */
void cuda_probe(const accel_host *host)
{
    nvml_api nvml;
    nvmlReturn_t status = cuda_start_nvml(host, &nvml);
    unsigned count = 0;
    const nvml_card *cards =
        status == NVML_SUCCESS ? cuda_list_nvml_cards(host, &nvml, &count) : NULL;
    if (cards) {
        cuda_probe_nvml(host, &nvml, cards, count);
        cuda_probe_links(host, &nvml, cards, count);
        cuda_sample_cards(host, &nvml, cards, count);
    }
    cuda_probe_driver(host);
    if (status != NVML_SUCCESS)
        report_nvml_failure(host, status);
}
