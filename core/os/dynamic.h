/* Shared objects. Nothing that is loaded here is ever unloaded: vendors' runtimes leave threads and
 * exit handlers behind, and a module's tables may be in use in another context. */
#ifndef AX_DYNAMIC_H
#define AX_DYNAMIC_H

#include "base/arena.h"

/* Loads the file at an absolute path. NULL, with the cause in *out_error, on failure; errno
 * is then 0 unless the file could not be read. */
void *ax_dynamic_load(ax_arena *arena, const char *path, const char **out_error);

typedef void ax_function(void);
ax_function *ax_dynamic_function(void *handle, const char *name);

/* The file of a library that the process already has, by its soname, which may end in '*'; or NULL.
 */
const char *ax_dynamic_loaded_path(ax_arena *arena, const char *soname);

/* The directory of libaccel's shared object; NULL when it is linked into something else. */
const char *ax_dynamic_own_directory(ax_arena *arena);

/* Whether the dynamic loader would pass over this file, as built for another processor. */
bool ax_dynamic_is_foreign(const char *path);

#endif
