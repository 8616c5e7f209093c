/* The leases that a request belongs with: those that it runs under, and those of its job's other
 * ranks. They decide where it stands in the queue. */
#ifndef AX_KIN_H
#define AX_KIN_H

#include "lease/seats.h"
#include "select/selection.h"

/* Leaves out of the requester's ancestors the innermost ones that have ended. */
void ax_drop_ended_ancestors(ax_board *board, const accel_inventory *inventory,
                             ax_requester *requester);

/* Sets whether the job is under way. A rank that another rank started, as the process starter,
 * takes on that one's job. */
void ax_find_job(ax_board *board, const accel_inventory *inventory, int32_t starter,
                 ax_ranks *ranks);

/* What a rank that has this selection keeps for the others. */
ax_seating ax_seating_for(ax_board *board, const accel_selection *selection, const ax_ranks *ranks);

#endif
