#include "library.h"

#include <string.h>

enum {
    MAX_TEXT_BYTES = 1 << 20
};

#define REQUIRED(name) ACCEL_REQUIRED(opencl_library, name, #name),
#define OPTIONAL(name) ACCEL_OPTIONAL(opencl_library, name, #name),
static const accel_symbol listing_symbols[] = {OPENCL_FUNCTIONS(REQUIRED){0}};
static const accel_symbol compute_symbols[] = {OPENCL_COMPUTE_FUNCTIONS(REQUIRED)
                                                   OPENCL_OPTIONAL_FUNCTIONS(OPTIONAL){0}};

const char *opencl_library_load(const accel_host *host, opencl_library *out_library)
{
    *out_library = (opencl_library){.host = host};
    const char *error;
    void *handle =
        accel_open_library(host, OPENCL_LOADER, NULL, listing_symbols, out_library, &error);
    if (handle)
        out_library->lacking = accel_bind_symbols(handle, compute_symbols, out_library);
    return error;
}

bool opencl_device_value(const opencl_library *cl, cl_device_id device, cl_device_info query,
                         void *out_value, size_t value_bytes)
{
    size_t given_bytes = value_bytes;
    memset(out_value, 0, value_bytes);
    return cl->clGetDeviceInfo(device, query, value_bytes, out_value, &given_bytes) == CL_SUCCESS &&
           given_bytes == value_bytes;
}

int64_t opencl_device_uint(const opencl_library *cl, cl_device_id device, cl_device_info query)
{
    cl_uint value;
    if (!opencl_device_value(cl, device, query, &value, sizeof value))
        return ACCEL_UNKNOWN;
    return value;
}

int64_t opencl_device_ulong(const opencl_library *cl, cl_device_id device, cl_device_info query)
{
    cl_ulong value;
    if (!opencl_device_value(cl, device, query, &value, sizeof value) || value > INT64_MAX)
        return ACCEL_UNKNOWN;
    return (int64_t)value;
}

/* One byte more than was asked for, so that the text ends even if the driver leaves it open. */
static char *alloc_text(const opencl_library *cl, cl_int status, size_t bytes)
{
    if (status != CL_SUCCESS || bytes == 0 || bytes > MAX_TEXT_BYTES)
        return NULL;
    return cl->host->alloc(cl->host, bytes + 1, 1);
}

/* Drivers pass on a CPU's brand string with its padding, and end versions with a blank. */
static const char *trim(const opencl_library *cl, const char *text)
{
    text = accel_trim(cl->host, text);
    return *text ? text : NULL;
}

const char *opencl_device_text(const opencl_library *cl, cl_device_id device, cl_device_info query)
{
    size_t bytes = 0;
    cl_int status = cl->clGetDeviceInfo(device, query, 0, NULL, &bytes);
    char *text = alloc_text(cl, status, bytes);
    if (!text || cl->clGetDeviceInfo(device, query, bytes, text, NULL) != CL_SUCCESS)
        return NULL;
    return trim(cl, text);
}

const char *opencl_platform_text(const opencl_library *cl, cl_platform_id platform,
                                 cl_platform_info query)
{
    size_t bytes = 0;
    cl_int status = cl->clGetPlatformInfo(platform, query, 0, NULL, &bytes);
    char *text = alloc_text(cl, status, bytes);
    if (!text || cl->clGetPlatformInfo(platform, query, bytes, text, NULL) != CL_SUCCESS)
        return NULL;
    return trim(cl, text);
}
