/* The test kernels that docs/plugins.md describes. They are built into an image of their own. */
#include <accel/cpu_kernel.h>

ACCEL_CPU_KERNEL(accel_test_empty, 0)
{
}

ACCEL_CPU_KERNEL(accel_test_saxpy, sizeof(uint32_t), sizeof(float), sizeof(void *), sizeof(void *))
{
    uint64_t n = ACCEL_CPU_ARGUMENT(0, uint32_t);
    float a = ACCEL_CPU_ARGUMENT(1, float);
    const float *x = ACCEL_CPU_ARGUMENT(2, float *);
    float *y = ACCEL_CPU_ARGUMENT(3, float *);
    uint64_t first = (uint64_t)block->position[0] * block->size[0];
    for (uint64_t i = first; i < n && i < first + block->size[0]; i++)
        y[i] += a * x[i];
}

ACCEL_CPU_KERNEL(accel_test_index, sizeof(void *))
{
    uint32_t *out = ACCEL_CPU_ARGUMENT(0, uint32_t *);
    const uint32_t *size = block->size;
    for (uint32_t t = 0; t < size[0] * size[1] * size[2]; t++) {
        uint32_t x = block->position[0] * size[0] + t % size[0];
        uint32_t y = block->position[1] * size[1] + t / size[0] % size[1];
        uint32_t z = block->position[2] * size[2] + t / size[0] / size[1];
        out[(z * block->grid[1] * size[1] + y) * block->grid[0] * size[0] + x] =
            x | y << 10 | z << 20;
    }
}

ACCEL_CPU_KERNEL(accel_test_reverse, sizeof(void *), sizeof(uint32_t))
{
    size_t words = ACCEL_CPU_ARGUMENT(1, uint32_t);
    uint32_t *data = ACCEL_CPU_ARGUMENT(0, uint32_t *) + block->position[0] * words;
    uint32_t *shared = block->shared;
    for (size_t i = 0; i < words; i++)
        shared[words - 1 - i] = data[i];
    for (size_t i = 0; i < words; i++)
        data[i] = shared[i];
}
