/* For writing kernels for the cpu backend, whose image is a shared object. Link with nothing:
 *
 *     ACCEL_CPU_KERNEL(scale, sizeof(float), sizeof(float *))
 *     {
 *         float factor = ACCEL_CPU_ARGUMENT(0, float);
 *         float *data = ACCEL_CPU_ARGUMENT(1, float *);
 *         for (uint32_t t = 0; t < block->size[0]; t++)
 *             data[block->position[0] * block->size[0] + t] *= factor;
 *     }
 *
 * The function is called once for each block, on any of the processors, and loops over the block's
 * threads itself. */
#ifndef ACCEL_CPU_KERNEL_H
#define ACCEL_CPU_KERNEL_H

#include <accel/base.h>

typedef struct accel_cpu_block {
    uint32_t struct_size;
    uint32_t position[3]; /* in the grid */
    uint32_t grid[3];
    uint32_t size[3];
    void *shared; /* the launch's shared_bytes, for this call alone */
} accel_cpu_block;

typedef void accel_cpu_kernel_fn(const accel_cpu_block *block, void *const *arguments);

/* A kernel NAME is the exported object accel_cpu_kernel_NAME. */
typedef struct accel_cpu_kernel {
    uint32_t struct_size;
    uint32_t reserved;
    accel_cpu_kernel_fn *function;
    const uint32_t *argument_bytes; /* ends with 0 */
    const char *parameters;         /* those sizes as they were written; may be NULL */
} accel_cpu_kernel;

/* Starts a kernel's definition. After the name come its arguments' sizes, or 0 if it has none. One
 * that is written as the sizeof a pointer takes only a buffer. To pass an address as a value, write
 * sizeof(uintptr_t). */
#define ACCEL_CPU_KERNEL(name, ...)                                                                \
    static accel_cpu_kernel_fn accel_cpu_body_##name;                                              \
    static const uint32_t accel_cpu_sizes_##name[] = {__VA_ARGS__, 0};                             \
    ACCEL_API const accel_cpu_kernel accel_cpu_kernel_##name = {                                   \
        sizeof(accel_cpu_kernel), 0, accel_cpu_body_##name, accel_cpu_sizes_##name, #__VA_ARGS__}; \
    static void accel_cpu_body_##name(const accel_cpu_block *block __attribute__((unused)),        \
                                      void *const *arguments __attribute__((unused)))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): type is a type */
#define ACCEL_CPU_ARGUMENT(position, type) (*(type const *)arguments[position])

#endif
