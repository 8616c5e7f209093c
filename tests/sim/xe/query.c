/* What the kernel tells of a GPU. */
#include "xe.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#define HOST_BYTES (UINT64_C(24) << 30)

enum {
    ENGINE_RENDER = 0,
    ENGINE_COPY = 1,
    ENGINE_COMPUTE = 4,

    TOPOLOGY_GEOMETRY_CORES = 1,
    TOPOLOGY_COMPUTE_CORES = 2,
    TOPOLOGY_L3_BANKS = 3,
    TOPOLOGY_UNITS = 4,
    TOPOLOGY_WIDE_UNITS = 5,

    /* Keys of the firmware's table. */
    HARDWARE_SLICES = 1,
    HARDWARE_CORES = 2,
    HARDWARE_UNITS_PER_CORE = 3,
    HARDWARE_THREADS_PER_UNIT = 15,
    HARDWARE_CSR_MEGABYTES = 62,
    HARDWARE_LOCAL_KILOBYTES = 73,

    CORES_PER_SLICE = 4,
    CYCLE_BITS = 36,
};

typedef struct answer {
    char bytes[2048];
    uint32_t size;
} answer;

#define APPEND(to, type, ...) append(to, &(type){__VA_ARGS__}, sizeof(type))

static void append(answer *to, const void *item, uint32_t size)
{
    memcpy(to->bytes + to->size, item, size);
    to->size += size;
}

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t now_ticks(void)
{
    return (uint64_t)((double)now_ns() * TICKS_PER_SECOND / 1e9);
}

static uint64_t setting(int gpu, const char *key)
{
    return (uint64_t)sim_number("xe", "gpu", gpu, key, 0);
}

static uint32_t core_count(int gpu)
{
    return setting(gpu, "memory") ? 20 : 8;
}

/* From Xe2 on, a core has half as many units, each twice as wide. */
static bool has_wide_units(int gpu)
{
    return setting(gpu, "major") >= 20;
}

static void list_engines(int gpu, answer *to)
{
    static const uint16_t classes[] = {ENGINE_RENDER, ENGINE_COPY, ENGINE_COMPUTE};
    const size_t count = sizeof classes / sizeof *classes;
    APPEND(to, uint64_t, count * setting(gpu, "tiles"));
    for (uint64_t tile = 0; tile < setting(gpu, "tiles"); tile++) {
        for (size_t i = 0; i < count; i++)
            APPEND(to, xe_engine, .engine_class = classes[i], .gt = (uint16_t)tile);
    }
}

static void list_regions(int gpu, answer *to)
{
    uint64_t memory = setting(gpu, "memory");
    uint64_t tiles = memory ? setting(gpu, "tiles") : 0;
    APPEND(to, uint64_t, 1 + tiles);
    APPEND(to, xe_region, .min_page_bytes = 4096, .total_bytes = HOST_BYTES);
    for (uint64_t tile = 0; tile < tiles; tile++)
        APPEND(to, xe_region, .is_vram = true, .instance = (uint16_t)(tile + 1),
               .min_page_bytes = 65536, .total_bytes = memory, .used_bytes = setting(gpu, "used"),
               .visible_bytes = memory);
}

static void list_config(int gpu, answer *to)
{
    bool has_vram = setting(gpu, "memory") > 0;
    /* The id, flags, least alignment, bits of an address, and highest priority. */
    uint64_t values[] = {setting(gpu, "device_id") | setting(gpu, "pci_revision") << 16, has_vram,
                         has_vram ? 65536 : 4096, 48, 1};
    APPEND(to, uint64_t, sizeof values / sizeof *values);
    append(to, values, sizeof values);
}

static void list_gts(int gpu, answer *to)
{
    uint64_t tiles = setting(gpu, "tiles");
    bool has_vram = setting(gpu, "memory") > 0;
    uint64_t all_regions = has_vram ? (2U << tiles) - 1 : 1;
    APPEND(to, uint64_t, tiles);
    for (uint64_t tile = 0; tile < tiles; tile++) {
        uint64_t near = has_vram ? 2U << tile : 1;
        APPEND(to, xe_gt, .tile = (uint16_t)tile, .id = (uint16_t)tile,
               .reference_clock = TICKS_PER_SECOND, .near_regions = near,
               .far_regions = all_regions & ~near, .major = (uint16_t)setting(gpu, "major"),
               .minor = (uint16_t)setting(gpu, "minor"),
               .revision = (uint16_t)setting(gpu, "revision"));
    }
}

static void list_hardware(int gpu, answer *to)
{
    /* Each row is a key, the number of values, and the value. */
    const uint32_t table[][3] = {
        {HARDWARE_SLICES, 1, core_count(gpu) / CORES_PER_SLICE},
        {HARDWARE_CORES, 1, core_count(gpu)},
        {HARDWARE_UNITS_PER_CORE, 1, has_wide_units(gpu) ? 8 : 16},
        {HARDWARE_THREADS_PER_UNIT, 1, 8},
        {HARDWARE_CSR_MEGABYTES, 1, 256},
        {HARDWARE_LOCAL_KILOBYTES, 1, 128},
    };
    append(to, table, sizeof table);
}

static void list_topology(int gpu, answer *to)
{
    uint64_t cores = (1U << core_count(gpu)) - 1;
    for (uint64_t tile = 0; tile < setting(gpu, "tiles"); tile++) {
        uint16_t gt = (uint16_t)tile;
        APPEND(to, xe_topology, gt, TOPOLOGY_GEOMETRY_CORES, sizeof cores, cores);
        APPEND(to, xe_topology, gt, TOPOLOGY_COMPUTE_CORES, sizeof cores, cores);
        APPEND(to, xe_topology, gt, TOPOLOGY_L3_BANKS, sizeof cores, 0xf);
        if (has_wide_units(gpu))
            APPEND(to, xe_topology, gt, TOPOLOGY_WIDE_UNITS, sizeof cores, 0xff);
        else
            APPEND(to, xe_topology, gt, TOPOLOGY_UNITS, sizeof cores, 0xffff);
    }
}

static void read_clocks(int gpu, answer *to)
{
    (void)gpu;
    APPEND(to, xe_cycles, .width = CYCLE_BITS,
           .cycles = now_ticks() & ((UINT64_C(1) << CYCLE_BITS) - 1), .cpu_ns = now_ns());
}

/* A size of 0 asks for the size. */
int answer_query(int gpu, xe_query *query)
{
    static void (*const writers[])(int, answer *) = {
        [QUERY_ENGINES] = list_engines,   [QUERY_REGIONS] = list_regions,
        [QUERY_CONFIG] = list_config,     [QUERY_GTS] = list_gts,
        [QUERY_HARDWARE] = list_hardware, [QUERY_TOPOLOGY] = list_topology,
        [QUERY_CYCLES] = read_clocks,
    };
    if (query->query >= sizeof writers / sizeof *writers)
        return EINVAL;
    answer whole = {0};
    writers[query->query](gpu, &whole);
    if (query->size && query->size != whole.size)
        return EINVAL;
    if (query->size)
        memcpy(query->data, whole.bytes, whole.size);
    query->size = whole.size;
    return 0;
}
