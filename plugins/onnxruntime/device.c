/* An open device is a started runtime, which its sessions share. */
#include "backend.h"

#include <stdlib.h>

static void close_runtime(void *device)
{
    ort_runtime *ort = device;
    if (ort->memory)
        ort->ReleaseMemoryInfo(ort->memory);
    if (ort->environment)
        ort->ReleaseEnv(ort->environment);
    free(ort);
}

static OrtStatus *start(ort_runtime *ort)
{
    /* At any lower level it would print; its errors reach the caller as messages instead. */
    OrtStatus *result = ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "accel", &ort->environment);
    if (!result)
        result = ort->DisableTelemetryEvents(ort->environment);
    return result ? result
                  : ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &ort->memory);
}

static accel_status open_runtime(const accel_host *host, const accel_device_info *info,
                                 int32_t device_index, void **out_device)
{
    (void)info;
    (void)device_index;
    ort_runtime *ort = calloc(1, sizeof *ort);
    if (!ort)
        return accel_fail_memory(host);
    accel_status status = ort_load_library(host, ort)
                              ? ort_check(host, ort, start(ort), ACCEL_ERROR_DEVICE)
                              : ACCEL_ERROR_DEVICE;
    if (status == ACCEL_OK)
        *out_device = ort;
    else
        close_runtime(ort);
    return status;
}

const accel_device_table ort_device_table = {
    .struct_size = sizeof(accel_device_table),
    .open = open_runtime,
    .close = close_runtime,
};
