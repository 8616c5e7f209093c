/* Finding and starting ONNX Runtime. */
#include "backend.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define SONAME "libonnxruntime.so.1"

enum {
    API_VERSION = 1, /* every function that is used here is in the first table */
    MAX_DIRECTORIES = 4,
};

typedef struct search {
    const char *name;
    const char *directories[MAX_DIRECTORIES + 1];
} search;

/* PyPI's wheel and older releases have no file of the plain soname. Looking for any version means
 * listing the system's directories, too slow for every scan; so that is done only once a companion
 * that always has one name has shown that the library is installed. */
static const accel_library *find(const accel_host *host, search *s)
{
    const char *python = host->getenv(host, "VIRTUAL_ENV");
    const char *conda = host->getenv(host, "CONDA_PREFIX");
    const char *wheel = "lib/python3*/site-packages/onnxruntime/capi";
    *s = (search){.name = SONAME};
    const char **next = s->directories;
    if (python && *python)
        *next++ = host->format(host, "%s/%s", python, wheel);
    if (conda && *conda) {
        *next++ = host->format(host, "%s/lib", conda);
        *next++ = host->format(host, "%s/%s", conda, wheel);
    }
    const accel_library *library = host->find_library(host, s->name, s->directories);
    const accel_library *companion =
        library ? NULL
                : host->find_library(host, "libonnxruntime_providers_shared.so", s->directories);
    if (!companion || !companion->path)
        return library;
    int length = (int)(strrchr(companion->path, '/') - companion->path);
    *next = host->format(host, "%.*s", length, companion->path);
    s->name = SONAME ".*";
    return host->find_library(host, s->name, s->directories);
}

void ort_scan(const accel_host *host)
{
    search s;
    const accel_library *library = find(host, &s);
    if (!library)
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE,
                               SONAME " was not found; install ONNX Runtime, or run `pip install "
                                      "onnxruntime` in an active virtual environment");
    if (!library || !library->path)
        return;
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_LIBRARY, library->path);
    host->set_text(host->add_entry(host, ACCEL_KIND_CPU, NULL), ACCEL_FIELD_ID, "cpu:0");
}

void ort_number(const accel_host *host)
{
    if (host->entry_count(host))
        host->set_number(host->entry_at(host, 0), ACCEL_FIELD_DEVICE_INDEX, 0);
}

accel_status ort_check(const accel_host *host, const ort_runtime *ort, OrtStatus *result,
                       accel_status status)
{
    if (!result)
        return ACCEL_OK;
    if (ort->GetErrorCode(result) == ORT_NOT_IMPLEMENTED)
        status = ACCEL_ERROR_UNSUPPORTED;
    const char *message = ort->GetErrorMessage(result);
    size_t length = strlen(message);
    while (length && message[length - 1] == '\n')
        length--;
    host->fail(host, status, "ONNX Runtime says: %.*s", (int)length, message);
    ort->ReleaseStatus(result);
    return status;
}

static bool bind_functions(const accel_host *host, ort_runtime *ort)
{
    search s;
    const char *error = NULL;
    find(host, &s);
    void *handle = host->load_library(host, s.name, s.directories, &error);

    const OrtApiBase *(*get_base)(void);
    void *address = handle ? dlsym(handle, "OrtGetApiBase") : NULL;
    memcpy(&get_base, &address, sizeof get_base);
    ort_slot *const *table = get_base ? get_base()->GetApi(API_VERSION) : NULL;
    if (!table) {
        host->fail(host, ACCEL_ERROR_DEVICE, "cannot load ONNX Runtime: %s",
                   handle ? "the library does not offer its C API" : error);
        return false;
    }
#define ORT_BIND(slot, result, name, parameters) memcpy(&ort->name, &table[slot], sizeof *table);
    ORT_FUNCTIONS(ORT_BIND)
    host->log(host, ACCEL_LOG_DEBUG, "loaded ONNX Runtime %s", get_base()->GetVersionString());
    return true;
}

static void close_runtime(void *device)
{
    ort_runtime *ort = device;
    if (ort->memory)
        ort->ReleaseMemoryInfo(ort->memory);
    if (ort->environment)
        ort->ReleaseEnv(ort->environment);
    free(ort);
}

static OrtStatus *start(ort_runtime *ort)
{
    /* At any lower level it would print; its errors reach the caller as messages instead. */
    OrtStatus *result = ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "accel", &ort->environment);
    if (!result)
        result = ort->DisableTelemetryEvents(ort->environment);
    return result ? result
                  : ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &ort->memory);
}

static accel_status open_runtime(const accel_host *host, const accel_device_info *info,
                                 int32_t device_index, void **out_device)
{
    (void)info;
    (void)device_index;
    ort_runtime *ort = calloc(1, sizeof *ort);
    if (!ort)
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    accel_status status = bind_functions(host, ort)
                              ? ort_check(host, ort, start(ort), ACCEL_ERROR_DEVICE)
                              : ACCEL_ERROR_DEVICE;
    if (status == ACCEL_OK)
        *out_device = ort;
    else
        close_runtime(ort);
    return status;
}

const accel_device_table ort_device_table = {
    .struct_size = sizeof(accel_device_table),
    .open = open_runtime,
    .close = close_runtime,
};
