/* hipDeviceProp_t has two layouts, R0000 (HIP 5) and R0600 (HIP 6 and 7), and one header has only
 * one of them under that name. Both are written out here, and the header checks the one it has. */
#include "library.h"

#include <assert.h>
#include <hip/hip_version.h>
#include <string.h>

/* Our field, HIP's field, and its offset in R0000 and in R0600. */
#define FIELDS(X)                                                                                  \
    X(name, name, 0, 0)                                                                            \
    X(target_id, gcnArchName, 396, 1160)                                                           \
    X(memory_bytes, totalGlobalMem, 256, 288)                                                      \
    X(shared_memory_per_block_bytes, sharedMemPerBlock, 264, 296)                                  \
    X(warp_size, warpSize, 276, 308)                                                               \
    X(multiprocessor_count, multiProcessorCount, 336, 388)                                         \
    X(integrated, integrated, 652, 396)                                                            \
    X(pci_domain, pciDomainID, 364, 592)                                                           \
    X(pci_bus, pciBusID, 368, 584)                                                                 \
    X(pci_device, pciDeviceID, 372, 588)                                                           \
    X(max_block_threads, maxThreadsPerBlock, 280, 320)                                             \
    X(max_block, maxThreadsDim, 284, 324)                                                          \
    X(max_grid, maxGridSize, 296, 336)                                                             \
    X(managed_memory, managedMemory, 772, 652)

/* The structs take 792 and 1472 bytes; the rest is room for a release that adds to the end. */
typedef union raw_properties {
    hipDeviceProp_t aligned;
    char bytes[4096];
} raw_properties;

#if HIP_VERSION_MAJOR < 6
#define IN_THIS_HEADER(r0000, r0600) (r0000)
#else
#define IN_THIS_HEADER(r0000, r0600) (r0600)
#endif

#define CHECK(ours, theirs, r0000, r0600)                                                          \
    static_assert(offsetof(hipDeviceProp_t, theirs) == IN_THIS_HEADER(r0000, r0600) &&             \
                      sizeof((hipDeviceProp_t *)0)->theirs == sizeof((hip_properties *)0)->ours,   \
                  "this HIP header has another layout for " #theirs);
FIELDS(CHECK)

typedef struct field {
    size_t offset;
    size_t bytes;
    size_t r0000_offset;
    size_t r0600_offset;
} field;

#define DESCRIBE(ours, theirs, r0000, r0600)                                                       \
    {offsetof(hip_properties, ours), sizeof((hip_properties *)0)->ours, r0000, r0600},
static const field fields[] = {FIELDS(DESCRIBE)};

hipError_t hip_get_properties(const hip_library *library, int device,
                              hip_properties *out_properties)
{
    *out_properties = (hip_properties){0};
    bool is_r0600 = library->get_properties_r0600 != NULL;
    hip_properties_function *get =
        is_r0600 ? library->get_properties_r0600 : library->get_properties_r0000;
    raw_properties raw = {.bytes = {0}};
    hipError_t error = get ? get(&raw, device) : hipErrorNotSupported;
    if (error != hipSuccess)
        return error;

    for (const field *f = fields; f < fields + ACCEL_LENGTH_OF(fields); f++) {
        memcpy((char *)out_properties + f->offset,
               raw.bytes + (is_r0600 ? f->r0600_offset : f->r0000_offset), f->bytes);
    }
    out_properties->name[sizeof out_properties->name - 1] = '\0';
    out_properties->target_id[sizeof out_properties->target_id - 1] = '\0';
    return hipSuccess;
}
