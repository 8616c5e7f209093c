/* Puts commands and events on a queue's list, in order. A list may run its commands in any order,
 * unless it was made with a flag of API 1.7, so on any other a barrier follows each command. */
#include "compute.h"

#include <unistd.h>

enum {
    IDLE_ANSWER_NS = 1000 * 1000, /* ample for an idle list to reach a new event */
    LATE_MARK_TRIES = 100,
    LATE_MARK_PAUSE_US = 1000,
};

accel_status lz_note_call(lz_queue *queue, lz_failure call)
{
    queue->last_call = call;
    return lz_check(queue->gpu, call.function, call.result);
}

static void keep_failure(lz_queue *queue, lz_failure failure)
{
    if (!queue->has_failed && failure.result != ZE_RESULT_SUCCESS) {
        queue->failure = failure;
        queue->has_failed = true;
    }
}

static accel_status append_barrier(lz_queue *queue, ze_event_handle_t signal)
{
    return LZ_APPEND(queue, zeCommandListAppendBarrier, queue->list, signal, 0, NULL);
}

static accel_status append_in_order(const lz_command *command)
{
    lz_queue *queue = command->queue;
    bool needs_barrier = queue->owes_barrier || (queue->is_shared && !queue->is_in_order);
    accel_status status = needs_barrier ? append_barrier(queue, NULL) : ACCEL_OK;
    if (status != ACCEL_OK)
        return status;
    queue->owes_barrier = false;
    status = command->append(command);
    if (status != ACCEL_OK || queue->is_in_order)
        return status;
    /* A command that is on the list will run, so an error now would have its memory freed under it.
     * Only where others append too can the barrier not be left to the next command. */
    status = append_barrier(queue, NULL);
    queue->owes_barrier = status != ACCEL_OK;
    return status == ACCEL_ERROR_DEVICE_LOST || queue->is_shared ? status : ACCEL_OK;
}

static void append_late(void *data)
{
    const lz_command *command = data;
    lz_queue *queue = command->queue;
    pthread_mutex_lock(&queue->list_lock);
    if (append_in_order(command) != ACCEL_OK)
        keep_failure(queue, queue->last_call);
    pthread_mutex_unlock(&queue->list_lock);
}

bool lz_would_defer(const lz_queue *queue, lz_delay delay)
{
    return !queue->is_shared && !queue->is_recorder &&
           (delay != LZ_NO_DELAY || queue->backlog.length || queue->gpu->migrations);
}

accel_status lz_submit(const lz_command *command, size_t bytes, lz_delay delay)
{
    lz_queue *queue = command->queue;
    accel_status status;
    if (queue->is_recorder && delay != LZ_NO_DELAY)
        return ACCEL_ERROR_UNSUPPORTED;
    if (lz_would_defer(queue, delay)) {
        atomic_uint *count = delay == LZ_UNTIL_MIGRATED ? &queue->gpu->migrations : NULL;
        status = lz_defer(&queue->backlog, count, append_late, command, bytes);
    } else {
        pthread_mutex_lock(&queue->list_lock);
        status = append_in_order(command);
        pthread_mutex_unlock(&queue->list_lock);
    }
    if (status == ACCEL_OK)
        queue->has_unmarked_work = true;
    return status;
}

/* An event to signal, after a wait for event->awaited unless that is NULL. */
typedef struct mark {
    lz_queue *queue;
    lz_event *event;
    bool holds_back; /* the queue's thread goes on only once the event is reached */
} mark;

static accel_status append_mark(const mark *self)
{
    lz_queue *queue = self->queue;
    lz_event *awaited = self->event->awaited;
    /* Lists share hardware queues, where a wait that precedes its signal never ends. */
    if (awaited)
        lz_await_zero(queue->gpu, &awaited->is_late);
    pthread_mutex_lock(&queue->list_lock);
    accel_status status = ACCEL_OK;
    if (awaited)
        keep_failure(queue, awaited->failure);
    if (awaited && !lz_means_lost(awaited->failure.result))
        status =
            LZ_APPEND(queue, zeCommandListAppendWaitOnEvents, queue->list, 1, &awaited->handle);
    if (status == ACCEL_OK)
        status = append_barrier(queue, self->event->handle);
    self->event->failure = status == ACCEL_OK ? queue->failure : queue->last_call;
    pthread_mutex_unlock(&queue->list_lock);
    return status;
}

/* Without its event nothing can tell when the work is done, which is as good as a loss. */
static void append_late_mark(void *data)
{
    const mark *self = data;
    lz_gpu *gpu = self->queue->gpu;
    accel_status status = append_mark(self);
    for (int tries = 1; status != ACCEL_OK && !gpu->is_lost && tries < LATE_MARK_TRIES; tries++) {
        usleep(LATE_MARK_PAUSE_US);
        status = append_mark(self);
    }
    if (status != ACCEL_OK)
        self->event->failure.result = ZE_RESULT_ERROR_DEVICE_LOST;
    if (status != ACCEL_OK || !self->holds_back)
        return;
    ze_result_t result =
        LZ_CALL(&gpu->api, zeEventHostSynchronize, self->event->handle, UINT64_MAX);
    pthread_mutex_lock(&self->queue->list_lock);
    keep_failure(self->queue, (lz_failure){"zeEventHostSynchronize", result});
    pthread_mutex_unlock(&self->queue->list_lock);
}

static void drop_reached(lz_queue *queue)
{
    queue->first_pending = lz_drop_reached(queue->first_pending);
    if (!queue->first_pending)
        queue->last_pending = NULL;
}

/* Adds an event, and makes it the last pending one. The caller has the lock. */
static accel_status add_mark(lz_queue *queue, bool is_timed, lz_event *awaited, bool holds_back)
{
    lz_event *event;
    drop_reached(queue);
    accel_status status = lz_take_event(queue->gpu, is_timed, &event);
    if (status != ACCEL_OK)
        return status;
    event->awaited = lz_retain_event(awaited);
    event->queue = queue;
    /* First, or a command that another thread defers in between would count as marked by an event
     * that has overtaken it. */
    queue->has_unmarked_work = false;
    bool is_late = lz_would_defer(queue, holds_back || (awaited && awaited->is_late) ? LZ_UNTIL_DONE
                                                                                     : LZ_NO_DELAY);
    mark added = {queue, event, holds_back};
    status =
        is_late ? lz_defer(&queue->backlog, &event->is_late, append_late_mark, &added, sizeof added)
                : append_mark(&added);
    if (status != ACCEL_OK) {
        /* The wait may be on the list. Nothing will tell when the device is done with the awaited
         * event, so that is never reused. */
        if (!is_late && status != ACCEL_ERROR_DEVICE_LOST)
            event->awaited = NULL;
        queue->has_unmarked_work = true;
        lz_release_event(event);
        return status;
    }
    *(queue->last_pending ? &queue->last_pending->next : &queue->first_pending) = event;
    queue->last_pending = event;
    return ACCEL_OK;
}

accel_status lz_record(void *handle, void **out_event)
{
    lz_queue *queue = handle;
    pthread_mutex_lock(&queue->lock);
    accel_status status = add_mark(queue, queue->is_timed, NULL, false);
    if (status == ACCEL_OK)
        *out_event = lz_retain_event(queue->last_pending);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

accel_status lz_after(void *handle, void *event)
{
    lz_queue *queue = handle;
    pthread_mutex_lock(&queue->lock);
    accel_status status = add_mark(queue, false, event, false);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

accel_status lz_hold_back(lz_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    accel_status status = add_mark(queue, false, NULL, true);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

/* On failure the memory is left to the context, since work may still use it. */
accel_status lz_free_later(lz_queue *queue, void *scratch)
{
    pthread_mutex_lock(&queue->lock);
    accel_status status = add_mark(queue, false, NULL, false);
    if (status == ACCEL_OK)
        queue->last_pending->scratch = scratch;
    pthread_mutex_unlock(&queue->lock);
    return status;
}

bool lz_is_idle(lz_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    if (!queue->has_unmarked_work)
        drop_reached(queue);
    bool is_idle = !queue->has_unmarked_work && !queue->last_pending;
    pthread_mutex_unlock(&queue->lock);
    return is_idle;
}

/* Waits through an event, which every driver can do, and without the lock. A mere look adds none
 * while an earlier one is unreached, so polling a queue that hangs uses up nothing. */
static accel_status await_queue(lz_queue *queue, bool blocks)
{
    pthread_mutex_lock(&queue->lock);
    drop_reached(queue);
    bool is_shared = queue->is_shared;
    bool is_unmarked = queue->has_unmarked_work || is_shared;
    bool needs_mark = is_unmarked && (blocks || !queue->last_pending);
    accel_status status = needs_mark ? add_mark(queue, false, NULL, false) : ACCEL_OK;
    lz_event *last = status == ACCEL_OK ? lz_retain_event(queue->last_pending) : NULL;
    pthread_mutex_unlock(&queue->lock);
    if (!last)
        return status == ACCEL_OK && queue->has_failed ? lz_check_late(queue->gpu, queue->failure)
                                                       : status;

    uint64_t grace_ns = is_shared && needs_mark ? IDLE_ANSWER_NS : 0;
    status = lz_await_event(last, blocks ? UINT64_MAX : grace_ns);
    lz_release_event(last);
    bool covers_all = needs_mark || !is_unmarked;
    return covers_all || status == ACCEL_ERROR_DEVICE_LOST ? status : ACCEL_ERROR_TIMEOUT;
}

accel_status lz_finish_queue(void *handle)
{
    return await_queue(handle, true);
}

accel_status lz_query_queue(void *handle)
{
    return await_queue(handle, false);
}
