/* Destroying released objects once the device has finished with them. A release never waits for a
 * device that may have hung, and a launch does not pay for tracking what it uses. */
#include "compute/compute.h"

#include <stdlib.h>

/* Marks the present end of each busy queue. If that fails, only waiting is safe. */
static void mark_queues(accel_device *device, ax_deferred *deferred)
{
    const accel_compute_table *table = ax_table_of(device);
    size_t count = 0;
    for (accel_queue *queue = device->engine.queues; queue; queue = queue->next)
        count++;
    for (accel_queue *queue = device->engine.queues; queue; queue = queue->next) {
        if (table->query_queue && table->query_queue(queue->handle) == ACCEL_OK)
            continue;
        if (!deferred->events)
            deferred->events = calloc(count, sizeof *deferred->events);
        accel_status status =
            deferred->events
                ? table->record(queue->handle, &deferred->events[deferred->event_count])
                : ACCEL_ERROR_OUT_OF_MEMORY;
        if (status == ACCEL_OK)
            deferred->event_count++;
        else if (status != ACCEL_ERROR_DEVICE_LOST)
            table->finish_queue(queue->handle);
    }
}

static bool is_due(const accel_device *device, ax_deferred *deferred)
{
    const accel_compute_table *table = ax_table_of(device);
    for (; deferred->event_count; deferred->event_count--) {
        void *event = deferred->events[deferred->event_count - 1];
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
    for (ax_deferred *deferred = device->engine.retired; deferred; deferred = deferred->next)
        if (!is_due(device, deferred))
            return true;
    return false;
}

/* The lock is held throughout, so that objects are destroyed in the order of their release. */
static accel_status destroy_due(accel_device *device, bool is_needed)
{
    ax_engine *engine = &device->engine;
    pthread_mutex_lock(&engine->lock);
    bool is_put_off = might_block(device, is_needed);
    ax_deferred *deferred;
    while ((deferred = engine->retired) && !is_put_off && is_due(device, deferred)) {
        ax_deferred *next = deferred->next;
        free(deferred->events);
        deferred->destroy(deferred, true);
        engine->retired = next; /* only now, since ax_reap looks without the lock */
    }
    pthread_mutex_unlock(&engine->lock);
    return deferred ? ACCEL_ERROR_TIMEOUT : ACCEL_OK;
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

void ax_retire(accel_device *device, ax_deferred *deferred, ax_destroy_fn *destroy)
{
    ax_engine *engine = &device->engine;
    *deferred = (ax_deferred){.destroy = destroy};
    if (ax_is_inherited(device)) {
        destroy(deferred, false);
        return;
    }
    pthread_mutex_lock(&engine->lock);
    if (ax_is_usable(device))
        mark_queues(device, deferred);
    /* A queue that retires needs no more marks: all that follows it waits behind it. */
    for (accel_queue **link = &engine->queues; *link; link = &(*link)->next) {
        if (&(*link)->deferred == deferred) {
            *link = (*link)->next;
            break;
        }
    }
    if (engine->retired)
        engine->last_retired->next = deferred;
    else
        engine->retired = deferred;
    engine->last_retired = deferred;
    pthread_mutex_unlock(&engine->lock);
    destroy_due(device, false);
}
