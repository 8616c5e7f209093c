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

#define SYMBOL(name) {#name, offsetof(lz_api, name), true},
#define LATER_SYMBOL(name, ...) SYMBOL(name)
static const accel_symbol symbols[] = {LZ_FUNCTIONS(SYMBOL) LZ_LATER_FUNCTIONS(LATER_SYMBOL){0}};

bool lz_load(const accel_host *host, lz_api *out_api, const char **out_error)
{
    void *library = host->load_library(host, LZ_LOADER, NULL, out_error);
    if (library)
        accel_bind_symbols(library, symbols, out_api);
    return library != NULL;
}

const char *lz_name_result(ze_result_t result, char room[LZ_RESULT_BYTES])
{
#define NAME(value)                                                                                \
    case value:                                                                                    \
        return #value
    switch (result) {
        NAME(ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE);
        NAME(ZE_RESULT_ERROR_DEVICE_LOST);
        NAME(ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET);
        NAME(ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS);
        NAME(ZE_RESULT_ERROR_INVALID_ARGUMENT);
        NAME(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
        NAME(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
        NAME(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
        NAME(ZE_RESULT_ERROR_INVALID_KERNEL_NAME);
        NAME(ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED);
        NAME(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY);
        NAME(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
        NAME(ZE_RESULT_ERROR_MODULE_LINK_FAILURE);
        NAME(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
        NAME(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
        NAME(ZE_RESULT_ERROR_UNINITIALIZED);
        NAME(ZE_RESULT_ERROR_UNKNOWN);
        NAME(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
        NAME(ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
        NAME(ZE_RESULT_ERROR_UNSUPPORTED_VERSION);
    default:
        snprintf(room, LZ_RESULT_BYTES, "error %#x", (unsigned)result);
        return room;
    }
}
