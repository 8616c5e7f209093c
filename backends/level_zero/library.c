#include "library.h"

#include <stdio.h>

/* Where the header has the later declarations, ours must agree with them. */
#ifdef ZE_API_VERSION_CURRENT_M
#if ZE_API_VERSION_CURRENT_M >= ZE_MAKE_VERSION(1, 10)
_Static_assert(sizeof(lz_driver_types) == sizeof(ze_init_driver_type_desc_t) &&
                   (int)LZ_STRUCTURE_TYPE_DRIVER_TYPES == ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC &&
                   (int)LZ_DRIVER_TYPE_GPU == ZE_INIT_DRIVER_TYPE_FLAG_GPU &&
                   (int)LZ_DRIVER_TYPE_NPU == ZE_INIT_DRIVER_TYPE_FLAG_NPU,
               "lz_driver_types differs from the header");
#endif
#endif

#define SYMBOL(name) ACCEL_OPTIONAL(lz_api, name, #name),
#define LATER_SYMBOL(name, ...) SYMBOL(name)
static const accel_symbol symbols[] = {LZ_FUNCTIONS(SYMBOL) LZ_LATER_FUNCTIONS(LATER_SYMBOL){0}};

bool lz_load(const accel_host *host, lz_api *out_api, const char **out_error)
{
    return accel_open_library(host, LZ_LOADER, NULL, symbols, out_api, out_error) != NULL;
}

const accel_vendor_error lz_errors[] = {
    ACCEL_MAPS(ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE, DEVICE),
    ACCEL_MAPS(ZE_RESULT_ERROR_DEVICE_LOST, DEVICE_LOST),
    ACCEL_MAPS(ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET, DEVICE_LOST),
    ACCEL_MAPS(ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS, DEVICE),
    ACCEL_MAPS(ZE_RESULT_ERROR_INVALID_ARGUMENT, INVALID_ARGUMENT),
    ACCEL_MAPS(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION, INVALID_ARGUMENT),
    ACCEL_MAPS(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX, INVALID_ARGUMENT),
    ACCEL_MAPS(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE, INVALID_ARGUMENT),
    ACCEL_MAPS(ZE_RESULT_ERROR_INVALID_KERNEL_NAME, NOT_FOUND),
    ACCEL_MAPS(ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED, BAD_FORMAT),
    ACCEL_MAPS(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, DEVICE),
    ACCEL_MAPS(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, BAD_FORMAT),
    ACCEL_MAPS(ZE_RESULT_ERROR_MODULE_LINK_FAILURE, BAD_FORMAT),
    ACCEL_MAPS(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, OUT_OF_MEMORY),
    ACCEL_MAPS(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
    ACCEL_MAPS(ZE_RESULT_ERROR_UNINITIALIZED, DEVICE),
    ACCEL_MAPS(ZE_RESULT_ERROR_UNKNOWN, DEVICE),
    ACCEL_MAPS(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, DEVICE),
    ACCEL_MAPS(ZE_RESULT_ERROR_UNSUPPORTED_SIZE, OUT_OF_MEMORY),
    ACCEL_MAPS(ZE_RESULT_ERROR_UNSUPPORTED_VERSION, DEVICE),
    {0},
};

const char *lz_name_result(ze_result_t result, char room[LZ_RESULT_BYTES])
{
    const char *name = accel_find_error(lz_errors, result).name;
    snprintf(room, LZ_RESULT_BYTES, "error %#x", (unsigned)result);
    return name ? name : room;
}

ze_driver_handle_t lz_find_extension(const lz_api *api, ze_driver_handle_t driver, const char *name,
                                     void *out_function)
{
    const int driver_type = 0; /* ZEL_HANDLE_DRIVER */
    void *address = NULL;
    void *own_handle = NULL;
    if (!LZ_OK(api, zeDriverGetExtensionFunctionAddress, driver, name, &address) || !address ||
        !LZ_OK(api, zelLoaderTranslateHandle, driver_type, driver, &own_handle))
        return NULL;
    memcpy(out_function, (const void *)&address, sizeof address);
    return own_handle;
}
