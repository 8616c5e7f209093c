/* libcuda.so.1: initialisation and device management, as cuda.h describes them. */
#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The real library still exports these under their plain names, with the older signatures. */
#undef cuDeviceGetUuid
#undef cuDeviceTotalMem
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev);
CUresult cuDeviceTotalMem(unsigned int *bytes, CUdevice dev);

static struct {
    pid_t starter; /* the process that called cuInit */
    int count;     /* 0 until cuInit succeeds */
    int devices[MAX_DEVICES];
} state;

int section_of(CUdevice dev)
{
    return state.devices[dev];
}

CUresult check_started(const char *function)
{
    if (state.count > 0 && state.starter == getpid())
        return CUDA_SUCCESS;
    /* cuDeviceGetCount is how a program asks whether cuInit has run. */
    if (strcmp(function, "cuDeviceGetCount") != 0)
        sim_violation("%s without a successful cuInit in this process", function);
    return CUDA_ERROR_NOT_INITIALIZED;
}

CUresult check_device(const char *function, const void *output, CUdevice dev)
{
    CUresult result = check_started(function);
    if (result != CUDA_SUCCESS)
        return result;
    if (output && dev >= 0 && dev < state.count)
        return CUDA_SUCCESS;
    sim_violation("%s with device %d and output %p", function, dev, output);
    return output ? CUDA_ERROR_INVALID_DEVICE : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned int Flags)
{
    SIM_ENTER(CUresult);
    if (Flags != 0) {
        sim_violation("cuInit with flags %u", Flags);
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (state.starter && state.starter != getpid())
        return CUDA_ERROR_NOT_INITIALIZED; /* it cannot be carried over a fork */
    if (!state.starter) {
        state.starter = getpid();
        state.count = enumerate_devices(state.devices);
    }
    if (state.count == ABSENT)
        return CUDA_ERROR_INVALID_DEVICE;
    return state.count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    SIM_ENTER(CUresult);
    *driverVersion = (int)sim_number(PROFILE, "system", 0, "cuda", CUDA_VERSION);
    return CUDA_SUCCESS;
}

#define NAME_OF(code)                                                                              \
    case code:                                                                                     \
        *pStr = #code;                                                                             \
        return CUDA_SUCCESS

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    SIM_ENTER(CUresult);
    switch (error) {
        NAME_OF(CUDA_SUCCESS);
        NAME_OF(CUDA_ERROR_OUT_OF_MEMORY);
        NAME_OF(CUDA_ERROR_NO_BINARY_FOR_GPU);
        NAME_OF(CUDA_ERROR_INVALID_PTX);
        NAME_OF(CUDA_ERROR_ILLEGAL_ADDRESS);
        NAME_OF(CUDA_ERROR_NO_DEVICE);
        NAME_OF(CUDA_ERROR_INVALID_DEVICE);
        NAME_OF(CUDA_ERROR_SYSTEM_NOT_READY);
        NAME_OF(CUDA_ERROR_UNKNOWN);
    default:
        *pStr = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    SIM_ENTER(CUresult);
    *pStr = error == CUDA_ERROR_OUT_OF_MEMORY     ? "out of memory"
            : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                                  : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    SIM_ENTER(CUresult);
    CUresult result = check_started(__func__);
    if (result == CUDA_SUCCESS)
        *count = state.count;
    return result;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER_WITH_DEVICE(device, ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER_WITH_DEVICE(name, dev);
    snprintf(name, (size_t)len, "%s", model_text(state.devices[dev], "name"));
    return CUDA_SUCCESS;
}

static CUresult copy_uuid(CUuuid *uuid, int device)
{
    const char *text = model_text(device, "uuid");
    if (text[0] == 'G' || text[0] == 'M')
        text += strlen("GPU-");
    for (size_t i = 0; i < sizeof uuid->bytes; i++, text += 2) {
        text += *text == '-';
        if (sscanf(text, "%2hhx", (unsigned char *)&uuid->bytes[i]) != 1)
            return CUDA_ERROR_UNKNOWN;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    ENTER_WITH_DEVICE(uuid, dev);
    return copy_uuid(uuid, model_card_of(state.devices[dev]));
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    ENTER_WITH_DEVICE(uuid, dev);
    return copy_uuid(uuid, state.devices[dev]);
}

static pci_address address_of(CUdevice dev)
{
    return model_parse_address(model_text(model_card_of(state.devices[dev]), "pci"));
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    ENTER_WITH_DEVICE(pciBusId, dev);
    if (len < 13)
        sim_violation("cuDeviceGetPCIBusId with %d bytes", len);
    pci_address at = address_of(dev);
    snprintf(pciBusId, (size_t)len, "%04X:%02X:%02X.0", at.domain, at.bus, at.device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(unsigned int *bytes, CUdevice dev)
{
    (void)bytes;
    sim_violation("the 32-bit cuDeviceTotalMem on device %d", dev);
    return CUDA_ERROR_INVALID_VALUE;
}

/* Unlike NVML's total, this leaves out what the driver reserves. */
CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    ENTER_WITH_DEVICE(bytes, dev);
    int device = state.devices[dev];
    long long reserved = model_flag(device, "reserved") ? model_number(device, "reserved") : 0;
    *bytes = (size_t)(model_number(device, "total") - reserved) * MIB;
    return CUDA_SUCCESS;
}

long long attribute_of(CUdevice dev, CUdevice_attribute attribute)
{
    int card = model_card_of(state.devices[dev]);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
        return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return 48LL * 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return model_flag(card, "shared_opt_in") ? model_number(card, "shared_opt_in")
                                                 : 48LL * 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
        return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
        return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
        return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
        return UINT16_MAX;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
        return 1;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        return model_number(card, "concurrent") != 0;
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
        return model_number(card, "registers") != 0;
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
        return model_number(card, "registers") != 0 && model_number(card, "read_only") != 0;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return model_number(state.devices[dev], "sms");
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
        return model_flag(card, "integrated");
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        return model_flag(card, "compute_mode") ? model_number(card, "compute_mode") : 0;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return model_number(card, "capability") / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return model_number(card, "capability") % 10;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
        return address_of(dev).domain;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return address_of(dev).bus;
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
        return address_of(dev).device;
    default:
        return ABSENT;
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER_WITH_DEVICE(pi, dev);
    long long value = attribute_of(dev, attrib);
    if (value == ABSENT)
        return CUDA_ERROR_INVALID_VALUE;
    *pi = (int)value;
    return CUDA_SUCCESS;
}

/* ---- Entry points by name and version, as NVIDIA's Python bindings ask for them ---- */

static const char *versioned_name(const char *symbol, int version)
{
    static const struct {
        const char *symbol;
        int since;
        const char *name;
    } versions[] = {
        {"cuCtxPopCurrent", 4000, "cuCtxPopCurrent_v2"},
        {"cuCtxPushCurrent", 4000, "cuCtxPushCurrent_v2"},
        {"cuDevicePrimaryCtxRelease", 11000, "cuDevicePrimaryCtxRelease_v2"},
        {"cuDeviceGetUuid", 11040, "cuDeviceGetUuid_v2"},
        {"cuDeviceTotalMem", 3020, "cuDeviceTotalMem_v2"},
        {"cuGetProcAddress", 12000, "cuGetProcAddress_v2"},
        {"cuMemAlloc", 3020, "cuMemAlloc_v2"},
        {"cuMemFree", 3020, "cuMemFree_v2"},
    };
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++)
        if (strcmp(symbol, versions[i].symbol) == 0 && version >= versions[i].since)
            return versions[i].name;
    return symbol;
}

CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus)
{
    (void)flags;
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!self)
        return CUDA_ERROR_UNKNOWN;
    *pfn = dlsym(self, versioned_name(symbol, cudaVersion));
    dlclose(self);
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
