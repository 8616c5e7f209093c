/* hiprtc, which is part of HIP's library until HIP 6 and only in libhiprtc from HIP 7 on. It is
 * large, so it is loaded when something is first compiled. */
#include "compute.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPTIONS = 256,
    /* Of hiprtcResult. Some distributions of HIP's headers leave hiprtc.h out. */
    RTC_OUT_OF_MEMORY = 1,
    RTC_INVALID_OPTION = 5,
    RTC_COMPILATION = 6,
};

typedef struct compiler {
    int (*create)(void **program, const char *source, const char *name, int header_count,
                  const char **headers, const char **header_names);
    int (*compile)(void *program, int option_count, const char **options);
    int (*log_size)(void *program, size_t *bytes);
    int (*log)(void *program, char *log);
    int (*code_size)(void *program, size_t *bytes);
    int (*code)(void *program, char *code);
    int (*destroy)(void **program);
} compiler;

static const accel_symbol symbols[] = {
    ACCEL_REQUIRED(compiler, create, "hiprtcCreateProgram"),
    ACCEL_REQUIRED(compiler, compile, "hiprtcCompileProgram"),
    ACCEL_REQUIRED(compiler, log_size, "hiprtcGetProgramLogSize"),
    ACCEL_REQUIRED(compiler, log, "hiprtcGetProgramLog"),
    ACCEL_REQUIRED(compiler, code_size, "hiprtcGetCodeSize"),
    ACCEL_REQUIRED(compiler, code, "hiprtcGetCode"),
    ACCEL_REQUIRED(compiler, destroy, "hiprtcDestroyProgram"),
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
static const char *load(const hip_device *device, compiler *out_compiler)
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

static void copy_log(const compiler *rtc, void *program, char *log, size_t log_bytes)
{
    size_t bytes = 0;
    char *whole = rtc->log_size(program, &bytes) == 0 && bytes ? calloc(1, bytes + 1) : NULL;
    if (whole && rtc->log(program, whole) == 0)
        snprintf(log, log_bytes, "%s", whole);
    free(whole);
}

static int copy_code(const compiler *rtc, void *program, char **out_code, size_t *out_bytes)
{
    int result = rtc->code_size(program, out_bytes);
    if (result != 0)
        return result;
    char *code = calloc(1, *out_bytes + 1);
    result = code ? rtc->code(program, code) : RTC_OUT_OF_MEMORY;
    if (result == 0)
        *out_code = code;
    else
        free(code);
    return result;
}

static accel_status explain(const hip_device *device, int result)
{
    switch (result) {
    case 0:
        return ACCEL_OK;
    case RTC_OUT_OF_MEMORY:
        return accel_fail_memory(device->host);
    case RTC_INVALID_OPTION:
    case RTC_COMPILATION:
        return hip_fail(device, ACCEL_ERROR_BAD_FORMAT, "it does not compile for %s",
                        device->properties.target_id);
    default:
        return hip_fail(device, ACCEL_ERROR_DEVICE, "hiprtc failed (error %d)", result);
    }
}

/* Cuts text at its blanks. Returns the new count, or -1 if there is no room. */
static int split(char *text, const char **words, int count)
{
    for (char *word; (word = strsep(&text, " \t\r\n"));) {
        if (*word && count > MOST_OPTIONS)
            return -1;
        if (*word)
            words[count++] = word;
    }
    return count;
}

accel_status hip_compile(const hip_device *device, const char *source, const char *options,
                         char *log, size_t log_bytes, char **out_code, size_t *out_bytes)
{
    compiler rtc;
    const char *problem = load(device, &rtc);
    if (problem)
        return hip_fail(device, ACCEL_ERROR_UNSUPPORTED,
                        "compiling needs %s, but %s; install ROCm's hip-runtime-amd, or your "
                        "distribution's libhiprtc or rocm-hip package",
                        device->compiler_name ? device->compiler_name : "hiprtc", problem);
    char *text = strdup(options);
    if (!text)
        return accel_fail_memory(device->host);
    /* With a target named, hiprtc does not look at the current device. */
    char target[sizeof device->properties.target_id + 32];
    snprintf(target, sizeof target, "--offload-arch=%s", device->properties.target_id);
    const char *words[1 + MOST_OPTIONS] = {target};
    int count = split(text, words, 1);
    if (count < 0) {
        free(text);
        return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT, "there are over %d build options",
                        MOST_OPTIONS);
    }
    void *program = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes symbols to be empty */
    int result = rtc.create(&program, source, "module.hip", 0, NULL, NULL);
    if (result == 0) {
        result = rtc.compile(program, count, words);
        copy_log(&rtc, program, log, log_bytes);
        if (result == 0)
            result = copy_code(&rtc, program, out_code, out_bytes);
        rtc.destroy(&program);
    }
    free(text);
    return explain(device, result);
}
