/* The part of an open device that runs kernels. */
#ifndef AX_DEVICE_ENGINE_H
#define AX_DEVICE_ENGINE_H

#include <accel/plugin/compute.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct ax_deferred ax_deferred;
typedef void ax_destroy_fn(ax_deferred *deferred, bool call_plugin);

/* An object that has been released while work may still use it. */
struct ax_deferred {
    ax_deferred *next;
    ax_destroy_fn *destroy;
    struct ax_mark **marks; /* one for each queue that was busy */
    size_t mark_count;
};

/* The thread that destroys a device's objects, where that can block. */
typedef struct ax_reaper {
    pthread_t thread;
    pthread_cond_t changed;
    _Atomic(ax_deferred *) job; /* NULL while it is idle */
    bool is_running;
} ax_reaper;

/* The thread that makes the descriptors of a device's events readable. */
typedef struct ax_watcher {
    pthread_mutex_t lock; /* for the rest, and for each event's descriptor */
    pthread_cond_t changed;
    pthread_t thread;
    struct accel_event *events; /* not yet reached */
    int64_t added_us;           /* when the latest came */
    bool is_running;
} ax_watcher;

typedef struct ax_engine {
    _Atomic uint32_t generation; /* equals born until the device is lost; then 0 */
    uint32_t born;     /* the ax_fork_generation that opened it; 0 if there is no engine */
    const char *label; /* "backend:N" */
    accel_capabilities capabilities;
    accel_compute_device natives;
    ax_watcher watcher;
    /* What acquiring loaded, until it is asked for. It holds no reference to the device. */
    _Atomic(accel_module *) prepared;
    uint64_t prepared_stamp; /* of its set */

    pthread_mutex_t lock; /* for the rest */
    char loss[256];
    struct accel_queue *queues;
    uint64_t queues_made;
    _Atomic(ax_deferred *) retired;
    ax_deferred *first_unmarked; /* the rest of that list has no marks yet */
    ax_deferred *last_retired;
    ax_reaper reaper;
} ax_engine;

#endif
