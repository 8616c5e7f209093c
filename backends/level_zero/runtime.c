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

const lz_runtime *lz_start_core(const accel_host *host, const char **out_error)
{
    if (!load(host, out_error))
        return NULL;
    if (runtime.core_started)
        return &runtime;
    runtime.core_started = true;

    runtime.result = lz_init_drivers(&runtime.api, &runtime.drivers);
    if (!lz_may_be_too_old(runtime.result))
        return &runtime;
    /* A driver that is too old for zesInit must be asked for Sysman before it starts. */
    if (!start_own_sysman()) {
        setenv(LEGACY_SYSMAN, "1", 1);
        runtime.sysman = LZ_SYSMAN_CORE_HANDLES;
    }
    runtime.result = lz_init_all_drivers(&runtime.api, &runtime.drivers);
    return &runtime;
}

bool lz_start_older_drivers(void)
{
    return !runtime.drivers.used_ze_init && runtime.result == ZE_RESULT_SUCCESS &&
           lz_init_all_drivers(&runtime.api, &runtime.drivers) == ZE_RESULT_SUCCESS;
}

const lz_runtime *lz_start_sysman(const accel_host *host, const char **out_error)
{
    if (!load(host, out_error))
        return NULL;
    return start_own_sysman() ? &runtime : lz_start_core(host, out_error);
}
