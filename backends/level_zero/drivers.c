/* Starts the drivers and lists them. This keeps no state, and leaves the environment alone. */
#include "runtime.h"

#include <string.h>

enum {
    MAX_EXTENSIONS = 256
};

static ze_result_t keep(ze_result_t result, lz_drivers *found, lz_drivers *drivers)
{
    if (result == ZE_RESULT_SUCCESS && !lz_limit(&found->count, LZ_MAX_DRIVERS))
        return ZE_RESULT_ERROR_UNINITIALIZED;
    if (result == ZE_RESULT_SUCCESS)
        *drivers = *found;
    return result;
}

/* Always for every type: a loader may drop for good a driver that is not asked for. */
ze_result_t lz_init_drivers(const lz_api *api, lz_drivers *drivers)
{
    lz_drivers found = {0};
    lz_driver_types types = {.stype = (ze_structure_type_t)LZ_STRUCTURE_TYPE_DRIVER_TYPES,
                             .flags = LZ_DRIVER_TYPE_GPU | LZ_DRIVER_TYPE_NPU};
    ze_result_t result = LZ_CALL(api, zeInitDrivers, &found.count, NULL, &types);
    if (result == ZE_RESULT_SUCCESS && lz_limit(&found.count, LZ_MAX_DRIVERS))
        result = LZ_CALL(api, zeInitDrivers, &found.count, found.handles, &types);
    return keep(result, &found, drivers);
}

/* The specification leaves zeDriverGet after zeInitDrivers undefined. But nothing else shows an old
 * driver beside a new one, and Intel's own Unified Runtime calls both for that reason. */
ze_result_t lz_init_all_drivers(const lz_api *api, lz_drivers *drivers)
{
    lz_drivers found = {.used_ze_init = true};
    drivers->used_ze_init = true;
    ze_result_t result = LZ_CALL(api, zeInit, 0);
    if (result == ZE_RESULT_SUCCESS)
        result = LZ_CALL(api, zeDriverGet, &found.count, NULL);
    if (result == ZE_RESULT_SUCCESS && lz_limit(&found.count, LZ_MAX_DRIVERS))
        result = LZ_CALL(api, zeDriverGet, &found.count, found.handles);
    return keep(result, &found, drivers);
}

bool lz_may_be_too_old(ze_result_t result)
{
    return result == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE ||
           result == ZE_RESULT_ERROR_UNSUPPORTED_VERSION || result == ZE_RESULT_ERROR_UNINITIALIZED;
}

bool lz_has_extension(const lz_api *api, ze_driver_handle_t driver, const char *name)
{
    ze_driver_extension_properties_t extensions[MAX_EXTENSIONS];
    uint32_t count;
    LZ_LIST(api, zeDriverGetExtensionProperties, driver, count, extensions);
    for (uint32_t i = 0; i < count; i++) {
        if (strncmp(extensions[i].name, name, sizeof extensions[i].name) == 0)
            return true;
    }
    return false;
}
