/* A libcuda.so.1 with one card, that does nothing but keep each thread's current context. Over it,
 * all that a launch costs is its caller's. It does without cuda.h, so as to ignore arguments. */
#include <stddef.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define DOES_NOTHING(name)                                                                         \
    int name(void)                                                                                 \
    {                                                                                              \
        return 0;                                                                                  \
    }

#define GIVES(name, type, value)                                                                   \
    int name(__typeof__(type) *out)                                                                \
    {                                                                                              \
        *out = (value);                                                                            \
        return 0;                                                                                  \
    }

static char object;
static _Thread_local void *current __attribute__((tls_model("initial-exec")));

DOES_NOTHING(cuInit)
DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuGraphAddKernelNode)
DOES_NOTHING(cuGraphDestroy)
DOES_NOTHING(cuGraphExecDestroy)
DOES_NOTHING(cuGraphLaunch)
DOES_NOTHING(cuLaunchKernel)
DOES_NOTHING(cuMemFree_v2)
DOES_NOTHING(cuModuleUnload)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuStreamQuery)
GIVES(cuCtxGetCurrent, void *, current)
GIVES(cuDeviceGet, int, 0)
GIVES(cuDeviceGetAttribute, int, 1024)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDevicePrimaryCtxRetain, void *, &object)
GIVES(cuFuncGetAttribute, int, 1024)
GIVES(cuGraphCreate, void *, &object)
GIVES(cuGraphInstantiateWithFlags, void *, &object)
GIVES(cuMemAlloc_v2, void *, &object)
GIVES(cuModuleGetFunction, void *, &object)
GIVES(cuModuleLoadDataEx, void *, &object)
GIVES(cuStreamCreate, void *, &object)

int cuDeviceGetPCIBusId(char *address, int room)
{
    snprintf(address, (size_t)room, "0000:17:00.0");
    return 0;
}

int cuCtxPushCurrent_v2(void *context)
{
    current = context;
    return 0;
}

int cuCtxPopCurrent_v2(void **context)
{
    if (context)
        *context = current;
    current = NULL;
    return 0;
}
