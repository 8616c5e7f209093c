#include "library.h"

#include "backend.h"

#include <dlfcn.h>
#include <string.h>

typedef struct symbol {
    const char *name;
    size_t offset;
    bool required;
} symbol;

#define REQUIRED(name) {#name, offsetof(amd_library, name), true},
#define OPTIONAL(name) {#name, offsetof(amd_library, name), false},

static const symbol symbols[] = {
    /* The plain name keeps HIP 5's struct for ever. Newer headers hide that behind a macro. */
    {"hipGetDeviceProperties", offsetof(amd_library, get_properties_r0000), false},
    {"hipGetDevicePropertiesR0600", offsetof(amd_library, get_properties_r0600), false},
    AMD_HIP_FUNCTIONS(REQUIRED, OPTIONAL)};

const char *amd_load_library(const accel_host *host, amd_library *out_library)
{
    *out_library = (amd_library){0};
    amd_runtime runtime = amd_locate_runtime(host);
    const char *error = "it was not found";
    void *handle =
        runtime.name ? host->load_library(host, runtime.name, runtime.directories, &error) : NULL;
    if (!handle)
        return error;
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address && symbols[i].required)
            return host->format(host, "%s has no %s", runtime.path, symbols[i].name);
        memcpy((char *)out_library + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
}

const char *amd_error_text(const accel_host *host, const amd_library *library, hipError_t error)
{
    const char *name = library->hipGetErrorName ? library->hipGetErrorName(error) : NULL;
    if (!name)
        return host->format(host, "error %d", (int)error);
    return host->format(host, "%s, %d", name, (int)error);
}
