#ifndef BENCH_H
#define BENCH_H

#include "progress.h"

enum {
    MAX_MODEL_DEVICES = 256
};

typedef struct bench_options {
    const char *selector;
    double seconds; /* for each measurement */
    bool json;
    int32_t ids[MAX_MODEL_DEVICES];
    size_t id_count;
    const char *model; /* the rest is only for a model */
    const char **settings;
    int64_t frames; /* zero to go by seconds */
    uint32_t in_flight;
    bool ignores_daemon;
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

typedef struct latencies {
    int64_t count;
    int64_t *buckets;
} latencies;

/* What was measured of one model. */
typedef struct model_figures {
    const char *error;
    int64_t failed_frames;
    int64_t load_ns;
    double seconds;
    size_t in_flight;
    latencies *on_each; /* from when a device took a frame until it was done */
    latencies on_all;
    latencies from_submission;
} model_figures;

typedef struct model_devices {
    accel_device *items[MAX_MODEL_DEVICES];
    size_t count;
} model_devices;

/* ---- options.c ---- */

bench_options bench_parse_options(int argc, char **argv);

/* ---- compute.c ---- */

/* Opens the device that figures names, and fills the rest in. */
void measure_compute(accel_context *context, const bench_options *options,
                     compute_figures *figures);

/* ---- model.c ---- */

/* Returns an exit status. */
int bench_model(accel_context *context, const bench_options *options);

/* ACCEL_UNKNOWN if there are no times. */
int64_t percentile_us(const latencies *times, int percent);

/* ---- devices.c ---- */

/* Adds the ids of "0,2-3" to options, or exits. */
void parse_device_ids(const char *list, bench_options *options);

/* With no model, the ids narrow a selection. The second says what is wrong unless each id fits
 * devices of exactly one backend. */
bool is_among_ids(const bench_options *options, const accel_device_info *info);
bool ids_are_in(const bench_options *options, const accel_selection *chosen);

/* Returns an exit status. The caller releases the devices either way. */
int acquire_for_model(accel_context *context, const bench_options *options, model_devices *devices);

/* ---- model_report.c ---- */

void print_model(const accel_model *model, const bench_options *options,
                 const model_figures *figures);
void print_model_json(const accel_model *model, const bench_options *options,
                      const model_figures *figures);

/* ---- report.c ---- */

void print_compute(const compute_figures *figures);
void print_compute_json(const compute_figures *figures, size_t count);

#endif
