/* Level Zero's results, as statuses and as words. */
#include "compute.h"

accel_status lz_check_late(lz_gpu *gpu, lz_failure failure)
{
    if (failure.result == ZE_RESULT_SUCCESS)
        return ACCEL_OK;
    return LZ_FAIL(gpu,
                   lz_means_lost(failure.result) ? ACCEL_ERROR_DEVICE_LOST : ACCEL_ERROR_DEVICE,
                   "a command on this queue was not run: %s returned %s", failure.function,
                   lz_result_name(failure.result));
}

accel_status lz_check(lz_gpu *gpu, const char *function, ze_result_t result)
{
    if (lz_means_lost(result))
        gpu->is_lost = true;
    return result == ZE_RESULT_SUCCESS
               ? ACCEL_OK
               : accel_fail_call(gpu->host, lz_errors, function, result, lz_result_name(result));
}
