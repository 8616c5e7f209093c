/* Which backends must be probed before a choice can be trusted. */
#ifndef AX_NEEDS_H
#define AX_NEEDS_H

#include "probe/probe.h"
#include "select/choose.h"

typedef struct ax_needs {
    const accel_inventory *inventory;
    ax_plan *plans; /* one for each of its backends */
    bool any;
} ax_needs;

/* Adds the probes, of those not yet tried, that could change how an attempt fares. */
void ax_find_needs(ax_needs *needs, const ax_attempt *attempt, const ax_request *request);

#endif
