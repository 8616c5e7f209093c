#include "compute/compute.h"

#include <stdlib.h>

enum {
    DEFAULT_BRIDGE_TIMEOUT_MS = 60000
};

static accel_status make_queue(accel_device *device, bool is_wrapped, void *native,
                               const accel_queue_options *options, accel_queue **out_queue)
{
    accel_queue_options ours;
    accel_status status = ax_read_options(&ours, sizeof ours, options, "accel_queue_options");
    if (status == ACCEL_OK)
        status = ax_check_flags(ours.flags, ACCEL_QUEUE_TIMING, "accel_queue_options");
    if (status != ACCEL_OK)
        return status;
    if (!ax_is_usable(device))
        return ax_refuse(device);
    if (ours.bridge_timeout_ms <= 0)
        ours.bridge_timeout_ms = ours.bridge_timeout_ms ? ACCEL_FOREVER : DEFAULT_BRIDGE_TIMEOUT_MS;

    const accel_compute_table *table = ax_table_of(device);
    accel_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return ax_fail_memory();
    status = !is_wrapped ? table->create_queue(device->opened, ours.flags, &queue->handle)
             : table->wrap_queue
                 ? table->wrap_queue(device->opened, native, ours.flags, &queue->handle)
                 : ax_fail_unoffered();
    if (status != ACCEL_OK) {
        free(queue);
        return ax_note_failure(device, status, is_wrapped ? "wrapping a queue" : "making a queue");
    }
    queue->device = accel_device_retain(device);
    queue->table = table;
    queue->references = 1;
    queue->options = ours;
    queue->is_shared = queue->is_wrapped = is_wrapped;
    pthread_mutex_init(&queue->mark_lock, NULL);
    pthread_mutex_lock(&device->engine.lock);
    queue->serial = ++device->engine.queues_made;
    if (!is_wrapped) {
        queue->next = device->engine.queues;
        device->engine.queues = queue;
    }
    pthread_mutex_unlock(&device->engine.lock);
    *out_queue = queue;
    return ACCEL_OK;
}

accel_status accel_queue_create(accel_device *device, const accel_queue_options *options,
                                accel_queue **out_queue)
{
    AX_BEGIN(device, out_queue);
    return make_queue(device, false, NULL, options, out_queue);
}

accel_status accel_queue_wrap(accel_device *device, void *native_queue,
                              const accel_queue_options *options, accel_queue **out_queue)
{
    AX_BEGIN(device, out_queue);
    return make_queue(device, true, native_queue, options, out_queue);
}

accel_queue *accel_queue_retain(accel_queue *queue)
{
    if (queue)
        ax_count_up(&queue->references);
    return queue;
}

static void destroy_queue(ax_deferred *deferred, bool call_plugin)
{
    accel_queue *queue = AX_CONTAINER(accel_queue, deferred, deferred);
    if (call_plugin) {
        ax_mark_release(queue->table, queue->mark);
        pthread_mutex_destroy(&queue->mark_lock);
        queue->table->destroy_queue(queue->handle);
    } else {
        free(queue->mark);
    }
    free(queue);
}

void accel_queue_release(accel_queue *queue)
{
    if (!queue || !ax_count_down(&queue->references))
        return;
    accel_device *device = queue->device;
    if (!ax_is_inherited(device) && !ax_end_peer_buffers(queue, AX_RETIRE_TIMEOUT_MS)) {
        ax_log(device->scan.context, ACCEL_LOG_WARNING,
               "%s has not finished a copy with another device, so both are left open",
               device->engine.label);
        return;
    }
    accel_queue_trim(queue);
    /* A wrapped queue may be destroyed by its owner as soon as this returns. */
    if (queue->is_wrapped)
        destroy_queue(&queue->deferred, !ax_is_inherited(device));
    else
        ax_retire(device, &queue->deferred, destroy_queue);
    accel_device_release(device);
}

accel_device *accel_queue_device(const accel_queue *queue)
{
    return queue ? queue->device : NULL;
}

void *accel_queue_native(const accel_queue *queue)
{
    if (!queue || !queue->table->native_queue)
        return NULL;
    ((accel_queue *)queue)->is_shared = true;
    return queue->table->native_queue(queue->handle);
}
