/* What the files of the cpu backend share. Names have the library's prefix because they are linked
 * into it. */
#ifndef CPU_BACKEND_H
#define CPU_BACKEND_H

#include <accel/plugin/runtime.h>

/* ---- scan.c ---- */

void ax_cpu_scan(const accel_host *host);
void ax_cpu_number(const accel_host *host);

/* ---- compute/ ---- */

extern const accel_device_table ax_cpu_device_table;
extern const struct accel_compute_table ax_cpu_compute_table;
extern const struct accel_module_table ax_cpu_module_table;

#endif
