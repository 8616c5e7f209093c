#include "compute/module.h"

#include "base/text.h"
#include "check/misfit.h"
#include "compute/compute.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOG_BYTES = 64 * 1024,
    MAX_NAME_BYTES = 4096,
};

typedef struct loading {
    accel_module_loader loader; /* first, so that its function can find the rest */
    accel_module *module;
    uint32_t flags;
} loading;

/* Escapes the log line by line, as all outside text is. */
void ax_give_log(const char *log, const accel_module_options *options)
{
    ax_arena arena = {0};
    size_t used = 0;
    while (used + 1 < options->log_bytes) {
        size_t length = strcspn(log, "\n");
        used += strlen(accel_escape_text(ax_copy_n(&arena, log, length), options->log + used,
                                         options->log_bytes - used));
        if (!log[length] || used + 1 == options->log_bytes)
            break;
        options->log[used++] = '\n';
        options->log[used] = '\0';
        log += length + 1;
    }
    ax_arena_free(&arena);
}

static accel_status explain(accel_device *device, accel_status status, const char *log)
{
    const accel_device_info *info = device->info;
    if (status == ACCEL_ERROR_INCOMPATIBLE)
        ax_set_error("it has no code that runs on %s (%s): %s",
                     info->arch ? info->arch : "this device", info->name, accel_last_error());
    if (*log)
        ax_set_error("%s\n%s", accel_last_error(), log);
    return ax_note_failure(device, status, "loading an image");
}

static const char *cache_directory(const accel_module_loader *loader)
{
    const loading *l = (const loading *)loader;
    const accel_device *device = l->module->device;
    if (l->flags & ACCEL_MODULE_NO_CACHE)
        return NULL;
    return ax_cache_directory(&l->module->arena, device->scan.context, device->backend.plugin,
                              "kernels");
}

static accel_status call_plugin(accel_module *loaded, const ax_image *image, char *log)
{
    accel_device *device = loaded->device;
    const ax_plugin *plugin = device->backend.plugin;
    const accel_module_file *file = &image->file;
    if (!file->bytes)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT, "it is empty");
    loading l = {{sizeof l.loader, 0, file, ax_format_of(plugin, file), image->build_options, log,
                  LOG_BYTES - 1, cache_directory},
                 loaded,
                 image->flags};
    accel_status status = plugin->modules.load
                              ? plugin->modules.load(device->opened, &l.loader, &loaded->handle)
                              : plugin->compute.load_module(device->opened, file->data, file->bytes,
                                                            image->build_options, log,
                                                            LOG_BYTES - 1, &loaded->handle);
    /* An API for many vendors takes other formats than the device's own backend does. */
    if ((status == ACCEL_ERROR_INCOMPATIBLE || status == ACCEL_ERROR_BAD_FORMAT) &&
        plugin->table.role != ACCEL_ROLE_SECONDARY)
        ax_explain_misfit(device->scan.context, device->info, file->data, file->bytes);
    loaded->info = (accel_module_info){.struct_size = sizeof loaded->info,
                                       .from_cache = l.loader.from_cache != 0,
                                       .format = l.loader.format};
    return status;
}

static void free_module(accel_module *loaded)
{
    ax_arena_free(&loaded->arena);
    free(loaded->image);
    free(loaded);
}

accel_status ax_module_load(accel_device *device, const ax_image *image,
                            const accel_module_options *options, accel_module **out_module)
{
    accel_module *loaded = calloc(1, sizeof *loaded);
    char *log = loaded ? calloc(1, LOG_BYTES) : NULL;
    if (!log) {
        free(loaded);
        free((void *)image->file.data);
        return ax_fail_memory();
    }
    *loaded = (accel_module){.references = 1, .device = device, .image = (void *)image->file.data};
    accel_status status = call_plugin(loaded, image, log);
    if (status == ACCEL_OK) {
        loaded->info.name = ax_escaped(&loaded->arena, image->file.name, MAX_NAME_BYTES);
        loaded->log = ax_copy(&loaded->arena, log);
    } else {
        explain(device, status, log);
    }
    ax_give_log(log, options);
    free(log);
    if (status != ACCEL_OK) {
        free_module(loaded);
        return status;
    }
    if (loaded->arena.failed) {
        ax_module_retire(loaded);
        return ax_fail_memory();
    }
    accel_device_retain(device);
    *out_module = loaded;
    return ACCEL_OK;
}

static accel_status prepare(const accel_device *device, const accel_module_options *options,
                            accel_module_options *ours)
{
    accel_status status = ax_read_module_options(ours, options);
    return status != ACCEL_OK || ax_is_usable(device) ? status : ax_refuse(device);
}

accel_status accel_module_load_memory(accel_device *device, const void *image, size_t bytes,
                                      const accel_module_options *options,
                                      accel_module **out_module)
{
    AX_BEGIN(device, out_module);
    if (!image)
        return ax_fail_null("image");
    accel_module_options ours;
    char *copy = NULL;
    accel_status status = prepare(device, options, &ours);
    if (status == ACCEL_OK)
        status = ax_copy_image(image, bytes, &copy);
    if (status != ACCEL_OK)
        return status;
    accel_module_file file = {sizeof file, false, AX_UNNAMED_IMAGE, copy, bytes};
    return ax_module_load(device, &(ax_image){file, ours.build_options, ours.flags}, &ours,
                          out_module);
}

accel_status accel_module_load(accel_device *device, const char *path,
                               const accel_module_options *options, accel_module **out_module)
{
    AX_BEGIN(device, out_module);
    if (!path)
        return ax_fail_null("path");
    accel_module_options ours;
    char *image = NULL;
    size_t bytes = 0;
    accel_status status = prepare(device, options, &ours);
    if (status == ACCEL_OK)
        status = ax_read_file(path, AX_MAX_IMAGE_BYTES, &image, &bytes);
    if (status != ACCEL_OK)
        return status;
    accel_module_file file = {sizeof file, true, path, image, bytes};
    status = ax_module_load(device, &(ax_image){file, ours.build_options, ours.flags}, &ours,
                            out_module);
    return status == ACCEL_OK ? status : ax_fail(status, "%s: %s", path, accel_last_error());
}

int32_t accel_device_takes_format(const accel_device *device, const char *format)
{
    const accel_capabilities *can = accel_device_capabilities(device);
    return can && format && ax_is_listed(can->formats, format);
}

const accel_module_info *accel_module_get_info(const accel_module *loaded)
{
    return loaded ? &loaded->info : NULL;
}

accel_status accel_device_test_image(accel_device *device, const void **out_image,
                                     size_t *out_bytes)
{
    if (out_bytes)
        *out_bytes = 0;
    AX_BEGIN(device, out_image);
    if (!out_bytes)
        return ax_fail_null("out_bytes");
    if (!ax_is_usable(device))
        return ax_refuse(device);
    return ax_result(device, ax_table_of(device)->test_image(device->opened, out_image, out_bytes),
                     "making the test kernels");
}

accel_module *accel_module_retain(accel_module *loaded)
{
    if (loaded)
        ax_count_up(&loaded->references);
    return loaded;
}

static void destroy_module(ax_deferred *deferred, bool may_call_plugin)
{
    accel_module *loaded = AX_CONTAINER(accel_module, deferred, deferred);
    if (may_call_plugin)
        ax_table_of(loaded->device)->destroy_module(loaded->handle);
    free_module(loaded);
}

void ax_module_retire(accel_module *loaded)
{
    ax_retire(loaded->device, &loaded->deferred, destroy_module);
}

void accel_module_release(accel_module *loaded)
{
    if (!loaded || !ax_count_down(&loaded->references))
        return;
    accel_device *device = loaded->device;
    ax_module_retire(loaded);
    accel_device_release(device);
}
