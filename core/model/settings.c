/* A caller's "BACKEND.KEY=VALUE" settings. */
#include "base/error.h"
#include "model/model.h"

#include <string.h>

static accel_status no_such_key(accel_model *model, const char *key)
{
    const char *const *keys = model->plugin->model.settings;
    ax_text known = {0};
    for (size_t i = 0; keys && keys[i]; i++)
        ax_text_printf(&known, "%s%s", i ? ", " : "", keys[i]);
    return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s has no setting \"%.64s\"; it has %s",
                   model->plugin->name, key,
                   known.length ? ax_text_keep(&known, &model->arena) : "none");
}

accel_status ax_model_read_settings(accel_model *model, const char *const **out_values)
{
    ax_arena *arena = &model->arena;
    const char *const *keys = model->plugin->model.settings;
    size_t count = 0;
    while (keys && keys[count])
        count++;
    const char **values = ax_alloc(arena, count + 1, sizeof *values);
    if (!values)
        return ax_fail_memory();
    for (const char *const *item = model->options.settings; item && *item; item++) {
        const char *equals = strchr(*item, '=');
        const char *dot = equals ? memchr(*item, '.', (size_t)(equals - *item)) : NULL;
        if (!dot)
            return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                           "the setting \"%.64s\" is not of the form BACKEND.KEY=VALUE", *item);
        if (!ax_equal_folded(ax_trimmed(arena, *item, (size_t)(dot - *item)), model->plugin->name))
            continue;
        const char *key = ax_trimmed(arena, dot + 1, (size_t)(equals - dot - 1));
        size_t at = 0;
        while (at < count && !ax_equal_folded(keys[at], key))
            at++;
        if (at == count)
            return arena->failed ? ax_fail_memory() : no_such_key(model, key);
        values[at] = ax_trimmed(arena, equals + 1, strlen(equals + 1));
    }
    *out_values = values;
    return arena->failed ? ax_fail_memory() : ACCEL_OK;
}
