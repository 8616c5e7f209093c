/* The runtimes' queues. A doorbell is plain memory here, so each ring's thread polls. */
#include "kfd.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_RINGS = 512,
    SHORTEST_PAUSE_US = 50,
    LONGEST_PAUSE_US = 3200,
};

static ring rings[MOST_RINGS];
static atomic_uint ring_count;

static void *serve(void *argument)
{
    ring *r = argument;
    char stall[PATH_MAX];
    snprintf(stall, sizeof stall, "%s/stall-%d", getenv("SIM_DIR"), r->gpu);
    for (useconds_t pause_us = SHORTEST_PAUSE_US; !LOAD(&r->is_stopping);) {
        if (*r->read_position < LOAD(r->write_position) && access(stall, F_OK) != 0 && r->step(r)) {
            pause_us = SHORTEST_PAUSE_US;
            continue;
        }
        usleep(pause_us);
        if (pause_us < LONGEST_PAUSE_US)
            pause_us *= 2;
    }
    return NULL;
}

int create_ring(struct kfd_ioctl_create_queue_args *args)
{
    int gpu = find_gpu(args->gpu_id);
    if (!may_be_opened(gpu))
        sim_violation("a queue was created on a GPU that was only being listed");
    args->queue_id = ring_count++;
    if (args->queue_id >= MOST_RINGS)
        return ENOMEM;
    args->doorbell_offset = args->queue_id * sizeof(uint64_t);
    ring *r = &rings[args->queue_id];
    *r = (ring){
        .gpu = gpu,
        .packets = pointer_to(args->ring_base_address),
        .bytes = args->ring_size,
        .read_position = pointer_to(args->read_pointer_address),
        .write_position = pointer_to(args->write_pointer_address),
        .step = args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL ? step_aql : step_sdma,
    };
    /* A GPU takes none of the process's signals. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&r->thread, NULL, serve, r);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int destroy_ring(const struct kfd_ioctl_destroy_queue_args *args)
{
    ring *r = &rings[args->queue_id];
    STORE(&r->is_stopping, true);
    return pthread_join(r->thread, NULL);
}
