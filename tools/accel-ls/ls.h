#ifndef LS_H
#define LS_H

#include "table.h"
#include "tool.h"

typedef enum ls_format {
    LS_FORMAT_OWN, /* a table, or JSON */
    LS_FORMAT_SLURM,
    LS_FORMAT_CDI,
    LS_FORMAT_PROMETHEUS,
} ls_format;

typedef struct ls_options {
    const char *root;
    const char *snapshot;
    const char *selector;
    int32_t count; /* as for accel_select */
    ls_format format;
    bool selecting;
    bool json;
    bool count_only;
    bool backends;
    bool topology;
    bool wide;
    bool no_probe;
    bool wake;
    double watch_seconds; /* 0 unless watching */
    long frames;          /* 0 for no end */
} ls_options;

/* Exits on a mistake, and after --help or --version. */
ls_options ls_parse_options(int argc, char **argv);

/* The devices to show, each with the route that names it. */
typedef struct ls_view {
    const accel_inventory *inventory;
    const accel_device_info **devices;
    const accel_route **routes;
    size_t count;
    const char *explanation;
} ls_view;

void ls_print_devices(const ls_view *view, const ls_options *options);
void ls_print_backends(const accel_inventory *inventory, const ls_options *options);
void ls_print_topology(const ls_view *view);
void ls_print_json(const ls_view *view, const ls_options *options);
void ls_print_telemetry(const ls_view *view, const ls_options *options);

/* For other programs to read. Each returns the exit status. */
int ls_print_slurm(const ls_view *view);
int ls_print_cdi(const ls_view *view, const accel_context *context);
int ls_print_prometheus(const ls_view *view);

/* A line for each holder, or only for each that has a lease. */
void ls_print_holders(const ls_view *view, bool leases_only);

/* A line for each device on which others compute without a lease. */
void ls_print_outsiders(const ls_view *view, size_t columns);

/* ---- cells.c: the words that several of those share ---- */

size_t ls_columns(const ls_options *options);

/* A device's label, else its id. */
const char *ls_name_of(const ls_view *view, size_t position);

/* The same for count devices from position: "x:0-7" for a run of numbers. */
const char *ls_range_of(const ls_view *view, size_t position, size_t count);

/* The product's name without its vendor. */
const char *ls_brief_name(const accel_device_info *info);

/* "1.5/8.0 GiB" for a part of total, "8.0 GiB" if the part is unknown, else NULL. */
const char *ls_memory(int64_t part_bytes, int64_t total_bytes);

/* The state in one word, which for a ready device can be "asleep" or "in-use". */
const char *ls_state(const accel_device_info *info);

/* The device's own node in /dev, or NULL. */
const char *ls_node_of(const accel_device_info *info);

table_tone ls_tone(const accel_device_info *info);

#endif
