/* Telling whether others compute on a device without a lease. */
#ifndef AX_OUTSIDERS_H
#define AX_OUTSIDERS_H

#include "lease/board.h"

typedef struct ax_outsiders {
    const char *description;      /* NULL if there are none */
    const accel_holder **holders; /* those of info that count; none if they cannot be seen */
    size_t holder_count;
    /* It rests on figures that a driver goes on showing for a moment after a job has ended. */
    bool may_linger;
} ax_outsiders;

/* card has the device's leases, whose jobs are no outsiders. */
ax_outsiders ax_find_outsiders(ax_arena *arena, const accel_context *context,
                               const accel_device_info *info, const ax_card *card);

/* The memory in use that no known process accounts for, if that is over half of a discrete card's;
 * else 0. */
int64_t ax_unexplained_bytes(const accel_device_info *info);

/* Whether the requester runs under an exclusive lease on the device. What else uses it was weighed
 * when that was granted. */
bool ax_is_granted_already(const ax_card *card, const char *id, const ax_requester *requester);

/* Whether a lease has ever been taken or awaited on the device's card. */
bool ax_was_ever_leased(const ax_board *board, const char *id);

#endif
