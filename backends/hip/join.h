/* Finds the entry of each device that HIP counts. */
#ifndef HIP_JOIN_H
#define HIP_JOIN_H

#include "identity.h"
#include "mask.h"

/* Gives the device's entry its device_index, and adds one if the scan found none. NULL if nothing
 * identifies the device. */
const accel_entry *hip_join(const accel_host *host, const hip_prediction *prediction,
                            const hip_identity *identity);

#endif
