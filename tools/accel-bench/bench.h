#ifndef BENCH_H
#define BENCH_H

#include "progress.h"

typedef struct bench_options {
    const char *selector;
    double seconds; /* for each measurement */
    bool json;
} bench_options;

/* What was measured on one device. A figure is negative if it was not. */
typedef struct compute_figures {
    const accel_device_info *info;
    const accel_route *route;
    const char *error;
    size_t copy_bytes;
    double open_s;
    double to_device_bytes_per_s;
    double from_device_bytes_per_s;
    double within_bytes_per_s;
    double launch_latency_s;
    double launches_per_s;
} compute_figures;

/* ---- compute.c ---- */

/* Opens the device that figures names, and fills the rest in. */
void measure_compute(accel_context *context, const bench_options *options,
                     compute_figures *figures);

/* ---- report.c ---- */

void print_compute(const compute_figures *figures);
void print_compute_json(const compute_figures *figures, size_t count);

#endif
