/* For the CPU. */
#include <accel/cpu_kernel.h>

ACCEL_CPU_KERNEL(dense, sizeof(float *), sizeof(float *), sizeof(float *))
{
    const float *weights = ACCEL_CPU_ARGUMENT(0, float *);
    size_t width = (size_t)block->grid[0] * block->size[0];
    const float *in = ACCEL_CPU_ARGUMENT(1, float *) + block->position[1] * width;
    float *out = ACCEL_CPU_ARGUMENT(2, float *) + block->position[1] * width;
    for (size_t t = 0, unit = (size_t)block->position[0] * block->size[0]; t < block->size[0];
         t++, unit++) {
        float sum = weights[width * width + unit];
        for (size_t i = 0; i < width; i++)
            sum += in[i] * weights[i * width + unit];
        out[unit] = sum > 0 ? sum : 0;
    }
}
