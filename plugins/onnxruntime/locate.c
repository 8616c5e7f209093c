/* Finds ONNX Runtime, its providers and what they need, where pip and conda put them. */
#include "backend.h"

#include <accel/sdk/packages.h>
#include <glob.h>
#include <string.h>

#define SONAME "libonnxruntime.so.1"
#define FOLDER "onnxruntime/capi"

typedef struct search {
    const char *name;
    const char *const *directories;
} search;

static const char *directory_of(const accel_host *host, const char *path)
{
    return host->format(host, "%.*s", (int)(strrchr(path, '/') - path), path);
}

static const accel_library *find(const accel_host *host, const search *s)
{
    return host->find_library(host, s->name, s->directories);
}

static const char *path_of(const accel_library *library)
{
    return library ? library->path : NULL;
}

/* PyPI's wheel and older releases have no file of the plain soname. Looking for any version means
 * listing the system's directories, too slow for every scan; so that is done only once a companion
 * that always has one name has shown that the library is installed. */
static const accel_library *find_runtime(const accel_host *host, search *s)
{
    *s = (search){SONAME, accel_package_directories(host, FOLDER, NULL)};
    const accel_library *library = find(host, s);
    if (library)
        return library;
    search companion = {"libonnxruntime_providers_shared.so", s->directories};
    const char *path = path_of(find(host, &companion));
    if (!path)
        return NULL;
    *s = (search){SONAME ".*", accel_package_directories(host, FOLDER, directory_of(host, path))};
    return find(host, s);
}

const accel_library *ort_locate(const accel_host *host)
{
    search s;
    return find_runtime(host, &s);
}

void *ort_open_runtime(const accel_host *host, const char **out_error)
{
    search s;
    find_runtime(host, &s);
    return host->load_library(host, s.name, s.directories, out_error);
}

const char *ort_locate_provider_of(const accel_host *host, const char *runtime,
                                   const ort_provider *provider)
{
    if (!runtime || !provider->library)
        return runtime;
    const char *beside = directory_of(host, runtime);
    search s = {provider->library, (const char *const[]){beside, NULL}};
    if (provider->package)
        s.directories = accel_package_directories(host, provider->package, beside);
    const char *path = path_of(find(host, &s));
    /* The runtime loads its own providers from its own directory, and from no other. */
    bool is_foreign = path && !provider->package && strcmp(directory_of(host, path), beside) != 0;
    return is_foreign ? NULL : path;
}

const char *ort_locate_provider(const accel_host *host, const ort_provider *provider)
{
    return ort_locate_provider_of(host, path_of(ort_locate(host)), provider);
}

/* NVIDIA's wheels and AMD's packages do not tell the dynamic loader where they are. */
void *ort_open_dependency(const accel_host *host, const char *name)
{
    static const char *const places[][2] = {{"nvidia/*/lib", "/usr/local/cuda/lib64"},
                                            {"tensorrt_libs", NULL},
                                            {"_rocm_sdk_core/lib", "/opt/rocm/lib"}};
    glob_t found = {0};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(places); i++)
        for (const char *const *each = accel_package_directories(host, places[i][0], places[i][1]);
             *each; each++)
            glob(*each, found.gl_pathv ? GLOB_APPEND : 0, NULL, &found);
    void *handle = host->load_library(host, name, (const char *const *)found.gl_pathv, NULL);
    globfree(&found);
    return handle;
}
