/* A request's places in the queues of the devices that it waits for. Later requests leave those
 * devices alone, so one that wants many is not starved by those that want few. */
#ifndef AX_QUEUE_H
#define AX_QUEUE_H

#include "lease/claim.h"

typedef struct ax_queue {
    ax_arena arena;
    ax_bid *places;
    size_t count;
} ax_queue;

/* Makes the transaction's bids the queue's places, keeping those that it has, and shows that the
 * waiter is alive. Returns as ax_transact does; after an error the queue has only some of them. */
int ax_queue_update(ax_queue *queue, ax_transaction *wanted);

void ax_queue_leave(ax_queue *queue);

#endif
