/* Loading OpenVINO, and what its errors become. */
#include "backend.h"

#define SYMBOL(result, name, parameters) ACCEL_REQUIRED(vino_api, name, "ov_" #name),

/* Older releases number the element types differently, which would give wrong results. */
static bool has_our_types(const vino_api *ov)
{
    int64_t one = 1;
    uint64_t element = 0;
    size_t bytes = 0;
    ov_tensor_t *tensor = NULL;
    if (ov->tensor_create_from_host_ptr(VINO_U64, (ov_shape_t){1, &one}, &element, &tensor))
        return false;
    bool is_same = ov->tensor_get_byte_size(tensor, &bytes) == VINO_OK && bytes == sizeof element;
    ov->tensor_free(tensor);
    return is_same;
}

const char *vino_load_library(const accel_host *host, vino_api *ov)
{
    static const accel_symbol symbols[] = {VINO_FUNCTIONS(SYMBOL){0}};
    vino_search search;
    const char *error = NULL;
    vino_locate(host, &search);
    if (!accel_open_library(host, search.name, search.directories, symbols, ov, &error))
        return error;
    return has_our_types(ov)
               ? NULL
               : host->format(host, "%s is older than OpenVINO " VINO_OLDEST_RELEASE, search.name);
}

/* A line such as "Exception from src/x.cpp:84:" or "Check 'a' failed at src/x.cpp:9:". */
static bool is_source_place(const char *line, size_t length)
{
    return length && line[length - 1] == ':' &&
           (accel_starts_with(line, "Exception from ") || accel_starts_with(line, "Check '"));
}

const char *vino_last_error(const vino_api *ov, char *buffer, size_t buffer_bytes)
{
    const char *message = ov->get_last_err_msg();
    size_t used = 0;
    for (const char *line = message; line && *line && used < buffer_bytes;) {
        size_t length = strcspn(line, "\n");
        if (length && !is_source_place(line, length))
            used += (size_t)snprintf(buffer + used, buffer_bytes - used, "%s%.*s", used ? " " : "",
                                     (int)length, line);
        line += length + (line[length] != 0);
    }
    if (!used)
        snprintf(buffer, buffer_bytes, "%s", message ? message : "no reason is given");
    if (message)
        ov->free(message);
    return buffer;
}

accel_status vino_check(const accel_host *host, const vino_api *ov, ov_status_e result,
                        accel_status status)
{
    if (result == VINO_OK)
        return ACCEL_OK;
    char error[600];
    vino_last_error(ov, error, sizeof error);
    /* Its C API has one status for nearly all, so only the driver's code in the text tells. */
    if (strstr(error, "CL_OUT_OF_RESOURCES") || strstr(error, "ZE_RESULT_ERROR_DEVICE_LOST"))
        status = ACCEL_ERROR_DEVICE_LOST;
    else if (result == VINO_NOT_IMPLEMENTED || strstr(error, "No conversion rule found") ||
             strstr(error, "does not support the following"))
        status = ACCEL_ERROR_UNSUPPORTED;
    return host->fail(host, status, "OpenVINO says: %s", error);
}

const char *vino_keep(const accel_host *host, const vino_api *ov, char *text)
{
    if (!text)
        return NULL;
    const char *copy = host->format(host, "%s", text);
    ov->free(text);
    return copy;
}

const char *vino_property(const accel_host *host, const vino_api *ov, const ov_core_t *core,
                          const char *device, const char *key)
{
    char *value = NULL;
    return ov->core_get_property(core, device, key, &value) ? NULL : vino_keep(host, ov, value);
}
