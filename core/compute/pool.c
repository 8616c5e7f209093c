/* Allocation in a queue's order. A released buffer is kept whole, handle and all, for the next
 * request that needs at least about half of it. One in use holds a reference to its queue; an idle
 * one holds none. */
#include "compute/compute.h"

#include <sched.h>

enum {
    LEAST_BYTES = 256,
    LEAST_POWER = 8,
    STEP_BITS = 3, /* eight classes to each doubling, so that at most an eighth is wasted */
    STEPS = 1 << STEP_BITS,
};

static uint32_t class_of(size_t bytes)
{
    if (bytes <= LEAST_BYTES)
        return 0;
    uint32_t power = 63 - (uint32_t)__builtin_clzll(bytes - 1);
    uint32_t step = (uint32_t)((bytes - 1) >> (power - STEP_BITS)) - STEPS;
    return (power - LEAST_POWER) * STEPS + step + 1;
}

static size_t bytes_of(uint32_t size_class)
{
    return (size_t)(STEPS + size_class % STEPS) << (size_class / STEPS + LEAST_POWER - STEP_BITS);
}

/* It is held for a few instructions, and a mutex would cost more than all the rest. */
static void lock(ax_pool *pool)
{
    while (atomic_exchange_explicit(&pool->is_locked, true, memory_order_acquire))
        sched_yield();
}

static void unlock(ax_pool *pool)
{
    atomic_store_explicit(&pool->is_locked, false, memory_order_release);
}

/* The first idle buffer of the classes from first up to end, or NULL. */
static inline accel_buffer *take(ax_pool *pool, uint32_t first, uint32_t end)
{
    accel_buffer *buffer = NULL;
    lock(pool);
    for (uint32_t i = first; i < end && !buffer; i++)
        if ((buffer = pool->idle[i]))
            pool->idle[i] = buffer->next_idle;
    unlock(pool);
    return buffer;
}

/* The new buffer takes the place of a slightly smaller one, whose requests it can serve too.
 * Otherwise scratch memory that grows with a sequence would leave a buffer in every class. */
static __attribute__((noinline)) accel_status
add_buffer(accel_queue *queue, size_t bytes, uint32_t size_class, accel_buffer **out_buffer)
{
    accel_device *device = queue->device;
    accel_buffer *outgrown =
        take(&queue->pool, size_class < STEPS ? 0 : size_class - STEPS + 1, size_class);
    if (outgrown)
        ax_retire_buffer(outgrown);
    accel_status status =
        accel_buffer_create(device, ACCEL_MEMORY_DEVICE, bytes_of(size_class), out_buffer);
    /* The bytes that were asked for may still fit. */
    if (status == ACCEL_ERROR_OUT_OF_MEMORY && bytes < bytes_of(size_class))
        return accel_buffer_create(device, ACCEL_MEMORY_DEVICE, bytes, out_buffer);
    if (status != ACCEL_OK)
        return status;
    accel_buffer *buffer = *out_buffer;
    buffer->pool = accel_queue_retain(queue);
    buffer->size_class = size_class;
    buffer->bytes = bytes;
    buffer->launch_device = NULL;
    accel_device_release(device);
    return ACCEL_OK;
}

accel_status accel_queue_allocate(accel_queue *queue, size_t bytes, accel_buffer **out_buffer)
{
    AX_BEGIN(queue, out_buffer);
    uint32_t size_class = class_of(bytes);
    /* A wrapped queue's work may be captured, and run in any order. */
    if (!bytes || size_class > AX_SIZE_CLASSES - STEPS || queue->is_wrapped ||
        !ax_is_usable(queue->device))
        return accel_buffer_create(queue->device, ACCEL_MEMORY_DEVICE, bytes, out_buffer);
    accel_buffer *buffer = take(&queue->pool, size_class, size_class + STEPS);
    if (!buffer)
        return add_buffer(queue, bytes, size_class, out_buffer);
    atomic_store_explicit(&buffer->references, 1, memory_order_relaxed);
    buffer->bytes = bytes;
    buffer->is_reused = true;
    ax_count_up(&queue->references);
    *out_buffer = buffer;
    return ACCEL_OK;
}

void ax_recycle(accel_buffer *buffer)
{
    accel_queue *queue = buffer->pool;
    if (buffer->has_strayed || !ax_is_usable(queue->device)) {
        accel_event_release(buffer->vacated);
        ax_retire_buffer(buffer);
    } else {
        lock(&queue->pool);
        buffer->next_idle = queue->pool.idle[buffer->size_class];
        queue->pool.idle[buffer->size_class] = buffer;
        unlock(&queue->pool);
    }
    accel_queue_release(queue);
}

accel_status ax_lend(accel_buffer *whole, accel_queue *queue)
{
    whole->has_strayed = true;
    if (!whole->is_reused)
        return ACCEL_OK;
    if (!whole->vacated) {
        accel_event *event = NULL;
        accel_status status = accel_queue_record(whole->pool, &event);
        if (status != ACCEL_OK)
            return status;
        if (!atomic_compare_exchange_strong(&whole->vacated, &(accel_event *){NULL}, event))
            accel_event_release(event);
    }
    int32_t is_reached = 0;
    accel_status status = accel_event_query(whole->vacated, &is_reached);
    return status != ACCEL_OK || is_reached ? status : accel_queue_after(queue, whole->vacated);
}

/* Puts the pool's buffers before those of taken. */
static accel_buffer *take_idle(ax_pool *pool, accel_buffer *taken)
{
    lock(pool);
    for (size_t i = 0; i < AX_SIZE_CLASSES; i++) {
        for (accel_buffer *buffer; (buffer = pool->idle[i]); taken = buffer) {
            pool->idle[i] = buffer->next_idle;
            buffer->next_idle = taken;
        }
    }
    unlock(pool);
    return taken;
}

static void retire_all(accel_buffer *buffer)
{
    for (accel_buffer *next; buffer; buffer = next) {
        next = buffer->next_idle;
        ax_retire_buffer(buffer);
    }
}

void accel_queue_trim(accel_queue *queue)
{
    /* In a forked child, the thread that had the lock is gone. */
    if (queue && !(ax_is_inherited(queue->device) && queue->pool.is_locked))
        retire_all(take_idle(&queue->pool, NULL));
}

bool ax_trim_pools(accel_device *device)
{
    accel_buffer *taken = NULL;
    pthread_mutex_lock(&device->engine.lock);
    for (accel_queue *queue = device->engine.queues; queue; queue = queue->next)
        taken = take_idle(&queue->pool, taken);
    pthread_mutex_unlock(&device->engine.lock);
    bool had_some = taken;
    retire_all(taken);
    return had_some;
}
