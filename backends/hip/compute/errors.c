/* What HIP's errors become. */
#include "compute.h"

static const accel_vendor_error errors[] = {
    ACCEL_MAPS(hipErrorOutOfMemory, OUT_OF_MEMORY),
    ACCEL_MAPS(hipErrorInvalidValue, INVALID_ARGUMENT),
    ACCEL_MAPS(hipErrorInvalidConfiguration, INVALID_ARGUMENT),
    ACCEL_MAPS(hipErrorInvalidDevicePointer, INVALID_ARGUMENT),
    ACCEL_MAPS(hipErrorInvalidHandle, INVALID_ARGUMENT),
    ACCEL_MAPS(hipErrorContextIsDestroyed,
               INVALID_ARGUMENT), /* HIP's word for a stream that it does not know */
    ACCEL_MAPS(hipErrorLaunchOutOfResources, INVALID_ARGUMENT),
    ACCEL_MAPS(hipErrorInvalidImage, BAD_FORMAT),
    ACCEL_MAPS(hipErrorInvalidKernelFile, BAD_FORMAT),
    ACCEL_MAPS(hipErrorSharedObjectInitFailed, BAD_FORMAT),
    ACCEL_MAPS(hipErrorSharedObjectSymbolNotFound, BAD_FORMAT),
    ACCEL_MAPS(hipErrorNoBinaryForGpu, INCOMPATIBLE),
    ACCEL_MAPS(hipErrorNotFound, NOT_FOUND),
    ACCEL_MAPS(hipErrorNotReady, BUSY),
    ACCEL_MAPS(hipErrorNotSupported, UNSUPPORTED),
    /* A launch gives LaunchFailure for too large a block as well, but the host lets none by. */
    ACCEL_MAPS(hipErrorLaunchFailure, DEVICE_LOST),
    ACCEL_MAPS(hipErrorLaunchTimeOut, DEVICE_LOST),
    ACCEL_MAPS(hipErrorIllegalAddress, DEVICE_LOST),
    ACCEL_MAPS(hipErrorAssert, DEVICE_LOST),
    ACCEL_MAPS(hipErrorECCNotCorrectable, DEVICE_LOST),
    ACCEL_MAPS(hipErrorNoDevice, DEVICE_LOST),
    ACCEL_MAPS(hipErrorDeinitialized, DEVICE_LOST),
    {0},
};

/* From HIP 7 on, an error stays there through later calls that succeed. */
void hip_clear_error(const hip_device *device, hipError_t error)
{
    const hip_library *hip = &device->hip;
    if (error != hipSuccess && hip->hipPeekAtLastError && hip->hipGetLastError &&
        hip->hipPeekAtLastError() == error)
        (void)hip->hipGetLastError();
}

accel_status hip_fail_call(const hip_device *device, const char *function, hipError_t error)
{
    hip_clear_error(device, error);
    return accel_fail_call(device->host, errors, function, error,
                           hip_describe_error(&device->hip, error).text);
}

void hip_log_failure(const hip_device *device, const char *function, hipError_t error)
{
    hip_clear_error(device, error);
    if (error != hipSuccess && accel_find_error(errors, error).status != ACCEL_ERROR_DEVICE_LOST)
        device->host->log(device->host, ACCEL_LOG_WARNING, "%s failed (%s)", function,
                          hip_describe_error(&device->hip, error).text);
}

accel_status hip_check_query(const hip_device *device, const char *function, hipError_t error)
{
    if (error != hipErrorNotReady)
        return hip_check(device, function, error);
    hip_clear_error(device, error);
    return ACCEL_ERROR_TIMEOUT;
}
