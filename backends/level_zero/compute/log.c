/* Build logs. With several drivers installed, as beside an NPU, the loader wraps each driver's
 * handles in its own. It forgets to for the log of a failed build (1.8 to 1.33 at least), and then
 * crashes on being given that back. Such a log is read through the driver's own functions. */
#include "compute.h"

#include <dlfcn.h>
#include <level_zero/ze_ddi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HANDLE_CONTEXT = 2 /* ZEL_HANDLE_CONTEXT, whose header not every package has */
};

/* Should a later loader mend this: each of its wrappers starts with the same pointer. */
static bool is_unknown_to_loader(const lz_gpu *gpu, ze_module_build_log_handle_t failed)
{
    void *inner = NULL;
    if (LZ_OK(&gpu->api, zelLoaderTranslateHandle, HANDLE_CONTEXT, gpu->context, &inner) &&
        inner == gpu->context)
        return false;
    return memcmp((const void *)failed, (const void *)gpu->context, sizeof(void *)) != 0;
}

/* The address of any of its functions leads to the driver's library. Both are NULL on failure. */
static ze_module_build_log_dditable_t ask_driver(const lz_gpu *gpu)
{
    ze_module_build_log_dditable_t tables[8] = {0}; /* with room for a later version's */
    void *address = NULL;
    Dl_info place;
    if (!LZ_OK(&gpu->api, zeDriverGetExtensionFunctionAddress, gpu->driver,
               "zexDriverImportExternalPointer", &address) ||
        !dladdr(address, &place))
        return tables[0];
    void *library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return tables[0];
    ze_pfnGetModuleBuildLogProcAddrTable_t get_table;
    if (!accel_bind_symbol(library, "zeGetModuleBuildLogProcAddrTable", (void *)&get_table) ||
        get_table(gpu->version, tables) != ZE_RESULT_SUCCESS)
        tables[0] = (ze_module_build_log_dditable_t){0};
    dlclose(library);
    return tables[0];
}

void lz_take_log(const lz_gpu *gpu, ze_module_build_log_handle_t handle, bool build_failed,
                 char *log, size_t log_bytes)
{
    ze_module_build_log_dditable_t calls = {.pfnDestroy = gpu->api.zeModuleBuildLogDestroy,
                                            .pfnGetString = gpu->api.zeModuleBuildLogGetString};
    if (build_failed && is_unknown_to_loader(gpu, handle))
        calls = ask_driver(gpu);
    /* Given less room than all of it needs, a driver may refuse. */
    size_t bytes = 0;
    char *text =
        LZ_OK(&calls, pfnGetString, handle, &bytes, NULL) && bytes ? calloc(1, bytes + 1) : NULL;
    if (text && LZ_OK(&calls, pfnGetString, handle, &bytes, text))
        snprintf(log, log_bytes, "%s", text);
    free(text);
    LZ_CALL(&calls, pfnDestroy, handle);
}
