/* The masks under which HIP counts just some GPUs. ROCr's does the filtering, so that it holds for
 * OpenCL and OpenMP too. HIP's is set only so that HIP does not fall back on CUDA_VISIBLE_DEVICES,
 * which is by then about NVIDIA's cards. */
#include "backend.h"
#include "mask.h"

#include <accel/plugin/handover.h>

/* ROCr numbers the GPUs before it drops those that it does not support, so its number is the
 * predicted one even where HIP's is not. Without KFD's order only "all of them" can be said. */
static int32_t rocr_number(const hip_prediction *p, const accel_grant *grant,
                           const accel_entry *entry)
{
    size_t counted = 0;
    int32_t number = ACCEL_UNKNOWN;
    for (size_t i = 0; i < p->gpu_count; i++) {
        counted += p->gpus[i].unmasked_index != ACCEL_UNKNOWN;
        number = p->gpus[i].entry == entry ? p->gpus[i].unmasked_index : number;
    }
    return !p->unordered || counted == grant->entry_count ? number : entry->unmasked_index;
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    const hip_prediction *p = hip_predict(host);
    size_t count = grant->entry_count;
    const char **rocr = host->alloc(host, count + 1, sizeof *rocr);
    const char **hip = host->alloc(host, count + 1, sizeof *hip);
    if (!p || !rocr || !hip)
        return accel_fail_memory(host);
    for (size_t i = 0; i < count; i++) {
        const accel_entry *entry = grant->entries[i];
        /* The partitions of a card commonly share one UUID, and some cards have none. */
        const char *item = accel_has_unique_uuid(host, entry) ? entry->uuid : NULL;
        int32_t number = rocr_number(p, grant, entry);
        if (!item && number == ACCEL_UNKNOWN)
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "cannot name %s in ROCR_VISIBLE_DEVICES: it has no UUID of its own, "
                              "and KFD's order cannot be read",
                              entry->id);
        rocr[i] = item ? item : host->format(host, "%d", number);
        hip[i] = host->format(host, "%zu", i);
    }
    grant->set_variable(grant, "ROCR_VISIBLE_DEVICES",
                        count ? accel_join(host, rocr, count) : "-1");
    grant->set_variable(grant, "HIP_VISIBLE_DEVICES", count ? accel_join(host, hip, count) : "-1");
    grant->set_variable(grant, "GPU_DEVICE_ORDINAL", NULL);
    return ACCEL_OK;
}

const accel_handover_table hip_handover = {.struct_size = sizeof hip_handover,
                                           .hand_over = hand_over};
