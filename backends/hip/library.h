/* HIP's library, loaded at run time. One build serves libamdhip64.so.5, .6 and .7, whichever
 * release's header it was compiled with. */
#ifndef AMD_LIBRARY_H
#define AMD_LIBRARY_H

#include <accel/plugin.h>
#include <hip/hip_runtime_api.h>

/* A function that is not REQUIRED is NULL where the library lacks it. List here only what has the
 * same name and types in every release. */
#define AMD_HIP_FUNCTIONS(REQUIRED, OPTIONAL)                                                      \
    REQUIRED(hipGetDeviceCount)                                                                    \
    OPTIONAL(hipInit)                                                                              \
    OPTIONAL(hipDeviceGetPCIBusId)                                                                 \
    OPTIONAL(hipDeviceGetUuid)                                                                     \
    OPTIONAL(hipGetErrorName)                                                                      \
    OPTIONAL(hipRuntimeGetVersion)

typedef hipError_t amd_properties_function(void *properties, int device);

typedef struct amd_library {
#define AMD_DECLARE(name) __typeof__(name) *(name);
    AMD_HIP_FUNCTIONS(AMD_DECLARE, AMD_DECLARE)
#undef AMD_DECLARE
    /* Each fills in a struct of its own; call them through amd_get_properties. */
    amd_properties_function *get_properties_r0000;
    amd_properties_function *get_properties_r0600;
} amd_library;

/* Returns NULL, or why the library cannot be used. */
const char *amd_load_library(const accel_host *host, amd_library *out_library);

/* "hipErrorNoDevice, 100" */
const char *amd_error_text(const accel_host *host, const amd_library *library, hipError_t error);

/* The part of hipDeviceProp_t that the backend uses, in one form for all releases. */
typedef struct amd_properties {
    char name[256];
    char target_id[256]; /* "gfx90a:sramecc+:xnack-" */
    size_t memory_bytes;
    size_t shared_memory_per_block_bytes;
    int warp_size;
    int multiprocessor_count;
    int integrated;
    int pci_domain;
    int pci_bus;
    int pci_device;
} amd_properties;

hipError_t amd_get_properties(const amd_library *library, int device,
                              amd_properties *out_properties);

#endif
