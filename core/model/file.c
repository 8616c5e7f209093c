/* Reading a model's file, and finding the plugin whose format it has. */
#include "os/file.h"
#include "base/error.h"
#include "host/entry.h"
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

/* The file is read and not mapped, so that what was checked is what the vendor gets. */
accel_status ax_model_file_read(const char *path, accel_model_file *out_file)
{
    char *data = NULL;
    size_t bytes = 0;
    accel_status status = ax_read_file(path, AX_MAX_MODEL_BYTES, &data, &bytes);
    *out_file = (accel_model_file){sizeof *out_file, 0, (uint8_t *)data, bytes, path};
    return status != ACCEL_OK || bytes ? status
                                       : ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is empty", path);
}

accel_status ax_model_file_copy(const char *name, const void *data, size_t bytes,
                                accel_model_file *out_file)
{
    *out_file = (accel_model_file){0};
    if (!bytes)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is empty", name);
    if (bytes > AX_MAX_MODEL_BYTES)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s has %zu bytes, and the limit is %zu MiB",
                       name, bytes, AX_MAX_MODEL_BYTES >> 20);
    uint8_t *copy = calloc(1, bytes + 1);
    if (!copy)
        return ax_fail_memory();
    *out_file = (accel_model_file){sizeof *out_file, 0, memcpy(copy, data, bytes), bytes, NULL};
    return ACCEL_OK;
}

static bool recognizes(const ax_plugin *plugin, const accel_model_file *file)
{
    return plugin->model.load && plugin->model.recognize(file);
}

static const ax_plugin *owner_of(const accel_context *context, const accel_model_file *file)
{
    for (size_t i = 0; i < context->plugin_count; i++)
        if (recognizes(context->plugins[i], file))
            return context->plugins[i];
    return NULL;
}

/* What people often have in place of a model, as the end of a sentence. */
static const char *mistaken_for(const accel_model_file *file)
{
    static const char *const signs[][2] = {
        {"version https://git-lfs", "; it is a Git LFS pointer, so run `git lfs pull`"},
        {"<!DOCTYPE", "; it is a web page"},
        {"<!doctype", "; it is a web page"},
        {"<html", "; it is a web page"},
        {"PK\3\4", "; it is a ZIP archive"},
        {"\x1f\x8b", "; it is compressed with gzip"},
    };
    for (size_t i = 0; i < AX_COUNT_OF(signs); i++) {
        size_t length = strlen(signs[i][0]);
        if (file->bytes >= length && memcmp(file->data, signs[i][0], length) == 0)
            return signs[i][1];
    }
    return "";
}

static accel_status not_of_format(const char *name, const accel_model_file *file,
                                  const ax_plugin *plugin)
{
    return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is not in the %s format (%s)%s", name,
                   plugin->model.format, plugin->model.extension, mistaken_for(file));
}

static accel_status of_no_format(const accel_context *context, const accel_model_file *file)
{
    ax_text known = {0};
    const ax_plugin *by_name = NULL;
    for (size_t i = 0; i < context->plugin_count; i++) {
        const ax_plugin *plugin = context->plugins[i];
        if (plugin->model.load)
            ax_text_printf(&known, "%s%s", known.length ? ", " : "", plugin->model.extension);
        if (ax_equal_folded(strrchr(file->path, '.'), plugin->model.extension))
            by_name = plugin;
    }
    ax_set_error("%s is not a model that any loaded backend runs (%s)%s", file->path,
                 known.length ? ax_text_string(&known) : "none runs models", mistaken_for(file));
    ax_text_free(&known);
    return by_name ? not_of_format(file->path, file, by_name) : ACCEL_ERROR_BAD_FORMAT;
}

accel_status accel_model_identify(accel_context *context, const char *path,
                                  const char **out_backend)
{
    AX_BEGIN(context, out_backend);
    if (!path)
        return ax_fail_null("path");
    accel_model_file file;
    accel_status status = ax_model_file_read(path, &file);
    const ax_plugin *owner = status == ACCEL_OK ? owner_of(context, &file) : NULL;
    if (owner)
        *out_backend = owner->name;
    else if (status == ACCEL_OK)
        status = of_no_format(context, &file);
    free((void *)file.data);
    return status;
}

/* What is wrong with another route than the one that the device was chosen through, or NULL. */
static const accel_reason *own_fault(const accel_device *device, const accel_route *route)
{
    return route && route != device->route && route != device->info->routes[0]
               ? ax_route_entry(route)->info.reason
               : NULL;
}

/* The first plugin that reaches the device and runs this file, or with no file any model. The one
 * that the device was chosen through comes first. */
static const ax_plugin *route_for(const accel_device *device, const accel_model_file *file)
{
    for (size_t i = 0; i <= device->info->route_count; i++) {
        const accel_route *route = i ? device->info->routes[i - 1] : device->route;
        const ax_plugin *plugin =
            ax_inventory_backend_named(device->inventory, route->backend)->plugin;
        if (!own_fault(device, route) &&
            (file ? recognizes(plugin, file) : plugin->model.load != NULL))
            return plugin;
    }
    return NULL;
}

const char *accel_device_model_extension(const accel_device *device)
{
    const ax_plugin *plugin = device ? route_for(device, NULL) : NULL;
    return plugin ? plugin->model.extension : NULL;
}

accel_status ax_model_plugin_for(const accel_device *device, const char *name,
                                 const accel_model_file *file, const ax_plugin **out_plugin)
{
    *out_plugin = route_for(device, file);
    if (*out_plugin)
        return ACCEL_OK;
    const ax_plugin *own = route_for(device, NULL);
    const ax_plugin *owner = owner_of(device->inventory->scan.context, file);
    const accel_reason *fault =
        owner ? own_fault(device, ax_route_named(device->info, owner->name)) : NULL;
    if (fault)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                       "%s needs the %s backend, which fails on %s: %s. %s", name, owner->name,
                       device->info->id, fault->message, fault->remedy);
    if (own && !owner)
        return not_of_format(name, file, own);
    if (own)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is in the %s format, but %s runs %s models (%s)",
                       name, owner->model.format, device->info->id, own->model.format,
                       own->model.extension);
    if (!owner)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "cannot load %s: no backend runs models on %s",
                       name, device->info->id);
    const char *why = ax_inventory_backend_named(device->inventory, owner->name)->info.message;
    return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s needs the %s backend, which does not reach %s%s%s",
                   name, owner->name, device->info->id, why ? ": " : "", why ? why : "");
}
