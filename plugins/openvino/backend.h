/* What the files of the openvino plugin share. */
#ifndef OPENVINO_BACKEND_H
#define OPENVINO_BACKEND_H

#include "library.h"

#include <accel/plugin/model.h>
#include <accel/sdk.h>

#define VINO_OLDEST_RELEASE "2025.1"

/* The scan leaves an entry of no kind for each family that Intel has here, and the probe one for
 * each device that OpenVINO lists. These are their properties. */
#define VINO_NOTE_FAMILY "family" /* "GPU" or "NPU" */
#define VINO_NOTE_ANSWER "answer" /* once probed: why a device that has no entry is not listed */
#define VINO_NOTE_DEVICE "device" /* OpenVINO's name for it: "GPU.1" */

enum {
    VINO_VENDOR_INTEL = 0x8086
};

typedef struct vino_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it makes a declaration */
#define VINO_DECLARE(result, name, parameters) result(*name) parameters;
    VINO_FUNCTIONS(VINO_DECLARE)
} vino_api;

/* An open device. */
typedef struct vino_device {
    vino_api ov;
    accel_kind kind;
    const char *family; /* "CPU", "GPU" or "NPU" */
    const char *name;   /* "GPU.1" */
} vino_device;

/* ---- locate.c ---- */

/* What to give load_library. */
typedef struct vino_search {
    const char *name;
    const char *directories[2];
} vino_search;

const accel_library *vino_locate(const accel_host *host, vino_search *out_search);

/* ---- scan.c ---- */

/* OpenVINO's name for devices like this one; NULL if it drives none. */
const char *vino_family_of(const accel_device_info *info);
void vino_scan(const accel_host *host);

/* ---- probe.c ---- */

/* A device as OpenVINO lists it. pci and uuid are NULL where it does not tell. */
typedef struct vino_listed {
    const char *name;
    const char *pci;
    const char *uuid;
    struct vino_listed *next;
} vino_listed;

/* Every device of a family, whoever made it. out_why gets what to say of one that is not there. */
const vino_listed *vino_list(const accel_host *host, const vino_api *ov, const ov_core_t *core,
                             const char *family, const char **out_why);

/* The name of the one listed device that is this one, or NULL. */
const char *vino_match(const vino_listed *list, const accel_device_info *info);

extern const accel_probe_table vino_probe_table;

/* ---- attach.c ---- */

void vino_attach(const accel_host *host);
const char *vino_advise(const accel_host *host, const accel_device_info *info);

/* What a family needs beside OpenVINO, as a sentence. */
const char *vino_driver_remedy(const char *family);

/* ---- library.c ---- */

/* Fills in the functions. Returns NULL, or why the library cannot be used. */
const char *vino_load_library(const accel_host *host, vino_api *ov);

/* The last error in one line, without the places in OpenVINO's source. Returns buffer. */
const char *vino_last_error(const vino_api *ov, char *buffer, size_t buffer_bytes);

/* Takes what a call returned. If that is an error, fails with its text and this status. */
accel_status vino_check(const accel_host *host, const vino_api *ov, ov_status_e result,
                        accel_status status);

/* Frees a text that a call gave, and returns the host's copy. NULL stays NULL. */
const char *vino_keep(const accel_host *host, const vino_api *ov, char *text);

/* NULL if the device has no such property. */
const char *vino_property(const accel_host *host, const vino_api *ov, const ov_core_t *core,
                          const char *device, const char *key);

/* ---- device.c, model.c ---- */

extern const accel_device_table vino_device_table;
extern const accel_model_table vino_model_table;

#endif
