/* Opening a device only starts the runtime: which provider drives it depends on each load. */
#include "backend.h"

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)info;
    (void)device_index;
    const char *error = ort_start(host);
    if (error)
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s", error);
    *out_device = (void *)ort;
    return ACCEL_OK;
}

static void close_device(void *device)
{
    (void)device;
}

const accel_device_table ort_device_table = {
    .struct_size = sizeof(accel_device_table),
    .open = open_device,
    .close = close_device,
};
