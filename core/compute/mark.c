/* Marking the end of a queue's work. Each event takes a place in the vendor's queue, and a full
 * queue blocks. So on a device that has hung, any number of waits and releases must share one. */
#include "compute/compute.h"

#include <stdlib.h>

static accel_status renew_mark(accel_queue *queue)
{
    ax_mark *mark = malloc(sizeof *mark);
    if (!mark)
        return ax_fail_memory();
    accel_status status = queue->table->record(queue->handle, &mark->event);
    if (status == ACCEL_OK) {
        mark->references = 1;
        queue->mark = mark;
    } else {
        free(mark);
    }
    return status;
}

accel_status ax_mark_queue(accel_queue *queue, ax_mark **out_mark)
{
    pthread_mutex_lock(&queue->mark_lock);
    if (atomic_exchange(&queue->has_new_work, false) || queue->is_shared) {
        ax_mark_release(queue->table, queue->mark);
        queue->mark = NULL;
    }
    accel_status status = queue->mark ? ACCEL_OK : renew_mark(queue);
    *out_mark = queue->mark;
    if (queue->is_shared)
        queue->mark = NULL;
    else if (queue->mark)
        ax_count_up(&queue->mark->references);
    pthread_mutex_unlock(&queue->mark_lock);
    return status;
}

void ax_mark_release(const accel_compute_table *table, ax_mark *mark)
{
    if (mark && ax_count_down(&mark->references)) {
        table->destroy_event(mark->event);
        free(mark);
    }
}
