/* What the files of the coral plugin share. */
#ifndef CORAL_BACKEND_H
#define CORAL_BACKEND_H

#include <accel/plugin.h>

void coral_scan(const accel_host *host);

/* From the directory in the entry's "sysfs" property, which only a PCIe device has. */
void coral_read_status(const accel_host *host, const accel_entry *entry);
void coral_read_telemetry(const accel_host *host, const accel_entry *entry);

#endif
