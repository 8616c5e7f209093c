#include "os/fork.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_RUNTIMES = 64
};

uint32_t ax_fork_generation = 1;

/* Filled from the front, without a lock that a fork could catch held. */
static _Atomic(const void *) runtimes[MAX_RUNTIMES];
static size_t inherited_count;

static void enter_child(void)
{
    ax_fork_generation++;
    while (inherited_count < MAX_RUNTIMES && runtimes[inherited_count])
        inherited_count++;
}

static void install_handler(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}

void ax_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
}

bool ax_claim_runtime(const void *key)
{
    ax_watch_forks();
    for (size_t i = 0; i < MAX_RUNTIMES; i++) {
        const void *found = NULL;
        if (atomic_compare_exchange_strong(&runtimes[i], &found, key) || found == key)
            return i >= inherited_count;
    }
    return true;
}
