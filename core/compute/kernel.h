/* A kernel, laid out so that a launch is checked in a few instructions. */
#ifndef AX_KERNEL_H
#define AX_KERNEL_H

#include "compute/compute.h"

/* Four of accel_launch's eight numbers. */
typedef uint32_t ax_quad __attribute__((vector_size(16)));
typedef int32_t ax_signed_quad __attribute__((vector_size(16)));

/* A number n is in a range if n - least <= span, without sign. For the quads, both sides are moved
 * by INT32_MIN, since x86 compares vectors only with a sign. */
struct accel_kernel {
    ax_quad least[2];
    ax_signed_quad span[2];
    size_t least_count;
    size_t span_count;
    uint64_t max_block_threads;
    accel_device *device;
    void *handle;
    accel_status (*launch)(void *, void *, const accel_launch *, void **, const accel_argument *,
                           size_t);
    accel_kernel_info info;
    uint32_t best_block_threads;
    uint32_t fixed_block[3];
    ax_count references;
    accel_module *module;
    ax_deferred deferred;
    /* For each parameter: whose buffers it takes (if none, no buffer's device), and what sizes. */
    const accel_device *buffer_device[ACCEL_MAX_ARGUMENTS];
    size_t least_bytes[ACCEL_MAX_ARGUMENTS];
    size_t span_bytes[ACCEL_MAX_ARGUMENTS];
    char name[];
};

/* All of a launch's checks. Gives the shape with its defaults and its block filled in, and the
 * values as a plugin takes them. If the shape's grid[0] is zero, it is not to be run. */
accel_status ax_check_launch(const accel_kernel *kernel, const accel_launch *launch,
                             const accel_argument *arguments, size_t count, accel_launch *out_shape,
                             void **out_values);

/* Turns a grid of threads into one of blocks. */
void ax_choose_block(const accel_kernel *kernel, accel_launch *launch);

#endif
