/* The ICD loader's functions, and the queries that are made through them. */
#ifndef OPENCL_LIBRARY_H
#define OPENCL_LIBRARY_H

#include "backend.h"

/* OpenCL 1.2 is enough. What is newer is called only on a device that says it has it. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clGetPlatformIDs)                                                                            \
    X(clGetPlatformInfo)                                                                           \
    X(clGetDeviceIDs)                                                                              \
    X(clGetDeviceInfo)

/* Needed to open a device. */
#define OPENCL_COMPUTE_FUNCTIONS(X)                                                                \
    X(clGetExtensionFunctionAddressForPlatform)                                                    \
    X(clCreateContext)                                                                             \
    X(clGetContextInfo)                                                                            \
    X(clRetainContext)                                                                             \
    X(clReleaseContext)                                                                            \
    X(clCreateBuffer)                                                                              \
    X(clCreateSubBuffer)                                                                           \
    X(clGetMemObjectInfo)                                                                          \
    X(clRetainMemObject)                                                                           \
    X(clReleaseMemObject)                                                                          \
    X(clCreateCommandQueue)                                                                        \
    X(clGetCommandQueueInfo)                                                                       \
    X(clRetainCommandQueue)                                                                        \
    X(clReleaseCommandQueue)                                                                       \
    X(clFlush)                                                                                     \
    X(clFinish)                                                                                    \
    X(clEnqueueMapBuffer)                                                                          \
    X(clEnqueueUnmapMemObject)                                                                     \
    X(clEnqueueFillBuffer)                                                                         \
    X(clEnqueueWriteBuffer)                                                                        \
    X(clEnqueueReadBuffer)                                                                         \
    X(clEnqueueCopyBuffer)                                                                         \
    X(clEnqueueWriteBufferRect)                                                                    \
    X(clEnqueueReadBufferRect)                                                                     \
    X(clEnqueueCopyBufferRect)                                                                     \
    X(clEnqueueMarkerWithWaitList)                                                                 \
    X(clEnqueueBarrierWithWaitList)                                                                \
    X(clEnqueueNDRangeKernel)                                                                      \
    X(clGetEventInfo)                                                                              \
    X(clGetEventProfilingInfo)                                                                     \
    X(clWaitForEvents)                                                                             \
    X(clRetainEvent)                                                                               \
    X(clReleaseEvent)                                                                              \
    X(clCreateProgramWithSource)                                                                   \
    X(clCreateProgramWithBinary)                                                                   \
    X(clGetProgramInfo)                                                                            \
    X(clBuildProgram)                                                                              \
    X(clGetProgramBuildInfo)                                                                       \
    X(clReleaseProgram)                                                                            \
    X(clCreateKernel)                                                                              \
    X(clGetKernelInfo)                                                                             \
    X(clGetKernelArgInfo)                                                                          \
    X(clGetKernelWorkGroupInfo)                                                                    \
    X(clSetKernelArg)                                                                              \
    X(clReleaseKernel)

/* From OpenCL 2; each costs one feature. */
#define OPENCL_OPTIONAL_FUNCTIONS(X)                                                               \
    X(clSVMAlloc)                                                                                  \
    X(clSVMFree)                                                                                   \
    X(clCreateProgramWithIL)

typedef struct opencl_library {
    const accel_host *host;
    const char *lacking; /* one of the compute functions that the loader has not, or NULL */
#define OPENCL_DECLARE(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    OPENCL_FUNCTIONS(OPENCL_DECLARE)
    OPENCL_COMPUTE_FUNCTIONS(OPENCL_DECLARE)
    OPENCL_OPTIONAL_FUNCTIONS(OPENCL_DECLARE)
#undef OPENCL_DECLARE
} opencl_library;

/* NULL if devices can be listed, else what went wrong. */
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
