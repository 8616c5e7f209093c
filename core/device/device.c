#include "device/device.h"

#include <stdlib.h>

accel_device *ax_device_create(accel_inventory *inventory, const accel_device_info *info,
                               const accel_route *route, const char *explanation)
{
    accel_device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    device->references = 1;
    device->inventory = accel_inventory_retain(inventory);
    device->info = info;
    device->route = route;
    ax_scan_init(&device->scan, inventory->scan.context);
    /* Many devices are only leased, so the rest of the backend waits until it is opened. */
    device->backend.plugin = ax_inventory_backend_named(inventory, route->backend)->plugin;
    device->explanation = ax_copy(&device->scan.arena, explanation);
    return device;
}

accel_device *accel_device_retain(accel_device *device)
{
    if (device)
        ax_count_up(&device->references);
    return device;
}

void accel_device_release(accel_device *device)
{
    if (!device || !ax_count_down(&device->references))
        return;
    if (device->stop && !device->stop(device))
        return;
    /* After a fork the runtime's threads are gone, and calling it could hang. */
    if (device->is_open && ax_registry_remove(&device->registration))
        device->backend.plugin->device.close(device->opened);
    accel_device_release(device->original);
    ax_claim_release(device->lease);
    ax_scan_free(&device->scan);
    accel_inventory_release(device->inventory);
    free(device);
}

const accel_device_info *accel_device_get_info(const accel_device *device)
{
    return device ? device->info : NULL;
}

const accel_route *accel_device_route(const accel_device *device)
{
    return device ? device->route : NULL;
}

const char *accel_device_explanation(const accel_device *device)
{
    return device ? device->explanation : NULL;
}

int32_t accel_device_is_open(const accel_device *device)
{
    return device && device->is_open;
}

int64_t accel_device_open_time_ns(const accel_device *device)
{
    return accel_device_is_open(device) ? device->open_us * 1000 : ACCEL_UNKNOWN;
}
