/* What the files of this plugin share. The rules that their comments cite are in the guide. */
#ifndef BACKEND_H
#define BACKEND_H

#include "vendor/skeleton.h"

#include <accel/plugin/model.h>
#include <accel/sdk.h>

#define NAME "skeleton"
#define LIBRARY "libskeleton.so.1"

/* The vendor's functions, found at run time. */
typedef struct api {
    __typeof__(skeleton_count) *count;
    __typeof__(skeleton_address) *address;
    __typeof__(skeleton_firmware) *firmware;
    __typeof__(skeleton_open) *open;
    __typeof__(skeleton_close) *close;
    __typeof__(skeleton_load) *load;
    __typeof__(skeleton_unload) *unload;
    __typeof__(skeleton_run) *run;
} api;

/* scan.c */
void scan(const accel_host *host);
void read_sensors(const accel_host *host, const accel_entry *entry);

/* probe.c: load_api returns NULL, or why the library cannot be used. */
const char *load_api(const accel_host *host, api *out_api);
int index_in_runtime(const api *vendor, const accel_device_info *info);
void probe(const accel_host *host);

/* model.c */
extern const accel_device_table device_table;
extern const accel_model_table model_table;

#endif
