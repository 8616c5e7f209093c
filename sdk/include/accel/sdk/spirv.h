/* What a SPIR-V module is for, its entry points, and their parameters. Each function takes a module
 * that accel_spirv_open has accepted. */
#ifndef ACCEL_SDK_SPIRV_H
#define ACCEL_SDK_SPIRV_H

#include <accel/plugin/compute.h>
#include <accel/plugin/modules.h>
#include <accel/plugin/runtime.h>
#include <accel/plugin/spirv.h>

ACCEL_BEGIN_C

/* Execution models, which say what an entry point is. */
enum {
    ACCEL_SPIRV_COMPUTE_SHADER = 5, /* for Vulkan or OpenGL */
    ACCEL_SPIRV_KERNEL = 6,         /* for OpenCL or Level Zero */
};

typedef struct accel_spirv_entry {
    uint32_t model;
    uint32_t function; /* its id */
    const char *name;  /* within the module; "" if it has no end */
} accel_spirv_entry;

/* What a kernel takes. A shader has no parameters. */
typedef struct accel_spirv_signature {
    uint32_t count;       /* with local pointers; counting stops a little past the arrays' size */
    uint32_t local_count; /* pointers to a block's shared memory */
    bool ends_in_local;
    uint32_t bytes[ACCEL_MAX_ARGUMENTS]; /* 0 for a struct, and all else of unknown size */
    uint8_t kinds[ACCEL_MAX_ARGUMENTS];  /* ACCEL_PARAMETER_* */
} accel_spirv_signature;

/* 32 or 64 for a module of kernels. 0 for one of shaders, whose addresses are logical. */
int accel_spirv_address_bits(const accel_spirv *spirv);

/* Moves op, which begins as accel_spirv_start(), to the next entry point. False after the last. */
bool accel_spirv_next_entry(accel_spirv_op *op, accel_spirv_entry *out_entry);

/* Reads the parameters of the kernel called name. False if there is no such kernel. */
bool accel_spirv_read_signature(const accel_spirv *spirv, const char *name,
                                accel_spirv_signature *out_signature);

/* Whether the start of a file, which nothing has checked, shows a module for Vulkan or OpenGL. */
bool accel_spirv_starts_as_shader(const void *head, size_t head_bytes);

ACCEL_END_C

#endif
