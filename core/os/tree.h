/* A tree of files in memory, which a root can have in place of a directory. Paths are absolute,
 * have no link in them and no closing slash. The top is always there, and is not an item. */
#ifndef AX_TREE_H
#define AX_TREE_H

#include "base/arena.h"

typedef enum ax_file_type {
    AX_FILE_DIRECTORY,
    AX_FILE_LINK,
    AX_FILE_OTHER,
} ax_file_type;

typedef struct ax_tree_item {
    const char *path;
    ax_file_type type;
    const char *text; /* a file's contents or a link's target; never NULL */
} ax_tree_item;

typedef struct ax_tree {
    ax_tree_item **items; /* sorted by path, so each comes after its directory */
    size_t count;
} ax_tree;

/* NULL if there is none. */
ax_tree_item *ax_tree_find(const ax_tree *tree, const char *path);

/* Adds a copy, unless the path is taken or is not that of a name in one of the directories. */
void ax_tree_add(ax_arena *arena, ax_tree *tree, ax_tree_item item);

/* Gives each name in a directory, for as long as take returns true. */
void ax_tree_list(const ax_tree *tree, const char *path, bool (*take)(void *user, const char *name),
                  void *user);

#endif
