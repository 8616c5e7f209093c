/* Where plugins keep what they have compiled. */
#include "base/error.h"
#include "base/text.h"
#include "context/context.h"
#include "os/file.h"

const char *ax_cache_directory(ax_arena *arena, const accel_context *context,
                               const ax_plugin *plugin, const char *what)
{
    const char *cache = ax_context_setting(context, "XDG_CACHE_HOME");
    const char *home = ax_context_setting(context, "HOME");
    if (!ax_starts_with(cache, "/"))
        cache = ax_starts_with(home, "/") ? ax_format(arena, "%s/.cache", home) : NULL;
    if (!cache)
        return NULL;
    const char *ours = ax_format(arena, "%s/accel", cache);
    const char *path = ax_format(arena, "%s/%s", ours, plugin->name);
    if (arena->failed)
        return NULL;
    /* What is kept is code, so nobody else may be able to replace it. */
    ax_make_own_directory(cache);
    int error = ax_make_own_directory(ours);
    error = error ? error : ax_make_own_directory(path);
    if (error)
        ax_log(context, ACCEL_LOG_WARNING, "compiled %s cannot be kept in %s: %s", what, path,
               ax_errno_text(error));
    return error ? NULL : path;
}
