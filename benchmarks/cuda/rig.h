/* One CUDA device with the test kernels, open both through accel and through the driver API. */
#ifndef RIG_H
#define RIG_H

#include "../turns.h"

#include <cuda.h>

#define NATIVE_FUNCTIONS(X)                                                                        \
    X(cuCtxPopCurrent_v2)                                                                          \
    X(cuCtxPushCurrent_v2)                                                                         \
    X(cuLaunchKernel)                                                                              \
    X(cuMemcpyAsync)                                                                               \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadDataEx)                                                                          \
    X(cuModuleUnload)                                                                              \
    X(cuStreamQuery)                                                                               \
    X(cuStreamSynchronize)
#define DECLARE(name) __typeof__(name) *(name);

extern struct rig {
    accel_device *device;
    accel_kernel *empty;
    accel_kernel *saxpy;
    CUcontext context;
    CUmodule native_module;
    CUfunction native_empty;
    CUfunction native_saxpy;
    NATIVE_FUNCTIONS(DECLARE)
} rig;

/* Neither leaves a context current. */
void open_rig(const char *selector, uint32_t context_flags);
void close_rig(void);

#endif
