/* HIP's library, loaded at run time. One build serves libamdhip64.so.5, .6 and .7, whichever
 * release's header it was compiled with. */
#ifndef AMD_LIBRARY_H
#define AMD_LIBRARY_H

#include <accel/sdk.h>
#include <hip/hip_runtime_api.h>

/* A function that is not REQUIRED is NULL where the library lacks it; TO_OPEN ones are
 * needed for compute only. List here only what has the same name and types in every release. */
#define AMD_HIP_FUNCTIONS(REQUIRED, TO_OPEN, OPTIONAL)                                             \
    REQUIRED(hipGetDeviceCount)                                                                    \
    OPTIONAL(hipInit)                                                                              \
    OPTIONAL(hipDeviceGetPCIBusId)                                                                 \
    OPTIONAL(hipDeviceGetUuid)                                                                     \
    OPTIONAL(hipGetErrorName)                                                                      \
    OPTIONAL(hipRuntimeGetVersion)                                                                 \
    TO_OPEN(hipGetDevice)                                                                          \
    TO_OPEN(hipSetDevice)                                                                          \
    TO_OPEN(hipMalloc)                                                                             \
    TO_OPEN(hipFree)                                                                               \
    TO_OPEN(hipHostMalloc)                                                                         \
    TO_OPEN(hipHostFree)                                                                           \
    TO_OPEN(hipHostGetDevicePointer)                                                               \
    TO_OPEN(hipMemcpyAsync)                                                                        \
    TO_OPEN(hipMemsetD8Async)                                                                      \
    TO_OPEN(hipMemsetD16Async)                                                                     \
    TO_OPEN(hipMemsetD32Async)                                                                     \
    TO_OPEN(hipStreamAddCallback)                                                                  \
    TO_OPEN(hipStreamCreateWithFlags)                                                              \
    TO_OPEN(hipStreamDestroy)                                                                      \
    TO_OPEN(hipStreamQuery)                                                                        \
    TO_OPEN(hipStreamSynchronize)                                                                  \
    TO_OPEN(hipStreamWaitEvent)                                                                    \
    TO_OPEN(hipEventCreateWithFlags)                                                               \
    TO_OPEN(hipEventDestroy)                                                                       \
    TO_OPEN(hipEventRecord)                                                                        \
    TO_OPEN(hipEventQuery)                                                                         \
    TO_OPEN(hipEventSynchronize)                                                                   \
    TO_OPEN(hipEventElapsedTime)                                                                   \
    TO_OPEN(hipModuleLoadData)                                                                     \
    TO_OPEN(hipModuleUnload)                                                                       \
    TO_OPEN(hipModuleGetFunction)                                                                  \
    TO_OPEN(hipModuleLaunchKernel)                                                                 \
    OPTIONAL(hipGetLastError)                                                                      \
    OPTIONAL(hipPeekAtLastError)                                                                   \
    OPTIONAL(hipDevicePrimaryCtxRetain)                                                            \
    OPTIONAL(hipDevicePrimaryCtxRelease)                                                           \
    OPTIONAL(hipMallocManaged)                                                                     \
    OPTIONAL(hipHostRegister)                                                                      \
    OPTIONAL(hipHostUnregister)                                                                    \
    OPTIONAL(hipPointerGetAttributes)                                                              \
    OPTIONAL(hipMemGetAddressRange)                                                                \
    OPTIONAL(hipDeviceCanAccessPeer)                                                               \
    OPTIONAL(hipMemcpyPeerAsync)                                                                   \
    OPTIONAL(hipStreamIsCapturing)                                                                 \
    OPTIONAL(hipGetStreamDeviceId)                                                                 \
    TO_OPEN(hipFuncGetAttribute)

typedef hipError_t amd_properties_function(void *properties, int device);

typedef struct amd_library {
#define AMD_DECLARE(name) __typeof__(name) *(name);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* contexts, which HIP still has */
    AMD_HIP_FUNCTIONS(AMD_DECLARE, AMD_DECLARE, AMD_DECLARE)
#pragma GCC diagnostic pop
#undef AMD_DECLARE
    /* Each fills in a struct of its own; call them through amd_get_properties. */
    amd_properties_function *get_properties_r0000;
    amd_properties_function *get_properties_r0600;
    void *handle;
    const char *lacking; /* a TO_OPEN function that it lacks, or NULL */
} amd_library;

/* Returns NULL, or why the library cannot be used. */
const char *amd_load_library(const accel_host *host, amd_library *out_library);

/* "hipErrorNoDevice, 100" */
typedef struct amd_error_words {
    char text[96];
} amd_error_words;
amd_error_words amd_describe_error(const amd_library *library, hipError_t error);

/* Starts the runtime, and counts its devices. */
hipError_t amd_start(const amd_library *library, int *out_count);

/* As hipRuntimeGetVersion gives it, or 0. */
int amd_runtime_version(const amd_library *library);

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
    int max_block_threads;
    int max_block[3];
    int max_grid[3];
    int managed_memory;
} amd_properties;

hipError_t amd_get_properties(const amd_library *library, int device,
                              amd_properties *out_properties);

#endif
