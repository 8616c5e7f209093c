/* Events. One may be neither reset nor destroyed while a command signals it or waits for it, so
 * queues hold references to theirs, and only the last release makes one spare. */
#include "compute.h"

#include <stdlib.h>

enum {
    POOL_EVENTS = 128,
    HEALTH_POLL_NS = 100 * 1000 * 1000,
    CLOSING_NS = 2000 * 1000 * 1000,
};

struct lz_pool {
    lz_pool *next;
    ze_event_pool_handle_t handle;
    uint32_t used;
    lz_event events[POOL_EVENTS];
};

static accel_status add_pool(lz_gpu *gpu, bool is_timed)
{
    ze_event_pool_desc_t description = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
        .flags =
            ZE_EVENT_POOL_FLAG_HOST_VISIBLE | (is_timed ? ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP : 0),
        .count = POOL_EVENTS,
    };
    lz_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return accel_fail_memory(gpu->host);
    ze_device_handle_t device = gpu->handle;
    accel_status status =
        LZ_TRY(gpu, zeEventPoolCreate, gpu->context, &description, 1, &device, &pool->handle);
    if (status != ACCEL_OK) {
        free(pool);
        return status;
    }
    pool->next = gpu->pools[is_timed];
    gpu->pools[is_timed] = pool;
    return ACCEL_OK;
}

static accel_status add_spare(lz_gpu *gpu, bool is_timed)
{
    if (!gpu->pools[is_timed] || gpu->pools[is_timed]->used == POOL_EVENTS) {
        accel_status status = add_pool(gpu, is_timed);
        if (status != ACCEL_OK)
            return status;
    }
    lz_pool *pool = gpu->pools[is_timed];
    lz_event *event = &pool->events[pool->used];
    /* The host's scope has caches flushed, so that whoever sees the event sees the work too. */
    ze_event_desc_t description = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                                   .index = pool->used,
                                   .signal = ZE_EVENT_SCOPE_FLAG_HOST,
                                   .wait = ZE_EVENT_SCOPE_FLAG_HOST};
    accel_status status = LZ_TRY(gpu, zeEventCreate, pool->handle, &description, &event->handle);
    if (status == ACCEL_OK) {
        pool->used++;
        gpu->spare_events[is_timed] = event;
    }
    return status;
}

accel_status lz_take_event(lz_gpu *gpu, bool is_timed, lz_event **out_event)
{
    pthread_mutex_lock(&gpu->lock);
    accel_status status = gpu->spare_events[is_timed] ? ACCEL_OK : add_spare(gpu, is_timed);
    lz_event *event = *out_event = gpu->spare_events[is_timed];
    if (event) {
        gpu->spare_events[is_timed] = event->next;
        *event = (lz_event){.gpu = gpu,
                            .handle = event->handle,
                            .references = 1,
                            .is_timed = is_timed,
                            .recorded_ns = accel_now_ns()};
    }
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

accel_status lz_wrap_event(void *device, void *native, void **out_event)
{
    lz_gpu *gpu = device;
    lz_event *event = *out_event = malloc(sizeof *event);
    if (!event)
        return accel_fail_memory(gpu->host);
    *event = (lz_event){.gpu = gpu, .handle = native, .references = 1, .is_wrapped = true};
    return ACCEL_OK;
}

void *lz_native_event(void *handle)
{
    /* Lists share hardware queues, where a wait that precedes its signal never ends. */
    lz_event *event = handle;
    lz_await_zero(event->gpu, &event->is_late);
    return event->handle;
}

lz_event *lz_retain_event(lz_event *event)
{
    if (event)
        event->references++;
    return event;
}

static void release_uses(lz_event *event)
{
    if (event->awaited)
        lz_release_event(event->awaited);
    if (event->scratch)
        lz_release(event->gpu, lz_free_address, event->scratch);
    event->awaited = NULL;
    event->scratch = NULL;
}

/* One that cannot be reset is not used again, and goes with its pool. */
void lz_release_event(void *handle)
{
    lz_event *event = handle;
    lz_gpu *gpu = event->gpu;
    if (--event->references > 0)
        return;
    release_uses(event);
    if (event->is_wrapped) {
        free(event);
    } else if (LZ_OK(&gpu->api, zeEventHostReset, event->handle)) {
        pthread_mutex_lock(&gpu->lock);
        event->next = gpu->spare_events[event->is_timed];
        gpu->spare_events[event->is_timed] = event;
        pthread_mutex_unlock(&gpu->lock);
    }
}

/* Intel's driver looks for a hung GPU only during long waits. Asking costs system calls. */
static ze_result_t poll_health(lz_gpu *gpu)
{
    int64_t now = accel_now_ns();
    if (now < gpu->next_health_ns)
        return ZE_RESULT_NOT_READY;
    ze_result_t health = LZ_CALL(&gpu->api, zeDeviceGetStatus, gpu->handle);
    if (lz_means_lost(health))
        return health;
    gpu->next_health_ns = now + HEALTH_POLL_NS;
    return ZE_RESULT_NOT_READY;
}

static ze_result_t synchronize(lz_event *event, uint64_t timeout_ns)
{
    if (event->seen_ns)
        return ZE_RESULT_SUCCESS;
    if (timeout_ns == UINT64_MAX)
        lz_await_zero(event->gpu, &event->is_late);
    if (event->is_late)
        return poll_health(event->gpu);
    if (lz_means_lost(event->failure.result))
        return event->failure.result;
    ze_result_t result =
        LZ_CALL(&event->gpu->api, zeEventHostSynchronize, event->handle, timeout_ns);
    if (result == ZE_RESULT_SUCCESS && !event->is_wrapped) /* its owner may reset it */
        event->seen_ns = accel_now_ns();
    return result == ZE_RESULT_NOT_READY ? poll_health(event->gpu) : result;
}

accel_status lz_await_event(lz_event *event, uint64_t timeout_ns)
{
    ze_result_t result = synchronize(event, timeout_ns);
    if (result == ZE_RESULT_SUCCESS)
        return lz_check_late(event->gpu, event->failure);
    return result == ZE_RESULT_NOT_READY ? ACCEL_ERROR_TIMEOUT
                                         : lz_check(event->gpu, "zeEventHostSynchronize", result);
}

accel_status lz_finish_event(void *handle)
{
    return lz_await_event(handle, UINT64_MAX);
}

accel_status lz_query_event(void *handle)
{
    return lz_await_event(handle, 0);
}

static lz_event *drop_first(lz_event *first)
{
    lz_event *rest = first->next;
    release_uses(first);
    lz_release_event(first);
    return rest;
}

lz_event *lz_drop_reached(lz_event *first)
{
    while (first && synchronize(first, 0) == ZE_RESULT_SUCCESS)
        first = drop_first(first);
    return first;
}

static lz_event *join(lz_event *first, lz_event *second)
{
    lz_event **end = &first;
    while (*end)
        end = &(*end)->next;
    *end = second;
    return first;
}

void lz_adopt_events(lz_gpu *gpu, lz_event *first)
{
    pthread_mutex_lock(&gpu->lock);
    lz_event *older = gpu->orphans;
    gpu->orphans = NULL;
    pthread_mutex_unlock(&gpu->lock);
    lz_event *left = join(lz_drop_reached(older), lz_drop_reached(first));
    pthread_mutex_lock(&gpu->lock);
    gpu->orphans = join(gpu->orphans, left);
    pthread_mutex_unlock(&gpu->lock);
}

bool lz_destroy_events(lz_gpu *gpu)
{
    for (; gpu->orphans; gpu->orphans = drop_first(gpu->orphans)) {
        if (synchronize(gpu->orphans, CLOSING_NS) == ZE_RESULT_NOT_READY)
            return false;
    }
    for (size_t kind = 0; kind < ACCEL_LENGTH_OF(gpu->pools); kind++) {
        for (lz_pool *pool = gpu->pools[kind], *next; pool; pool = next) {
            next = pool->next;
            for (uint32_t i = 0; i < pool->used; i++)
                LZ_CALL(&gpu->api, zeEventDestroy, pool->events[i].handle);
            LZ_CALL(&gpu->api, zeEventPoolDestroy, pool->handle);
            free(pool);
        }
    }
    return true;
}

static accel_status read_ticks(const lz_event *event, uint64_t *out_ticks)
{
    ze_kernel_timestamp_result_t times = {0};
    accel_status status = LZ_TRY(event->gpu, zeEventQueryKernelTimestamp, event->handle, &times);
    *out_ticks = times.global.kernelEnd;
    return status;
}

/* The longest that can have passed between two reached events, by the host's clock; else 0. */
static int64_t longest_gap_ns(const lz_event *a, const lz_event *b)
{
    int64_t forward = b->seen_ns - a->recorded_ns;
    int64_t backward = a->seen_ns - b->recorded_ns;
    if (a == b || a->is_wrapped || b->is_wrapped)
        return 0;
    if (a->queue == b->queue)
        return a->recorded_ns < b->recorded_ns ? forward : backward;
    return forward > backward ? forward : backward;
}

/* Many GPUs' counters have 32 bits, and wrap within minutes. Two events of one queue are in a known
 * order, and may be a whole turn apart; others only half of one, either way. */
accel_status lz_elapsed(void *start_handle, void *end_handle, int64_t *out_ns)
{
    const lz_event *start = start_handle;
    const lz_event *end = end_handle;
    const lz_gpu *gpu = start->gpu;
    if (gpu->tick_ns <= 0 || gpu->timestamp_bits == 0 || gpu->timestamp_bits > 64)
        return LZ_FAIL(gpu, ACCEL_ERROR_UNSUPPORTED, "the driver does not describe its clock");
    uint64_t mask = UINT64_MAX >> (64 - gpu->timestamp_bits);
    bool is_ordered = start->queue && start->queue == end->queue;
    double reach_ns = (double)(is_ordered ? mask : mask / 2) * gpu->tick_ns;
    if ((double)longest_gap_ns(start, end) > reach_ns)
        return LZ_FAIL(gpu, ACCEL_ERROR_UNSUPPORTED,
                       "the events may be more than %.3g s apart, past which its clock wraps",
                       reach_ns / 1e9);

    uint64_t from = 0;
    uint64_t to = 0;
    accel_status status = read_ticks(start, &from);
    if (status == ACCEL_OK)
        status = read_ticks(end, &to);
    uint64_t ahead = (to - from) & mask;
    bool is_backward = is_ordered ? end->recorded_ns < start->recorded_ns : ahead > mask / 2;
    double ns = (double)(is_backward ? (from - to) & mask : ahead) * gpu->tick_ns + 0.5;
    if (status == ACCEL_OK && ns >= (double)INT64_MAX)
        return LZ_FAIL(gpu, ACCEL_ERROR_DEVICE, "its clock ran backwards");
    if (status == ACCEL_OK)
        *out_ns = is_backward ? -(int64_t)ns : (int64_t)ns;
    return status;
}
