/* The layers above Level Zero: SYCL, which filters devices by ONEAPI_DEVICE_SELECTOR after the mask
 * has applied, and PyTorch, which numbers some of those that SYCL leaves. */
#ifndef LEVEL_ZERO_SYCL_H
#define LEVEL_ZERO_SYCL_H

#include "../backend.h"

#define LZ_SELECTOR "ONEAPI_DEVICE_SELECTOR"
/* SYCL's number for the device among OpenCL's, or "none". The probe sets it where it matters. */
#define LZ_PROPERTY_OPENCL_INDEX "sycl_opencl_index"

/* ---- selector.c ---- */

/* One device of a term: "!opencl:gpu,1.0" has two. */
typedef struct lz_target {
    bool discards;
    const char *backend; /* or "*" */
    const char *device;  /* a type, a number or "*" */
    const char *parts;   /* the sub-devices, such as ".1.*"; or "" */
    bool is_numbered;
    int32_t number;
} lz_target;

typedef struct lz_selector {
    const char *text;  /* NULL if none is in force */
    const char *error; /* why SYCL would refuse it, or NULL */
    lz_target *targets;
    size_t count;
} lz_selector;

lz_selector lz_read_selector(const accel_host *host);
/* Whether a target is for this one of SYCL's backends. */
bool lz_target_is_for(const lz_target *target, const char *backend);

/* ---- filter.c ---- */

typedef enum lz_answer {
    LZ_NO,
    LZ_MAYBE, /* only a probe can tell */
    LZ_YES,
} lz_answer;

/* Whether SYCL lists a GPU through Level Zero, once it has its device_index. */
lz_answer lz_sycl_lists(const accel_host *host, const lz_lineup *lineup,
                        const lz_selector *selector, const accel_entry *entry);
/* Whether a GPU's place among OpenCL's devices can make a difference. */
bool lz_selector_needs_opencl(const lz_selector *selector);
/* Adds the faults of the GPUs that the selector leaves out, or may. */
void lz_apply_selector(const accel_host *host, const lz_lineup *lineup,
                       const lz_selector *selector);

/* ---- opencl.c, for the probe ---- */

void lz_number_as_opencl(const accel_host *host);

/* ---- torch.c ---- */

void lz_number_as_torch(const accel_host *host, const lz_lineup *lineup,
                        const lz_selector *selector);

/* ---- handover.c ---- */

typedef struct lz_texts {
    const char **texts;
    size_t count;
} lz_texts;

/* Rewrites the caller's selector for the numbers that devices have under the grant's masks. */
void lz_hand_over_selector(const accel_host *host, const accel_grant *grant);

#endif
