/* This process, its clock and its users. */
#ifndef AX_SYSTEM_H
#define AX_SYSTEM_H

#include "base/arena.h"

#include <stdint.h>

int64_t ax_now_us(void);
int32_t ax_process_id(void);

/* Whether this is a setuid, setgid or file-capability program, whose caller is not trusted. */
bool ax_is_privileged(void);

const char *const *ax_process_environment(void);

/* An absolute path with its links followed, or NULL with errno set. */
const char *ax_absolute_path(ax_arena *arena, const char *path);

/* Each is NULL if it is not known. */
const char *ax_own_user_name(ax_arena *arena);
const char *ax_process_user_name(ax_arena *arena, int32_t pid);

#endif
