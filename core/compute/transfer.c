/* Fills and copies. */
#include "compute/compute.h"

#include <string.h>

static accel_status begin_work(accel_queue *queue, const accel_buffer *buffer)
{
    if (buffer->device != queue->device)
        return ax_fail_mixed("the buffer", buffer->device, "the queue", queue->device);
    return ax_is_usable(queue->device) ? ax_use(queue, buffer) : ax_refuse(queue->device);
}

accel_status ax_check_fill(const accel_buffer *to, size_t to_offset, size_t bytes,
                           const void *pattern, size_t pattern_bytes, accel_compute_step *out_step)
{
    const accel_compute_memory *whole = &to->whole->memory;
    size_t start = to->offset + to_offset;
    *out_step = (accel_compute_step){.struct_size = sizeof *out_step,
                                     .kind = ACCEL_STEP_FILL,
                                     .to = whole,
                                     .to_offset = start,
                                     .bytes = bytes,
                                     .pattern_bytes = (uint32_t)pattern_bytes};
    accel_status status = ax_check_range(to, to_offset, bytes, true);
    if (status != ACCEL_OK)
        return status;
    if (pattern_bytes != 1 && pattern_bytes != 2 && pattern_bytes != 4)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "a pattern has 1, 2 or 4 bytes, not %zu",
                       pattern_bytes);
    if ((start | bytes | ((uintptr_t)whole->host_pointer + start)) % pattern_bytes)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "%zu bytes from byte %zu are not aligned to the pattern's %zu", bytes, start,
                       pattern_bytes);
    memcpy(out_step->pattern, pattern, pattern_bytes);
    return ACCEL_OK;
}

accel_status accel_queue_fill(accel_queue *queue, accel_buffer *to, size_t to_offset, size_t bytes,
                              const void *pattern, size_t pattern_bytes)
{
    if (!queue || !to || !pattern)
        return ax_fail_null(!queue ? "queue" : !to ? "to" : "pattern");
    accel_compute_step step;
    accel_status status = begin_work(queue, to);
    if (status == ACCEL_OK)
        status = ax_check_fill(to, to_offset, bytes, pattern, pattern_bytes, &step);
    if (status != ACCEL_OK || !bytes)
        return status;
    return ax_queued(queue, accel_run_step(queue->table, queue->handle, &step), "filling");
}

accel_status accel_queue_write(accel_queue *queue, accel_buffer *to, size_t to_offset,
                               const void *from, size_t bytes)
{
    if (!queue || !to || (!from && bytes))
        return ax_fail_null(!queue ? "queue" : !to ? "to" : "from");
    accel_status status = begin_work(queue, to);
    if (status == ACCEL_OK)
        status = ax_check_range(to, to_offset, bytes, true);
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
    accel_status status = begin_work(queue, from);
    if (status == ACCEL_OK)
        status = ax_check_range(from, from_offset, bytes, false);
    if (status != ACCEL_OK || !bytes)
        return status;
    status = queue->table->read(queue->handle, to, &from->whole->memory, from->offset + from_offset,
                                bytes);
    return ax_queued(queue, status, "reading");
}

bool ax_may_overlap(const accel_buffer *a, const accel_buffer *b, uintptr_t *out_a,
                    uintptr_t *out_b)
{
    bool on_host = a->memory.host_pointer && b->memory.host_pointer;
    *out_a = on_host ? (uintptr_t)a->memory.host_pointer : a->offset;
    *out_b = on_host ? (uintptr_t)b->memory.host_pointer : b->offset;
    return on_host || a->whole == b->whole;
}

accel_status ax_check_copy(const accel_buffer *to, size_t to_offset, const accel_buffer *from,
                           size_t from_offset, size_t bytes, accel_compute_step *out_step)
{
    *out_step = (accel_compute_step){.struct_size = sizeof *out_step,
                                     .kind = ACCEL_STEP_COPY,
                                     .to = &to->whole->memory,
                                     .to_offset = to->offset + to_offset,
                                     .from = &from->whole->memory,
                                     .from_offset = from->offset + from_offset,
                                     .bytes = bytes};
    accel_status status = ax_check_range(to, to_offset, bytes, true);
    if (status == ACCEL_OK)
        status = ax_check_range(from, from_offset, bytes, false);
    uintptr_t a;
    uintptr_t b;
    if (status == ACCEL_OK && ax_may_overlap(to, from, &a, &b) &&
        a + to_offset < b + from_offset + bytes && b + from_offset < a + to_offset + bytes)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "the two ranges of the copy overlap");
    return status;
}

accel_status ax_begin_copy(accel_queue *queue, const accel_buffer *to, const accel_buffer *from)
{
    if (to->device != queue->device && from->device != queue->device)
        return ax_fail_mixed("the destination", to->device, "the queue", queue->device);
    if (!ax_is_usable(to->device) || !ax_is_usable(from->device))
        return ax_refuse(ax_is_usable(to->device) ? from->device : to->device);
    accel_status status = ax_use(queue, to);
    return status == ACCEL_OK ? ax_use(queue, from) : status;
}

accel_status accel_queue_copy(accel_queue *queue, accel_buffer *to, size_t to_offset,
                              accel_buffer *from, size_t from_offset, size_t bytes)
{
    if (!queue || !to || !from)
        return ax_fail_null(!queue ? "queue" : !to ? "to" : "from");
    accel_compute_step step;
    accel_status status = ax_begin_copy(queue, to, from);
    if (status == ACCEL_OK)
        status = ax_check_copy(to, to_offset, from, from_offset, bytes, &step);
    if (status != ACCEL_OK || !bytes)
        return status;
    if (to->device != from->device)
        return ax_copy_across(queue, to->whole, step.to_offset, from->whole, step.from_offset,
                              bytes);
    return ax_queued(queue, accel_run_step(queue->table, queue->handle, &step), "copying");
}
