/* The variables that a plugin declares, as they are now and as a snapshot kept them. */
#include "host/scan.h"

#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_declared(const ax_plugin *plugin, const char *name)
{
    for (const char *const *pattern = plugin->table.variables; pattern && *pattern; pattern++)
        if (ax_matches_pattern(name, *pattern))
            return true;
    return false;
}

const char **ax_variables_set(const ax_backend *backend, size_t *out_count)
{
    const accel_context *context = backend->scan->context;
    ax_arena *arena = &backend->scan->arena;
    const char **names = NULL;
    *out_count = 0;
    if (!backend->plugin->table.variables)
        return NULL;
    for (const char *const *item = ax_context_environment(context); *item; item++) {
        char name[128] = "";
        size_t length = strcspn(*item, "=");
        memcpy(name, *item, length < sizeof name ? length : 0);
        if (is_declared(backend->plugin, name))
            AX_APPEND(arena, names, *out_count, ax_copy(arena, name));
    }
    for (size_t i = 0; i < context->manifest.count; i++) {
        const char *const *word = context->manifest.records[i]->word;
        if (ax_equal(word[0], AX_KEPT_VARIABLE) && is_declared(backend->plugin, word[1]) &&
            !ax_context_getenv(context, word[1]))
            AX_APPEND(arena, names, *out_count, word[1]);
    }
    ax_sort(names, *out_count, compare_names);
    return names;
}

const char *ax_variables_text(const ax_backend *backend, bool as_kept)
{
    const accel_context *context = backend->scan->context;
    ax_text text = {0};
    size_t count;
    const char **names = ax_variables_set(backend, &count);
    for (size_t i = 0; i < count; i++) {
        const char *value = as_kept
                                ? ax_manifest_value(&context->manifest, AX_KEPT_VARIABLE, names[i])
                                : ax_context_variable(context, names[i]);
        if (value)
            AX_WRITE_RECORD(&text, names[i], value);
    }
    return ax_text_keep(&text, &backend->scan->arena);
}
