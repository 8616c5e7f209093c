/* What is checked in an image before the driver sees it. */
#ifndef LEVEL_ZERO_COMPUTE_IMAGE_H
#define LEVEL_ZERO_COMPUTE_IMAGE_H

#include "../backend.h"

#include <accel/sdk/spirv.h>

typedef struct lz_image {
    bool is_native;
    accel_spirv spirv; /* the image, or the source that a native one carries, or empty */
} lz_image;

/* Gives BAD_FORMAT, INCOMPATIBLE or OUT_OF_MEMORY with a phrase in *out_why. */
accel_status lz_inspect_image(const uint8_t *bytes, size_t size, lz_image *out_image,
                              const char **out_why);

#endif
