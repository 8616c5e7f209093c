/* Execution queues, each with a thread that runs its batches in turn. */
#include "xe.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_QUEUES = 1024
};

typedef struct job {
    struct job *next;
    uint64_t batch;
    xe_sync fence; /* its address is 0 if there is none */
} job;

typedef struct queue {
    int gpu;
    uint32_t vm;
    bool has_thread;
    pthread_cond_t has_work;
    job *first;
    job *last;
} queue;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static queue queues[MAX_QUEUES];
static atomic_uint last_queue;

int create_queue(int gpu, xe_queue_create *request)
{
    uint32_t id = ++last_queue;
    if (id >= MAX_QUEUES)
        return ENOMEM;
    queues[id] = (queue){.gpu = gpu, .vm = request->vm, .has_work = PTHREAD_COND_INITIALIZER};
    request->queue = id;
    return 0;
}

static job *take_job(queue *self)
{
    pthread_mutex_lock(&lock);
    while (!self->first)
        pthread_cond_wait(&self->has_work, &lock);
    job *taken = self->first;
    self->first = taken->next;
    pthread_mutex_unlock(&lock);
    return taken;
}

static void *run_jobs(void *argument)
{
    queue *self = argument;
    char stall[PATH_MAX];
    snprintf(stall, sizeof stall, "%s/stall-%d", getenv("SIM_DIR"), self->gpu);
    for (;;) {
        job *next = take_job(self);
        while (access(stall, F_OK) == 0)
            usleep(10 * POLL_US);
        run_batch(self->vm, next->batch);
        if (next->fence.address)
            *(_Atomic uint64_t *)translate(self->vm, next->fence.address) = next->fence.value;
        free(next);
    }
    return NULL;
}

int submit(const xe_exec *request)
{
    if (request->queue == 0 || request->queue > last_queue || request->batch_count != 1)
        return EINVAL;
    queue *self = &queues[request->queue];
    job *added = calloc(1, sizeof *added);
    added->batch = request->batch;
    if (request->sync_count)
        added->fence = *request->syncs;

    pthread_t thread;
    pthread_mutex_lock(&lock);
    *(self->first ? &self->last->next : &self->first) = added;
    self->last = added;
    if (!self->has_thread)
        self->has_thread = pthread_create(&thread, NULL, run_jobs, self) == 0;
    pthread_cond_signal(&self->has_work);
    pthread_mutex_unlock(&lock);
    return 0;
}

/* The driver's fences only count up, so every comparison that it asks for is "at least". */
int await_fence(const xe_wait *request)
{
    uint64_t start = now_ns();
    while ((*request->fence & request->mask) < (request->value & request->mask)) {
        if (request->timeout_ns >= 0 && now_ns() - start > (uint64_t)request->timeout_ns)
            return ETIME;
        usleep(POLL_US);
    }
    return 0;
}
