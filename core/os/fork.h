/* Telling a forked child from its parent without a system call. A vendor's runtime loses its
 * threads in a fork, so calling it in the child can hang. */
#ifndef AX_FORK_H
#define AX_FORK_H

#include <stdbool.h>
#include <stdint.h>

/* Starts at 1, and is higher in a child than it was in its parent. Call ax_watch_forks before
 * keeping a copy to compare with. */
extern uint32_t ax_fork_generation __attribute__((visibility("hidden")));

void ax_watch_forks(void);

/* Notes that this process starts the runtime that key stands for. False if an ancestor did. */
bool ax_claim_runtime(const void *key);

#endif
