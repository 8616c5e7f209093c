/* Finds HIP's library, and tells its version, without loading it. */
#include "backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libamdhip64.so."
#define SITE_PACKAGES "/lib/python3*/site-packages"
#define TORCH_LIB "/torch/lib"

enum {
    OLDEST_MAJOR = 5
};

static const char *const sonames[] = {LIBRARY "7", LIBRARY "6", LIBRARY "5", NULL};

/* pip puts ROCm in the package _rocm_sdk_core, and PyTorch's older wheels carry their own copy.
 * AMD's packages install to /opt/rocm-VERSION and link /opt/rocm to the chosen one; newer ones do
 * so with /opt/rocm/core. None of them tells the dynamic loader. */
static const char *const *rocm_directories(const accel_host *host)
{
    static const char *const standard[] = {"/opt/rocm/lib", "/opt/rocm/core/lib",
                                           "/opt/rocm/core-*/lib", "/opt/rocm*/lib", NULL};
    static const struct {
        const char *variable;
        const char *directory;
    } chosen[] = {
        {"VIRTUAL_ENV", SITE_PACKAGES "/_rocm_sdk_core/lib"},
        {"VIRTUAL_ENV", SITE_PACKAGES TORCH_LIB},
        {"CONDA_PREFIX", SITE_PACKAGES "/_rocm_sdk_core/lib"},
        {"CONDA_PREFIX", SITE_PACKAGES TORCH_LIB},
        {"CONDA_PREFIX", "/lib"},
        {"ROCM_PATH", "/lib"},
    };
    const char **directories =
        host->alloc(host, ACCEL_LENGTH_OF(chosen) + ACCEL_LENGTH_OF(standard), sizeof *directories);
    if (!directories)
        return standard;
    size_t count = 0;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(chosen); i++) {
        const char *prefix = host->getenv(host, chosen[i].variable);
        if (prefix && *prefix)
            directories[count++] = host->format(host, "%s%s", prefix, chosen[i].directory);
    }
    memcpy(directories + count, standard, sizeof standard);
    return directories;
}

/* Only the first two numbers are HIP's in every distribution's file name. */
static const char *version_in(const accel_host *host, const char *path)
{
    const char *name = path ? strstr(path, "/" LIBRARY) : NULL;
    unsigned major;
    unsigned minor;
    int found = name ? sscanf(name, "/" LIBRARY "%2u.%2u", &major, &minor) : 0;
    if (found == 2)
        return host->format(host, "%u.%u", major, minor);
    return found == 1 ? host->format(host, "%u", major) : NULL;
}

static bool try_soname(const accel_host *host, const char *name, hip_runtime *runtime)
{
    const accel_library *library = host->find_library(host, name, runtime->directories);
    if (!library)
        return false;
    runtime->name = name;
    runtime->path = library->path;
    runtime->version = version_in(host, library->real_path);
    if (!runtime->version && library->path)
        runtime->version = name + strlen(LIBRARY);
    return true;
}

/* A file's name may not tell its soname: PyTorch's wheels call their copy libamdhip64.so. */
static const char *soname_of(const accel_host *host, const accel_library *library,
                             const char *const *directories)
{
    if (!library || !library->real_path)
        return NULL;
    const char *version = version_in(host, library->path);
    long major = version ? strtol(version, NULL, 10) : 0;
    if (major >= OLDEST_MAJOR)
        return host->format(host, LIBRARY "%ld", major);
    for (const char *const *name = sonames; *name; name++) {
        const accel_library *named = host->find_library(host, *name, directories);
        if (named && named->real_path && strcmp(named->real_path, library->real_path) == 0)
            return *name;
    }
    return NULL;
}

/* The release that the process has, or that comes first on the search path, is the user's choice;
 * failing that, the newest. */
hip_runtime hip_locate_runtime(const accel_host *host)
{
    hip_runtime runtime = {.directories = rocm_directories(host)};
    const accel_library *first = host->find_library(host, LIBRARY "*", runtime.directories);
    const char *chosen = soname_of(host, first, runtime.directories);
    if (chosen && try_soname(host, chosen, &runtime))
        return runtime;
    for (const char *const *name = sonames; *name; name++) {
        if (try_soname(host, *name, &runtime))
            return runtime;
    }
    /* Elsewhere, the plain name is a link for the linker, to a release that is too old. */
    const accel_library *plain = host->find_library(host, "libamdhip64.so", runtime.directories);
    if (plain && plain->path && strstr(plain->path, TORCH_LIB "/")) {
        runtime.name = "libamdhip64.so";
        runtime.path = plain->path;
    }
    return runtime;
}

bool hip_has_wsl_runtime(const accel_host *host)
{
    return host->exists(host, "/dev/dxg") && hip_locate_runtime(host).path;
}

int hip_release(const accel_host *host, const accel_entry *entry)
{
    const char *version = entry->runtime_version;
    if (!version)
        version = host->property(entry, HIP_LIBRARY_VERSION);
    int major = 99;
    int minor = 99;
    if (version)
        sscanf(version, "%2d.%2d", &major, &minor);
    return HIP_RELEASE(major, minor);
}
