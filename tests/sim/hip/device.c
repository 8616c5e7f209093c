/* A device's identity, the thread's current device, and its last error. */
#include "hip_sim.h"

#include <stdio.h>
#include <string.h>

static _Thread_local int current_device;
static _Thread_local hipError_t last_error;
static char contexts[MAX_GPUS];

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
             location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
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

hipError_t finish(hipError_t error)
{
    if (SIM_HIP_MAJOR < 7 || (error != hipSuccess && error != hipErrorNotReady))
        last_error = error;
    return error;
}

hipError_t hipPeekAtLastError(void)
{
    return last_error;
}

hipError_t hipGetLastError(void)
{
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

hipError_t hipGetDevice(int *deviceId)
{
    *deviceId = current_device;
    return finish(hipSuccess);
}

hipError_t hipSetDevice(int deviceId)
{
    HIP_ENTER();
    int gpu;
    hipError_t error = find_gpu(__func__, deviceId, &gpu);
    if (error == hipSuccess)
        current_device = deviceId;
    return finish(error);
}

int current(void)
{
    return current_device;
}

int use_current_gpu(const char *function)
{
    int gpu = 0;
    find_gpu(function, current_device, &gpu);
    return gpu;
}

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t *pctx, hipDevice_t dev)
{
    HIP_ENTER();
    int gpu;
    hipError_t error = find_gpu(__func__, dev, &gpu);
    if (error == hipSuccess) {
        *pctx = (hipCtx_t)&contexts[dev];
        sim_count_live("contexts", 1);
    }
    return finish(error);
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t dev)
{
    HIP_ENTER();
    int gpu;
    sim_count_live("contexts", -1);
    return finish(find_gpu(__func__, dev, &gpu));
}

hipError_t hipDeviceCanAccessPeer(int *canAccessPeer, int deviceId, int peerDeviceId)
{
    HIP_ENTER();
    int gpu = 0;
    int peer = 0;
    if (find_gpu(__func__, deviceId, &gpu) || find_gpu(__func__, peerDeviceId, &peer))
        return finish(hipErrorInvalidDevice);
    *canAccessPeer = gpu != peer && !gpu_number(gpu, "no_peers") && !gpu_number(peer, "no_peers");
    return finish(hipSuccess);
}
