/* Starting and stopping a device's engine, and what its failures say. */
#include "check/contents.h"
#include "compute/compute.h"
#include "compute/module.h"

accel_status ax_engine_prepare(accel_device *device)
{
    const ax_plugin *plugin = device->backend.plugin;
    if (!plugin->compute.describe || (plugin->compute.flags & ACCEL_COMPUTE_OPENS_AFTER_FORK) ||
        ax_claim_runtime(plugin->table.compute))
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_FORKED,
                   "the %s runtime was started before this process was forked, and does not "
                   "survive that; fork before opening a device, or exec in the child",
                   plugin->name);
}

accel_status ax_engine_start(accel_device *device)
{
    const accel_compute_table *table = ax_table_of(device);
    ax_engine *engine = &device->engine;
    if (!table->describe)
        return ACCEL_OK;
    engine->capabilities.struct_size = sizeof engine->capabilities;
    engine->natives = (accel_compute_device){.struct_size = sizeof engine->natives,
                                             .capabilities = &engine->capabilities,
                                             .read_image = ax_read_image};
    accel_status status = table->describe(device->opened, &engine->natives);
    if (status != ACCEL_OK)
        return status == ACCEL_ERROR_UNSUPPORTED ? ACCEL_OK : status;
    accel_compute_memory byte = {.struct_size = sizeof byte, .bytes = 1};
    status = table->allocate(device->opened, &byte);
    if (status != ACCEL_OK)
        return ax_fail(status, "it opened, but cannot allocate one byte: %s", accel_last_error());
    table->free(device->opened, &byte);

    const accel_route *route = device->route;
    engine->label = route->device_index < 0 ? device->info->id
                                            : ax_format(&device->scan.arena, "%s:%d",
                                                        route->backend, route->device_index);
    static const char *const none[] = {NULL};
    const char *const *formats = device->backend.plugin->modules.formats;
    if (!engine->capabilities.formats)
        engine->capabilities.formats = formats ? formats : none;
    if (!engine->capabilities.view_alignment_bytes)
        engine->capabilities.view_alignment_bytes = 1;
    ax_watch_forks();
    pthread_mutex_init(&engine->lock, NULL);
    ax_watcher_init(&engine->watcher);
    engine->generation = engine->born = ax_fork_generation;
    return ACCEL_OK;
}

bool ax_engine_stop(accel_device *device)
{
    accel_module *unclaimed = atomic_exchange(&device->engine.prepared, NULL);
    if (unclaimed)
        ax_module_retire(unclaimed);
    if (ax_is_inherited(device))
        return true;
    if (!ax_reap(device, AX_RETIRE_TIMEOUT_MS)) {
        ax_log(device->scan.context, ACCEL_LOG_WARNING,
               "%s is still working %d ms after its last release, so it is left open",
               device->engine.label, AX_RETIRE_TIMEOUT_MS);
        return false;
    }
    pthread_mutex_lock(&device->engine.lock);
    ax_reaper_stop(&device->engine);
    pthread_mutex_unlock(&device->engine.lock);
    pthread_mutex_destroy(&device->engine.lock);
    ax_watcher_stop(&device->engine.watcher);
    return true;
}

accel_status ax_refuse(const accel_device *device)
{
    if (!device->is_open)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s was chosen but not opened, as happens with %s",
                       device->info->id,
                       device->scan.context->root.live ? "ACCEL_ACQUIRE_NO_OPEN" : "another root");
    if (!device->engine.born)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s (%s) has no buffers, queues or kernels",
                       device->info->id, device->info->name);
    if (ax_is_inherited(device))
        return ax_fail(ACCEL_ERROR_FORKED,
                       "%s was opened before this process was forked, and its handles do not "
                       "survive that; acquire devices after forking",
                       device->engine.label);
    (void)atomic_load(&device->engine.generation); /* orders the read of loss after its write */
    return ax_fail(ACCEL_ERROR_DEVICE_LOST, "%s was lost earlier: %s", device->engine.label,
                   device->engine.loss);
}

accel_status ax_note_failure(accel_device *device, accel_status status, const char *action)
{
    ax_engine *engine = &device->engine;
    if (status == ACCEL_ERROR_DEVICE_LOST) {
        pthread_mutex_lock(&engine->lock);
        if (engine->generation)
            accel_escape_text(accel_last_error(), engine->loss, sizeof engine->loss);
        engine->generation = 0;
        pthread_mutex_unlock(&engine->lock);
    }
    return ax_fail(status, "%s: %s: %s", engine->label, action, accel_last_error());
}

accel_status ax_fail_mixed(const char *what, const accel_device *its, const char *other,
                           const accel_device *others)
{
    if (ax_equal(its->engine.label, others->engine.label))
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "%s and %s come from two separate openings of %s; share one accel_device",
                       what, other, its->engine.label);
    return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s belongs to %s, but %s to %s", what,
                   its->engine.label, other, others->engine.label);
}

const accel_capabilities *accel_device_capabilities(const accel_device *device)
{
    return device && device->engine.born ? &device->engine.capabilities : NULL;
}

void *accel_device_native_context(const accel_device *device)
{
    return device ? device->engine.natives.native_context : NULL;
}

uintptr_t accel_device_native_device(const accel_device *device)
{
    return device ? device->engine.natives.native_device : 0;
}
