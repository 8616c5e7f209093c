/* hiprtc, which is part of HIP's library until HIP 6 and only in libhiprtc from HIP 7 on. It is
 * large, so it is loaded when something is first compiled. */
#include "compute.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Some distributions of HIP's headers leave hiprtc.h out. */
static const accel_symbol symbols[] = {
    ACCEL_REQUIRED(accel_rtc, create, "hiprtcCreateProgram"),
    ACCEL_REQUIRED(accel_rtc, compile, "hiprtcCompileProgram"),
    ACCEL_REQUIRED(accel_rtc, log_size, "hiprtcGetProgramLogSize"),
    ACCEL_REQUIRED(accel_rtc, log, "hiprtcGetProgramLog"),
    ACCEL_REQUIRED(accel_rtc, code_size, "hiprtcGetCodeSize"),
    ACCEL_REQUIRED(accel_rtc, code, "hiprtcGetCode"),
    ACCEL_REQUIRED(accel_rtc, destroy, "hiprtcDestroyProgram"),
    {0},
};

void hip_find_compiler(hip_device *device)
{
    const accel_host *host = device->host;
    if (dlsym(device->hip.handle, symbols[0].name))
        return;
    const char *runtime = hip_locate_runtime(host).path;
    const char *slash = runtime ? strrchr(runtime, '/') : NULL;
    const char *beside[] = {
        slash ? host->format(host, "%.*s", (int)(slash - runtime), runtime) : NULL, NULL};
    device->compiler_name = host->format(host, "libhiprtc.so.%d", device->release / 100);
    const accel_library *library = host->find_library(host, device->compiler_name, beside);
    if (!library) /* as PyTorch's wheels call it */
        library = host->find_library(host, "libhiprtc.so", beside);
    device->compiler_path = library ? library->path : NULL;
}

/* Returns NULL, or why it cannot be used. */
static const char *load(const hip_device *device, accel_rtc *out_compiler)
{
    void *handle = device->hip.handle;
    if (device->compiler_name && !device->compiler_path)
        return "it was not found";
    if (device->compiler_name && !(handle = dlopen(device->compiler_path, RTLD_NOW | RTLD_LOCAL))) {
        const char *error = dlerror();
        return error ? error : "it cannot be loaded";
    }
    return accel_bind_symbols(handle, symbols, out_compiler) ? "it lacks a function" : NULL;
}

uint64_t hip_compiler_identity(const hip_device *device)
{
    uint64_t hash = accel_hash_text((uint64_t)device->release, device->properties.target_id);
    Dl_info runtime;
    if (dladdr(dlsym(device->hip.handle, "hipModuleLoadData"), &runtime))
        accel_hash_file(&hash, runtime.dli_fname);
    if (device->compiler_path)
        accel_hash_file(&hash, device->compiler_path);
    return hash;
}

accel_status hip_compile(const hip_device *device, const accel_module_loader *loader,
                         char **out_code, size_t *out_bytes)
{
    /* With a target named, hiprtc does not look at the current device. */
    char target[sizeof device->properties.target_id + 32];
    snprintf(target, sizeof target, "--offload-arch=%s", device->properties.target_id);
    accel_rtc rtc = {.name = "hiprtc",
                     .target = device->properties.target_id,
                     .program_name = "module.hip",
                     .options = {target}};
    const char *problem = load(device, &rtc);
    if (problem)
        return hip_fail(device, ACCEL_ERROR_UNSUPPORTED,
                        "compiling needs %s, but %s; install ROCm's hip-runtime-amd, or your "
                        "distribution's libhiprtc or rocm-hip package",
                        device->compiler_name ? device->compiler_name : "hiprtc", problem);
    return accel_rtc_compile(device->host, &rtc, loader, out_code, out_bytes);
}
