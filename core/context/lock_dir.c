/* Where the lock directory is. */
#include "context/context.h"
#include "os/system.h"

#include <accel/lease.h>
#include <string.h>

/* A root's directory is named by the root's inode, so every path to the root gives the same. */
static const char *default_directory(accel_context *context)
{
    if (context->root.live)
        return ACCEL_DEFAULT_LOCK_DIR;
    const char *temporary = ax_context_setting(context, "TMPDIR");
    return ax_format(&context->arena, "%s/accel-locks-%s", temporary ? temporary : "/tmp",
                     ax_file_identity(&context->arena, context->root.fd));
}

void ax_settle_lock_dir(accel_context *context)
{
    ax_arena *arena = &context->arena;
    const char *path = context->options.lock_dir;
    /* A blank or a CR from a file of variables would name a directory that no other job looks in.
     */
    path = path ? ax_trimmed(arena, ax_skip_bom(path), strlen(ax_skip_bom(path))) : "";
    context->lock_dir_is_given = *path != '\0';
    path = *path ? path : default_directory(context);
    const char *working = *path == '/' ? NULL : ax_absolute_path(arena, ".");
    if (working)
        path = ax_format(arena, "%s/%s", working, path);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    context->options.lock_dir = ax_copy_n(arena, path, length);
}
