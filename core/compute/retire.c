/* Destroying released objects once the device has finished with them. A release never waits for a
 * device that may have hung, and a launch does not pay for tracking what it uses. */
#include "compute/compute.h"

#include <stdlib.h>

/* Marks the present end of each busy queue. If that fails, only waiting is safe. */
static void mark_queues(accel_device *device, ax_retiree *retiree)
{
    const accel_compute_table *table = ax_table_of(device);
    size_t count = 0;
    for (accel_queue *queue = device->engine.queues; queue; queue = queue->next)
        count++;
    for (accel_queue *queue = device->engine.queues; queue; queue = queue->next) {
        if (table->query_queue && table->query_queue(queue->handle) == ACCEL_OK)
            continue;
        if (!retiree->events)
            retiree->events = calloc(count, sizeof *retiree->events);
        accel_status status =
            retiree->events ? table->record(queue->handle, &retiree->events[retiree->event_count])
                            : ACCEL_ERROR_OUT_OF_MEMORY;
        if (status == ACCEL_OK)
            retiree->event_count++;
        else if (status != ACCEL_ERROR_DEVICE_LOST)
            table->finish_queue(queue->handle);
    }
}

static bool is_due(const accel_device *device, ax_retiree *retiree)
{
    const accel_compute_table *table = ax_table_of(device);
    for (; retiree->event_count; retiree->event_count--) {
        void *event = retiree->events[retiree->event_count - 1];
        if (ax_is_usable(device) && table->query_event(event) == ACCEL_ERROR_TIMEOUT)
            return false;
        table->destroy_event(event);
    }
    return true;
}

/* Whether a plugin's free might now wait for work, which could have hung. */
static bool might_block(const accel_device *device, bool is_needed)
{
    const accel_compute_table *table = ax_table_of(device);
    if (!(table->flags & ACCEL_COMPUTE_FREE_WAITS) || !table->query_queue || !ax_is_usable(device))
        return false;
    for (accel_queue *queue = device->engine.queues; queue && !is_needed; queue = queue->next)
        if (table->query_queue(queue->handle) == ACCEL_ERROR_TIMEOUT)
            return true;
    for (ax_retiree *retiree = device->engine.retired; retiree; retiree = retiree->next)
        if (!is_due(device, retiree))
            return true;
    return false;
}

/* The lock is held throughout, so that objects are destroyed in the order of their release. */
static accel_status destroy_due(accel_device *device, bool is_needed)
{
    ax_engine *engine = &device->engine;
    pthread_mutex_lock(&engine->lock);
    bool is_put_off = might_block(device, is_needed);
    ax_retiree *retiree;
    while ((retiree = engine->retired) && !is_put_off && is_due(device, retiree)) {
        ax_retiree *next = retiree->next;
        free(retiree->events);
        retiree->destroy(retiree, true);
        engine->retired = next; /* only now, since ax_reap looks without the lock */
    }
    pthread_mutex_unlock(&engine->lock);
    return retiree ? ACCEL_ERROR_TIMEOUT : ACCEL_OK;
}

static accel_status destroy_needed(void *device)
{
    return destroy_due(device, true);
}

bool ax_reap(accel_device *device, int64_t timeout_ms)
{
    return !device->engine.retired || (timeout_ms ? ax_poll(destroy_needed, device, timeout_ms)
                                                  : destroy_due(device, false)) == ACCEL_OK;
}

void ax_retire(accel_device *device, ax_retiree *retiree, ax_destroy_fn *destroy)
{
    ax_engine *engine = &device->engine;
    *retiree = (ax_retiree){.destroy = destroy};
    if (ax_is_inherited(device)) {
        destroy(retiree, false);
        return;
    }
    pthread_mutex_lock(&engine->lock);
    if (ax_is_usable(device))
        mark_queues(device, retiree);
    /* A queue that retires needs no more marks: all that follows it waits behind it. */
    for (accel_queue **link = &engine->queues; *link; link = &(*link)->next) {
        if (&(*link)->retiree == retiree) {
            *link = (*link)->next;
            break;
        }
    }
    if (engine->retired)
        engine->last_retired->next = retiree;
    else
        engine->retired = retiree;
    engine->last_retired = retiree;
    pthread_mutex_unlock(&engine->lock);
    destroy_due(device, false);
}
