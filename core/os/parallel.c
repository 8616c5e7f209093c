#include "os/parallel.h"

#include <sched.h>
#include <signal.h>

size_t ax_processor_count(void)
{
    cpu_set_t allowed;
    /* It fails only on a machine with more processors than the set can hold. */
    int count = sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
    return count > AX_MAX_THREADS ? AX_MAX_THREADS : (size_t)count;
}

int ax_start_thread(pthread_t *out_thread, void *(*function)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(out_thread, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void ax_run_parallel(void *(*work)(void *item), void *items, size_t item_bytes, size_t count)
{
    pthread_t threads[AX_MAX_THREADS];
    size_t started = 1;
    while (started < count && started < AX_MAX_THREADS &&
           !ax_start_thread(&threads[started], work, (char *)items + started * item_bytes))
        started++;
    work(items);
    while (--started)
        pthread_join(threads[started], NULL);
}
