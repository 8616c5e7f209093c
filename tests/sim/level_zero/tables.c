/* The dispatch tables that the loader asks a driver to fill. */
#include "compute.h"

#include <level_zero/zet_ddi.h>
#include <string.h>

/* Where later versions of the API put their functions in the tables. */
enum {
    SLOT_ZE_INIT_DRIVERS = 1,
    SLOT_LIST_GET_DEVICE = 29,
    SLOT_LIST_GET_CONTEXT = 30,
    SLOT_LIST_IS_IMMEDIATE = 33,
    SLOT_APPEND_LISTS = 1,
    SLOT_ZES_INIT = 0,
    SLOT_ZES_DRIVER_GET = 2,
    SLOT_ZES_DEVICE_GET = 29,
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): type is a type */
#define TABLE(name, type) ze_result_t name##ProcAddrTable(ze_api_version_t version, type *pDdiTable)

/* Only a loader that knows the function has room for it. */
static void put_later(ze_api_version_t loader, int since, void *table, size_t slot,
                      void (*function)(void))
{
    if ((int)ZE_MINOR_VERSION(loader) >= since && driver_number("api", 3) >= since)
        memcpy((char *)table + slot * sizeof function, &function, sizeof function);
}

static ze_result_t accept(ze_api_version_t loader)
{
    return ZE_MAJOR_VERSION(loader) == 1 ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
}

TABLE(zeGetGlobal, ze_global_dditable_t)
{
    pDdiTable->pfnInit = zeInit;
    put_later(version, 10, pDdiTable, SLOT_ZE_INIT_DRIVERS, (void (*)(void))init_drivers);
    return accept(version);
}

TABLE(zeGetDriver, ze_driver_dditable_t)
{
    pDdiTable->pfnGet = zeDriverGet;
    pDdiTable->pfnGetApiVersion = zeDriverGetApiVersion;
    pDdiTable->pfnGetProperties = zeDriverGetProperties;
    pDdiTable->pfnGetExtensionProperties = zeDriverGetExtensionProperties;
    pDdiTable->pfnGetExtensionFunctionAddress = zeDriverGetExtensionFunctionAddress;
    return accept(version);
}

TABLE(zeGetDevice, ze_device_dditable_t)
{
    pDdiTable->pfnGet = zeDeviceGet;
    pDdiTable->pfnGetSubDevices = zeDeviceGetSubDevices;
    pDdiTable->pfnGetProperties = zeDeviceGetProperties;
    pDdiTable->pfnGetComputeProperties = zeDeviceGetComputeProperties;
    pDdiTable->pfnGetMemoryProperties = zeDeviceGetMemoryProperties;
    pDdiTable->pfnGetStatus = zeDeviceGetStatus;
    pDdiTable->pfnGetModuleProperties = zeDeviceGetModuleProperties;
    pDdiTable->pfnGetMemoryAccessProperties = zeDeviceGetMemoryAccessProperties;
    pDdiTable->pfnGetCommandQueueGroupProperties = zeDeviceGetCommandQueueGroupProperties;
    pDdiTable->pfnCanAccessPeer = zeDeviceCanAccessPeer;
    if (driver_number("pci_extension", 1))
        pDdiTable->pfnPciGetPropertiesExt = zeDevicePciGetPropertiesExt;
    return accept(version);
}

TABLE(zeGetContext, ze_context_dditable_t)
{
    pDdiTable->pfnCreate = zeContextCreate;
    pDdiTable->pfnDestroy = zeContextDestroy;
    pDdiTable->pfnMakeMemoryResident = zeContextMakeMemoryResident;
    return accept(version);
}

TABLE(zeGetCommandList, ze_command_list_dditable_t)
{
    pDdiTable->pfnCreateImmediate = zeCommandListCreateImmediate;
    pDdiTable->pfnCreate = zeCommandListCreate;
    pDdiTable->pfnClose = zeCommandListClose;
    pDdiTable->pfnDestroy = zeCommandListDestroy;
    pDdiTable->pfnAppendMemoryCopyRegion = zeCommandListAppendMemoryCopyRegion;
    pDdiTable->pfnAppendBarrier = zeCommandListAppendBarrier;
    pDdiTable->pfnAppendWaitOnEvents = zeCommandListAppendWaitOnEvents;
    pDdiTable->pfnAppendMemoryFill = zeCommandListAppendMemoryFill;
    pDdiTable->pfnAppendMemoryCopy = zeCommandListAppendMemoryCopy;
    pDdiTable->pfnAppendMemoryCopyFromContext = zeCommandListAppendMemoryCopyFromContext;
    pDdiTable->pfnAppendLaunchKernel = zeCommandListAppendLaunchKernel;
    put_later(version, 9, pDdiTable, SLOT_LIST_GET_DEVICE, (void (*)(void))get_list_device);
    put_later(version, 9, pDdiTable, SLOT_LIST_GET_CONTEXT, (void (*)(void))get_list_context);
    put_later(version, 9, pDdiTable, SLOT_LIST_IS_IMMEDIATE, (void (*)(void))list_is_immediate);
    return accept(version);
}

ZE_DLLEXPORT TABLE(zeGetCommandListExp, void);
TABLE(zeGetCommandListExp, void)
{
    put_later(version, 9, pDdiTable, SLOT_APPEND_LISTS, (void (*)(void))append_lists);
    return accept(version);
}

TABLE(zeGetEvent, ze_event_dditable_t)
{
    pDdiTable->pfnCreate = zeEventCreate;
    pDdiTable->pfnDestroy = zeEventDestroy;
    pDdiTable->pfnHostReset = zeEventHostReset;
    pDdiTable->pfnHostSynchronize = zeEventHostSynchronize;
    pDdiTable->pfnQueryKernelTimestamp = zeEventQueryKernelTimestamp;
    return accept(version);
}

TABLE(zeGetEventPool, ze_event_pool_dditable_t)
{
    pDdiTable->pfnCreate = zeEventPoolCreate;
    pDdiTable->pfnDestroy = zeEventPoolDestroy;
    return accept(version);
}

TABLE(zeGetKernel, ze_kernel_dditable_t)
{
    pDdiTable->pfnCreate = zeKernelCreate;
    pDdiTable->pfnDestroy = zeKernelDestroy;
    pDdiTable->pfnGetProperties = zeKernelGetProperties;
    pDdiTable->pfnSetGroupSize = zeKernelSetGroupSize;
    pDdiTable->pfnSetArgumentValue = zeKernelSetArgumentValue;
    return accept(version);
}

TABLE(zeGetMem, ze_mem_dditable_t)
{
    pDdiTable->pfnAllocDevice = zeMemAllocDevice;
    pDdiTable->pfnAllocHost = zeMemAllocHost;
    pDdiTable->pfnAllocShared = zeMemAllocShared;
    pDdiTable->pfnFree = zeMemFree;
    pDdiTable->pfnGetAllocProperties = zeMemGetAllocProperties;
    pDdiTable->pfnGetAddressRange = zeMemGetAddressRange;
    return accept(version);
}

TABLE(zeGetModule, ze_module_dditable_t)
{
    pDdiTable->pfnCreate = zeModuleCreate;
    pDdiTable->pfnDestroy = zeModuleDestroy;
    return accept(version);
}

TABLE(zeGetModuleBuildLog, ze_module_build_log_dditable_t)
{
    pDdiTable->pfnGetString = zeModuleBuildLogGetString;
    pDdiTable->pfnDestroy = zeModuleBuildLogDestroy;
    return accept(version);
}

/* Headers before API 1.5 lack this table, and later ones give it another type than void. */
ze_result_t get_sysman_global_table(ze_api_version_t version,
                                    void *table) __asm__("zesGetGlobalProcAddrTable");
ze_result_t get_sysman_global_table(ze_api_version_t version, void *table)
{
    if (driver_number("sysman", 1))
        put_later(version, 5, table, SLOT_ZES_INIT, (void (*)(void))init_sysman);
    return accept(version);
}

TABLE(zesGetDriver, zes_driver_dditable_t)
{
    put_later(version, 5, pDdiTable, SLOT_ZES_DRIVER_GET, (void (*)(void))get_sysman_drivers);
    return accept(version);
}

TABLE(zesGetDevice, zes_device_dditable_t)
{
    if (!driver_number("sysman", 1))
        return accept(version);
    put_later(version, 5, pDdiTable, SLOT_ZES_DEVICE_GET, (void (*)(void))get_sysman_devices);
    pDdiTable->pfnGetProperties = zesDeviceGetProperties;
    pDdiTable->pfnEnumEngineGroups = zesDeviceEnumEngineGroups;
    if (driver_number("npu", 0))
        return accept(version);
    pDdiTable->pfnPciGetProperties = zesDevicePciGetProperties;
    pDdiTable->pfnProcessesGetState = zesDeviceProcessesGetState;
    pDdiTable->pfnEnumMemoryModules = zesDeviceEnumMemoryModules;
    pDdiTable->pfnEnumTemperatureSensors = zesDeviceEnumTemperatureSensors;
    pDdiTable->pfnEnumPowerDomains = zesDeviceEnumPowerDomains;
    return accept(version);
}

TABLE(zesGetMemory, zes_memory_dditable_t)
{
    pDdiTable->pfnGetProperties = zesMemoryGetProperties;
    pDdiTable->pfnGetState = zesMemoryGetState;
    return accept(version);
}

TABLE(zesGetTemperature, zes_temperature_dditable_t)
{
    pDdiTable->pfnGetProperties = zesTemperatureGetProperties;
    pDdiTable->pfnGetState = zesTemperatureGetState;
    return accept(version);
}

TABLE(zesGetPower, zes_power_dditable_t)
{
    pDdiTable->pfnGetProperties = zesPowerGetProperties;
    pDdiTable->pfnGetEnergyCounter = zesPowerGetEnergyCounter;
    return accept(version);
}

TABLE(zesGetEngine, zes_engine_dditable_t)
{
    pDdiTable->pfnGetProperties = zesEngineGetProperties;
    pDdiTable->pfnGetActivity = zesEngineGetActivity;
    return accept(version);
}

/* Old loaders refuse a driver that lacks any of these. */
#define EMPTY_TABLE(prefix, Name, name)                                                            \
    TABLE(prefix##Get##Name, prefix##_##name##_dditable_t)                                         \
    {                                                                                              \
        (void)pDdiTable;                                                                           \
        return accept(version);                                                                    \
    }

EMPTY_TABLE(ze, CommandQueue, command_queue)
EMPTY_TABLE(ze, Fence, fence)
EMPTY_TABLE(ze, Image, image)
EMPTY_TABLE(ze, PhysicalMem, physical_mem)
EMPTY_TABLE(ze, Sampler, sampler)
EMPTY_TABLE(ze, VirtualMem, virtual_mem)
EMPTY_TABLE(zes, Diagnostics, diagnostics)
EMPTY_TABLE(zes, FabricPort, fabric_port)
EMPTY_TABLE(zes, Fan, fan)
EMPTY_TABLE(zes, Firmware, firmware)
EMPTY_TABLE(zes, Frequency, frequency)
EMPTY_TABLE(zes, Led, led)
EMPTY_TABLE(zes, PerformanceFactor, performance_factor)
EMPTY_TABLE(zes, Psu, psu)
EMPTY_TABLE(zes, Ras, ras)
EMPTY_TABLE(zes, Scheduler, scheduler)
EMPTY_TABLE(zes, Standby, standby)
EMPTY_TABLE(zet, CommandList, command_list)
EMPTY_TABLE(zet, Context, context)
EMPTY_TABLE(zet, Debug, debug)
EMPTY_TABLE(zet, Device, device)
EMPTY_TABLE(zet, Kernel, kernel)
EMPTY_TABLE(zet, Metric, metric)
EMPTY_TABLE(zet, MetricGroup, metric_group)
EMPTY_TABLE(zet, MetricQuery, metric_query)
EMPTY_TABLE(zet, MetricQueryPool, metric_query_pool)
EMPTY_TABLE(zet, MetricStreamer, metric_streamer)
EMPTY_TABLE(zet, Module, module)
EMPTY_TABLE(zet, TracerExp, tracer_exp)
