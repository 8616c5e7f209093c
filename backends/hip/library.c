#include "library.h"

#include "backend.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_DEVICES = 4096
};

typedef enum need {
    NEVER,
    FOR_COMPUTE,
    ALWAYS,
} need;

typedef struct symbol {
    const char *name;
    size_t offset;
    need need;
} symbol;

#define REQUIRED(name) {#name, offsetof(amd_library, name), ALWAYS},
#define TO_OPEN(name) {#name, offsetof(amd_library, name), FOR_COMPUTE},
#define OPTIONAL(name) {#name, offsetof(amd_library, name), NEVER},

static const symbol symbols[] = {
    /* The plain name keeps HIP 5's struct for ever. Newer headers hide that behind a macro. */
    {"hipGetDeviceProperties", offsetof(amd_library, get_properties_r0000), NEVER},
    {"hipGetDevicePropertiesR0600", offsetof(amd_library, get_properties_r0600), NEVER},
    AMD_HIP_FUNCTIONS(REQUIRED, TO_OPEN, OPTIONAL)};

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
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address && symbols[i].need == ALWAYS)
            return host->format(host, "%s has no %s", runtime.path, symbols[i].name);
        if (!address && symbols[i].need == FOR_COMPUTE)
            out_library->lacking = symbols[i].name;
        memcpy((char *)out_library + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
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
