#include "library.h"

#include "backend.h"

#include <stdio.h>

enum {
    MOST_DEVICES = 4096
};

#define REQUIRED(name) ACCEL_REQUIRED(hip_library, name, #name),
#define OPTIONAL(name) ACCEL_OPTIONAL(hip_library, name, #name),
#define LEFT_OUT(name)

static const accel_symbol listing_symbols[] = {
    /* The plain name keeps HIP 5's struct for ever. Newer headers hide that behind a macro. */
    ACCEL_OPTIONAL(hip_library, get_properties_r0000, "hipGetDeviceProperties"),
    ACCEL_OPTIONAL(hip_library, get_properties_r0600, "hipGetDevicePropertiesR0600"),
    HIP_FUNCTIONS(REQUIRED, LEFT_OUT, OPTIONAL){0}};
static const accel_symbol compute_symbols[] = {HIP_FUNCTIONS(LEFT_OUT, REQUIRED, LEFT_OUT){0}};

const char *hip_load_library(const accel_host *host, hip_library *out_library)
{
    *out_library = (hip_library){0};
    hip_runtime runtime = hip_locate_runtime(host);
    const char *error = "it was not found";
    if (runtime.name)
        out_library->handle = accel_open_library(host, runtime.name, runtime.directories,
                                                 listing_symbols, out_library, &error);
    if (out_library->handle)
        out_library->lacking =
            accel_bind_symbols(out_library->handle, compute_symbols, out_library);
    return error;
}

hip_error_text hip_describe_error(const hip_library *library, hipError_t error)
{
    hip_error_text described;
    const char *name = library->hipGetErrorName ? library->hipGetErrorName(error) : NULL;
    snprintf(described.text, sizeof described.text, "%.64s%s%d", name ? name : "error",
             name ? ", " : " ", (int)error);
    return described;
}

hipError_t hip_start(const hip_library *library, int *out_count)
{
    int count = 0;
    hipError_t error = library->hipInit ? library->hipInit(0) : hipSuccess;
    if (error == hipSuccess)
        error = library->hipGetDeviceCount(&count);
    *out_count = error != hipSuccess ? 0 : count < MOST_DEVICES ? count : MOST_DEVICES;
    return error;
}

int hip_runtime_version(const hip_library *library)
{
    int version = 0;
    if (!library->hipRuntimeGetVersion || library->hipRuntimeGetVersion(&version) != hipSuccess)
        return 0;
    return version < 10000000 ? 0 : version;
}
