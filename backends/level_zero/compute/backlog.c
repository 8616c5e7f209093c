/* Calls that must not hold up the caller. Intel's driver waits for the GPU, with no limit, inside
 * two kinds of append: a copy that it does on the host, and any command whose shared memory it must
 * first move to a discrete card. It holds locks of the whole device during the second. So such a
 * command goes to a thread of its queue, and so does all that follows until that has caught up. */
#include "compute.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_PATIENCE_MS = 2000
};

struct lz_task {
    lz_task *next;
    lz_task_fn *run;
    atomic_uint *count;
    max_align_t data[];
};

static atomic_uint unfinished_tasks; /* of all devices */
static int32_t owner;                /* a child has the count, but not the threads */

/* The driver's destructor must not run under a thread that is still in the driver. */
static void finish_before_exit(void)
{
    for (int ms = 0; unfinished_tasks && ms < EXIT_PATIENCE_MS && getpid() == owner; ms++)
        usleep(1000);
}

static void watch_for_exit(void)
{
    owner = getpid();
    atexit(finish_before_exit);
}

static void *work(void *argument)
{
    lz_backlog *backlog = argument;
    lz_gpu *gpu = backlog->gpu;
    pthread_mutex_lock(&gpu->backlog_lock);
    while (backlog->first || !backlog->is_ending) {
        lz_task *task = backlog->first;
        if (!task) {
            pthread_cond_wait(&gpu->backlog_changed, &gpu->backlog_lock);
            continue;
        }
        backlog->first = task->next;
        pthread_mutex_unlock(&gpu->backlog_lock);
        task->run(task->data);
        pthread_mutex_lock(&gpu->backlog_lock);
        gpu->late_commands -= backlog != &gpu->releases;
        backlog->length--;
        if (task->count)
            --*task->count;
        free(task);
        unfinished_tasks--;
        pthread_cond_broadcast(&gpu->backlog_changed);
    }
    pthread_mutex_unlock(&gpu->backlog_lock);
    return NULL;
}

/* The thread takes none of the program's signals. The driver moves shared memory on SIGSEGV. */
static bool start_thread(lz_backlog *backlog)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_exit);
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    backlog->has_thread = pthread_create(&backlog->thread, NULL, work, backlog) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return backlog->has_thread;
}

accel_status lz_defer(lz_backlog *backlog, atomic_uint *count, lz_task_fn *run, const void *data,
                      size_t bytes)
{
    lz_gpu *gpu = backlog->gpu;
    lz_task *task = malloc(sizeof *task + bytes);
    pthread_mutex_lock(&gpu->backlog_lock);
    bool is_added = task && (backlog->has_thread || start_thread(backlog));
    if (is_added) {
        *task = (lz_task){.run = run, .count = count};
        memcpy(task->data, data, bytes);
        *(backlog->first ? &backlog->last->next : &backlog->first) = task;
        backlog->last = task;
        backlog->length++;
        unfinished_tasks++;
        if (count)
            ++*count;
        gpu->late_commands += backlog != &gpu->releases;
        pthread_cond_broadcast(&gpu->backlog_changed);
    } else {
        free(task);
    }
    pthread_mutex_unlock(&gpu->backlog_lock);
    return is_added ? ACCEL_OK
                    : LZ_FAIL(gpu, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory or threads");
}

void lz_await_zero(lz_gpu *gpu, const atomic_uint *count)
{
    if (!*count)
        return;
    pthread_mutex_lock(&gpu->backlog_lock);
    while (*count)
        pthread_cond_wait(&gpu->backlog_changed, &gpu->backlog_lock);
    pthread_mutex_unlock(&gpu->backlog_lock);
}

void lz_end_backlog(lz_backlog *backlog)
{
    if (!backlog->has_thread)
        return;
    pthread_mutex_lock(&backlog->gpu->backlog_lock);
    backlog->is_ending = true;
    pthread_cond_broadcast(&backlog->gpu->backlog_changed);
    pthread_mutex_unlock(&backlog->gpu->backlog_lock);
    pthread_join(backlog->thread, NULL);
}

typedef struct release {
    lz_destroy_fn *destroy;
    lz_gpu *gpu;
    void *object;
} release;

static void run_release(void *data)
{
    const release *self = data;
    self->destroy(self->gpu, self->object);
}

void lz_release(lz_gpu *gpu, lz_destroy_fn *destroy, void *object)
{
    /* After a loss, the host destroys objects that commands still name. Those fail at once. */
    if (gpu->is_lost)
        lz_await_zero(gpu, &gpu->late_commands);
    release task = {destroy, gpu, object};
    if ((gpu->migrations || gpu->releases.length) &&
        lz_defer(&gpu->releases, NULL, run_release, &task, sizeof task) == ACCEL_OK)
        return;
    /* Objects must go in the order of their release. */
    lz_await_zero(gpu, &gpu->releases.length);
    destroy(gpu, object);
}
