/* An open CPU is the set of processors that the caller may run on. */
#include "backend.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

enum {
    MAX_PROCESSORS = 8192 /* the kernel's own limit */
};

typedef struct cpu_device {
    cpu_set_t allowed[MAX_PROCESSORS / CPU_SETSIZE];
    int processor_count;
} cpu_device;

static accel_status open_cpu(const accel_host *host, const accel_device_info *info,
                             int32_t device_index, void **out_device)
{
    (void)device_index;
    cpu_device *device = calloc(1, sizeof *device);
    if (!device)
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    if (sched_getaffinity(0, sizeof device->allowed, device->allowed) != 0) {
        int error = errno;
        free(device);
        return host->fail(host, ACCEL_ERROR_DEVICE, "sched_getaffinity failed with errno %d",
                          error);
    }
    device->processor_count = CPU_COUNT_S(sizeof device->allowed, device->allowed);
    host->log(host, ACCEL_LOG_DEBUG, "opened %s with %d processors", info->id,
              device->processor_count);
    *out_device = device;
    return ACCEL_OK;
}

const accel_device_table ax_cpu_device_table = {
    .struct_size = sizeof(accel_device_table),
    .open = open_cpu,
    .close = free,
};
