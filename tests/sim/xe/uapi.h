/* The part of the xe driver's ioctl interface that is served. Headers before Linux 6.8 lack it.
 * Reserved fields are left off the ends of the structs that never come in arrays. */
#ifndef SIM_XE_UAPI_H
#define SIM_XE_UAPI_H

#include <stddef.h>
#include <stdint.h>

/* The numbers of requests. */
enum {
    DRM_VERSION = 0x00,
    DRM_GEM_CLOSE = 0x09,
    XE_QUERY = 0x40,
    XE_GEM_CREATE = 0x41,
    XE_GEM_MMAP_OFFSET = 0x42,
    XE_VM_CREATE = 0x43,
    XE_VM_DESTROY = 0x44,
    XE_VM_BIND = 0x45,
    XE_QUEUE_CREATE = 0x46,
    XE_QUEUE_DESTROY = 0x47,
    XE_QUEUE_GET_PROPERTY = 0x48,
    XE_EXEC = 0x49,
    XE_WAIT_USER_FENCE = 0x4a,
};

enum {
    QUERY_ENGINES = 0,
    QUERY_REGIONS = 1,
    QUERY_CONFIG = 2,
    QUERY_GTS = 3,
    QUERY_HARDWARE = 4,
    QUERY_TOPOLOGY = 5,
    QUERY_CYCLES = 6,
};

typedef struct drm_version {
    int numbers[3];
    size_t name_length;
    char *name;
} drm_version;

typedef struct xe_query {
    uint64_t extensions;
    uint32_t query, size;
    void *data;
} xe_query;

typedef struct xe_engine {
    uint16_t engine_class, instance, gt, pad;
    uint64_t reserved[3];
} xe_engine;

typedef struct xe_region {
    uint16_t is_vram, instance;
    uint32_t min_page_bytes;
    uint64_t total_bytes, used_bytes, visible_bytes, visible_used_bytes;
    uint64_t reserved[6];
} xe_region;

typedef struct xe_gt {
    uint16_t type, tile, id, pad[3];
    uint32_t reference_clock;
    uint64_t near_regions, far_regions;
    uint16_t major, minor, revision, pad2;
    uint64_t reserved[7];
} xe_gt;

typedef struct xe_topology {
    uint16_t gt, type;
    uint32_t mask_bytes;
    uint64_t mask;
} xe_topology;

typedef struct xe_cycles {
    uint16_t engine[4];
    int32_t clock;
    uint32_t width;
    uint64_t cycles, cpu_ns, cpu_delta_ns;
} xe_cycles;

typedef struct xe_gem_create {
    uint64_t extensions, bytes;
    uint32_t placement, flags, vm, handle;
} xe_gem_create;

typedef struct xe_gem_mmap_offset {
    uint64_t extensions;
    uint32_t handle, flags;
    uint64_t offset;
} xe_gem_mmap_offset;

typedef struct xe_vm_create {
    uint64_t extensions;
    uint32_t flags, vm;
} xe_vm_create;

typedef struct xe_sync {
    uint64_t extensions;
    uint32_t type, flags;
    uint64_t address, value;
    uint64_t reserved[2];
} xe_sync;

enum {
    BIND_OBJECT = 0,
    BIND_NOTHING = 1,
    BIND_USER_MEMORY = 2,
};

typedef struct xe_bind_operation {
    uint64_t extensions;
    uint32_t object;
    uint16_t pat_index, pad;
    union {
        uint64_t offset;
        char *user_memory;
    };
    uint64_t bytes, address;
    uint32_t operation, flags, prefetch_region, pad2;
    uint64_t reserved[3];
} xe_bind_operation;

typedef struct xe_vm_bind {
    uint64_t extensions;
    uint32_t vm, queue, pad, count;
    xe_bind_operation only; /* if count is 1 */
    uint32_t pad2, sync_count;
    xe_sync *syncs;
} xe_vm_bind;

typedef struct xe_queue_create {
    uint64_t extensions;
    uint16_t width, placement_count;
    uint32_t vm, flags, queue;
} xe_queue_create;

typedef struct xe_queue_property {
    uint64_t extensions;
    uint32_t queue, property;
    uint64_t value;
} xe_queue_property;

typedef struct xe_exec {
    uint64_t extensions;
    uint32_t queue, sync_count;
    xe_sync *syncs;
    uint64_t batch;
    uint16_t batch_count;
} xe_exec;

typedef struct xe_wait {
    uint64_t extensions;
    _Atomic uint64_t *fence;
    uint16_t comparison, flags;
    uint32_t pad;
    uint64_t value, mask;
    int64_t timeout_ns; /* none if negative */
} xe_wait;

#endif
