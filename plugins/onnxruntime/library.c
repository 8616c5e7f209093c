/* Loading ONNX Runtime, and what its errors become. */
#include "backend.h"

#include <string.h>

enum {
    API_VERSION = 1, /* every function that is used here is in the first table */
};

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

bool ort_load_library(const accel_host *host, ort_runtime *ort)
{
    ort_search s;
    const char *error = NULL;
    ort_locate(host, &s);
    void *handle = host->load_library(host, s.name, s.directories, &error);

    const OrtApiBase *(*get_base)(void);
    bool has_api = handle && accel_bind_symbol(handle, "OrtGetApiBase", &get_base);
    ort_slot *const *table = has_api ? get_base()->GetApi(API_VERSION) : NULL;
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
