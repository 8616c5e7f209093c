/* The ICD loader's functions, and the queries that are made through them. */
#ifndef OPENCL_LIBRARY_H
#define OPENCL_LIBRARY_H

#include "backend.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clGetPlatformIDs)                                                                            \
    X(clGetPlatformInfo)                                                                           \
    X(clGetDeviceIDs)                                                                              \
    X(clGetDeviceInfo)

typedef struct opencl_library {
    const accel_host *host;
#define OPENCL_DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    OPENCL_FUNCTIONS(OPENCL_DECLARE)
#undef OPENCL_DECLARE
} opencl_library;

/* NULL on success, else what went wrong. */
const char *opencl_library_load(const accel_host *host, opencl_library *out_library);

/* Whether the query gave exactly value_bytes. */
bool opencl_device_value(const opencl_library *cl, cl_device_id device, cl_device_info query,
                         void *out_value, size_t value_bytes);

/* These give ACCEL_UNKNOWN or NULL when the query fails. Text is trimmed, and belongs to the host.
 */
int64_t opencl_device_uint(const opencl_library *cl, cl_device_id device, cl_device_info query);
int64_t opencl_device_ulong(const opencl_library *cl, cl_device_id device, cl_device_info query);
const char *opencl_device_text(const opencl_library *cl, cl_device_id device, cl_device_info query);
const char *opencl_platform_text(const opencl_library *cl, cl_platform_id platform,
                                 cl_platform_info query);

#endif
