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
    const char *runtime;
    accel_precision precision;
    double tolerance;   /* negative to go by the precision */
    const char **sizes; /* of open dimensions, "N" or "NAME=N", and then NULL */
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

/* One output of one frame, as real values. */
typedef struct sample {
    const char *name;
    double *values;
    size_t count;
    double step;  /* between two values, if it is quantised */
    bool is_half; /* it is of 16-bit floats */
} sample;

/* What was measured of a model on one device. */
typedef struct device_figures {
    const accel_device_info *info;
    const char *error;
    const char *placement;
    const char *precision; /* what was used in place of the model's own, or NULL */
    int32_t cpu_node_count;
    int32_t from_cache;
    latencies times; /* from when it took a frame until it was done */
    sample *outputs; /* NULL if it got no frame to compare */
    size_t output_count;
    bool is_reference;
    double difference; /* from the reference; negative if it was not compared */
    int32_t agrees;    /* 1, 0 or ACCEL_UNKNOWN */
} device_figures;

/* One runtime on like devices, which run the model at once. */
typedef struct model_run {
    const char *runtime;
    device_figures *devices;
    size_t device_count;
    const char *refusal; /* why it did not run at all */
    const char *error;
    int64_t failed_frames;
    int64_t load_ns;
    double seconds;
    size_t in_flight;
    latencies on_all;
    latencies from_submission;
} model_run;

typedef struct model_plan {
    accel_inventory *inventory;
    model_run *runs; /* the best first */
    size_t run_count;
} model_plan;

/* The frame that every run gets. */
typedef struct model_inputs {
    accel_value *values;
    size_t count;
} model_inputs;

/* ---- options.c ---- */

bench_options bench_parse_options(int argc, char **argv);

/* ---- compute.c ---- */

/* Opens the device that figures names, and fills the rest in. */
void measure_compute(accel_context *context, const bench_options *options,
                     compute_figures *figures);

/* ---- model.c ---- */

/* Returns an exit status. */
int bench_model(accel_context *context, const bench_options *options);

/* ---- traffic.c ---- */

/* Streams the inputs through the model, and fills in the run. */
accel_status measure_model(accel_model *model, const bench_options *options,
                           const model_inputs *inputs, model_run *run);

/* A device that was lost stays at fault in the report, though it may come back. */
void note_losses(const accel_model *model, model_run *run);

/* ACCEL_UNKNOWN if there are no times. */
int64_t percentile_us(const latencies *times, int percent);

/* ---- devices.c ---- */

/* Adds the ids of "0,2-3" to options, or exits. */
void parse_device_ids(const char *list, bench_options *options);

/* With no model, the ids narrow a selection. The second says what is wrong unless each id fits
 * devices of exactly one backend. */
bool is_among_ids(const bench_options *options, const accel_device_info *info);
bool ids_are_in(const bench_options *options, const accel_selection *chosen);

/* ---- plan.c ---- */

/* Returns an exit status. The caller releases the plan's inventory either way. */
int plan_model(accel_context *context, const bench_options *options, model_plan *out_plan);

/* ---- inputs.c ---- */

/* Noise for this model. Exits if --size names no dimension of it. */
model_inputs make_inputs(const accel_model *model, const bench_options *options);

/* ---- agreement.c ---- */

sample take_sample(const accel_tensor *tensor, const accel_value *value);

/* Sets each device's difference, and says which differ too much. Returns whether none does. */
bool check_agreement(const model_plan *plan, const bench_options *options);

/* ---- model_report.c ---- */

/* At least one run was not refused. */
void print_model(const model_plan *plan, const bench_options *options);
void print_model_json(const model_plan *plan, const bench_options *options);

/* ---- report.c ---- */

void print_compute(const compute_figures *figures);
void print_compute_json(const compute_figures *figures, size_t count);

#endif
