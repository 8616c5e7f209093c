/* Loading a model is what claims a module, so opening one calls no vendor code. */
#include "backend.h"

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)host, (void)info, (void)device_index;
    *out_device = NULL;
    return ACCEL_OK;
}

const accel_device_table hailo_device_table = {
    .struct_size = sizeof hailo_device_table,
    .open = open_device,
    .close = accel_release_nothing,
};
