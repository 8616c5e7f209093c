/* Becoming another program. Functions return 0 or an errno. */
#ifndef AX_LAUNCH_H
#define AX_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A child that holds some open files until this process has ended, through any exec, and then drops
 * their locks. The process also inherits copies, in case the child is killed first. */
typedef struct ax_keeper {
    int *locked; /* the caller fills these two arrays, of count items each; -1 is skipped */
    int *others; /* held only by the child */
    size_t count;
    int pid;
} ax_keeper;

/* Overwrites locked with the copies. */
int ax_keeper_start(ax_keeper *keeper);

/* Undoes it, leaving the locks as they are. */
void ax_keeper_stop(ax_keeper *keeper);

/* As execvpe. */
int ax_exec(char *const *arguments, char *const *environment);

/* A NULL value unsets it. */
int ax_set_variable(const char *name, const char *value);

/* Keeps this thread to those of its CPUs that are in a list such as "0-7,16-23", or if none is, to
 * the list. */
int ax_bind_to_cpus(const char *list);
void ax_prefer_memory_node(int32_t node);

#endif
