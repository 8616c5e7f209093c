#include "lease/isolation.h"

#include <accel/lease.h>
#include <string.h>

enum {
    MAX_MOUNT_TABLE_BYTES = 4 << 20,
    /* The fields of a line of mountinfo. */
    MOUNT_ROOT = 3,
    MOUNT_POINT = 4,
};

typedef struct mount_search {
    ax_arena *arena;
    const char *path;
    const char *point; /* of the innermost mount that holds path */
    bool is_new;       /* that is a new file system, and not all or part of the host's */
} mount_search;

static bool take_mounts(void *user, const char *text)
{
    mount_search *search = user;
    size_t line_count;
    const char **lines = ax_split(search->arena, text, "\n", &line_count);
    for (size_t i = 0, count; i < line_count; i++) {
        const char **fields = ax_split(search->arena, lines[i], " ", &count);
        const char *point = count > MOUNT_POINT ? fields[MOUNT_POINT] : "?";
        size_t length = strlen(point);
        bool holds = ax_starts_with(search->path, point) &&
                     (length == 1 || !search->path[length] || search->path[length] == '/');
        if (holds && (!search->point || length >= strlen(search->point))) {
            search->point = point;
            search->is_new = ax_equal(fields[MOUNT_ROOT], "/") && !strstr(lines[i], " - devtmpfs ");
        }
    }
    return true;
}

/* A host's /run/lock is often a file system of its own, so one that is mounted there, or on the
 * directory itself, counts as the host's. The table names users' directories, so it is not copied
 * into snapshots. */
const char *ax_private_mount(ax_scan *scan, const char *path)
{
    static const char *const made_afresh[] = {"/run", "/tmp", "/var/tmp", "/dev", NULL};
    const ax_root *root = &scan->context->root;
    char resolved[PATH_MAX];
    mount_search search = {
        &scan->arena, .path = ax_root_resolve(root, path, true, NULL, resolved) ? path : resolved};
    ax_note_shortage(scan, ax_root_read_lines(root, "/proc/self/mountinfo", MAX_MOUNT_TABLE_BYTES,
                                              take_mounts, &search));
    bool is_own =
        ax_equal(search.point, "/") || (search.is_new && ax_is_listed(made_afresh, search.point));
    return is_own ? search.point : NULL;
}

/* A node that was bound in is the host's, and one that was made in the container is not. Where the
 * mounts do not show it, a pin of someone else's does. */
static bool shares_a_node(ax_scan *scan, const ax_pins *pins)
{
    for (size_t i = 0; i < pins->count; i++) {
        const ax_anchor *anchor = pins->anchors[i];
        if (anchor->is_node && (anchor->has_pins || !ax_private_mount(scan, anchor->path)))
            return true;
    }
    return false;
}

const char *ax_isolation_note(ax_arena *arena, const ax_transaction *transaction)
{
    const accel_context *context = transaction->context;
    const char *path = context->options.lock_dir;
    /* Whoever names a directory elsewhere has chosen whom to share with. */
    if (!transaction->count || !context->root.live || !ax_starts_with(path, "/run/"))
        return NULL;
    ax_scan scan;
    ax_scan_init(&scan, (accel_context *)context);
    const ax_claim *claim = transaction->bids[0].claim; /* all are of one backend */
    bool is_alone = claim && ax_in_container(&scan) && ax_private_mount(&scan, path) &&
                    !shares_a_node(&scan, &claim->pins);
    arena->failed |= scan.arena.failed;
    ax_scan_free(&scan);
    if (!is_alone)
        return NULL;
    path = ax_escaped(arena, path, PATH_MAX);
    return ax_format(arena,
                     "this container shares neither its lock directory nor a control node with the "
                     "host, so a job outside it may get the same device. If any uses it, start the "
                     "container with -v " ACCEL_DEFAULT_LOCK_DIR ":%s",
                     path ? path : "");
}
