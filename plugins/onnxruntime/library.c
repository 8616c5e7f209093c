/* Starting ONNX Runtime, and what its errors become. It is never stopped: the providers that are
 * registered with it cannot be unloaded, and a caller can keep an output for as long as it likes.
 */
#include "backend.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Release 1.N has version N of the API, and prints a complaint if it is asked for a later one. */
enum {
    OLDEST_RELEASE = 4,
    RECENT_RELEASE = 24,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ort_runtime runtime;
const ort_runtime *const ort = &runtime;

/* A GPU provider starts with the signatures of C++ templates, for long enough to crowd out the
 * cause. Each ends as in "[with T = int] ". */
static const char *message_of(const OrtStatus *result)
{
    const char *message = ort->GetErrorMessage(result);
    for (const char *with, *end; (with = strstr(message, " [with ")) && (end = strstr(with, "] "));)
        message = end + 2;
    return message;
}

static int message_length(const char *message)
{
    size_t length = strlen(message);
    while (length && (message[length - 1] == '\n' || message[length - 1] == ' '))
        length--;
    return (int)length;
}

const char *ort_error_text(const accel_host *host, OrtStatus *result)
{
    if (!result)
        return NULL;
    const char *message = message_of(result);
    message = host->format(host, "%.*s", message_length(message), message);
    ort->ReleaseStatus(result);
    return message;
}

accel_status ort_check(const accel_host *host, OrtStatus *result, accel_status status)
{
    if (!result)
        return ACCEL_OK;
    if (ort->GetErrorCode(result) == ORT_NOT_IMPLEMENTED)
        status = ACCEL_ERROR_UNSUPPORTED;
    const char *message = message_of(result);
    host->fail(host, status, "ONNX Runtime says: %.*s", message_length(message), message);
    ort->ReleaseStatus(result);
    return status;
}

static const char *bind_functions(void *handle)
{
    const OrtApiBase *(*get_base)(void);
    if (!accel_bind_symbol(handle, "OrtGetApiBase", &get_base))
        return "the library does not offer its C API";
    runtime.version = get_base()->GetVersionString();
    long release = accel_starts_with(ort->version, "1.") ? strtol(ort->version + 2, NULL, 10) : 0;
    runtime.is_recent = release >= RECENT_RELEASE;
    ort_slot *const *table =
        release < OLDEST_RELEASE
            ? NULL
            : get_base()->GetApi(ort->is_recent ? RECENT_RELEASE : OLDEST_RELEASE);
    if (!table)
        return "it is not release 1.4 or later";
#define ORT_BIND(slot, result, name, parameters) memcpy(&runtime.name, &table[slot], sizeof *table);
    ORT_FUNCTIONS(ORT_BIND)
    if (ort->is_recent) {
        ORT_RECENT_FUNCTIONS(ORT_BIND)
    }
    return NULL;
}

static const char *start(const accel_host *host)
{
    const char *error = NULL;
    void *handle = ort_open_runtime(host, &error);
    if (!handle || (error = bind_functions(handle)))
        return error;
    if (!ort_redirect_getenv(handle) && !accel_same_text(getenv("ORT_DISABLE_TELEMETRY"), "1"))
        return "its telemetry could not be turned off; set ORT_DISABLE_TELEMETRY=1";
    /* At any lower level it would print; its errors reach the caller as messages instead. */
    OrtStatus *result =
        ort->environment ? NULL
                         : ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "accel", &runtime.environment);
    if (!result)
        result = ort->DisableTelemetryEvents(ort->environment);
    if (!result && !ort->run_options)
        result = ort->CreateRunOptions(&runtime.run_options);
    if (!result)
        result = ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &runtime.memory);
    host->log(host, ACCEL_LOG_DEBUG, "loaded ONNX Runtime %s", ort->version);
    return ort_error_text(host, result);
}

const char *ort_start(const accel_host *host)
{
    pthread_mutex_lock(&lock);
    const char *error = ort->memory ? NULL : start(host);
    pthread_mutex_unlock(&lock);
    return error ? host->format(host, "cannot load ONNX Runtime: %s", error) : NULL;
}
