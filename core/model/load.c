/* Loading one file onto devices, through the first runtime that takes it. */
#include "base/error.h"
#include "model/model.h"

accel_status ax_check_devices(const char *name, accel_device *const *devices, size_t count)
{
    if (!devices || !count)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "a model needs at least one acquired device");
    for (size_t i = 0; i < count; i++) {
        const accel_device *device = devices[i];
        if (!device)
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "cannot load %s: device %zu is NULL", name,
                           i);
        if (!device->is_open)
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                           "cannot load %s: %s was acquired without being opened", name,
                           device->info->id);
        if (device->opened_in != ax_fork_generation)
            return ax_fail(ACCEL_ERROR_FORKED,
                           "cannot load %s: %s was opened before this process was forked", name,
                           device->info->id);
        for (size_t j = 0; j < i; j++)
            if (ax_equal(devices[j]->info->id, device->info->id))
                return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "cannot load %s: %s is given twice",
                               name, device->info->id);
    }
    return ACCEL_OK;
}

/* The plugins that can run the file on every one of the devices, best first. */
static accel_status find_plugins(ax_load *load, accel_device *const *devices, size_t count,
                                 ax_plugins *out_plugins)
{
    accel_status status = ax_model_plugins_for(load, devices[0], out_plugins);
    for (size_t i = 1; status == ACCEL_OK && i < count; i++) {
        ax_plugins own;
        status = ax_model_plugins_for(load, devices[i], &own);
        for (size_t at = out_plugins->count; status == ACCEL_OK && at--;) {
            bool is_shared = false;
            for (size_t j = 0; j < own.count; j++)
                is_shared |= own.items[j]->table.model == out_plugins->items[at]->table.model;
            if (!is_shared)
                ax_remove(out_plugins->items, &out_plugins->count, at);
        }
        if (status == ACCEL_OK && !out_plugins->count)
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                           "cannot load %s: %s and %s are devices of different backends",
                           load->name, devices[0]->info->id, devices[i]->info->id);
    }
    return status;
}

static accel_status try_plugins(ax_load *load, accel_device *const *devices, size_t count,
                                const ax_plugins *plugins, accel_model **out_model)
{
    accel_status first = ACCEL_OK;
    const char *refusals = NULL;
    ax_copy_plan *plans = ax_alloc(&load->arena, count, sizeof *plans);
    if (!plans)
        return ax_fail_memory();
    for (size_t i = 0; i < plugins->count; i++) {
        const accel_device *refuser;
        for (size_t at = 0; at < count; at++)
            plans[at] = (ax_copy_plan){devices[at], load, plugins->items[i]};
        accel_status status = ax_model_create(plans, count, &refuser, out_model);
        if (status == ACCEL_OK)
            return ax_model_explain(out_model, refusals);
        if (refuser)
            ax_set_error("cannot load %s on %s%s%s: %s", load->name, refuser->info->id,
                         i ? " through " : "", i ? plugins->items[i]->name : "",
                         accel_last_error());
        if (!refuser || status == ACCEL_ERROR_INVALID_ARGUMENT || plugins->count == 1)
            return status;
        first = i ? first : status;
        refusals =
            ax_format(&load->arena, "%s%s%s", i ? refusals : "", i ? "\n" : "", accel_last_error());
    }
    return load->arena.failed ? ax_fail_memory() : ax_fail(first, "%s", refusals);
}

static accel_status load_onto(accel_device *const *devices, size_t count, const char *path,
                              const void *data, size_t bytes, const accel_model_options *options,
                              accel_model **out_model)
{
    ax_load load = {0};
    ax_plugins plugins;
    accel_status status = ax_load_read_options(&load, options, path);
    if (status == ACCEL_OK)
        status = ax_check_devices(load.name, devices, count);
    if (status == ACCEL_OK)
        status = ax_load_check_backends(&load, devices[0]->inventory->scan.context);
    if (status == ACCEL_OK)
        status = ax_load_open_file(&load, path, data, bytes);
    if (status == ACCEL_OK)
        status = find_plugins(&load, devices, count, &plugins);
    if (status == ACCEL_OK)
        status = try_plugins(&load, devices, count, &plugins, out_model);
    ax_load_free(&load);
    return status;
}

accel_status accel_model_load(accel_device *const *devices, size_t device_count, const char *path,
                              const accel_model_options *options, accel_model **out_model)
{
    AX_BEGIN(path, out_model);
    return load_onto(devices, device_count, path, NULL, 0, options, out_model);
}

accel_status accel_model_load_memory(accel_device *const *devices, size_t device_count,
                                     const void *data, size_t data_bytes,
                                     const accel_model_options *options, accel_model **out_model)
{
    AX_BEGIN(data, out_model);
    return load_onto(devices, device_count, NULL, data, data_bytes, options, out_model);
}
