/* Reading a model's file, and finding the plugin whose format it has. */
#include "os/file.h"
#include "base/error.h"
#include "host/entry.h"
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

enum {
    FILE_ALIGNMENT = 16
};

accel_status ax_load_open_file(ax_load *load, const char *path, const void *data, size_t bytes)
{
    if (path)
        return ax_model_file_map(path, &load->file);
    if (!bytes)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is empty", load->name);
    if (bytes > AX_MAX_MODEL_BYTES)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s has %zu bytes, and the limit is %zu MiB",
                       load->name, bytes, AX_MAX_MODEL_BYTES >> 20);
    if ((uintptr_t)data % FILE_ALIGNMENT) {
        char *room = ax_alloc(&load->arena, 1, bytes + FILE_ALIGNMENT);
        if (!room)
            return ax_fail_memory();
        data = memcpy(room + -(uintptr_t)room % FILE_ALIGNMENT, data, bytes);
    }
    load->file = (accel_model_file){sizeof load->file, 0, data, bytes, NULL};
    return ACCEL_OK;
}

void ax_load_free(ax_load *load)
{
    if (load->file.path)
        ax_model_file_unmap(&load->file);
    ax_arena_free(&load->arena);
}

/* Unless its runtime goes by the path, a plugin gets a copy, so that what was checked is what the
 * vendor gets. */
accel_status ax_source_take_file(ax_source *source, ax_arena *arena, const ax_load *load)
{
    const char *path = ax_copy(arena, load->file.path);
    if (arena->failed)
        return ax_fail_memory();
    char *data = NULL;
    size_t bytes = load->file.bytes;
    accel_status status = ACCEL_OK;
    source->is_mapped = path && (source->plugin->model.flags & ACCEL_MODEL_READS_PATH);
    if (source->is_mapped) {
        ax_file_look(path, true, &source->facts);
        status = ax_model_file_map(path, &source->file);
    } else {
        if (path)
            status = ax_read_file(path, AX_MAX_MODEL_BYTES, &data, &bytes);
        else if ((data = calloc(1, bytes + 1)))
            memcpy(data, load->file.data, bytes);
        else
            status = ax_fail_memory();
        source->file = (accel_model_file){sizeof source->file, 0, (uint8_t *)data, bytes, path};
    }
    if (status == ACCEL_OK && !(source->file.bytes && ax_recognizes(source->plugin, &source->file)))
        return ax_fail(ACCEL_ERROR_IO, "%s changed while it was being loaded", load->name);
    return status;
}

void ax_source_drop_file(ax_source *source)
{
    if (source->is_mapped)
        ax_model_file_unmap(&source->file);
    free((void *)source->file.data);
    source->file = (accel_model_file){0};
}

accel_status ax_source_check_file(const ax_source *source)
{
    const ax_file_facts *then = &source->facts;
    ax_file_facts now;
    if (!source->is_mapped ||
        (!ax_file_look(source->file.path, true, &now) && now.inode == then->inode &&
         now.size_bytes == then->size_bytes && now.modified_ns == then->modified_ns))
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_IO, "%s has changed since it was loaded", source->name);
}

static accel_status not_of_format(const char *name, const accel_model_file *file,
                                  const ax_plugin *plugin)
{
    return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is not in the %s format (%s)%s", name,
                   plugin->model.format, plugin->model.extension, ax_mistaken_for(file));
}

static accel_status of_no_format(const accel_context *context, const accel_model_file *file)
{
    ax_text known = {0};
    const ax_plugin *by_name = ax_plugin_by_extension(context, file->path);
    for (size_t i = 0; i < context->plugin_count; i++) {
        const ax_plugin *plugin = context->plugins[i];
        if (plugin->model.load)
            ax_text_printf(&known, "%s%s", known.length ? ", " : "", plugin->model.extension);
    }
    ax_set_error("%s is not a model that any loaded backend runs (%s)%s", file->path,
                 known.length ? ax_text_string(&known) : "none runs models", ax_mistaken_for(file));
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
    accel_status status = ax_model_file_map(path, &file);
    const ax_plugin *owner = status == ACCEL_OK ? ax_model_owner(context, &file) : NULL;
    if (owner)
        *out_backend = owner->name;
    else if (status == ACCEL_OK)
        status = of_no_format(context, &file);
    ax_model_file_unmap(&file);
    return status;
}

accel_status ax_load_check_format(const ax_load *load, const accel_context *context)
{
    const char *runtime = load->options.runtime;
    if (!runtime)
        return ax_model_owner(context, &load->file) ? ACCEL_OK : of_no_format(context, &load->file);
    const ax_plugin *plugin = ax_plugin_named(context, runtime);
    if (!plugin || !plugin->model.load)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "cannot load %s: the %s backend %s", load->name,
                       runtime, plugin ? "runs no models" : "is not loaded");
    return ax_recognizes(plugin, &load->file) ? ACCEL_OK
                                              : not_of_format(load->name, &load->file, plugin);
}

/* What is wrong with another route than the one that the device was chosen through, or NULL. */
static const accel_reason *own_fault(const accel_device *device, const accel_route *route)
{
    return route && route != device->route && route != device->info->routes[0]
               ? ax_route_entry(route)->info.reason
               : NULL;
}

static const ax_plugin *plugin_of(const accel_device *device, const accel_route *route)
{
    return ax_inventory_backend_named(device->inventory, route->backend)->plugin;
}

/* The first plugin that reaches the device and runs models. The one that the device was chosen
 * through comes first. */
static const ax_plugin *usual_plugin(const accel_device *device)
{
    for (size_t i = 0; i <= device->info->route_count; i++) {
        const accel_route *route = i ? device->info->routes[i - 1] : device->route;
        if (!own_fault(device, route) && plugin_of(device, route)->model.load)
            return plugin_of(device, route);
    }
    return NULL;
}

const char *accel_device_model_extension(const accel_device *device)
{
    const ax_plugin *plugin = device ? usual_plugin(device) : NULL;
    return plugin ? plugin->model.extension : NULL;
}

/* owner knows the file's format, if any plugin does, and has no route to the device. */
static accel_status explain_no_route(const ax_load *load, const accel_device *device,
                                     const ax_plugin *owner)
{
    const char *name = load->name;
    const char *id = device->info->id;
    const ax_plugin *own = load->options.runtime ? NULL : usual_plugin(device);
    if (own && !owner)
        return not_of_format(name, &load->file, own);
    if (own)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is in the %s format, but %s runs %s models (%s)",
                       name, owner->model.format, id, own->model.format, own->model.extension);
    if (!owner)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "cannot load %s: no backend runs models on %s",
                       name, id);
    ax_scan scan;
    ax_scan_init(&scan, device->inventory->scan.context);
    const char *why = ax_fit_model(&scan, device->info, &load->file, load->options.runtime).remedy;
    why = why ? why : ax_inventory_backend_named(device->inventory, owner->name)->info.message;
    ax_set_error("%s needs the %s backend, which does not reach %s%s%s", name, owner->name, id,
                 why ? ": " : "", why ? why : "");
    ax_scan_free(&scan);
    return ACCEL_ERROR_UNSUPPORTED;
}

accel_status ax_model_plugins_for(ax_load *load, const accel_device *device,
                                  ax_plugins *out_plugins)
{
    const accel_context *context = device->inventory->scan.context;
    const char *runtime = load->options.runtime;
    *out_plugins = (ax_plugins){0};
    accel_status status = runtime ? ax_load_check_format(load, context) : ACCEL_OK;
    if (status != ACCEL_OK)
        return status;
    /* To choose a device through a route that runs the file is to name that runtime. */
    if (!runtime && ax_recognizes(plugin_of(device, device->route), &load->file))
        runtime = device->route->backend;
    size_t count;
    const accel_route **routes =
        ax_model_routes(&load->arena, context, device->info, &load->file, runtime, &count);
    for (size_t i = 0; i < count; i++)
        if (!own_fault(device, routes[i]))
            AX_APPEND(&load->arena, out_plugins->items, out_plugins->count,
                      plugin_of(device, routes[i]));
    if (load->arena.failed)
        return ax_fail_memory();
    if (out_plugins->count)
        return ACCEL_OK;
    if (!count)
        return explain_no_route(load, device,
                                runtime ? ax_plugin_named(context, runtime)
                                        : ax_model_owner(context, &load->file));
    const accel_reason *fault = own_fault(device, routes[0]);
    return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s needs the %s backend, which fails on %s: %s. %s",
                   load->name, routes[0]->backend, device->info->id, fault->message, fault->remedy);
}
