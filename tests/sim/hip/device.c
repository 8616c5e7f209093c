/* A device's identity, and the calls that would give the process a context on it. */
#include "hip_sim.h"

#include <stdio.h>
#include <string.h>

hipError_t hipDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    SIM_ENTER(hipError_t);
    int gpu;
    hipError_t error = find_gpu(__func__, device, &gpu);
    if (error != hipSuccess)
        return error;
    if (len < 13) {
        sim_violation("hipDeviceGetPCIBusId: %d bytes are too few", len);
        return hipErrorInvalidValue;
    }
    long long location = gpu_number(gpu, "location_id");
    snprintf(pciBusId, (size_t)len, "%04llx:%02llx:%02llx.%llx", gpu_number(gpu, "domain"),
             location >> 8 & 0xff, location >> 3 & 0x1f, SIM_HIP_MAJOR >= 6 ? location & 7 : 0);
    return hipSuccess;
}

hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device)
{
    SIM_ENTER(hipError_t);
    int gpu;
    hipError_t error = find_gpu(__func__, device, &gpu);
    if (error != hipSuccess)
        return error;
    char text[21] = "";
    write_uuid(gpu, text);
    memcpy(uuid->bytes, text + 4, sizeof uuid->bytes); /* with no NUL after it */
    return hipSuccess;
}

static hipError_t refuse_context(const char *function)
{
    sim_violation("%s: listing devices must not need a context", function);
    return hipErrorNotSupported;
}

hipError_t hipSetDevice(int deviceId)
{
    SIM_ENTER(hipError_t);
    (void)deviceId;
    return refuse_context(__func__);
}

hipError_t hipMemGetInfo(size_t *free, size_t *total)
{
    SIM_ENTER(hipError_t);
    *free = *total = 0;
    return refuse_context(__func__);
}
