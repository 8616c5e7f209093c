/* The test kernels, played on the host from their description in docs/plugins.md. */
#include "device.h"
#include "sim.h"

#include <string.h>

static size_t extent(const sim_kernel *kernel, int axis)
{
    return (size_t)kernel->grid[axis] * kernel->block[axis];
}

static void play_saxpy(const sim_kernel *kernel)
{
    size_t n = kernel->count < extent(kernel, 0) ? kernel->count : extent(kernel, 0);
    if (!n)
        return;
    const float *x = sim_contents(kernel->first, n * sizeof *x, true);
    float *y = sim_contents(kernel->second, n * sizeof *y, true);
    for (size_t i = 0; x && y && i < n; i++)
        y[i] += kernel->factor * x[i];
}

static void play_index(const sim_kernel *kernel)
{
    size_t width = extent(kernel, 0);
    size_t height = extent(kernel, 1);
    size_t count = width * height * extent(kernel, 2);
    uint32_t *out = sim_contents(kernel->first, count * sizeof *out, true);
    for (size_t i = 0; out && i < count; i++)
        out[i] = (uint32_t)(i % width | i / width % height << 10 | i / width / height << 20);
}

static void play_reverse(const sim_kernel *kernel)
{
    size_t words = kernel->count;
    uint32_t *data = sim_contents(kernel->first, kernel->grid[0] * words * sizeof *data, true);
    if (kernel->shared_bytes < words * sizeof *data)
        sim_violation("a kernel used %zu words of %zu bytes of shared memory", words,
                      kernel->shared_bytes);
    for (size_t b = 0; data && b < kernel->grid[0]; b++, data += words) {
        for (size_t i = 0; i < words / 2; i++) {
            uint32_t word = data[i];
            data[i] = data[words - 1 - i];
            data[words - 1 - i] = word;
        }
    }
}

void sim_bind_kernel(sim_kernel *kernel, const char *name, void *const *values)
{
    if (strcmp(name, "accel_test_saxpy") == 0 || strcmp(name, "saxpy") == 0) {
        kernel->play = play_saxpy;
        memcpy(&kernel->count, values[0], sizeof kernel->count);
        memcpy(&kernel->factor, values[1], sizeof kernel->factor);
        memcpy(&kernel->first, values[2], sizeof kernel->first);
        memcpy(&kernel->second, values[3], sizeof kernel->second);
    } else if (strcmp(name, "accel_test_index") == 0) {
        kernel->play = play_index;
        memcpy(&kernel->first, values[0], sizeof kernel->first);
    } else if (strcmp(name, "accel_test_reverse") == 0) {
        kernel->play = play_reverse;
        memcpy(&kernel->first, values[0], sizeof kernel->first);
        memcpy(&kernel->count, values[1], sizeof kernel->count);
    }
}
