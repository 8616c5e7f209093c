/* hipGetDeviceProperties, in the layout that HIP 6 and 7 share. */
#include "hip_sim.h"

#include <assert.h>
#include <hip/hip_version.h>
#include <stdio.h>

#if HIP_VERSION_MAJOR < 6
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

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *prop, int device);
#endif

static_assert(sizeof(hipDeviceProp_tR0600) == 1472, "R0600");

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_tR0600 *prop, int device)
{
    SIM_ENTER(hipError_t);
    int gpu;
    hipError_t error = find_gpu(__func__, device, &gpu);
    if (error != hipSuccess)
        return error;
    *prop = (hipDeviceProp_tR0600){
        .totalGlobalMem = (size_t)gpu_number(gpu, "memory"),
        .sharedMemPerBlock = (size_t)gpu_number(gpu, "lds"),
        .warpSize = (int)gpu_number(gpu, "warp_size"),
        .integrated = (int)gpu_number(gpu, "integrated"),
        .pciDomainID = (int)gpu_number(gpu, "domain"),
        .pciBusID = (int)gpu_number(gpu, "location_id") >> 8 & 0xff,
        .pciDeviceID = (int)gpu_number(gpu, "location_id") >> 3 & 0x1f,
        .managedMemory = 1,
        .maxThreadsPerBlock = 1024,
        .maxThreadsDim = {1024, 1024, 1024},
        .maxGridSize = {INT32_MAX, 65536, 65536},
    };
    snprintf(prop->name, sizeof prop->name, "%s", sim_text("hip", "gpu", gpu, "name", ""));
    write_target_id(gpu, prop->gcnArchName);
    /* GPUs with 32-wide waves run in workgroup-processor mode, where HIP counts pairs of units. */
    prop->multiProcessorCount =
        (int)gpu_number(gpu, "compute_units") / (prop->warpSize == 32 ? 2 : 1);
    return hipSuccess;
}
