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
        if (!deferred->marks)
            deferred->marks = calloc(count, sizeof(ax_mark *));
        accel_status status = deferred->marks
                                  ? ax_mark_queue(queue, &deferred->marks[deferred->mark_count])
                                  : ACCEL_ERROR_OUT_OF_MEMORY;
        if (status == ACCEL_OK)
            deferred->mark_count++;
        else if (status != ACCEL_ERROR_DEVICE_LOST)
            table->finish_queue(queue->handle);
    }
}

/* A queue that retires needs no more marks: all that follows it waits behind it. */
static void unlist_queue(ax_engine *engine, const ax_deferred *deferred)
{
    accel_queue **link = &engine->queues;
    while (*link && &(*link)->deferred != deferred)
        link = &(*link)->next;
    if (*link)
        *link = (*link)->next;
}

static void mark_for_new_releases(accel_device *device)
{
    ax_engine *engine = &device->engine;
    for (; engine->first_unmarked; engine->first_unmarked = engine->first_unmarked->next) {
        if (ax_is_usable(device))
            mark_queues(device, engine->first_unmarked);
        unlist_queue(engine, engine->first_unmarked);
    }
}

static bool is_due(const accel_device *device, ax_deferred *deferred)
{
    const accel_compute_table *table = ax_table_of(device);
    for (; deferred->mark_count; deferred->mark_count--) {
        ax_mark *mark = deferred->marks[deferred->mark_count - 1];
        if (ax_is_usable(device) && table->query_event(mark->event) == ACCEL_ERROR_TIMEOUT)
            return false;
        ax_mark_release(table, mark);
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

/* An object leaves the list only once it is destroyed or is the reaper's job, so that this needs
 * no lock. */
static bool has_retired(const ax_engine *engine)
{
    return engine->retired || engine->reaper.job;
}

/* Takes the first object off the list. False if its end is taking long. */
static bool destroy_first(accel_device *device)
{
    ax_engine *engine = &device->engine;
    ax_deferred *first = engine->retired;
    ax_deferred *next = first->next;
    free(first->marks);
    if (!(ax_table_of(device)->flags & ACCEL_COMPUTE_FREE_WAITS)) {
        first->destroy(first, true);
        engine->retired = next;
        return true;
    }
    engine->reaper.job = first;
    engine->retired = next;
    if (!ax_reaper_finish(engine))
        return false;
    mark_for_new_releases(device); /* other threads', in the meantime */
    return true;
}

/* One object at a time, so that they are destroyed in the order of their release. A free that is
 * stuck can hold a lock of the vendor's, so until it ends the plugin is not called. */
static accel_status destroy_due(accel_device *device, bool is_needed)
{
    ax_engine *engine = &device->engine;
    pthread_mutex_lock(&engine->lock);
    if (!engine->reaper.job) {
        mark_for_new_releases(device);
        bool can_go_on = !might_block(device, is_needed);
        while (can_go_on && engine->retired && is_due(device, engine->retired))
            can_go_on = destroy_first(device);
    }
    bool is_done = !has_retired(engine);
    pthread_mutex_unlock(&engine->lock);
    return is_done ? ACCEL_OK : ACCEL_ERROR_TIMEOUT;
}

static accel_status destroy_needed(void *device)
{
    return destroy_due(device, true);
}

bool ax_reap(accel_device *device, int64_t timeout_ms)
{
    return !has_retired(&device->engine) ||
           (timeout_ms ? ax_poll(destroy_needed, device, timeout_ms)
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
    if (!engine->first_unmarked)
        engine->first_unmarked = deferred;
    if (engine->retired)
        engine->last_retired->next = deferred;
    else
        engine->retired = deferred;
    engine->last_retired = deferred;
    pthread_mutex_unlock(&engine->lock);
    destroy_due(device, false);
}
