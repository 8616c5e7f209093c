#include "os/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

size_t ax_processor_count(void)
{
    cpu_set_t allowed;
    /* It fails only on a machine with more processors than the set can hold. */
    int count = sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
    return count > AX_MAX_THREADS ? AX_MAX_THREADS : (size_t)count;
}

void ax_run_parallel(void *(*work)(void *item), void *items, size_t item_bytes, size_t count)
{
    pthread_t threads[AX_MAX_THREADS];
    size_t started = 1;
    /* The program's signals are for its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started < count && started < AX_MAX_THREADS &&
           !pthread_create(&threads[started], NULL, work, (char *)items + started * item_bytes))
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    work(items);
    while (--started)
        pthread_join(threads[started], NULL);
}
