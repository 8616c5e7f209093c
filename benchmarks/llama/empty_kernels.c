/* The kernels of examples/runtime with no work in them. What a token then takes is accel's own. */
#include <accel/cpu_kernel.h>

#define EMPTY(name, ...)                                                                           \
    ACCEL_CPU_KERNEL(name, __VA_ARGS__)                                                            \
    {                                                                                              \
    }
#define BUFFER sizeof(void *)
#define NUMBER sizeof(uint32_t)

/* clang-format off */
EMPTY(embed, BUFFER, BUFFER, BUFFER, NUMBER, NUMBER, NUMBER)
EMPTY(norm_rms, BUFFER, BUFFER, BUFFER, NUMBER, NUMBER)
EMPTY(multiply, BUFFER, BUFFER, BUFFER, NUMBER, NUMBER, NUMBER)
EMPTY(remember, BUFFER, BUFFER, BUFFER, BUFFER, NUMBER, NUMBER, NUMBER)
EMPTY(attend, BUFFER, BUFFER, BUFFER, BUFFER, NUMBER, NUMBER, NUMBER)
EMPTY(gate, BUFFER, NUMBER)
/* clang-format on */

ACCEL_CPU_KERNEL(choose, sizeof(float *), sizeof(uint32_t *), sizeof(uint32_t))
{
    *ACCEL_CPU_ARGUMENT(1, uint32_t *) = 0;
}
