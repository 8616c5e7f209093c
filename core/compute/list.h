/* What a recorded list is made of. */
#ifndef AX_LIST_H
#define AX_LIST_H

#include "compute/kernel.h"

#include <accel/list.h>

/* It holds a reference to each handle that it names. */
typedef struct ax_step {
    accel_compute_step work;
    bool is_empty;
    bool is_strided; /* work is not set */
    bool has_changed;
    accel_buffer *to;
    accel_buffer *from;
    accel_strides strides;
    accel_kernel *kernel; /* NULL unless it is a launch */
    accel_launch shape;
    max_align_t storage[]; /* work's arguments, its values, and the bytes of those */
} ax_step;

enum {
    AX_LIST_PLANS = 8
};

struct accel_list {
    ax_count references;
    accel_device *device;
    _Atomic size_t count;
    pthread_mutex_t lock; /* for all but the first two */
    ax_step **steps;
    size_t capacity;
    uint64_t buffer_changes;                /* how often a step has been given another buffer */
    struct ax_replay *plans[AX_LIST_PLANS]; /* each for one queue, the newest first */
};

/* The buffer that an argument is, or NULL. */
static inline accel_buffer *ax_buffer_of(const accel_argument *argument)
{
    return argument->bytes == ACCEL_IS_BUFFER ? (accel_buffer *)argument->value : NULL;
}

/* For when the steps are no longer what the plans were made from. */
void ax_drop_plans(accel_list *list);

#endif
