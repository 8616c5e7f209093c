/* Finds the entry of each device that HIP counts. */
#ifndef AMD_JOIN_H
#define AMD_JOIN_H

#include "identity.h"
#include "mask.h"

/* Gives the device's entry its device_index, and adds one if the scan found none. NULL if nothing
 * identifies the device. */
const accel_entry *amd_join(const accel_host *host, const amd_prediction *prediction,
                            const amd_identity *identity);

#endif
