#include "library.h"

#define BIND_SYMBOL(field, symbol, older) bind_symbol(library, #symbol, older, &out_api->field);

static void bind_symbol(void *library, const char *name, const char *older, void *out_function)
{
    if (!accel_bind_symbol(library, name, out_function) && older)
        accel_bind_symbol(library, older, out_function);
}

const char *cuda_load_driver(const accel_host *host, driver_api *out_api)
{
    const char *error = NULL;
    void *library = host->load_library(host, DRIVER_LIBRARY, cuda_library_directories, &error);
    *out_api = (driver_api){0};
    if (!library)
        return error ? error : "it was not found";
    DRIVER_SYMBOLS(BIND_SYMBOL)
    return out_api->init ? NULL : "it has no cuInit";
}

static _Thread_local unsigned nvml_starts;

nvmlReturn_t cuda_start_nvml(const accel_host *host, nvml_api *out_api)
{
    const char *error = NULL;
    void *library = host->load_library(host, NVML_LIBRARY, cuda_library_directories, &error);
    *out_api = (nvml_api){0};
    if (!library)
        return NVML_ERROR_LIBRARY_NOT_FOUND;
    NVML_SYMBOLS(BIND_SYMBOL)
    nvmlReturn_t status = out_api->init ? out_api->init() : NVML_ERROR_FUNCTION_NOT_FOUND;
    nvml_starts += status == NVML_SUCCESS;
    return status;
}

bool cuda_nvml_is_running(void)
{
    return nvml_starts > 0;
}

void cuda_stop_nvml(const nvml_api *api)
{
    for (; nvml_starts > 0 && api->shutdown; nvml_starts--)
        api->shutdown();
}
