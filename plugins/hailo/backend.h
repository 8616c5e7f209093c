/* What the files of the hailo plugin share. */
#ifndef HAILO_BACKEND_H
#define HAILO_BACKEND_H

#include <accel/plugin.h>

void hailo_scan(const accel_host *host);

/* text if it has the form "4.23.0", else NULL. */
const char *hailo_version(const char *text);

/* Looks for the HailoRT of entry's driver_version. If that is unknown, any release will do whose
 * version starts with line: "4." or "5.". */
void hailo_check_library(const accel_host *host, const accel_entry *entry, const char *line);

#endif
