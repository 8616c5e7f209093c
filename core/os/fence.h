/* Having the kernel refuse some files to this thread and all that it starts, without privilege.
 * Paths are absolute and have no link in them; the files need not exist. Functions return 0 or an
 * errno. */
#ifndef AX_OS_FENCE_H
#define AX_OS_FENCE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct ax_paths {
    const char **items;
    size_t count;
} ax_paths;

/* Opening them gives EACCES. Landlock can only allow, so all else is allowed by name, and a file
 * that is made later in a directory above one of them is refused too. On failure nothing has
 * changed. ENOSYS or EOPNOTSUPP if the kernel lacks it; EEXIST if a file has a second name. */
int ax_fence_by_landlock(const ax_paths *paths);

/* In a new mount namespace, those in a folder of /dev are gone, and the others give EACCES. A
 * process that may not mount gets a user namespace too, if may_change_user. */
int ax_fence_by_namespace(const ax_paths *paths, bool may_change_user);

/* Whether this process could make a file directly in "/". */
bool ax_can_write_top_directory(void);

#endif
