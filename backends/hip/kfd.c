#include "kfd.h"

#include "backend.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#define CLASS_NODES "/sys/class/kfd/kfd/topology/nodes"
#define DEVICE_NODES "/sys/devices/virtual/kfd/kfd/topology/nodes"

enum {
    HEAP_VISIBLE_VRAM = 1,
    HEAP_PRIVATE_VRAM = 2,
    LINK_XGMI = 11,
};

static int64_t number_of(const accel_host *host, const char *properties, const char *key)
{
    return host->parse_number(host->value_of(host, properties, key, ' '), 10);
}

/* KFD prints most properties from 32 bits, and 0 for those that it does not know. */
static int64_t positive_of(const accel_host *host, const char *properties, const char *key)
{
    int64_t value = number_of(host, properties, key);
    return value > 0 && value <= UINT32_MAX ? value : ACCEL_UNKNOWN;
}

const char *hip_kfd_uuid(const accel_host *host, const char *unique_id, int base)
{
    if (!unique_id || !isxdigit((unsigned char)*unique_id))
        return NULL;
    char *end;
    errno = 0;
    unsigned long long id = strtoull(unique_id, &end, base); /* parse_number stops at 63 bits */
    return id == 0 || errno != 0 || *end ? NULL : host->format(host, "GPU-%016llx", id);
}

static const char *arch_of(const accel_host *host, const char *properties)
{
    int64_t version = positive_of(host, properties, "gfx_target_version");
    if (version < 10000)
        return NULL;
    const char *arch = hip_arch_name(host, version / 10000, version / 100 % 100, version % 100);
    return hip_arch_rank(arch) == ACCEL_UNKNOWN ? NULL : arch;
}

static int64_t read_bank_bytes(const accel_host *host, const char *directory)
{
    int64_t total = 0;
    for (const char *const *bank = host->list_dir(host, "", "%s/mem_banks", directory); *bank;
         bank++) {
        const char *text = host->read_text(host, "%s/mem_banks/%s/properties", directory, *bank);
        int64_t heap = number_of(host, text, "heap_type");
        if (heap != HEAP_VISIBLE_VRAM && heap != HEAP_PRIVATE_VRAM)
            continue;
        int64_t bytes = number_of(host, text, "size_in_bytes");
        if (bytes < 0 || bytes > INT64_MAX - total)
            return ACCEL_UNKNOWN;
        total += bytes;
    }
    return total > 0 ? total : ACCEL_UNKNOWN;
}

static void describe_gpu(const accel_host *host, const char *properties, hip_kfd_node *node)
{
    int64_t simds = positive_of(host, properties, "simd_count");
    int64_t simds_per_unit = positive_of(host, properties, "simd_per_cu");
    int64_t lds_kib = positive_of(host, properties, "lds_size_in_kb");
    int64_t domain = positive_of(host, properties, "domain");

    node->has_cpus = positive_of(host, properties, "cpu_cores_count") > 0;
    node->domain = domain > 0 ? domain : 0; /* older kernels do not print it */
    node->device_id = positive_of(host, properties, "device_id");
    node->render_minor = positive_of(host, properties, "drm_render_minor");
    node->compute_units =
        simds_per_unit > 0 && simds >= simds_per_unit ? simds / simds_per_unit : ACCEL_UNKNOWN;
    node->wavefront_size = positive_of(host, properties, "wave_front_size");
    node->lds_bytes = lds_kib > 0 ? lds_kib * 1024 : ACCEL_UNKNOWN;
    node->arch = arch_of(host, properties);
    node->uuid = hip_kfd_uuid(host, host->value_of(host, properties, "unique_id", ' '), 10);
}

/* The device cgroup leaves a GPU's directory in sight, and fails every read in it with EPERM. */
static const char *read_node_file(const accel_host *host, const char *directory, const char *name,
                                  hip_kfd_node *node)
{
    errno = 0;
    const char *text = host->read_text(host, "%s/%s", directory, name);
    if (!text && (errno == EPERM || errno == EACCES))
        node->denied = true;
    return text;
}

static hip_kfd_node_kind read_node(const accel_host *host, const char *directory,
                                   hip_kfd_node *node)
{
    node->gpu_id = host->parse_number(read_node_file(host, directory, "gpu_id", node), 10);
    const char *properties = read_node_file(host, directory, "properties", node);
    int64_t simds = number_of(host, properties, "simd_count");
    if (simds == 0 || (simds < 0 && node->gpu_id == 0))
        return HIP_KFD_NODE_CPU;
    /* Hyper-V, as on Azure, puts each card at 00:00.0 of a domain of its own. */
    node->location_id = number_of(host, properties, "location_id");
    int64_t least = positive_of(host, properties, "domain") > 0 ? 0 : 1;
    if (node->location_id < least || node->location_id > UINT32_MAX)
        return node->denied ? HIP_KFD_NODE_DENIED : HIP_KFD_NODE_DAMAGED;
    describe_gpu(host, properties, node);
    node->bank_bytes = read_bank_bytes(host, directory);
    return HIP_KFD_NODE_GPU;
}

static size_t count_names(const char *const *names)
{
    size_t count = 0;
    while (names[count])
        count++;
    return count;
}

hip_kfd_topology hip_kfd_read_topology(const accel_host *host)
{
    hip_kfd_topology topology = {.directory = CLASS_NODES};
    const char *const *names = host->list_dir(host, "", CLASS_NODES);
    if (!*names) {
        topology.directory = DEVICE_NODES;
        names = host->list_dir(host, "", DEVICE_NODES);
    }
    if (!*names) {
        topology.lacking =
            host->capture_lacks(host, CLASS_NODES) && host->capture_lacks(host, DEVICE_NODES);
        return topology;
    }
    topology.nodes = host->alloc(host, count_names(names), sizeof *topology.nodes);
    for (; topology.nodes && *names; names++) {
        int64_t number = host->parse_number(*names, 10);
        if (number < 0)
            continue;
        hip_kfd_node *node = &topology.nodes[topology.count++];
        node->name = *names;
        node->number = number;
        node->kind = read_node(host, host->format(host, "%s/%s", topology.directory, *names), node);
        topology.has_denied |= node->kind == HIP_KFD_NODE_DENIED;
        topology.has_damaged |= node->kind == HIP_KFD_NODE_DAMAGED;
    }
    return topology;
}

static int compare_number(const void *key, const void *item)
{
    int64_t number = *(const int64_t *)key;
    const hip_kfd_node *node = item;
    return (number > node->number) - (number < node->number);
}

const hip_kfd_node **hip_kfd_xgmi_peers(const accel_host *host, const hip_kfd_topology *topology,
                                        const hip_kfd_node *node)
{
    const char *directory = host->format(host, "%s/%s/io_links", topology->directory, node->name);
    const char *const *links = host->list_dir(host, "", "%s", directory);
    const hip_kfd_node **peers = host->alloc(host, count_names(links) + 1, sizeof *peers);
    for (size_t count = 0; peers && *links; links++) {
        const char *properties = host->read_text(host, "%s/%s/properties", directory, *links);
        if (number_of(host, properties, "type") != LINK_XGMI)
            continue;
        int64_t to = number_of(host, properties, "node_to");
        peers[count] = bsearch(&to, topology->nodes, topology->count, sizeof *node, compare_number);
        if (peers[count])
            count++;
    }
    return peers;
}
