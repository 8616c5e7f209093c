/* A caller's options, and the "BACKEND.KEY=VALUE" settings among them. */
#include "base/error.h"
#include "model/model.h"

#include <math.h>
#include <string.h>

enum {
    DEFAULT_FRAME_TIMEOUT_MS = 10000
};

accel_status ax_load_read_options(ax_load *load, const accel_model_options *given, const char *path)
{
    accel_model_options *options = &load->options;
    accel_status status = ax_read_options(options, sizeof *options, given, "accel_model_options");
    if (status != ACCEL_OK)
        return status;
    load->name = options->name ? options->name : path ? path : "the model";
    if (!options->frame_timeout_ms)
        options->frame_timeout_ms = DEFAULT_FRAME_TIMEOUT_MS;
    for (size_t i = 0; i < AX_COUNT_OF(options->pixel_mean); i++) {
        if (!isfinite(options->pixel_mean[i]) || !isfinite(options->pixel_std[i]))
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "pixel_mean and pixel_std must be finite");
        load->normalizes |= options->pixel_mean[i] != 0 || options->pixel_std[i] != 0;
    }
    if (options->precision < ACCEL_PRECISION_MODEL || options->precision > ACCEL_PRECISION_REDUCED)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%d is not a precision", options->precision);
    return ax_check_flags(options->flags, ACCEL_LOAD_NO_CACHE | ACCEL_LOAD_RAW_OUTPUTS,
                          "accel_model_options");
}

/* "; did you mean X?", or else a list of all. */
static const char *suggest(ax_arena *arena, const char *word, const char *const *known,
                           size_t count, const char *before_list)
{
    const char *nearest = ax_nearest(word, known, count);
    if (nearest)
        return ax_format(arena, "; did you mean %s?", nearest);
    ax_text list = {0};
    for (size_t i = 0; i < count; i++)
        ax_text_printf(&list, "%s%s", i ? ", " : "", known[i]);
    return ax_format(arena, "; %s %s", before_list, count ? ax_text_keep(&list, arena) : "none");
}

/* One that is installed and not loaded exists too. */
static accel_status check_backend(ax_arena *arena, const accel_context *context, const char *name,
                                  const char *what)
{
    const char **known = NULL;
    size_t count = 0;
    for (size_t i = 0; i < context->plugin_count; i++) {
        if (ax_equal_folded(context->plugins[i]->name, name))
            return ACCEL_OK;
        if (context->plugins[i]->model.load)
            AX_APPEND(arena, known, count, context->plugins[i]->name);
    }
    const char *help = suggest(arena, name, known, count, "those that run models are");
    return arena->failed
               ? ax_fail_memory()
               : ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                         "%s names \"%.64s\", but there is no such backend%s", what, name, help);
}

accel_status ax_load_check_backends(ax_load *load, const accel_context *context)
{
    ax_arena *arena = &load->arena;
    accel_model_options *options = &load->options;
    accel_status status = ACCEL_OK;
    if (options->runtime) {
        options->runtime = ax_trimmed(arena, options->runtime, strlen(options->runtime));
        status = check_backend(arena, context, options->runtime, "the runtime");
    }
    for (const char *const *item = options->settings; status == ACCEL_OK && item && *item; item++) {
        size_t length = strcspn(*item, ".=");
        if ((*item)[length] != '.' || !strchr(*item, '='))
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                           "the setting \"%.64s\" is not of the form BACKEND.KEY=VALUE", *item);
        status = check_backend(arena, context, ax_trimmed(arena, *item, length),
                               ax_format(arena, "the setting \"%.64s\"", *item));
    }
    return status;
}

accel_status ax_model_read_settings(accel_model *model, const ax_plugin *plugin,
                                    const char *const **out_values)
{
    ax_arena *arena = &model->arena;
    const char *const *keys = plugin->model.settings;
    size_t count = 0;
    while (keys && keys[count])
        count++;
    const char **values = ax_alloc(arena, count + 1, sizeof *values);
    if (!values)
        return ax_fail_memory();
    for (const char *const *item = model->options.settings; item && *item; item++) {
        const char *equals = strchr(*item, '=');
        const char *dot = strchr(*item, '.');
        if (!ax_equal_folded(ax_trimmed(arena, *item, (size_t)(dot - *item)), plugin->name))
            continue;
        const char *key = ax_trimmed(arena, dot + 1, (size_t)(equals - dot - 1));
        size_t at = 0;
        while (at < count && !ax_equal_folded(keys[at], key))
            at++;
        if (at == count) {
            const char *help = suggest(arena, key, keys, count, "it has");
            return arena->failed
                       ? ax_fail_memory()
                       : ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s has no setting \"%.64s\"%s",
                                 plugin->name, key, help);
        }
        values[at] = ax_trimmed(arena, equals + 1, strlen(equals + 1));
    }
    *out_values = values;
    return arena->failed ? ax_fail_memory() : ACCEL_OK;
}
