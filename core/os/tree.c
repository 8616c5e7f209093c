#include "os/tree.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* The position of the first item that does not come before path. */
static size_t position_of(const ax_tree *tree, const char *path)
{
    size_t low = 0;
    for (size_t high = tree->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(tree->items[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ax_tree_item *ax_tree_find(const ax_tree *tree, const char *path)
{
    static ax_tree_item top = {"/", AX_FILE_DIRECTORY, ""};
    if (!*path || ax_equal(path, "/"))
        return &top;
    size_t position = position_of(tree, path);
    return position < tree->count && ax_equal(tree->items[position]->path, path)
               ? tree->items[position]
               : NULL;
}

static bool has_place_for(const ax_tree *tree, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (*path != '/' || strlen(path) >= PATH_MAX || strstr(path, "//") || ax_equal(slash, "/") ||
        ax_equal(slash, "/.") || ax_equal(slash, "/.."))
        return false;
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
    const ax_tree_item *directory = ax_tree_find(tree, parent);
    return directory && directory->type == AX_FILE_DIRECTORY;
}

void ax_tree_add(ax_arena *arena, ax_tree *tree, ax_tree_item item)
{
    if (ax_tree_find(tree, item.path) || !has_place_for(tree, item.path))
        return;
    size_t position = position_of(tree, item.path);
    size_t count = tree->count;
    ax_tree_item *copy = ax_alloc(arena, 1, sizeof *copy);
    if (!copy)
        return;
    *copy = (ax_tree_item){ax_copy(arena, item.path), item.type, ax_copy(arena, item.text)};
    if (!arena->failed)
        AX_APPEND(arena, tree->items, tree->count, copy);
    if (tree->count == count)
        return;
    memmove(tree->items + position + 1, tree->items + position,
            (count - position) * sizeof(ax_tree_item *));
    tree->items[position] = copy;
}

void ax_tree_list(const ax_tree *tree, const char *path, bool (*take)(void *user, const char *name),
                  void *user)
{
    char prefix[PATH_MAX + 1];
    size_t length = (size_t)snprintf(prefix, sizeof prefix, "%s/", path[1] ? path : "");
    for (size_t i = position_of(tree, prefix);
         i < tree->count && ax_starts_with(tree->items[i]->path, prefix); i++) {
        const char *name = tree->items[i]->path + length;
        if (!strchr(name, '/') && !take(user, name))
            return;
    }
}
