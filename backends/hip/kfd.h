/* The topology that KFD, the compute half of the amdgpu driver, publishes in sysfs. */
#ifndef HIP_KFD_H
#define HIP_KFD_H

#include <accel/plugin.h>

typedef enum hip_kfd_node_kind {
    HIP_KFD_NODE_DAMAGED, /* its files make no sense */
    HIP_KFD_NODE_DENIED,  /* a GPU that the device cgroup hides; nothing more can be read */
    HIP_KFD_NODE_CPU,
    HIP_KFD_NODE_GPU,
} hip_kfd_node_kind;

/* Only a GPU has the fields after kind. Numbers can be ACCEL_UNKNOWN, and texts NULL. */
typedef struct hip_kfd_node {
    const char *name; /* its directory, which is its number */
    int64_t number;
    hip_kfd_node_kind kind;
    bool denied;   /* the cgroup hides it, though its properties could be read */
    bool has_cpus; /* the oldest APUs are one node with their CPU */
    int64_t gpu_id;
    int64_t domain;
    int64_t location_id; /* bus, device and function, with the partition ORed in */
    int64_t device_id;
    int64_t render_minor;
    int64_t compute_units;
    int64_t wavefront_size;
    int64_t lds_bytes;
    int64_t bank_bytes;
    const char *arch;
    const char *uuid;
} hip_kfd_node;

typedef struct hip_kfd_topology {
    const char *directory;
    hip_kfd_node *nodes; /* in numeric order, which is the runtime's */
    size_t count;
    bool lacking;     /* a partial capture left the whole tree out */
    bool has_denied;  /* some node is HIP_KFD_NODE_DENIED */
    bool has_damaged; /* some node is HIP_KFD_NODE_DAMAGED */
} hip_kfd_topology;

hip_kfd_topology hip_kfd_read_topology(const accel_host *host);

/* The nodes that node reaches over xGMI, and then NULL; or NULL itself. */
const hip_kfd_node **hip_kfd_xgmi_peers(const accel_host *host, const hip_kfd_topology *topology,
                                        const hip_kfd_node *node);

/* "GPU-" and 16 hex digits, from a unique_id in base 10 or 16. NULL if it is 0, NULL or no number.
 */
const char *hip_kfd_uuid(const accel_host *host, const char *unique_id, int base);

#endif
