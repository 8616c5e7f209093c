/* Queues, and the fills and copies that go on them. */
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
    if (!is_wrapped) {
        pthread_mutex_lock(&device->engine.lock);
        queue->next = device->engine.queues;
        device->engine.queues = queue;
        pthread_mutex_unlock(&device->engine.lock);
    }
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

/* The checks for a range of one of the queue's own buffers. */
static accel_status check_work(const accel_queue *queue, const accel_buffer *buffer, size_t offset,
                               size_t bytes, bool to_write)
{
    if (buffer->device != queue->device)
        return ax_fail_mixed("the buffer", buffer->device, "the queue", queue->device);
    return ax_is_usable(queue->device) ? ax_check_range(buffer, offset, bytes, to_write)
                                       : ax_refuse(queue->device);
}

accel_status accel_queue_fill(accel_queue *queue, accel_buffer *to, size_t to_offset, size_t bytes,
                              const void *pattern, size_t pattern_bytes)
{
    if (!queue || !to || !pattern)
        return ax_fail_null(!queue ? "queue" : !to ? "to" : "pattern");
    accel_status status = check_work(queue, to, to_offset, bytes, true);
    if (status != ACCEL_OK)
        return status;
    if (pattern_bytes != 1 && pattern_bytes != 2 && pattern_bytes != 4)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "a pattern has 1, 2 or 4 bytes, not %zu",
                       pattern_bytes);
    const accel_compute_memory *whole = &to->whole->memory;
    size_t start = to->offset + to_offset;
    if ((start | bytes | ((uintptr_t)whole->host_pointer + start)) % pattern_bytes)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "%zu bytes from byte %zu are not aligned to the pattern's %zu", bytes, start,
                       pattern_bytes);
    if (bytes)
        status = queue->table->fill(queue->handle, whole, start, bytes, pattern, pattern_bytes);
    return ax_queued(queue, status, "filling");
}

accel_status accel_queue_write(accel_queue *queue, accel_buffer *to, size_t to_offset,
                               const void *from, size_t bytes)
{
    if (!queue || !to || (!from && bytes))
        return ax_fail_null(!queue ? "queue" : !to ? "to" : "from");
    accel_status status = check_work(queue, to, to_offset, bytes, true);
    if (status != ACCEL_OK || !bytes)
        return status;
    status =
        queue->table->write(queue->handle, &to->whole->memory, to->offset + to_offset, from, bytes);
    return ax_queued(queue, status, "writing");
}

accel_status accel_queue_read(accel_queue *queue, void *to, accel_buffer *from, size_t from_offset,
                              size_t bytes)
{
    if (!queue || !from || (!to && bytes))
        return ax_fail_null(!queue ? "queue" : !from ? "from" : "to");
    accel_status status = check_work(queue, from, from_offset, bytes, false);
    if (status != ACCEL_OK || !bytes)
        return status;
    status = queue->table->read(queue->handle, to, &from->whole->memory, from->offset + from_offset,
                                bytes);
    return ax_queued(queue, status, "reading");
}

static bool overlap(const accel_buffer *a, size_t a_offset, const accel_buffer *b, size_t b_offset,
                    size_t bytes)
{
    bool on_host = a->memory.host_pointer && b->memory.host_pointer;
    uintptr_t a_start = a_offset + (on_host ? (uintptr_t)a->memory.host_pointer : a->offset);
    uintptr_t b_start = b_offset + (on_host ? (uintptr_t)b->memory.host_pointer : b->offset);
    return (on_host || a->whole == b->whole) && a_start < b_start + bytes &&
           b_start < a_start + bytes;
}

accel_status accel_queue_copy(accel_queue *queue, accel_buffer *to, size_t to_offset,
                              accel_buffer *from, size_t from_offset, size_t bytes)
{
    if (!queue || !to || !from)
        return ax_fail_null(!queue ? "queue" : !to ? "to" : "from");
    if (to->device != queue->device && from->device != queue->device)
        return ax_fail_mixed("the destination", to->device, "the queue", queue->device);
    if (!ax_is_usable(to->device) || !ax_is_usable(from->device))
        return ax_refuse(ax_is_usable(to->device) ? from->device : to->device);
    accel_status status = ax_check_range(to, to_offset, bytes, true);
    if (status == ACCEL_OK)
        status = ax_check_range(from, from_offset, bytes, false);
    if (status != ACCEL_OK || !bytes)
        return status;
    if (overlap(to, to_offset, from, from_offset, bytes))
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "the two ranges of the copy overlap");
    to_offset += to->offset;
    from_offset += from->offset;
    if (to->device != from->device)
        return ax_copy_across(queue, to->whole, to_offset, from->whole, from_offset, bytes);
    status = queue->table->copy(queue->handle, &to->whole->memory, to_offset, &from->whole->memory,
                                from_offset, bytes);
    return ax_queued(queue, status, "copying");
}
