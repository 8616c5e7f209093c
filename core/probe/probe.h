/* Asking the vendors' runtimes, or recalling what they said. */
#ifndef AX_PROBE_H
#define AX_PROBE_H

#include "host/scan.h"

/* What to do about one backend. */
typedef enum ax_plan {
    AX_PLAN_KEEP,   /* use the earlier outcome, if there is one */
    AX_PLAN_SAMPLE, /* the same, but with fresh telemetry */
    AX_PLAN_PROBE,  /* unless that would wake a device */
    AX_PLAN_WAKE,
} ax_plan;

/* Carries out a plan for each scanned backend. earlier is NULL, or the same plugins' backends in an
 * older inventory. A backend whose plan is not KEEP must have had a journal during its scan. */
void ax_probe(ax_backend *backends, size_t count, const ax_plan *plans, const ax_backend *earlier);

/* Whether a probe of this scanned backend could run and has something to ask. */
bool ax_probe_is_wanted(ax_backend *backend);

/* The answers to keep in a snapshot that records the variables as they are now. */
const char *ax_probe_answers_in_force(const ax_backend *backend);

/* Runs a plugin's steps in this process, and writes their journal to answers. */
void ax_probe_run_steps(ax_backend *backend, bool probe, ax_text *answers);

#endif
