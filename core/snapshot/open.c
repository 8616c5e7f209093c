#include "snapshot/open.h"

#include "base/error.h"
#include "os/file.h"
#include "os/system.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_WRAPPING_FOLDERS = 8,
    LINK_DEPTH = 4, /* of /sys/bus/pci/devices/ADDRESS below /sys */
    START_BYTES = 4096,
};

/* ---- The folders that an archive puts around it ---- */

typedef struct children {
    char first[NAME_MAX + 1];
    size_t count;
} children;

static bool count_child(void *user, const char *name)
{
    children *found = user;
    if (*name != '.' && !ax_is_listed((const char *[]){"__MACOSX", "desktop.ini", NULL}, name) &&
        !found->count++)
        snprintf(found->first, sizeof found->first, "%s", name);
    return found->count < 2;
}

static bool has(const ax_root *root, const char *directory, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s%s", directory, name) < PATH_MAX &&
           ax_root_access(root, path) == 0;
}

/* The path of a snapshot that is all that the root holds, or NULL. */
static const char *wrapped_snapshot(ax_arena *arena, const ax_root *root)
{
    const char *path = "";
    for (int depth = 0; depth <= MAX_WRAPPING_FOLDERS; depth++) {
        if (has(root, path, AX_MANIFEST_FILE))
            return depth ? path : NULL;
        children found = {"", 0};
        int error = ax_root_list(root, depth ? path : "/", count_child, &found);
        if (error == ENOTDIR && ax_is_snapshot_file_name(path))
            return path;
        if (error || found.count != 1 ||
            ax_is_listed((const char *[]){"sys", "proc", "dev", NULL}, found.first))
            return NULL;
        path = ax_format(arena, "%s/%s", path, found.first);
    }
    return NULL;
}

/* ---- A tree that the manifest has a copy of ---- */

/* Other changes to a file's text are taken to be meant. */
static bool is_intact(const ax_root *root, const ax_tree_item *item)
{
    char text[START_BYTES + 1];
    size_t length = 0;
    if (item->type == AX_FILE_LINK)
        return ax_root_read_link(root, item->path, text) == 0;
    int error = ax_root_read(root, item->path, text, START_BYTES, &length);
    if (item->type == AX_FILE_DIRECTORY)
        return error == EISDIR;
    text[length] = '\0';
    return !error && (!strchr(text, '\r') || strchr(item->text, '\r'));
}

static bool is_all_intact(const ax_root *root, const ax_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (!is_intact(root, tree->items[i]))
            return false;
    return true;
}

/* ---- A tree that it has none of ---- */

typedef struct link_search {
    const ax_root *root;
    const char *directory;
    int depth;
    bool found;
    int shortage;
} link_search;

static bool look_for_link(void *user, const char *name)
{
    link_search *search = user;
    char path[PATH_MAX];
    char target[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", search->directory, name) >= PATH_MAX ||
        ax_equal(path, "/sys/devices"))
        return true;
    int error = ax_root_read_link(search->root, path, target);
    link_search inner = {search->root, path, search->depth + 1, error == 0, 0};
    if (error == EINVAL && search->depth < LINK_DEPTH)
        error = ax_root_list(search->root, path, look_for_link, &inner);
    search->found = inner.found;
    search->shortage = ax_is_shortage(error) ? error : inner.shortage;
    return !search->found && !search->shortage;
}

typedef struct buses {
    bool exist;
    bool lost_colons;
} buses;

static bool note_bus(void *user, const char *name)
{
    buses *found = user;
    bool is_pci = ax_starts_with(name, "pci");
    found->exist |= is_pci || ax_equal(name, "platform");
    found->lost_colons |= is_pci && !strchr(name, ':');
    return true;
}

/* A scan comes to the folders of a bus only through links. So if they were there, links were. */
static accel_status check_links(const ax_root *root, const ax_manifest *manifest, const char *path)
{
    buses found = {false, false};
    int error = ax_root_list(root, "/sys/devices", note_bus, &found);
    for (size_t i = 0; i < manifest->count; i++)
        found.exist |= ax_equal(manifest->records[i]->word[0], AX_KEPT_ERROR) &&
                       ax_starts_with(manifest->records[i]->word[1], "/sys/devices/pci");
    link_search search = {root, "/sys", 1, false, 0};
    if (found.exist && !ax_is_shortage(error))
        error = ax_root_list(root, "/sys", look_for_link, &search);
    if (search.shortage || ax_is_shortage(error))
        return ax_fail(ACCEL_ERROR_IO, "cannot read %s: %s", path,
                       ax_errno_text(search.shortage ? search.shortage : error));
    if (found.lost_colons || (found.exist && !search.found))
        return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                       "the snapshot \"%s\" has lost %s, as happens in a zip file or on Windows. "
                       "Ask for it packed with tar, or for a new one as a single file: accel-ls "
                       "--snapshot machine.txt",
                       path, found.lost_colons ? "the colons in its names" : "its symbolic links");
    return ACCEL_OK;
}

/* ---- Either form ---- */

static accel_status open_file(ax_arena *arena, const char *path, ax_root *out_root,
                              ax_manifest *out_manifest)
{
    accel_status status = ax_manifest_read(arena, path, false, out_manifest);
    if (status != ACCEL_OK)
        return status;
    if (!out_manifest->tree.count)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                       "\"%s\" is only the manifest of a snapshot; give the directory that has it",
                       path);
    int fd;
    int error = ax_file_open(path, &fd);
    if (error)
        return ax_fail(ACCEL_ERROR_IO, "cannot read %s: %s", path, ax_errno_text(error));
    *out_root = (ax_root){.fd = fd, .tree = &out_manifest->tree};
    return ACCEL_OK;
}

static accel_status open_directory(ax_arena *arena, const char *path, ax_root *root,
                                   ax_manifest *out_manifest)
{
    int error = ax_root_access(root, AX_MANIFEST_FILE);
    if (error == ENOENT)
        return ACCEL_OK;
    if (error)
        return ax_fail(ACCEL_ERROR_IO, "cannot read %s" AX_MANIFEST_FILE ": %s", path,
                       ax_errno_text(error));
    char resolved[PATH_MAX] = AX_MANIFEST_FILE;
    error = ax_root_resolve(root, AX_MANIFEST_FILE, true, NULL, resolved);
    const char *file = ax_format(arena, "%s%s", path, error ? AX_MANIFEST_FILE : resolved);
    accel_status status =
        arena->failed ? ax_fail_memory() : ax_manifest_read(arena, file, true, out_manifest);
    if (status == ACCEL_OK && !out_manifest->tree.count)
        return check_links(root, out_manifest, path);
    if (status == ACCEL_OK && !is_all_intact(root, &out_manifest->tree))
        root->tree = &out_manifest->tree;
    return status;
}

accel_status ax_snapshot_open(ax_arena *arena, const char *path, ax_root *out_root,
                              ax_manifest *out_manifest)
{
    int error = ax_root_open(path, out_root);
    const char *inner = error ? NULL : wrapped_snapshot(arena, out_root);
    if (inner) {
        ax_root_close(out_root);
        path = ax_format(arena, "%s%s", path, inner);
        error = ax_root_open(path, out_root);
    }
    if (arena->failed)
        return ax_fail_memory();
    ax_file_facts facts;
    if (error == ENOTDIR && ax_file_look(path, true, &facts) == 0 && facts.is_regular)
        return open_file(arena, path, out_root, out_manifest);
    if (error)
        return ax_fail(ACCEL_ERROR_IO, "cannot use \"%s\" as the root: %s", path,
                       error == ENOTDIR ? "it is neither a directory nor a regular file"
                                        : ax_errno_text(error));
    return open_directory(arena, path, out_root, out_manifest);
}
