/* Starts Level Zero and Sysman. The drivers take their settings only from the environment, which is
 * the helper's own here. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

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

static ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers)
{
    lz_driver_types types = {.stype = (ze_structure_type_t)LZ_STRUCTURE_TYPE_DRIVER_TYPES,
                             .flags = LZ_DRIVER_TYPE_GPU | LZ_DRIVER_TYPE_NPU};
    ze_result_t result = LZ_CALL(&runtime.api, zeInitDrivers, count, NULL, &types);
    if (result == ZE_RESULT_SUCCESS && lz_limit(count, LZ_MAX_DRIVERS))
        result = LZ_CALL(&runtime.api, zeInitDrivers, count, drivers, &types);
    return result;
}

static ze_result_t init_and_get_drivers(uint32_t *count, ze_driver_handle_t *drivers)
{
    runtime.used_ze_init = true;
    ze_result_t result = LZ_CALL(&runtime.api, zeInit, 0);
    if (result == ZE_RESULT_SUCCESS)
        result = LZ_CALL(&runtime.api, zeDriverGet, count, NULL);
    if (result == ZE_RESULT_SUCCESS && lz_limit(count, LZ_MAX_DRIVERS))
        result = LZ_CALL(&runtime.api, zeDriverGet, count, drivers);
    return result;
}

/* A failure leaves the drivers that were there. */
static ze_result_t start_with(ze_result_t (*way)(uint32_t *, ze_driver_handle_t *))
{
    ze_driver_handle_t drivers[LZ_MAX_DRIVERS];
    uint32_t count = 0;
    ze_result_t result = way(&count, drivers);
    if (result != ZE_RESULT_SUCCESS)
        return result;
    if (!lz_limit(&count, LZ_MAX_DRIVERS))
        return ZE_RESULT_ERROR_UNINITIALIZED;
    memcpy(runtime.drivers, drivers, count * sizeof(ze_driver_handle_t));
    runtime.driver_count = count;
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

    runtime.result = start_with(init_drivers);
    if (!may_be_too_old(runtime.result))
        return &runtime;
    /* A driver that is too old for zesInit must be asked for Sysman before it starts. */
    if (!start_own_sysman()) {
        setenv(LEGACY_SYSMAN, "1", 1);
        runtime.sysman = LZ_SYSMAN_CORE_HANDLES;
    }
    runtime.result = start_with(init_and_get_drivers);
    return &runtime;
}

/* The specification leaves zeDriverGet after zeInitDrivers undefined. But nothing else shows an old
 * driver beside a new one, and Intel's own Unified Runtime calls both for that reason. */
bool lz_start_older_drivers(void)
{
    return !runtime.used_ze_init && runtime.result == ZE_RESULT_SUCCESS &&
           start_with(init_and_get_drivers) == ZE_RESULT_SUCCESS;
}

const lz_runtime *lz_start_sysman(const accel_host *host, const char **out_error)
{
    if (!load(host, out_error))
        return NULL;
    return start_own_sysman() ? &runtime : lz_start_core(host, out_error);
}
