#ifndef CPU_BACKEND_H
#define CPU_BACKEND_H

#include <accel/plugin.h>

/* These have the library's prefix because they are linked into it. */
void ax_cpu_scan(const accel_host *host);
void ax_cpu_number(const accel_host *host);
extern const accel_device_table ax_cpu_device_table;

#endif
