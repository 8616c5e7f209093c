/* hipGetDeviceProperties in both of its layouts. Each fills the whole of its struct. */
#include "hip_sim.h"

#include <assert.h>
#include <hip/hip_version.h>
#include <stdio.h>
#include <string.h>

#if HIP_VERSION_MAJOR >= 6
#undef hipGetDeviceProperties
#include <hip/hip_deprecated.h>
hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *prop, int deviceId);
#else
typedef hipDeviceProp_t hipDeviceProp_tR0000;

/* HIP 6's struct, with runs of fields that the simulator leaves 0 joined into arrays. */
typedef struct hipDeviceProp_tR0600 {
    char name[256];
    int identity[7];
    size_t totalGlobalMem;
    size_t sharedMemPerBlock;
    int regsPerBlock;
    int warpSize;
    size_t memPitch;
    int maxThreadsPerBlock;
    int maxThreadsDim[3];
    int maxGridSize[3];
    int limits[10];
    int multiProcessorCount;
    int kernelExecTimeoutEnabled;
    int integrated;
    int textures[46];
    int pciBusID;
    int pciDeviceID;
    int pciDomainID;
    int before_managed[14];
    int managedMemory;
    int features[126];
    char gcnArchName[256];
    size_t extensions[7];
} hipDeviceProp_tR0600;

hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_tR0000 *prop, int device);
hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *prop, int device);
#endif

static_assert(sizeof(hipDeviceProp_tR0000) == 792, "R0000");
static_assert(sizeof(hipDeviceProp_tR0600) == 1472, "R0600");

/* GPUs with 32-wide waves run in workgroup-processor mode, where HIP counts pairs of units. */
#define DEFINE_GET(function, type)                                                                 \
    static hipError_t function(void *out, int device)                                              \
    {                                                                                              \
        int gpu;                                                                                   \
        hipError_t error = find_gpu("hipGetDeviceProperties", device, &gpu);                       \
        if (error != hipSuccess)                                                                   \
            return error;                                                                          \
        type p = {0};                                                                              \
        snprintf(p.name, sizeof p.name, "%s", sim_text("hip", "gpu", gpu, "name", ""));            \
        write_target_id(gpu, p.gcnArchName);                                                       \
        p.totalGlobalMem = (size_t)gpu_number(gpu, "memory");                                      \
        p.sharedMemPerBlock = (size_t)gpu_number(gpu, "lds");                                      \
        p.warpSize = (int)gpu_number(gpu, "warp_size");                                            \
        p.multiProcessorCount =                                                                    \
            (int)gpu_number(gpu, "compute_units") / (p.warpSize == 32 ? 2 : 1);                    \
        p.integrated = SIM_HIP_MAJOR >= 6 && gpu_number(gpu, "integrated");                        \
        p.pciDomainID = (int)gpu_number(gpu, "domain");                                            \
        p.pciBusID = (int)gpu_number(gpu, "location_id") >> 8 & 0xff;                              \
        p.pciDeviceID = (int)gpu_number(gpu, "location_id") >> 3 & 0x1f;                           \
        p.managedMemory = 1;                                                                       \
        p.maxThreadsPerBlock = 1024;                                                               \
        for (int i = 0; i < 3; i++) {                                                              \
            p.maxThreadsDim[i] = 1024;                                                             \
            p.maxGridSize[i] = i == 0 || SIM_HIP_MAJOR == 5 ? INT32_MAX : 65536;                   \
        }                                                                                          \
        memcpy(out, &p, sizeof p);                                                                 \
        return hipSuccess;                                                                         \
    }

DEFINE_GET(get_r0000, hipDeviceProp_tR0000)

hipError_t hipGetDeviceProperties(hipDeviceProp_tR0000 *prop, int deviceId)
{
    SIM_ENTER(hipError_t);
    return get_r0000(prop, deviceId);
}

#if SIM_HIP_MAJOR >= 6
DEFINE_GET(get_r0600, hipDeviceProp_tR0600)

hipError_t hipGetDevicePropertiesR0000(hipDeviceProp_tR0000 *prop, int device)
{
    SIM_ENTER(hipError_t);
    return get_r0000(prop, device);
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *prop, int device)
{
    SIM_ENTER(hipError_t);
    return get_r0600(prop, device);
}
#endif
