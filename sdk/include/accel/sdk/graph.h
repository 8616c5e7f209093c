/* The settings that runtimes of general graphs have in common. */
#ifndef ACCEL_SDK_GRAPH_H
#define ACCEL_SDK_GRAPH_H

#include <accel/plugin/model.h>
#include <accel/plugin/runtime.h>

ACCEL_BEGIN_C

/* The first keys of accel_model_table.settings, and their positions. */
#define ACCEL_GRAPH_SETTINGS "threads", "shape", "layout"
enum {
    ACCEL_SETTING_THREADS,
    ACCEL_SETTING_SHAPE,
    ACCEL_SETTING_LAYOUT,
    ACCEL_GRAPH_SETTING_COUNT,
};

typedef struct accel_graph_settings {
    const char *backend;
    int threads;          /* 0 if it is not set */
    accel_layout layout;  /* PLAIN if it is not set */
    accel_tensor *shapes; /* a rank and a shape for each input, or NULL */
    size_t shape_count;
} accel_graph_settings;

/* Fails with INVALID_ARGUMENT, naming the setting as the backend's. */
accel_status accel_read_graph_settings(const accel_host *host, const char *backend,
                                       const char *const *values,
                                       accel_graph_settings *out_settings);

/* Gives one of count inputs the shape that is set for it, and a layout: the one that is set, else
 * the one that its shape suggests. Fails with INVALID_ARGUMENT if the model allows no such shape.
 */
accel_status accel_settle_input(const accel_host *host, const accel_graph_settings *settings,
                                size_t position, size_t count, accel_tensor *input);

ACCEL_END_C

#endif
