/* Queues, which are immediate command lists. Such a list may run its commands in any order, unless
 * it was made with a flag of API 1.7, so on any other a barrier follows each command. */
#include "compute.h"

#include <stdlib.h>

enum {
    IN_ORDER_SINCE = ZE_MAKE_VERSION(1, 7),
    FLAG_IN_ORDER = 1 << 1,       /* ZE_COMMAND_QUEUE_FLAG_IN_ORDER */
    IDLE_ANSWER_NS = 1000 * 1000, /* ample for an idle list to reach a new event */
};

static accel_status make_queue(lz_gpu *gpu, uint32_t flags, ze_command_list_handle_t list,
                               lz_queue **out_queue)
{
    lz_queue *queue = *out_queue = calloc(1, sizeof *queue);
    if (!queue)
        return LZ_FAIL(gpu, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    queue->gpu = gpu;
    queue->list = list;
    queue->is_shared = queue->is_wrapped = list != NULL;
    queue->is_timed = flags & ACCEL_QUEUE_TIMING;
    pthread_mutex_init(&queue->lock, NULL);
    return ACCEL_OK;
}

static accel_status create_list(lz_queue *queue, bool in_order)
{
    const lz_gpu *gpu = queue->gpu;
    ze_command_queue_desc_t description = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .ordinal = gpu->compute_group,
                                           .flags = in_order ? FLAG_IN_ORDER : 0,
                                           .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_command_list_handle_t list = NULL;
    ze_result_t result = LZ_CALL(&gpu->api, zeCommandListCreateImmediate, gpu->context, gpu->handle,
                                 &description, &list);
    /* An old validation layer refuses the flag, whatever the driver knows. */
    if (in_order && result == ZE_RESULT_ERROR_INVALID_ENUMERATION)
        return create_list(queue, false);
    queue->list = result == ZE_RESULT_SUCCESS ? list : NULL;
    queue->is_in_order = in_order;
    return lz_check(gpu, "zeCommandListCreateImmediate", result);
}

/* An old driver ignores the flag without a word, so its version decides. */
accel_status lz_create_queue(void *device, uint32_t flags, void **out_queue)
{
    lz_gpu *gpu = device;
    lz_queue *queue;
    accel_status status = make_queue(gpu, flags, NULL, &queue);
    if (!queue)
        return status;
    status = create_list(queue, (int)gpu->version >= IN_ORDER_SINCE);
    if (status == ACCEL_OK)
        *out_queue = queue;
    else
        lz_destroy_queue(queue);
    return status;
}

/* What is wrong with the caller's list, or NULL. Only API 1.9 can tell. */
static const char *fault_of(const lz_gpu *gpu, ze_command_list_handle_t list)
{
    ze_bool_t is_immediate = 0;
    ze_context_handle_t context = NULL;
    ze_device_handle_t device = NULL;
    if (!list)
        return "is NULL, and Level Zero has no default one";
    if (LZ_OK(&gpu->api, zeCommandListIsImmediate, list, &is_immediate) && !is_immediate)
        return "is not an immediate one";
    if (LZ_OK(&gpu->api, zeCommandListGetDeviceHandle, list, &device) && device != gpu->handle)
        return "is another device's";
    if (LZ_OK(&gpu->api, zeCommandListGetContextHandle, list, &context) && context != gpu->context)
        return "is of another context; wrap that with accel_device_wrap first";
    return NULL;
}

accel_status lz_wrap_queue(void *device, void *native, uint32_t flags, void **out_queue)
{
    lz_gpu *gpu = device;
    const char *fault = fault_of(gpu, native);
    if (fault)
        return LZ_FAIL(gpu, ACCEL_ERROR_INVALID_ARGUMENT, "the command list %s", fault);
    lz_queue *queue;
    accel_status status = make_queue(gpu, flags, native, &queue);
    *out_queue = queue;
    return status;
}

void *lz_native_queue(void *handle)
{
    lz_queue *queue = handle;
    queue->is_shared = true;
    return queue->list;
}

void lz_destroy_queue(void *handle)
{
    lz_queue *queue = handle;
    lz_adopt_events(queue->gpu, queue->first_pending);
    if (queue->list && !queue->is_wrapped)
        LZ_CALL(&queue->gpu->api, zeCommandListDestroy, queue->list);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static accel_status append_barrier(const lz_queue *queue, ze_event_handle_t signal)
{
    return LZ_TRY(queue->gpu, zeCommandListAppendBarrier, queue->list, signal, 0, NULL);
}

accel_status lz_begin_command(lz_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool needs_barrier = queue->owes_barrier || (queue->is_shared && !queue->is_in_order);
    accel_status status = needs_barrier ? append_barrier(queue, NULL) : ACCEL_OK;
    queue->owes_barrier &= status != ACCEL_OK;
    return status;
}

/* A command that is on the list will run, so an error now would have its memory freed under it.
 * Only where others append too can the barrier not be left to the next command. */
accel_status lz_end_command(lz_queue *queue, accel_status status)
{
    queue->has_unmarked_work |= status == ACCEL_OK;
    if (status == ACCEL_OK && !queue->is_in_order) {
        status = append_barrier(queue, NULL);
        queue->owes_barrier = status != ACCEL_OK;
        if (status != ACCEL_ERROR_DEVICE_LOST && !queue->is_shared)
            status = ACCEL_OK;
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}

static void drop_reached(lz_queue *queue)
{
    queue->first_pending = lz_drop_reached(queue->first_pending);
    if (!queue->first_pending)
        queue->last_pending = NULL;
}

/* Appends an event, after a wait for awaited unless that is NULL, and makes it the last pending
 * one. The caller has the lock. */
static accel_status mark(lz_queue *queue, bool is_timed, lz_event *awaited)
{
    lz_event *event;
    drop_reached(queue);
    accel_status status = lz_take_event(queue->gpu, is_timed, &event);
    if (status != ACCEL_OK)
        return status;
    if (awaited)
        status =
            LZ_TRY(queue->gpu, zeCommandListAppendWaitOnEvents, queue->list, 1, &awaited->handle);
    if (status == ACCEL_OK && awaited) {
        event->awaited = lz_retain_event(awaited);
        queue->has_unmarked_work = true;
    }
    if (status == ACCEL_OK)
        status = append_barrier(queue, event->handle);
    if (status != ACCEL_OK) {
        /* Nothing will tell when the device is done with the awaited event, so it is never reused.
         */
        if (status != ACCEL_ERROR_DEVICE_LOST)
            event->awaited = NULL;
        lz_release_event(event);
        return status;
    }
    event->queue = queue;
    *(queue->last_pending ? &queue->last_pending->next : &queue->first_pending) = event;
    queue->last_pending = event;
    queue->has_unmarked_work = false;
    return ACCEL_OK;
}

accel_status lz_record(void *handle, void **out_event)
{
    lz_queue *queue = handle;
    pthread_mutex_lock(&queue->lock);
    accel_status status = mark(queue, queue->is_timed, NULL);
    if (status == ACCEL_OK)
        *out_event = lz_retain_event(queue->last_pending);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

accel_status lz_after(void *handle, void *event)
{
    lz_queue *queue = handle;
    pthread_mutex_lock(&queue->lock);
    accel_status status = mark(queue, false, event);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

/* On failure the memory is left to the context, since work may still use it. */
accel_status lz_free_later(lz_queue *queue, void *scratch)
{
    pthread_mutex_lock(&queue->lock);
    accel_status status = mark(queue, false, NULL);
    if (status == ACCEL_OK)
        queue->last_pending->scratch = scratch;
    pthread_mutex_unlock(&queue->lock);
    return status;
}

/* Waits through an event, which every driver can do, and without the lock. A mere look adds none
 * while an earlier one is unreached, so polling a queue that hangs uses up nothing. */
static accel_status await_queue(lz_queue *queue, bool blocks)
{
    pthread_mutex_lock(&queue->lock);
    drop_reached(queue);
    bool is_shared = queue->is_shared;
    bool needs_mark = (queue->has_unmarked_work || is_shared) && (blocks || !queue->last_pending);
    accel_status status = needs_mark ? mark(queue, false, NULL) : ACCEL_OK;
    bool covers_all = needs_mark || !(queue->has_unmarked_work || is_shared);
    lz_event *last = status == ACCEL_OK ? lz_retain_event(queue->last_pending) : NULL;
    pthread_mutex_unlock(&queue->lock);
    if (!last)
        return status;

    uint64_t grace_ns = is_shared && needs_mark ? IDLE_ANSWER_NS : 0;
    status = lz_await_event(last, blocks ? UINT64_MAX : grace_ns);
    lz_release_event(last);
    return status == ACCEL_OK && !covers_all ? ACCEL_ERROR_TIMEOUT : status;
}

accel_status lz_finish_queue(void *handle)
{
    return await_queue(handle, true);
}

accel_status lz_query_queue(void *handle)
{
    return await_queue(handle, false);
}
