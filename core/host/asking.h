#ifndef AX_ASKING_H
#define AX_ASKING_H

#include "host/scan.h"

/* An entry that an earlier helper hung or crashed on. */
typedef struct ax_skip {
    const char *key;
    accel_probe_result result;
    const char *message;
} ax_skip;

/* The service of accel_host, which describes it. */
bool ax_ask_about(const accel_host *host, const accel_entry *entry);

/* result is TIMEOUT or CRASH. */
void ax_add_probe_fault(const accel_entry *entry, accel_probe_result result, const char *message);

#endif
