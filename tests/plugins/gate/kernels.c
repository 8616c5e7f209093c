#include <accel/cpu_kernel.h>
#include <stdatomic.h>
#include <unistd.h>

/* Holds its queue until the host sets the word. */
ACCEL_CPU_KERNEL(gate, sizeof(atomic_int *))
{
    while (!*ACCEL_CPU_ARGUMENT(0, atomic_int *))
        usleep(200);
}

/* Ends only if all of its blocks run at the same time. */
ACCEL_CPU_KERNEL(meet, sizeof(atomic_int *))
{
    atomic_int *arrived = ACCEL_CPU_ARGUMENT(0, atomic_int *);
    for (++*arrived; *arrived < (int)block->grid[0];)
        usleep(200);
}
