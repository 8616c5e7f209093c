/* What HIP's errors become. */
#include "compute.h"

static accel_status status_of(hipError_t error)
{
    switch (error) {
    case hipErrorOutOfMemory:
        return ACCEL_ERROR_OUT_OF_MEMORY;
    case hipErrorInvalidValue:
    case hipErrorInvalidConfiguration:
    case hipErrorInvalidDevicePointer:
    case hipErrorInvalidHandle:
    case hipErrorContextIsDestroyed: /* HIP's word for a stream that it does not know */
    case hipErrorLaunchOutOfResources:
        return ACCEL_ERROR_INVALID_ARGUMENT;
    case hipErrorInvalidImage:
    case hipErrorInvalidKernelFile:
    case hipErrorSharedObjectInitFailed:
    case hipErrorSharedObjectSymbolNotFound:
        return ACCEL_ERROR_BAD_FORMAT;
    case hipErrorNoBinaryForGpu:
        return ACCEL_ERROR_INCOMPATIBLE;
    case hipErrorNotFound:
        return ACCEL_ERROR_NOT_FOUND;
    case hipErrorNotReady:
        return ACCEL_ERROR_BUSY;
    case hipErrorNotSupported:
        return ACCEL_ERROR_UNSUPPORTED;
    /* A launch gives LaunchFailure for too large a block as well, but the host lets none by. */
    case hipErrorLaunchFailure:
    case hipErrorLaunchTimeOut:
    case hipErrorIllegalAddress:
    case hipErrorAssert:
    case hipErrorECCNotCorrectable:
    case hipErrorNoDevice:
    case hipErrorDeinitialized:
        return ACCEL_ERROR_DEVICE_LOST;
    default:
        return ACCEL_ERROR_DEVICE;
    }
}

/* From HIP 7 on, an error stays there through later calls that succeed. */
void amd_forget_error(const amd_device *device, hipError_t error)
{
    const amd_library *hip = &device->hip;
    if (error != hipSuccess && hip->hipPeekAtLastError && hip->hipGetLastError &&
        hip->hipPeekAtLastError() == error)
        (void)hip->hipGetLastError();
}

accel_status amd_fail(const amd_device *device, const char *function, hipError_t error)
{
    amd_forget_error(device, error);
    return amd_refuse(device, status_of(error), "%s failed (%s)", function,
                      amd_describe_error(&device->hip, error).text);
}

void amd_log_failure(const amd_device *device, const char *function, hipError_t error)
{
    amd_forget_error(device, error);
    if (error != hipSuccess && status_of(error) != ACCEL_ERROR_DEVICE_LOST)
        device->host->log(device->host, ACCEL_LOG_WARNING, "%s failed (%s)", function,
                          amd_describe_error(&device->hip, error).text);
}

accel_status amd_check_query(const amd_device *device, const char *function, hipError_t error)
{
    if (error != hipErrorNotReady)
        return amd_check(device, function, error);
    amd_forget_error(device, error);
    return ACCEL_ERROR_TIMEOUT;
}
