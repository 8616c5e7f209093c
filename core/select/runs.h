/* The term runs=PATH. */
#ifndef AX_RUNS_H
#define AX_RUNS_H

#include "select/selector.h"

/* What has been read for one request, which may choose many times. It starts zeroed. */
typedef struct ax_runs {
    ax_arena arena;
    const struct ax_runs_path **paths;
    size_t count;
} ax_runs;

void ax_runs_free(ax_runs *runs);

/* Judges each path of the selector on each of the inventory's devices. */
accel_status ax_runs_judge(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                           const ax_selector *selector);

typedef struct ax_fitness {
    accel_verdict verdict;
    const char *reason;
} ax_fitness;

/* What ax_runs_judge found. */
const ax_fitness *ax_fitness_of(const accel_inventory *inventory, const ax_alternative *alternative,
                                const accel_device_info *info);

#endif
