/* For the CPU. */
#include <accel/cpu_kernel.h>

ACCEL_CPU_KERNEL(saxpy, sizeof(uint32_t), sizeof(float), sizeof(float *), sizeof(float *))
{
    uint32_t n = ACCEL_CPU_ARGUMENT(0, uint32_t);
    float a = ACCEL_CPU_ARGUMENT(1, float);
    const float *x = ACCEL_CPU_ARGUMENT(2, float *);
    float *y = ACCEL_CPU_ARGUMENT(3, float *);
    uint32_t first = block->position[0] * block->size[0];
    for (uint32_t i = first; i < n && i - first < block->size[0]; i++)
        y[i] = a * x[i] + y[i];
}
