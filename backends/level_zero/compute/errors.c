/* Level Zero's results, as statuses and as words. */
#include "compute.h"

static accel_status status_of(ze_result_t result)
{
    switch (result) {
    case ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY:
    case ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY:
    case ZE_RESULT_ERROR_UNSUPPORTED_SIZE:
        return ACCEL_ERROR_OUT_OF_MEMORY;
    case ZE_RESULT_ERROR_INVALID_ARGUMENT:
    case ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION:
    case ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX:
    case ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE:
        return ACCEL_ERROR_INVALID_ARGUMENT;
    case ZE_RESULT_ERROR_INVALID_KERNEL_NAME:
        return ACCEL_ERROR_NOT_FOUND;
    case ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED:
    case ZE_RESULT_ERROR_MODULE_BUILD_FAILURE:
    case ZE_RESULT_ERROR_MODULE_LINK_FAILURE:
        return ACCEL_ERROR_BAD_FORMAT;
    default:
        return lz_means_lost(result) ? ACCEL_ERROR_DEVICE_LOST : ACCEL_ERROR_DEVICE;
    }
}

accel_status lz_check_late(lz_gpu *gpu, lz_failure failure)
{
    if (failure.result == ZE_RESULT_SUCCESS)
        return ACCEL_OK;
    return LZ_FAIL(gpu,
                   lz_means_lost(failure.result) ? ACCEL_ERROR_DEVICE_LOST : ACCEL_ERROR_DEVICE,
                   "a command on this queue was not run: %s: %s", failure.function,
                   lz_result_name(failure.result));
}

accel_status lz_check(lz_gpu *gpu, const char *function, ze_result_t result)
{
    if (lz_means_lost(result))
        gpu->is_lost = true;
    return result == ZE_RESULT_SUCCESS
               ? ACCEL_OK
               : LZ_FAIL(gpu, status_of(result), "%s: %s", function, lz_result_name(result));
}
