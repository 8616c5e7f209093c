/* Whether a program can reach a GPU: its driver, device nodes, KFD node and library. */
#ifndef HIP_ACCESS_H
#define HIP_ACCESS_H

#include "backend.h"
#include "kfd.h"

/* Adds the entry's faults, and returns whether HIP would count it. node is NULL for a card that has
 * none in the topology. */
bool hip_check_access(const accel_host *host, const accel_entry *entry, const hip_kfd_node *node,
                      const hip_kfd_topology *topology, const hip_runtime *runtime);

#endif
