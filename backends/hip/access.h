/* Whether a program can reach a GPU: its driver, device nodes, KFD node and library. */
#ifndef AMD_ACCESS_H
#define AMD_ACCESS_H

#include "backend.h"
#include "kfd.h"

/* Adds the entry's faults, and returns whether HIP would count it. node is NULL for a card that has
 * none in the topology. */
bool amd_check_access(const accel_host *host, const accel_entry *entry, const kfd_node *node,
                      const kfd_topology *topology, const amd_runtime *runtime);

#endif
