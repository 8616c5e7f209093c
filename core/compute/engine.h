/* The part of an open device that runs kernels. */
#ifndef AX_ENGINE_H
#define AX_ENGINE_H

#include <accel/plugin/compute.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct ax_retiree ax_retiree;
typedef void ax_destroy_fn(ax_retiree *retiree, bool call_plugin);

/* An object that has been released while work may still use it. */
struct ax_retiree {
    ax_retiree *next;
    ax_destroy_fn *destroy;
    void **events; /* the plugin's, one for each queue that was busy */
    size_t event_count;
};

typedef struct ax_engine {
    _Atomic uint32_t generation; /* born while it is usable, else 0 */
    uint32_t born;     /* the ax_fork_generation that opened it; 0 if there is no engine */
    const char *label; /* "backend:N" */
    accel_capabilities capabilities;
    accel_compute_device natives;

    pthread_mutex_t lock; /* for the rest */
    char loss[256];
    struct accel_queue *queues;
    _Atomic(ax_retiree *) retired;
    ax_retiree *last_retired;
} ax_engine;

/* Whether a plugin's table is absent or has all that is required. */
bool ax_engine_table_is_complete(const accel_compute_table *table);

/* Before the plugin opens the device: refuses a runtime that a parent process had started. */
accel_status ax_engine_prepare(accel_device *device);

/* After it has: learns the capabilities, and proves that a first byte can be allocated. */
accel_status ax_engine_start(accel_device *device);

/* False if work is still running, so that the device must be neither closed nor freed. */
bool ax_engine_stop(accel_device *device);

#endif
