/* The Level Zero loader's functions. */
#ifndef LEVEL_ZERO_LIBRARY_H
#define LEVEL_ZERO_LIBRARY_H

#include "backend.h"

#include <level_zero/ze_api.h>
#include <level_zero/zes_api.h>

/* All of these are in the headers of API 1.4, the oldest that we build with. */
#define LZ_FUNCTIONS(X)                                                                            \
    X(zeInit)                                                                                      \
    X(zeDriverGet)                                                                                 \
    X(zeDriverGetApiVersion)                                                                       \
    X(zeDriverGetProperties)                                                                       \
    X(zeDriverGetExtensionProperties)                                                              \
    X(zeDriverGetExtensionFunctionAddress)                                                         \
    X(zeDeviceGet)                                                                                 \
    X(zeDeviceGetSubDevices)                                                                       \
    X(zeDeviceGetProperties)                                                                       \
    X(zeDeviceGetComputeProperties)                                                                \
    X(zeDeviceGetMemoryProperties)                                                                 \
    X(zeDeviceGetStatus)                                                                           \
    X(zeDevicePciGetPropertiesExt)                                                                 \
    X(zeDeviceGetModuleProperties)                                                                 \
    X(zeDeviceGetMemoryAccessProperties)                                                           \
    X(zeDeviceGetCommandQueueGroupProperties)                                                      \
    X(zeDeviceCanAccessPeer)                                                                       \
    X(zeContextCreate)                                                                             \
    X(zeContextDestroy)                                                                            \
    X(zeContextMakeMemoryResident)                                                                 \
    X(zeMemAllocDevice)                                                                            \
    X(zeMemAllocHost)                                                                              \
    X(zeMemAllocShared)                                                                            \
    X(zeMemFree)                                                                                   \
    X(zeMemGetAllocProperties)                                                                     \
    X(zeMemGetAddressRange)                                                                        \
    X(zeCommandListCreateImmediate)                                                                \
    X(zeCommandListCreate)                                                                         \
    X(zeCommandListClose)                                                                          \
    X(zeCommandListDestroy)                                                                        \
    X(zeCommandListAppendBarrier)                                                                  \
    X(zeCommandListAppendWaitOnEvents)                                                             \
    X(zeCommandListAppendMemoryFill)                                                               \
    X(zeCommandListAppendMemoryCopy)                                                               \
    X(zeCommandListAppendMemoryCopyFromContext)                                                    \
    X(zeCommandListAppendMemoryCopyRegion)                                                         \
    X(zeCommandListAppendLaunchKernel)                                                             \
    X(zeEventPoolCreate)                                                                           \
    X(zeEventPoolDestroy)                                                                          \
    X(zeEventCreate)                                                                               \
    X(zeEventDestroy)                                                                              \
    X(zeEventHostReset)                                                                            \
    X(zeEventHostSynchronize)                                                                      \
    X(zeEventQueryKernelTimestamp)                                                                 \
    X(zeModuleCreate)                                                                              \
    X(zeModuleDestroy)                                                                             \
    X(zeModuleBuildLogGetString)                                                                   \
    X(zeModuleBuildLogDestroy)                                                                     \
    X(zeKernelCreate)                                                                              \
    X(zeKernelDestroy)                                                                             \
    X(zeKernelGetProperties)                                                                       \
    X(zeKernelSetGroupSize)                                                                        \
    X(zeKernelSetArgumentValue)                                                                    \
    X(zesDeviceGetProperties)                                                                      \
    X(zesDevicePciGetProperties)                                                                   \
    X(zesDeviceProcessesGetState)                                                                  \
    X(zesDeviceEnumMemoryModules)                                                                  \
    X(zesMemoryGetProperties)                                                                      \
    X(zesMemoryGetState)                                                                           \
    X(zesDeviceEnumTemperatureSensors)                                                             \
    X(zesTemperatureGetProperties)                                                                 \
    X(zesTemperatureGetState)                                                                      \
    X(zesDeviceEnumPowerDomains)                                                                   \
    X(zesPowerGetProperties)                                                                       \
    X(zesPowerGetEnergyCounter)                                                                    \
    X(zesDeviceEnumEngineGroups)                                                                   \
    X(zesEngineGetProperties)                                                                      \
    X(zesEngineGetActivity)

/* ze_init_driver_type_desc_t, of API 1.10. */
typedef struct lz_driver_types {
    ze_structure_type_t stype;
    const void *pNext;
    uint32_t flags;
} lz_driver_types;

enum {
    LZ_STRUCTURE_TYPE_DRIVER_TYPES = 0x00020021,
    LZ_DRIVER_TYPE_GPU = 1,
    LZ_DRIVER_TYPE_NPU = 2,
};

/* Later functions. They are declared here so that a build with old headers uses a new loader. */
#define LZ_LATER_FUNCTIONS(X)                                                                      \
    X(zeInitDrivers, uint32_t *, ze_driver_handle_t *, lz_driver_types *)                          \
    X(zeCommandListIsImmediate, ze_command_list_handle_t, ze_bool_t *)                             \
    X(zeCommandListGetContextHandle, ze_command_list_handle_t, ze_context_handle_t *)              \
    X(zeCommandListGetDeviceHandle, ze_command_list_handle_t, ze_device_handle_t *)                \
    X(zeCommandListImmediateAppendCommandListsExp, ze_command_list_handle_t, uint32_t,             \
      ze_command_list_handle_t *, ze_event_handle_t, uint32_t, ze_event_handle_t *)                \
    X(zelLoaderTranslateHandle, int, void *, void **)                                              \
    X(zesInit, uint32_t)                                                                           \
    X(zesDriverGet, uint32_t *, zes_driver_handle_t *)                                             \
    X(zesDeviceGet, zes_driver_handle_t, uint32_t *, zes_device_handle_t *)

/* Any may be NULL, so call them through LZ_CALL. */
typedef struct lz_api {
#define LZ_DECLARE(name) __typeof__(name) *(name);
#define LZ_DECLARE_LATER(name, ...) ze_result_t (*(name))(__VA_ARGS__);
    LZ_FUNCTIONS(LZ_DECLARE)
    LZ_LATER_FUNCTIONS(LZ_DECLARE_LATER)
#undef LZ_DECLARE
#undef LZ_DECLARE_LATER
} lz_api;

/* A function that the loader lacks fails as one that the driver lacks does. */
#define LZ_CALL(api, name, ...)                                                                    \
    ((api)->name ? (api)->name(__VA_ARGS__) : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
#define LZ_OK(api, name, ...) (LZ_CALL(api, name, __VA_ARGS__) == ZE_RESULT_SUCCESS)

/* Asks name(parent, &count, items) for the count and then for as many as fit the array items.
 * Leaves count 0 on failure. */
#define LZ_LIST(api, name, parent, count, items)                                                   \
    do {                                                                                           \
        (count) = 0;                                                                               \
        if (!LZ_OK(api, name, parent, &(count), NULL) ||                                           \
            !lz_limit(&(count), ACCEL_LENGTH_OF(items)) ||                                         \
            !LZ_OK(api, name, parent, &(count), items))                                            \
            (count) = 0;                                                                           \
        lz_limit(&(count), ACCEL_LENGTH_OF(items));                                                \
    } while (0)

/* Lowers *count to capacity, and tells whether any are left. */
static inline bool lz_limit(uint32_t *count, size_t capacity)
{
    if (*count > capacity)
        *count = (uint32_t)capacity;
    return *count > 0;
}

static inline bool lz_means_lost(ze_result_t result)
{
    return result == ZE_RESULT_ERROR_DEVICE_LOST || result == ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET;
}

/* False, with the cause in *out_error, if the loader cannot be loaded. */
bool lz_load(const accel_host *host, lz_api *out_api, const char **out_error);

/* Sets a function pointer to one of a driver's own. That is called past the loader, so it takes the
 * handle that this returns, which is NULL if there is no such function. */
ze_driver_handle_t lz_find_extension(const lz_api *api, ze_driver_handle_t driver, const char *name,
                                     void *out_function);

extern const accel_vendor_error lz_errors[];

/* Such as "ZE_RESULT_ERROR_UNINITIALIZED", or the number. It lasts until the end of the block. */
#define lz_result_name(result) lz_name_result(result, (char[LZ_RESULT_BYTES]){0})
#define LZ_RESULT_BYTES sizeof "error 0xffffffff"
const char *lz_name_result(ze_result_t result, char room[LZ_RESULT_BYTES]);

#endif
