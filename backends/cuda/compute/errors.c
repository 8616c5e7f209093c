/* CUDA's error codes, as statuses and as words. */
#include "compute.h"

/* Not every cuda.h that we build with has these. */
enum {
    ERROR_DEVICE_UNAVAILABLE = 46,
    ERROR_CONTAINED = 226,
    ERROR_TENSOR_MEMORY_LEAK = 721,
    ERROR_MPS_CLIENT_TERMINATED = 810,
};

static accel_status status_of(int result)
{
    switch (result) {
    /* After any of these, cuda.h says that all further work in the context fails. */
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case ERROR_CONTAINED:
    case ERROR_MPS_CLIENT_TERMINATED:
    case ERROR_TENSOR_MEMORY_LEAK:
        return ACCEL_ERROR_DEVICE_LOST;
    case CUDA_ERROR_OUT_OF_MEMORY:
        return ACCEL_ERROR_OUT_OF_MEMORY;
    case ERROR_DEVICE_UNAVAILABLE:
        return ACCEL_ERROR_BUSY;
    case CUDA_ERROR_CAPTURED_EVENT:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_ISOLATION:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
        return ACCEL_ERROR_INVALID_ARGUMENT;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
        return ACCEL_ERROR_BAD_FORMAT;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return ACCEL_ERROR_INCOMPATIBLE;
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_NOT_SUPPORTED:
        return ACCEL_ERROR_UNSUPPORTED;
    default:
        return ACCEL_ERROR_DEVICE;
    }
}

accel_status cuda_check(const cuda_device *device, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return ACCEL_OK;
    if (result == CUDA_ERROR_NOT_READY)
        return ACCEL_ERROR_TIMEOUT;
    if (result == CUDA_ERROR_NOT_FOUND) /* from DRIVER_CALL */
        return cuda_fail(device, ACCEL_ERROR_UNSUPPORTED,
                         "this " DRIVER_LIBRARY " lacks a function for that; upgrade the driver");
    const char *name = NULL;
    const char *text = NULL;
    (void)DRIVER_CALL(&device->api, get_error_name, result, &name);
    (void)DRIVER_CALL(&device->api, get_error_text, result, &text);
    return cuda_fail(device, status_of((int)result), "%s (error %d%s%s)",
                     text ? text : "CUDA failed", (int)result, name ? ", " : "", name ? name : "");
}
