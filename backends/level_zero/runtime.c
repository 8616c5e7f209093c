/* Starts Level Zero and Sysman. The drivers take their settings only from the environment, which is
 * the helper's own here. */
#include "runtime.h"

#include <stdlib.h>

#define LEGACY_SYSMAN "ZES_ENABLE_SYSMAN"

static lz_runtime runtime;

static bool load(const accel_host *host, const char **out_error)
{
    static bool loaded;
    if (loaded)
        return true;
    /* An inherited value would choose Sysman's mode for us, and make zesInit fail. */
    unsetenv(LEGACY_SYSMAN);
    /* This hides every GPU without the abort, so that the NPU can still answer. */
    if (lz_line_up(host).mask_aborts)
        setenv(LZ_MASK, "-1", 1);
    loaded = lz_load(host, &runtime.api, out_error);
    return loaded;
}

static bool start_own_sysman(void)
{
    if (runtime.sysman == LZ_SYSMAN_NOT_STARTED && LZ_OK(&runtime.api, zesInit, 0))
        runtime.sysman = LZ_SYSMAN_OWN_HANDLES;
    return runtime.sysman == LZ_SYSMAN_OWN_HANDLES;
}

static ze_result_t init_drivers(uint32_t *count)
{
    lz_driver_types types = {.stype = (ze_structure_type_t)LZ_STRUCTURE_TYPE_DRIVER_TYPES,
                             .flags = LZ_DRIVER_TYPE_GPU | LZ_DRIVER_TYPE_NPU};
    *count = 0;
    ze_result_t result = LZ_CALL(&runtime.api, zeInitDrivers, count, NULL, &types);
    if (result == ZE_RESULT_SUCCESS && lz_limit(count, LZ_MAX_DRIVERS))
        result = LZ_CALL(&runtime.api, zeInitDrivers, count, runtime.drivers, &types);
    return result;
}

static ze_result_t init_and_get_drivers(uint32_t *count)
{
    /* A driver that is too old for zesInit must be asked for Sysman before it starts. */
    if (!start_own_sysman()) {
        setenv(LEGACY_SYSMAN, "1", 1);
        runtime.sysman = LZ_SYSMAN_CORE_HANDLES;
    }
    *count = 0;
    ze_result_t result = LZ_CALL(&runtime.api, zeInit, 0);
    if (result == ZE_RESULT_SUCCESS)
        result = LZ_CALL(&runtime.api, zeDriverGet, count, NULL);
    if (result == ZE_RESULT_SUCCESS && lz_limit(count, LZ_MAX_DRIVERS))
        result = LZ_CALL(&runtime.api, zeDriverGet, count, runtime.drivers);
    return result;
}

/* A new loader over drivers that lack zeInitDrivers gives one of these, though zeInit works. */
static bool may_be_too_old(ze_result_t result)
{
    return result == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE ||
           result == ZE_RESULT_ERROR_UNSUPPORTED_VERSION || result == ZE_RESULT_ERROR_UNINITIALIZED;
}

const lz_runtime *lz_start_core(const accel_host *host, const char **out_error)
{
    if (!load(host, out_error))
        return NULL;
    if (runtime.core_started)
        return &runtime;
    runtime.core_started = true;

    uint32_t count = 0;
    runtime.result = init_drivers(&count);
    /* The specification forbids zeDriverGet once zeInitDrivers has worked. */
    if (may_be_too_old(runtime.result))
        runtime.result = init_and_get_drivers(&count);
    lz_limit(&count, LZ_MAX_DRIVERS);
    runtime.driver_count = runtime.result == ZE_RESULT_SUCCESS ? count : 0;
    return &runtime;
}

const lz_runtime *lz_start_sysman(const accel_host *host, const char **out_error)
{
    if (!load(host, out_error))
        return NULL;
    return start_own_sysman() ? &runtime : lz_start_core(host, out_error);
}
