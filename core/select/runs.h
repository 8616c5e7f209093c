/* The term runs=PATH, and the model that a request is for. */
#ifndef AX_RUNS_H
#define AX_RUNS_H

#include "select/selector.h"

/* What has been read for one request, which may choose many times. It starts zeroed. */
typedef struct ax_runs {
    ax_arena arena;
    const struct ax_runs_path **paths;
    size_t count;
    const ax_plugin **runtimes; /* those that know a model or portable code among the files */
    size_t runtime_count;
    const char *damage; /* what is wrong with the request's model, if a plugin has seen it */
} ax_runs;

void ax_runs_free(ax_runs *runs);

/* Judges each path of the selector on each of the inventory's devices. */
accel_status ax_runs_judge(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                           const ax_selector *selector);

typedef struct ax_fitness {
    accel_verdict verdict;
    const char *reason;
    /* For a model or portable code: those that can load it, best first. */
    const accel_route **routes;
    size_t route_count;
} ax_fitness;

/* What ax_runs_judge found. */
const ax_fitness *ax_fitness_of(const accel_inventory *inventory, const ax_alternative *alternative,
                                const accel_device_info *info);

/* A model that the chosen devices must be able to load. */
typedef struct ax_wanted_model {
    const char *path;
    const char *name;
    const char *runtime; /* NULL for any */
    /* For a mixed set, in place of path: its files, and what is wrong with any others. */
    const char *const *paths;
    size_t path_count;
    const char *absent;
} ax_wanted_model;

/* Its fitness for each of the inventory's devices. */
accel_status ax_runs_judge_model(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                                 const ax_wanted_model *model, const ax_fitness **out_fitness);

/* The same for a set of images. With backend, only its routes count. */
accel_status ax_runs_judge_images(ax_arena *arena, const accel_inventory *inventory,
                                  const accel_image_set *set, const char *backend,
                                  const ax_fitness **out_fitness);

#endif
