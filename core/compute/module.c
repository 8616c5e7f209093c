#include "check/misfit.h"
#include "compute/compute.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOG_BYTES = 64 * 1024
};
#define MAX_IMAGE_BYTES ((size_t)4 << 30)

/* Escapes the log line by line, as all outside text is. */
static void give_log(char *log, const accel_module_options *options)
{
    size_t used = 0;
    for (char *line; log && used + 1 < options->log_bytes && (line = strsep(&log, "\n"));) {
        used += strlen(accel_escape_text(line, options->log + used, options->log_bytes - used));
        if (log && used + 1 < options->log_bytes)
            options->log[used++] = '\n';
        options->log[used] = '\0';
    }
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

/* Takes over image, which has a NUL after its end. */
static accel_status load(accel_device *device, char *image, size_t bytes,
                         const accel_module_options *options, accel_module **out_module)
{
    accel_module *loaded = calloc(1, sizeof *loaded);
    char *log = calloc(1, LOG_BYTES);
    accel_status status = ACCEL_OK;
    if (!loaded || !log || !image)
        status = ax_fail_memory();
    else if (bytes == 0)
        status = explain(device, ax_fail(ACCEL_ERROR_BAD_FORMAT, "it is empty"), log);
    if (status == ACCEL_OK) {
        const char *build_options = options->build_options ? options->build_options : "";
        status = ax_table_of(device)->load_module(device->opened, image, bytes, build_options, log,
                                                  LOG_BYTES - 1, &loaded->handle);
        /* An API for many vendors takes other formats than the device's own backend does. */
        if ((status == ACCEL_ERROR_INCOMPATIBLE || status == ACCEL_ERROR_BAD_FORMAT) &&
            device->backend.plugin->table.role != ACCEL_ROLE_SECONDARY)
            ax_explain_misfit(device->scan.context, device->info, image, bytes);
        if (status != ACCEL_OK)
            explain(device, status, log);
        give_log(log, options);
    }
    free(log);
    if (status != ACCEL_OK) {
        free(loaded);
        free(image);
        return status;
    }
    loaded->references = 1;
    loaded->device = accel_device_retain(device);
    loaded->image = image;
    *out_module = loaded;
    return ACCEL_OK;
}

static accel_status prepare(const accel_device *device, const accel_module_options *options,
                            accel_module_options *ours)
{
    accel_status status = ax_read_options(ours, sizeof *ours, options, "accel_module_options");
    if (status != ACCEL_OK)
        return status;
    if (!ours->log)
        ours->log_bytes = 0;
    if (ours->log_bytes)
        *ours->log = '\0';
    return ax_is_usable(device) ? ACCEL_OK : ax_refuse(device);
}

accel_status accel_module_load_memory(accel_device *device, const void *image, size_t bytes,
                                      const accel_module_options *options,
                                      accel_module **out_module)
{
    AX_BEGIN(device, out_module);
    if (!image)
        return ax_fail_null("image");
    if (bytes > MAX_IMAGE_BYTES)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "an image of %zu bytes is past the limit of 4 GiB", bytes);
    accel_module_options ours;
    accel_status status = prepare(device, options, &ours);
    if (status != ACCEL_OK)
        return status;
    char *copy = malloc(bytes + 1);
    if (copy) {
        memcpy(copy, image, bytes);
        copy[bytes] = '\0';
    }
    return load(device, copy, bytes, &ours, out_module);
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
        status = ax_read_file(path, MAX_IMAGE_BYTES, &image, &bytes);
    if (status != ACCEL_OK)
        return status;
    status = load(device, image, bytes, &ours, out_module);
    return status == ACCEL_OK ? status : ax_fail(status, "%s: %s", path, accel_last_error());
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

static void destroy_module(ax_deferred *deferred, bool call_plugin)
{
    accel_module *loaded = AX_CONTAINER(accel_module, deferred, deferred);
    if (call_plugin)
        ax_table_of(loaded->device)->destroy_module(loaded->handle);
    free(loaded->image);
    free(loaded);
}

void accel_module_release(accel_module *loaded)
{
    if (!loaded || !ax_count_down(&loaded->references))
        return;
    accel_device *device = loaded->device;
    ax_retire(device, &loaded->deferred, destroy_module);
    accel_device_release(device);
}
