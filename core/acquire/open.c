/* Opening a chosen device through its plugin. */
#include "acquire/open.h"

#include "base/error.h"
#include "compute/engine.h"
#include "os/fork.h"
#include "os/system.h"

#include <accel/native.h>

/* native_context is NULL for the plugin to make its own. */
static accel_status open_in(accel_device *device, void *native_context)
{
    const ax_plugin *plugin = device->backend.plugin;
    const accel_host *host = &device->backend.host;
    int32_t device_index = device->route->device_index;
    if (!plugin->device.open)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                       "the %s backend lists devices but cannot open them%s%s", plugin->name,
                       plugin->message ? ": " : "", plugin->message ? plugin->message : "");
    ax_backend_init(&device->backend, &device->scan, plugin);
    device->backend.opened = device->route;
    accel_status status = ax_engine_prepare(device);
    if (status != ACCEL_OK)
        return status;
    int64_t start_us = ax_now_us();
    ax_set_error("the %s backend gave no reason", plugin->name);
    status = native_context
                 ? plugin->compute.open_in(host, device->info, device_index, native_context,
                                           &device->opened)
                 : plugin->device.open(host, device->info, device_index, &device->opened);
    if (status != ACCEL_OK)
        return status;
    status = ax_engine_start(device);
    device->stop = ax_engine_stop;
    device->is_open = status == ACCEL_OK;
    ax_watch_forks();
    device->opened_in = ax_fork_generation;
    device->open_us = ax_now_us() - start_us;
    if (device->is_open)
        ax_registry_add(&device->registration, device->info->id, &device->model_count);
    else
        plugin->device.close(device->opened);
    return status;
}

accel_status ax_device_open(accel_device *device)
{
    return open_in(device, NULL);
}

accel_status accel_device_wrap(accel_device *device, void *native_context,
                               accel_device **out_device)
{
    AX_BEGIN(device, out_device);
    if (!native_context)
        return ax_fail_null("native_context");
    if (!device->scan.context->root.live)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s is in another root", device->info->id);
    if (!device->backend.plugin->compute.open_in)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "the %s backend has no contexts to wrap",
                       device->route->backend);
    accel_device *wrapper =
        ax_device_create(device->inventory, device->info, device->route, device->explanation);
    if (!wrapper)
        return ax_fail_memory();
    wrapper->original = accel_device_retain(device);
    accel_status status = open_in(wrapper, native_context);
    if (status == ACCEL_OK)
        status = ax_scan_status(&wrapper->scan);
    if (status == ACCEL_OK)
        *out_device = wrapper;
    else
        accel_device_release(wrapper);
    return status == ACCEL_OK ? status
                              : ax_fail(status, "%s: %s", device->info->id, accel_last_error());
}
