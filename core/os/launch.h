/* Becoming another program. Functions return 0 or an errno unless they say otherwise. */
#ifndef AX_LAUNCH_H
#define AX_LAUNCH_H

#include <stdint.h>

/* Each gives a descriptor that outlasts exec, or -1: for the same open file, and for a new one on
 * the same file, which has locks of its own. */
int ax_copy_for_exec(int fd);
int ax_reopen_for_exec(int fd);

/* As execvpe. */
int ax_exec(char *const *arguments, char *const *environment);

/* A NULL value unsets it. */
int ax_set_variable(const char *name, const char *value);

/* Keeps this thread to those of its CPUs that are in a list such as "0-7,16-23", or if none is, to
 * the list. */
int ax_bind_to_cpus(const char *list);
void ax_prefer_memory_node(int32_t node);

#endif
