/* Reference counts. */
#ifndef AX_COUNT_H
#define AX_COUNT_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_size_t ax_count;

static inline void ax_count_up(ax_count *count)
{
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

/* Whether that was the last reference. */
static inline bool ax_count_down(ax_count *count)
{
    return atomic_fetch_sub_explicit(count, 1, memory_order_acq_rel) == 1;
}

#endif
