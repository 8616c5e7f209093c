#include "device.h"

#include "base/error.h"

#include <stdlib.h>

accel_device *ax_device_create(const accel_selection *selection, size_t position)
{
    accel_device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    device->references = 1;
    device->inventory = accel_inventory_retain(selection->inventory);
    device->info = accel_selection_info(selection, position);
    device->route = accel_selection_route(selection, position);
    ax_scan_init(&device->scan, device->inventory->scan.context);
    ax_backend_init(&device->backend, &device->scan,
                    ax_inventory_backend_named(device->inventory, device->route->backend)->plugin);
    device->explanation = ax_copy(&device->scan.arena, selection->explanation);
    return device;
}

accel_status ax_device_open(accel_device *device)
{
    const ax_plugin *plugin = device->backend.plugin;
    if (!plugin->device.open)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                       "the %s backend lists devices but cannot open them%s%s", plugin->name,
                       plugin->message ? ": " : "", plugin->message ? plugin->message : "");
    ax_set_error("the %s backend gave no reason", plugin->name);
    accel_status status = plugin->device.open(&device->backend.host, device->info,
                                              device->route->device_index, &device->opened);
    device->is_open = status == ACCEL_OK;
    if (device->is_open)
        ax_registry_add(&device->registration, device->info->id);
    return status;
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
    /* After a fork the runtime's threads are gone, and calling it could hang. */
    if (device->is_open && ax_registry_remove(&device->registration))
        device->backend.plugin->device.close(device->opened);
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

accel_lease_mode accel_device_lease(const accel_device *device)
{
    (void)device;
    return ACCEL_LEASE_NONE;
}
