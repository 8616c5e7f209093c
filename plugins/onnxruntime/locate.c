/* Finds ONNX Runtime, its providers and what they need, where pip and conda put them. */
#include "backend.h"

#include <string.h>

#define SONAME "libonnxruntime.so.1"

typedef struct search {
    const char *name;
    size_t count;
    const char *directories[ACCEL_PACKAGE_DIRECTORIES + 3]; /* and then NULL */
} search;

static const char *directory_of(const accel_host *host, const char *path)
{
    return host->format(host, "%.*s", (int)(strrchr(path, '/') - path), path);
}

static search in_environments(const accel_host *host, const char *name, const char *folder)
{
    search s = {.name = name};
    s.count = accel_package_directories(host, folder, s.directories);
    return s;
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
    *s = in_environments(host, SONAME, "onnxruntime/capi");
    const accel_library *library = find(host, s);
    if (library)
        return library;
    search companion = *s;
    companion.name = "libonnxruntime_providers_shared.so";
    const char *path = path_of(find(host, &companion));
    if (!path)
        return NULL;
    s->directories[s->count++] = directory_of(host, path);
    s->name = SONAME ".*";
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
    search s = provider->package ? in_environments(host, provider->library, provider->package)
                                 : (search){.name = provider->library};
    const char *beside = directory_of(host, runtime);
    s.directories[s.count++] = beside;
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
    static const char *const folders[] = {"tensorrt_libs", "_rocm_sdk_core/lib"};
    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    void *handle = NULL;
    for (size_t i = 0; !handle && i < ACCEL_LENGTH_OF(folders); i++) {
        search s = in_environments(host, name, folders[i]);
        s.directories[s.count++] = "/usr/local/cuda/lib64";
        s.directories[s.count++] = "/opt/rocm/lib";
        handle = host->load_library(host, name, s.directories, NULL);
    }
    for (size_t i = 0; !handle && i < ACCEL_LENGTH_OF(variables); i++) {
        const char *prefix = host->getenv(host, variables[i]);
        if (!prefix || !*prefix)
            continue;
        for (const char *const *python = host->list_dir(host, "python3", "%s/lib", prefix);
             !handle && *python; python++) {
            const char *wheels =
                host->format(host, "%s/lib/%s/site-packages/nvidia/*/lib", prefix, *python);
            handle = host->load_library(host, name, (const char *const[]){wheels, NULL}, NULL);
        }
    }
    return handle;
}
