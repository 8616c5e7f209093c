/* Copies between two devices: straight from or to host memory, peer to peer, or in stages. */
#include "compute/compute.h"

#include <stdlib.h>

enum {
    STAGE_BYTES = 8 << 20 /* twice over, so that one stage is read while the other is written */
};

static accel_status end_finished_peer_buffers(void *subject)
{
    accel_queue *queue = subject;
    for (;;) {
        pthread_mutex_lock(&queue->device->engine.lock);
        ax_peer_buffer *peer = queue->peer_buffers;
        bool is_done = peer && (!ax_is_usable(queue->device) ||
                                queue->table->query_event(peer->event) != ACCEL_ERROR_TIMEOUT);
        if (is_done)
            queue->peer_buffers = peer->next;
        pthread_mutex_unlock(&queue->device->engine.lock);
        if (!is_done)
            return peer ? ACCEL_ERROR_TIMEOUT : ACCEL_OK;
        queue->table->destroy_event(peer->event);
        accel_buffer_release(peer->buffer); /* takes the other device's lock */
        free(peer);
    }
}

bool ax_end_peer_buffers(accel_queue *queue, int64_t timeout_ms)
{
    return !queue->peer_buffers ||
           ax_poll(end_finished_peer_buffers, queue, timeout_ms) == ACCEL_OK;
}

/* The other device's releases know nothing of this queue, so the queue holds the buffer. */
static accel_status keep_until_copied(accel_queue *queue, accel_buffer *buffer)
{
    if (queue->is_wrapped)
        return ACCEL_OK;
    ax_end_peer_buffers(queue, 0);
    ax_peer_buffer *peer = calloc(1, sizeof *peer);
    if (!peer || queue->table->record(queue->handle, &peer->event) != ACCEL_OK) {
        free(peer);
        return accel_queue_wait(queue, ACCEL_FOREVER);
    }
    peer->buffer = accel_buffer_retain(buffer);
    pthread_mutex_lock(&queue->device->engine.lock);
    if (queue->peer_buffers)
        queue->last_peer_buffer->next = peer;
    else
        queue->peer_buffers = peer;
    queue->last_peer_buffer = peer;
    pthread_mutex_unlock(&queue->device->engine.lock);
    return ACCEL_OK;
}

/* Pinned memory is the caller's to free once it has released the buffer, and that release would
 * neither be the last nor wait for this queue. */
static accel_status protect(accel_queue *queue, accel_buffer *buffer)
{
    accel_status status = keep_until_copied(queue, buffer);
    return status == ACCEL_OK && buffer->is_pinned && !queue->is_wrapped
               ? accel_queue_wait(queue, queue->options.bridge_timeout_ms)
               : status;
}

/* Whether another device's engine may simply use the buffer's host address. */
static bool is_plain_host_memory(const accel_buffer *buffer)
{
    return buffer->memory.host_pointer && buffer->memory.kind != ACCEL_MEMORY_SHARED;
}

static accel_status wait_for_both(accel_queue *a, accel_queue *b, int64_t timeout_ms)
{
    accel_status status = accel_queue_wait(a, timeout_ms);
    return status == ACCEL_OK ? accel_queue_wait(b, timeout_ms) : status;
}

/* The other device's side runs on a queue made for the purpose. */
static accel_status stage(accel_queue *queue, accel_buffer *to, size_t to_offset,
                          accel_buffer *from, size_t from_offset, size_t bytes)
{
    int64_t timeout_ms = queue->options.bridge_timeout_ms;
    size_t step = bytes < STAGE_BYTES ? bytes : STAGE_BYTES;
    bool is_outward = from->device == queue->device;
    accel_queue *other = NULL;
    accel_buffer *stages = NULL;
    accel_status status = accel_queue_wait(queue, timeout_ms);
    if (status == ACCEL_OK)
        status = accel_queue_create(is_outward ? to->device : from->device, NULL, &other);
    if (status == ACCEL_OK)
        status = accel_buffer_create(queue->device, ACCEL_MEMORY_HOST,
                                     bytes > step ? 2 * step : step, &stages);
    for (size_t done = 0, half = 0; status == ACCEL_OK && done < bytes;
         done += step, half ^= step) {
        size_t part = bytes - done < step ? bytes - done : step;
        status = accel_queue_copy(is_outward ? queue : other, stages, half, from,
                                  from_offset + done, part);
        if (status == ACCEL_OK)
            status = wait_for_both(queue, other, timeout_ms);
        if (status == ACCEL_OK)
            status = accel_queue_copy(is_outward ? other : queue, to, to_offset + done, stages,
                                      half, part);
    }
    if (status == ACCEL_OK)
        status = wait_for_both(queue, other, timeout_ms);
    accel_queue_release(other);
    accel_buffer_release(stages);
    return status;
}

accel_status ax_copy_across(accel_queue *queue, accel_buffer *to, size_t to_offset,
                            accel_buffer *from, size_t from_offset, size_t bytes)
{
    const accel_compute_table *table = queue->table;
    accel_buffer *foreign = to->device == queue->device ? from : to;
    char *host = foreign->memory.host_pointer;
    accel_status status = ACCEL_ERROR_UNSUPPORTED;
    if (is_plain_host_memory(foreign) && foreign == from)
        status = table->write(queue->handle, &to->memory, to_offset, host + from_offset, bytes);
    else if (is_plain_host_memory(foreign))
        status = table->read(queue->handle, host + to_offset, &from->memory, from_offset, bytes);
    else if (table->copy_peer && ax_are_peers(to->device, from->device) &&
             to->memory.kind == ACCEL_MEMORY_DEVICE && from->memory.kind == ACCEL_MEMORY_DEVICE)
        status = table->copy_peer(queue->handle, to->device->opened, &to->memory, to_offset,
                                  from->device->opened, &from->memory, from_offset, bytes);
    if (status == ACCEL_ERROR_UNSUPPORTED && !is_plain_host_memory(foreign))
        return stage(queue, to, to_offset, from, from_offset, bytes);
    status = ax_queued(queue, status, "copying");
    return status == ACCEL_OK ? protect(queue, foreign) : status;
}
