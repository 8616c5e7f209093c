/* Reading a module of Vulkan SPIR-V, which is untrusted, before the driver sees it. */
#ifndef VULKAN_IMAGE_H
#define VULKAN_IMAGE_H

#include "compute.h"

#include <accel/sdk/spirv.h>

enum {
    /* The specialization constant that gets a launch's shared_bytes. */
    VULKAN_SHARED_BYTES_ID = 1000,
    VULKAN_SHAPE_NUMBERS = 4,
};

/* It points into the caller's bytes. */
typedef struct vulkan_image {
    accel_spirv spirv;
    uint32_t bound;
    /* For each id. Where a type, constant or global variable is declared, in words, or 0. */
    uint32_t *declared_at;
    /* For each id. Its SpecId plus one, or 0. */
    uint32_t *spec_ids;
} vulkan_image;

/* What a pipeline is specialized for: a block's three sizes, and its shared bytes. */
typedef struct vulkan_shape {
    uint32_t numbers[VULKAN_SHAPE_NUMBERS];
} vulkan_shape;

/* How to call one entry point. */
typedef struct vulkan_signature {
    accel_spirv_op entry;
    uint32_t argument_count;
    uint32_t argument_bytes; /* of them all, rounded up to a word */
    uint16_t offsets[ACCEL_MAX_ARGUMENTS];
    /* For each number of a shape, its SpecId plus one; or 0, and then a size is that in fixed. */
    uint32_t spec_ids[VULKAN_SHAPE_NUMBERS];
    vulkan_shape fixed;
} vulkan_signature;

/* ---- image.c ---- */

accel_status vulkan_image_open(const vulkan_device *device, const void *bytes, size_t size_bytes,
                               vulkan_image *out_image);
void vulkan_image_close(vulkan_image *image);
/* The declaration of a type, constant or global variable. For any other id, the opcode is 0. */
accel_spirv_op vulkan_declaration(const vulkan_image *image, uint32_t id);

/* ---- signature.c ---- */

/* Also sets the arguments and the limits of kernel. */
accel_status vulkan_read_signature(const vulkan_device *device, const vulkan_image *image,
                                   const char *name, accel_compute_kernel *kernel,
                                   vulkan_signature *out_signature);
/* The shared memory of a block of that shape, as far as that can be worked out. */
uint64_t vulkan_shared_bytes(const vulkan_image *image, const vulkan_signature *signature,
                             const vulkan_shape *shape);

#endif
