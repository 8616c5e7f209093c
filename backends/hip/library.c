#include "library.h"

#include "backend.h"

#include <stdio.h>

enum {
    MOST_DEVICES = 4096
};

#define REQUIRED(name) {#name, offsetof(amd_library, name), false},
#define OPTIONAL(name) {#name, offsetof(amd_library, name), true},
#define LEFT_OUT(name)

static const accel_symbol listing_symbols[] = {
    /* The plain name keeps HIP 5's struct for ever. Newer headers hide that behind a macro. */
    {"hipGetDeviceProperties", offsetof(amd_library, get_properties_r0000), true},
    {"hipGetDevicePropertiesR0600", offsetof(amd_library, get_properties_r0600), true},
    AMD_HIP_FUNCTIONS(REQUIRED, LEFT_OUT, OPTIONAL){0}};
static const accel_symbol compute_symbols[] = {AMD_HIP_FUNCTIONS(LEFT_OUT, REQUIRED, LEFT_OUT){0}};

const char *amd_load_library(const accel_host *host, amd_library *out_library)
{
    *out_library = (amd_library){0};
    amd_runtime runtime = amd_locate_runtime(host);
    const char *error = "it was not found";
    void *handle =
        runtime.name ? host->load_library(host, runtime.name, runtime.directories, &error) : NULL;
    if (!handle)
        return error;
    out_library->handle = handle;
    out_library->lacking = accel_bind_symbols(handle, compute_symbols, out_library);
    const char *missing = accel_bind_symbols(handle, listing_symbols, out_library);
    return missing ? host->format(host, "%s has no %s", runtime.path, missing) : NULL;
}

amd_error_words amd_describe_error(const amd_library *library, hipError_t error)
{
    amd_error_words words;
    const char *name = library->hipGetErrorName ? library->hipGetErrorName(error) : NULL;
    snprintf(words.text, sizeof words.text, "%.64s%s%d", name ? name : "error", name ? ", " : " ",
             (int)error);
    return words;
}

hipError_t amd_start(const amd_library *library, int *out_count)
{
    int count = 0;
    hipError_t error = library->hipInit ? library->hipInit(0) : hipSuccess;
    if (error == hipSuccess)
        error = library->hipGetDeviceCount(&count);
    *out_count = error != hipSuccess ? 0 : count < MOST_DEVICES ? count : MOST_DEVICES;
    return error;
}

int amd_runtime_version(const amd_library *library)
{
    int version = 0;
    if (!library->hipRuntimeGetVersion || library->hipRuntimeGetVersion(&version) != hipSuccess)
        return 0;
    return version < 10000000 ? 0 : version;
}
