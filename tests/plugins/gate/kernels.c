#include <accel/cpu_kernel.h>
#include <stdatomic.h>
#include <unistd.h>

/* Holds its queue until the host sets the word. */
ACCEL_CPU_KERNEL(gate, sizeof(uintptr_t))
{
    while (!*ACCEL_CPU_ARGUMENT(0, atomic_int *))
        usleep(200);
}

/* Ends only if all of its blocks run at the same time. */
ACCEL_CPU_KERNEL(meet, sizeof(uintptr_t))
{
    atomic_int *arrived = ACCEL_CPU_ARGUMENT(0, atomic_int *);
    for (++*arrived; *arrived < (int)block->grid[0];)
        usleep(200);
}

/* Notes its grid, its block, and whether it was given a second pointer. */
ACCEL_CPU_KERNEL(note, sizeof(uint32_t *), sizeof(void *))
{
    uint32_t *out = ACCEL_CPU_ARGUMENT(0, uint32_t *);
    if (block->position[0] | block->position[1] | block->position[2])
        return;
    for (int i = 0; i < 3; i++) {
        out[i] = block->grid[i];
        out[3 + i] = block->size[i];
    }
    out[6] = ACCEL_CPU_ARGUMENT(1, void *) != NULL;
}
