/* A model in several files, one for each vendor: reading them, and giving each device its own. */
#include "base/error.h"
#include "model/model.h"

#include <string.h>

enum {
    MAX_FILES = 64
};

static bool has_pixels(const accel_model_source *source)
{
    bool has = false;
    for (size_t i = 0; i < AX_COUNT_OF(source->pixel_mean); i++)
        has |= source->pixel_mean[i] != 0 || source->pixel_std[i] != 0;
    return has;
}

static accel_status open_one(ax_load *load, const accel_context *context,
                             const accel_model_source *source, const accel_model_options *options)
{
    accel_status status = ax_load_read_options(load, options, source->path);
    if (status == ACCEL_OK && has_pixels(source)) {
        accel_model_options own = load->options;
        own.struct_size = sizeof own;
        memcpy(own.pixel_mean, source->pixel_mean, sizeof own.pixel_mean);
        memcpy(own.pixel_std, source->pixel_std, sizeof own.pixel_std);
        status = ax_load_read_options(load, &own, source->path);
    }
    load->name = source->path;
    if (status == ACCEL_OK)
        status = ax_load_check_backends(load, context);
    if (status == ACCEL_OK)
        status = ax_load_open_file(load, source->path, NULL, 0);
    return status == ACCEL_OK ? ax_load_check_format(load, context) : status;
}

/* Adds this thread's last error to a list, which may be NULL. */
static const char *add_error(ax_arena *arena, const char *list, const char *joint)
{
    return ax_format(arena, "%s%s%s", list ? list : "", list ? joint : "", accel_last_error());
}

accel_status ax_loads_open(ax_loads *loads, const accel_context *context,
                           const accel_model_source *sources, size_t count,
                           const accel_model_options *options)
{
    if (!sources || !count || count > MAX_FILES)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "a model has from 1 to %d files, not %zu",
                       MAX_FILES, sources ? count : 0);
    if (!(loads->items = ax_alloc(&loads->arena, count, sizeof *loads->items)))
        return ax_fail_memory();
    accel_status first = ACCEL_OK;
    for (size_t i = 0; i < count; i++) {
        if (!sources[i].path)
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "the path of file %zu is NULL", i);
        ax_load *load = &loads->items[loads->count++];
        accel_status status = open_one(load, context, &sources[i], options);
        if (status == ACCEL_OK)
            continue;
        if (status != ACCEL_ERROR_IO && status != ACCEL_ERROR_BAD_FORMAT)
            return status;
        first = first ? first : status;
        loads->absent = add_error(&loads->arena, loads->absent, "; ");
        ax_load_free(load);
        *load = (ax_load){0};
        loads->count--;
    }
    if (loads->arena.failed)
        return ax_fail_memory();
    return loads->count ? ACCEL_OK : ax_fail(first, "%s", loads->absent);
}

void ax_loads_free(ax_loads *loads)
{
    for (size_t i = 0; i < loads->count; i++)
        ax_load_free(&loads->items[i]);
    ax_arena_free(&loads->arena);
}

static bool passes_check(const ax_load *load, const accel_device *device, const ax_plugin *plugin)
{
    ax_scan scan;
    ax_backend backend;
    ax_scan_init(&scan, device->inventory->scan.context);
    ax_backend_init(&backend, &scan, plugin);
    bool passes = plugin->model.check(&backend.host, device->info, &load->file) == ACCEL_OK;
    ax_scan_free(&scan);
    return passes;
}

const ax_load *ax_loads_find(const ax_loads *loads, const accel_device *device,
                             const ax_plugin *plugin)
{
    const ax_load *unfit = loads->items;
    for (size_t i = 0; i < loads->count; i++) {
        const ax_load *load = &loads->items[i];
        if (!ax_recognizes(plugin, &load->file))
            continue;
        if (loads->count == 1 || passes_check(load, device, plugin))
            return load;
        unfit = load;
    }
    return unfit;
}

/* False, with the reason as this thread's error, if no file is for the device. */
static bool make_plan(ax_loads *loads, accel_device *device, ax_copy_plan *out_plan)
{
    const char *misfit = NULL;
    for (ax_load *load = loads->items; load < loads->items + loads->count; load++) {
        ax_plugins plugins;
        if (ax_model_plugins_for(load, device, &plugins) != ACCEL_OK)
            continue;
        for (size_t i = 0; i < plugins.count; i++) {
            *out_plan = (ax_copy_plan){device, load, plugins.items[i]};
            if (passes_check(load, device, plugins.items[i]))
                return true;
            misfit = ax_format(&loads->arena, "cannot run %s: %s", load->name, accel_last_error());
        }
    }
    ax_set_error("%s", misfit
                           ? misfit
                           : ax_explain_no_file(&loads->arena, accel_device_model_extension(device),
                                                loads->absent));
    return false;
}

static accel_status load_mixed(ax_loads *loads, accel_device *const *devices, size_t device_count,
                               accel_model **out_model)
{
    ax_copy_plan *plans = ax_alloc(&loads->arena, device_count, sizeof *plans);
    const char *left_out = NULL;
    size_t count = 0;
    for (size_t i = 0; plans && i < device_count; i++) {
        if (make_plan(loads, devices[i], &plans[count])) {
            count++;
            continue;
        }
        ax_set_error("%s is left out: %s", devices[i]->info->id, accel_last_error());
        left_out = add_error(&loads->arena, left_out, "\n");
    }
    bool has_failed = !plans || loads->arena.failed;
    for (size_t i = 0; i < loads->count; i++)
        has_failed |= loads->items[i].arena.failed;
    if (has_failed)
        return ax_fail_memory();
    if (!count)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "no device can run any of the files:\n%s",
                       left_out);
    const accel_device *refuser;
    accel_status status = ax_model_create(plans, count, &refuser, out_model);
    for (size_t i = 0; i < count; i++)
        if (plans[i].device == refuser)
            ax_set_error("cannot load %s on %s: %s", plans[i].load->name, plans[i].device->info->id,
                         accel_last_error());
    return status == ACCEL_OK ? ax_model_explain(out_model, left_out) : status;
}

accel_status accel_model_load_mixed(accel_device *const *devices, size_t device_count,
                                    const accel_model_source *sources, size_t source_count,
                                    const accel_model_options *options, accel_model **out_model)
{
    AX_BEGIN(sources, out_model);
    ax_loads loads = {0};
    accel_status status = ax_check_devices("the model", devices, device_count);
    if (status == ACCEL_OK)
        status = ax_loads_open(&loads, devices[0]->inventory->scan.context, sources, source_count,
                               options);
    if (status == ACCEL_OK)
        status = load_mixed(&loads, devices, device_count, out_model);
    ax_loads_free(&loads);
    return status;
}
