#include "provider.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* ONNX Runtime's own device ids are product ids and DRM numbers, so only the address identifies. */
static const OrtEpDevice *find_offer(const OrtApi *ort, const OrtEnv *env,
                                     const accel_device_info *info)
{
    const OrtEpDevice *const *offers = NULL;
    size_t count = 0;
    ort->ReleaseStatus(ort->GetEpDevices(env, &offers, &count));
    for (size_t i = 0; i < count; i++) {
        const OrtHardwareDevice *hardware = ort->EpDevice_Device(offers[i]);
        const char *pci = ort->GetKeyValue(ort->HardwareDevice_Metadata(hardware), "pci_bus_id");
        if (info->kind == ACCEL_KIND_CPU
                ? ort->HardwareDevice_Type(hardware) == OrtHardwareDeviceType_CPU
                : pci && info->pci && strcasecmp(pci, info->pci) == 0)
            return offers[i];
    }
    return NULL;
}

static OrtStatus *append_cuda(const OrtApi *ort, OrtSessionOptions *options, int32_t device_index)
{
    char number[16];
    OrtCUDAProviderOptionsV2 *cuda = NULL;
    snprintf(number, sizeof number, "%d", device_index);
    OrtStatus *status = ort->CreateCUDAProviderOptions(&cuda);
    if (status)
        return status;
    status = ort->UpdateCUDAProviderOptions(cuda, (const char *[]){"device_id"},
                                            (const char *[]){number}, 1);
    if (!status)
        status = ort->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda);
    ort->ReleaseCUDAProviderOptions(cuda);
    return status;
}

OrtStatus *append_provider(const OrtApi *ort, OrtEnv *env, OrtSessionOptions *options,
                           const accel_device *device, const char **out_name)
{
    /* These two take the very number that device_index is, which also tells partitions apart. */
    const accel_route *route = accel_device_route(device);
    if (strcmp(route->backend, "cuda") == 0 && route->device_index >= 0) {
        *out_name = "CUDAExecutionProvider";
        return append_cuda(ort, options, route->device_index);
    }
    if (strcmp(route->backend, "hip") == 0 && route->device_index >= 0) {
        OrtMIGraphXProviderOptions hip = {.device_id = route->device_index,
                                          .migraphx_mem_limit = SIZE_MAX};
        *out_name = "MIGraphXExecutionProvider";
        return ort->SessionOptionsAppendExecutionProvider_MIGraphX(options, &hip);
    }
    const OrtEpDevice *offer = find_offer(ort, env, accel_device_get_info(device));
    if (!offer)
        return ort->CreateStatus(ORT_NOT_IMPLEMENTED,
                                 "no provider in this build offers that device");
    *out_name = ort->EpDevice_EpName(offer);
    return ort->SessionOptionsAppendExecutionProvider_V2(options, env, &offer, 1, NULL, NULL, 0);
}
