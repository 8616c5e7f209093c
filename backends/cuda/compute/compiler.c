/* NVRTC, which comes with the toolkit or from pip and not with the driver. It is large, so it is
 * only looked for when a device opens, and is loaded when something must be compiled. */
#include "compute.h"

#include <accel/sdk/packages.h>
#include <accel/sdk/source.h>
#include <glob.h>
#include <limits.h>
#include <unistd.h>

enum {
    OLDEST_MAJOR = 11,
    MAX_ARCHS = 128,
};

typedef struct nvrtc {
    accel_rtc rtc;
    int (*version)(int *major, int *minor);
    int (*ptx_size)(void *program, size_t *bytes);
    int (*ptx)(void *program, char *ptx);
    int (*arch_count)(int *count);
    int (*archs)(int *archs);
} nvrtc;

static const accel_symbol symbols[] = {
    ACCEL_REQUIRED(nvrtc, rtc.create, "nvrtcCreateProgram"),
    ACCEL_REQUIRED(nvrtc, rtc.compile, "nvrtcCompileProgram"),
    ACCEL_REQUIRED(nvrtc, rtc.log_size, "nvrtcGetProgramLogSize"),
    ACCEL_REQUIRED(nvrtc, rtc.log, "nvrtcGetProgramLog"),
    ACCEL_REQUIRED(nvrtc, rtc.code_size, "nvrtcGetCUBINSize"),
    ACCEL_REQUIRED(nvrtc, rtc.code, "nvrtcGetCUBIN"),
    ACCEL_REQUIRED(nvrtc, rtc.destroy, "nvrtcDestroyProgram"),
    ACCEL_REQUIRED(nvrtc, version, "nvrtcVersion"),
    ACCEL_REQUIRED(nvrtc, ptx_size, "nvrtcGetPTXSize"),
    ACCEL_REQUIRED(nvrtc, ptx, "nvrtcGetPTX"),
    ACCEL_REQUIRED(nvrtc, arch_count, "nvrtcGetNumSupportedArchs"),
    ACCEL_REQUIRED(nvrtc, archs, "nvrtcGetSupportedArchs"),
    {0},
};

/* The environment that the user has chosen comes before a toolkit in its usual place. */
static const accel_library *find_major(const accel_host *host, int major)
{
    const char *name =
        major == 11 ? "libnvrtc.so.11.2" : host->format(host, "libnvrtc.so.%d", major);
    const char *folder =
        major >= 13 ? host->format(host, "nvidia/cu%d/lib", major) : "nvidia/cuda_nvrtc/lib";
    const accel_library *packaged =
        host->find_library(host, name, accel_package_directories(host, folder, NULL));
    if (packaged)
        return packaged;
    const char *home = host->getenv(host, "CUDA_HOME");
    home = accel_starts_with(home, "/") ? home : "/usr/local/cuda";
    const char *toolkits[] = {host->format(host, "%s/lib64", home),
                              host->format(host, "%s/lib", home),
                              "/usr/local/cuda/lib64",
                              host->format(host, "/usr/local/cuda-%d*/lib64", major),
                              "/opt/cuda/lib64",
                              NULL};
    return host->find_library(host, name, toolkits);
}

/* A driver loads nothing that a later major release has compiled. */
void cuda_find_compilers(cuda_device *device, const accel_device_info *info)
{
    const accel_host *host = device->host;
    cuda_compilers *found = &device->compilers;
    int version = 0;
    (void)DRIVER_CALL(&device->api, get_version, &version);
    found->newest_major = version / 1000;
    found->identity =
        accel_hash_text(0, host->format(host, "%d %d %s", device->capability, version,
                                        info->driver_version ? info->driver_version : ""));
    for (int major = found->newest_major; major >= OLDEST_MAJOR && found->count < MAX_COMPILERS;
         major--) {
        const accel_library *library = find_major(host, major);
        if (library && accel_hash_file(&found->identity, library->path) >= 0)
            found->paths[found->count++] = library->real_path;
    }
}

static int directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

/* NVRTC opens this by its name alone, and so misses it in a folder that the loader does not search.
 */
static void load_builtins(const char *path)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%.*s/libnvrtc-builtins.so.*", directory_length(path), path);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0)
        dlopen(found.gl_pathv[0], RTLD_NOW | RTLD_LOCAL);
    globfree(&found);
}

/* Returns NULL, or why it cannot be used. */
static const char *load(const char *path, nvrtc *out_compiler)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        const char *error = dlerror();
        return error ? error : "it cannot be loaded";
    }
    return accel_bind_symbols(handle, symbols, out_compiler) ? "it lacks a function" : NULL;
}

/* The newest architecture that it knows and the device can run, or 0. */
static int nearest_arch(const nvrtc *compiler, int capability)
{
    int archs[MAX_ARCHS];
    int count = 0;
    int nearest = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes symbols to be empty */
    if (compiler->arch_count(&count) != 0 || count > MAX_ARCHS || compiler->archs(archs) != 0)
        return 0;
    for (int i = 0; i < count; i++)
        nearest = archs[i] <= capability && archs[i] > nearest ? archs[i] : nearest;
    return nearest;
}

/* A toolkit has its headers, such as cuda_fp16.h, beside its libraries. pip's CUDA 12 has them in
 * the runtime's package, and Debian has them in /usr/include. */
static bool find_headers(const char *path, char out_option[PATH_MAX])
{
    static const char *const places[] = {"../include", "../../cuda_runtime/include",
                                         "../../include"};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(places); i++) {
        snprintf(out_option, PATH_MAX, "-I%.*s/%s/cuda_fp16.h", directory_length(path), path,
                 places[i]);
        if (access(out_option + strlen("-I"), R_OK) == 0) {
            out_option[directory_length(out_option)] = '\0';
            return true;
        }
    }
    return false;
}

/* It would keep a second copy, and one that ACCEL_MODULE_NO_CACHE does not turn off. */
static bool has_own_cache(const nvrtc *compiler)
{
    int major = 0;
    int minor = 0;
    return compiler->version(&major, &minor) == 0 && major * 100 + minor >= 1209;
}

/* For a card that is newer than the compiler it makes PTX, which the driver compiles in turn. */
static accel_status compile_with(const cuda_device *device, nvrtc *compiler, const char *path,
                                 int arch, const accel_module_loader *loader, char **out_code,
                                 size_t *out_bytes)
{
    bool is_exact = arch == device->capability;
    char target[64];
    char headers[PATH_MAX];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d", is_exact ? "sm" : "compute", arch);
    accel_rtc *rtc = &compiler->rtc;
    if (!is_exact) {
        rtc->code_size = compiler->ptx_size;
        rtc->code = compiler->ptx;
    }
    rtc->name = "NVRTC";
    rtc->target = strchr(target, '=') + 1;
    rtc->program_name = loader->file->name;
    const char **option = rtc->options;
    *option++ = target;
    if (has_own_cache(compiler))
        *option++ = "--no-cache";
    *option = find_headers(path, headers) ? headers : NULL;
    load_builtins(path);
    return accel_rtc_compile(device->host, rtc, loader, out_code, out_bytes);
}

accel_status cuda_compile(const cuda_device *device, const accel_module_loader *loader,
                          char **out_code, size_t *out_bytes)
{
    const cuda_compilers *found = &device->compilers;
    char problem[1024] = "none was found";
    /* CUDA 13 dropped the cards before Turing. */
    int major = device->capability < 75 && found->newest_major > 12 ? 12 : found->newest_major;
    for (size_t i = 0; i < found->count; i++) {
        nvrtc compiler = {0};
        const char *error = load(found->paths[i], &compiler);
        int arch = error ? 0 : nearest_arch(&compiler, device->capability);
        if (arch)
            return compile_with(device, &compiler, found->paths[i], arch, loader, out_code,
                                out_bytes);
        snprintf(problem, sizeof problem, "%s will not do: %s", found->paths[i],
                 error ? error : "it knows no architecture as old as this card's");
    }
    char package[32] = "nvidia-cuda-nvrtc";
    if (major < 13)
        snprintf(package, sizeof package, "nvidia-cuda-nvrtc-cu%d", major);
    return cuda_fail(device, ACCEL_ERROR_UNSUPPORTED,
                     "compiling needs the NVRTC of CUDA %d or earlier, and %s; run `pip install "
                     "%s`, or set CUDA_HOME to a toolkit",
                     major, problem, package);
}
