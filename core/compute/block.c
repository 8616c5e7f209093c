/* The block of a launch that leaves it to the backend. Sizes are powers of two, so that a backend
 * which compiles a kernel for each shape meets few. */
#include "compute/kernel.h"

static uint32_t count_blocks(uint32_t threads, uint32_t block)
{
    return threads / block + (threads % block != 0);
}

/* Doubles a size that is not fixed until it reaches goal, while the block has at most limit. */
static void grow(const accel_kernel *kernel, uint32_t *block, int i, uint64_t goal, uint64_t limit)
{
    uint32_t most = kernel->fixed_block[i] ? 0 : kernel->device->engine.capabilities.max_block[i];
    while (block[i] < goal && block[i] <= most / 2 &&
           (uint64_t)block[0] * block[1] * block[2] <= limit / 2)
        block[i] *= 2;
}

void ax_choose_block(const accel_kernel *kernel, accel_launch *launch)
{
    const uint32_t *max_grid = kernel->device->engine.capabilities.max_grid;
    uint32_t *grid = launch->grid;
    uint32_t *block = launch->block;
    uint64_t most = kernel->max_block_threads;
    uint64_t best = kernel->best_block_threads < most ? kernel->best_block_threads : most;
    bool is_line = grid[1] == 1 && grid[2] == 1;
    for (int i = 0; i < 3; i++)
        block[i] = kernel->fixed_block[i] ? kernel->fixed_block[i] : 1;
    /* First what the grid needs to stay within its limits. */
    for (int i = 0; i < 3; i++)
        if (grid[i] > max_grid[i] && max_grid[i])
            grow(kernel, block, i, count_blocks(grid[i], max_grid[i]), most);
    for (int i = 0; i < 3; i++)
        grow(kernel, block, i, is_line && i == 0 ? best : grid[i], best);
    for (int i = 0; i < 3; i++)
        grid[i] = count_blocks(grid[i], block[i]);
}
