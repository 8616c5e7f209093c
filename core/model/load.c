/* Loading a model onto its devices, all or none, through the first runtime that takes it. */
#include "base/error.h"
#include "model/model.h"

#include <stdlib.h>

static accel_status check_lane(ax_lane *lane)
{
    const accel_model_table *table = &lane->model->plugin->model;
    accel_status status = table->check(&lane->backend.host, lane->device->info, &lane->model->file);
    if (status != ACCEL_OK || !(table->flags & ACCEL_MODEL_ONE_PER_DEVICE))
        return status;
    lane->claimed = !atomic_exchange(&lane->device->has_model, true);
    return lane->claimed ? ACCEL_OK
                         : ax_fail(ACCEL_ERROR_BUSY, "it holds one model at a time; release the "
                                                     "one that it has, and that model's streams");
}

/* Every device is checked before the first is touched. */
static accel_status load_lanes(accel_model *model, const accel_device **out_refuser)
{
    const char *const *settings = NULL;
    ax_set_error("the %s backend gave no reason", model->plugin->name);
    accel_status status = ax_model_read_settings(model, &settings);
    for (size_t i = 0; status == ACCEL_OK && i < 2 * model->lane_count; i++) {
        ax_lane *lane = &model->lanes[i % model->lane_count];
        status = i < model->lane_count ? check_lane(lane) : ax_lane_load(lane, settings);
        *out_refuser = status == ACCEL_OK ? NULL : lane->device;
    }
    if (status == ACCEL_OK && model->lane_count == 1 && !ax_has_pipeline(model) &&
        !(model->direct_job = ax_job_create(model)))
        return ax_fail_memory();
    return status;
}

static void add_lane(accel_model *model, accel_device *device)
{
    ax_lane *lane = &model->lanes[model->lane_count++];
    lane->model = model;
    lane->device = accel_device_retain(device);
    lane->depth = 1;
    ax_scan_init(&lane->scan, device->inventory->scan.context);
    ax_backend_init(&lane->backend, &lane->scan, model->plugin);
    pthread_cond_init(&lane->has_assigned, NULL);
    pthread_cond_init(&lane->has_sent, NULL);
}

accel_status ax_model_create(const ax_load *load, const ax_plugin *plugin,
                             accel_device *const *devices, size_t count,
                             const accel_device **out_refuser, accel_model **out_model)
{
    *out_refuser = NULL;
    accel_model *model = calloc(1, sizeof *model);
    if (!model)
        return ax_fail_memory();
    model->references = 1;
    model->owners = 1;
    model->generation = ax_fork_generation;
    model->plugin = plugin;
    model->options = load->options;
    model->normalizes = load->normalizes;
    model->name = ax_copy(&model->arena, load->name);
    model->lanes = ax_alloc(&model->arena, count, sizeof *model->lanes);
    pthread_mutex_init(&model->lock, NULL);
    pthread_cond_init(&model->run_done, NULL);
    pthread_cond_init(&model->lane_unloaded, NULL);
    accel_status status = model->arena.failed ? ax_fail_memory() : ax_model_take_file(model, load);
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        add_lane(model, devices[i]);
    if (status == ACCEL_OK)
        status = load_lanes(model, out_refuser);
    if (status != ACCEL_OK) {
        accel_model_release(model);
        return status;
    }
    if (!(plugin->model.flags & ACCEL_MODEL_KEEPS_FILE))
        ax_model_drop_file(model);
    *out_model = model;
    return ACCEL_OK;
}

static accel_status check_devices(const char *name, accel_device *const *devices, size_t count)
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
    for (size_t i = 0; i < plugins->count; i++) {
        const accel_device *refuser;
        accel_status status =
            ax_model_create(load, plugins->items[i], devices, count, &refuser, out_model);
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

accel_status ax_model_explain(accel_model **model, const char *explanation)
{
    const char *own = (*model)->explanation;
    if (explanation)
        (*model)->explanation =
            ax_format(&(*model)->arena, "%s%s%s", explanation, own ? "\n" : "", own ? own : "");
    if (!(*model)->arena.failed)
        return ACCEL_OK;
    accel_model_release(*model);
    *model = NULL;
    return ax_fail_memory();
}

static accel_status load_onto(accel_device *const *devices, size_t count, const char *path,
                              const void *data, size_t bytes, const accel_model_options *options,
                              accel_model **out_model)
{
    ax_load load = {0};
    ax_plugins plugins;
    accel_status status = ax_load_read_options(&load, options, path);
    if (status == ACCEL_OK)
        status = check_devices(load.name, devices, count);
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
