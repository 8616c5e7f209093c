/* Opening a device finds OpenVINO's name for it in this process. */
#include "backend.h"

static accel_status find_name(const accel_host *host, const accel_device_info *info,
                              vino_device *device)
{
    const vino_api *ov = &device->ov;
    ov_core_t *core = NULL;
    accel_status status = vino_check(host, ov, ov->core_create(&core), ACCEL_ERROR_DEVICE);
    if (status != ACCEL_OK)
        return status;
    const char *why = NULL;
    device->name = vino_match(vino_list(host, ov, core, device->family, &why), info);
    ov->core_free(core);
    return device->name ? ACCEL_OK
                        : host->fail(host, ACCEL_ERROR_DEVICE, "%s. %s", why,
                                     vino_driver_remedy(device->family));
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)device_index;
    vino_device *device = host->alloc(host, 1, sizeof *device);
    if (!device)
        return accel_fail_memory(host);
    const char *error = vino_load_library(host, &device->ov);
    if (error)
        return host->fail(host, ACCEL_ERROR_DEVICE, "cannot load OpenVINO: %s", error);
    device->kind = info->kind;
    device->family = device->name = vino_family_of(info);
    *out_device = device;
    return info->kind == ACCEL_KIND_CPU ? ACCEL_OK : find_name(host, info, device);
}

/* All that it has is the host's memory. */
static void close_device(void *device)
{
    (void)device;
}

const accel_device_table vino_device_table = {
    .struct_size = sizeof(accel_device_table),
    .open = open_device,
    .close = close_device,
};
