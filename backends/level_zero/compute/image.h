/* What is checked in an image before the driver sees it, and what it tells of its kernels. */
#ifndef LEVEL_ZERO_COMPUTE_IMAGE_H
#define LEVEL_ZERO_COMPUTE_IMAGE_H

#include "../backend.h"

#include <accel/plugin/compute.h>
#include <accel/plugin/spirv.h>

typedef struct lz_image {
    bool is_native;
    accel_spirv spirv; /* the image, or the source that a native one carries, or empty */
} lz_image;

typedef struct lz_signature {
    uint32_t count; /* with the local pointers */
    uint32_t local_count;
    bool ends_in_local;
    uint32_t bytes[ACCEL_MAX_ARGUMENTS];
    uint8_t kinds[ACCEL_MAX_ARGUMENTS];
} lz_signature;

/* Both give BAD_FORMAT, INCOMPATIBLE or OUT_OF_MEMORY with a phrase in *out_why. */
accel_status lz_inspect_image(const uint8_t *bytes, size_t size, lz_image *out_image,
                              const char **out_why);
accel_status lz_inspect_spirv(const uint8_t *bytes, size_t size, accel_spirv *out_spirv,
                              const char **out_why);

/* False if there is no such kernel. */
bool lz_read_signature(const accel_spirv *spirv, const char *name, lz_signature *out_signature);

#endif
