/* The simulated NVML's memory, sensors and processes. */
#include "nvml_sim.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static nvmlReturn_t check_version(const char *function, unsigned given, unsigned expected)
{
    if (given == expected)
        return NVML_SUCCESS;
    sim_violation("%s with struct version %#x, not %#x", function, given, expected);
    return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

static unsigned long long bytes_of(int device, const char *key)
{
    return (unsigned long long)sim_number(PROFILE, "device", device, key, 0) * MIB;
}

static nvmlReturn_t read_memory(int device, nvmlMemory_v2_t *memory)
{
    if (model_flag(device, "integrated"))
        return NVML_ERROR_NOT_SUPPORTED;
    if (model_flag(device, "mig"))
        return NVML_ERROR_NO_PERMISSION;
    memory->total = bytes_of(device, "total");
    memory->reserved = bytes_of(device, "reserved");
    memory->used = bytes_of(device, "used");
    memory->free = memory->total - memory->reserved - memory->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    ENTER_WITH(device, EITHER);
    nvmlMemory_v2_t all = {0};
    nvmlReturn_t status = read_memory(device_of(device), &all);
    *memory = (nvmlMemory_t){.total = all.total, .free = all.free, .used = all.used + all.reserved};
    return status;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    ENTER_WITH(device, EITHER);
    nvmlReturn_t status = check_version(__func__, memory->version, nvmlMemory_v2);
    return status == NVML_SUCCESS ? read_memory(device_of(device), memory) : status;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    ENTER_WITH(device, CARD);
    if (model_flag(device_of(device), "mig"))
        return NVML_ERROR_NOT_SUPPORTED;
    utilization->memory = 0;
    return copy_number(&utilization->gpu, device, "utilization");
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int *power)
{
    ENTER_WITH(device, CARD);
    return copy_number(power, device, "power");
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
                                      unsigned int *temp)
{
    ENTER_WITH(device, CARD);
    if (sensorType != NVML_TEMPERATURE_GPU)
        return NVML_ERROR_INVALID_ARGUMENT;
    return copy_number(temp, device, "temperature");
}

#ifdef nvmlTemperature_v1
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *temperature)
{
    ENTER_WITH(device, CARD);
    nvmlReturn_t status = check_version(__func__, temperature->version, nvmlTemperature_v1);
    if (status != NVML_SUCCESS)
        return status;
    if (temperature->sensorType != NVML_TEMPERATURE_GPU)
        return NVML_ERROR_INVALID_ARGUMENT;
    return copy_number((unsigned *)&temperature->temperature, device, "temperature");
}
#endif

static nvmlReturn_t copy_wide_number(unsigned long long *value, nvmlDevice_t device,
                                     const char *key)
{
    unsigned narrow = 0;
    nvmlReturn_t status = copy_number(&narrow, device, key);
    if (status == NVML_SUCCESS)
        *value = narrow;
    return status;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device,
                                                       unsigned long long *clocksThrottleReasons)
{
    ENTER_WITH(device, CARD);
    return copy_wide_number(clocksThrottleReasons, device, "clock_events");
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t counterType,
                                         unsigned long long *eccCounts)
{
    static const char *const keys[2][2] = {{"corrected", "corrected_ever"},
                                           {"uncorrected", "uncorrected_ever"}};
    ENTER_WITH(device, CARD);
    return copy_wide_number(
        eccCounts, device,
        keys[errorType == NVML_MEMORY_ERROR_TYPE_UNCORRECTED][counterType == NVML_AGGREGATE_ECC]);
}

static long long process_number(int process, const char *key)
{
    return sim_number(PROFILE, "process", process, key, ABSENT);
}

static nvmlReturn_t list_processes(int target, char type, unsigned *infoCount, void *infos,
                                   size_t stride)
{
    if (model_flag(target, "mig"))
        return NVML_ERROR_NO_PERMISSION;
    unsigned capacity = *infoCount;
    *infoCount = 0;
    for (int i = 0, count = sim_count(PROFILE, "process"); i < count; i++) {
        bool is_listed = process_number(i, "device") == target &&
                         strchr(sim_text(PROFILE, "process", i, "type", "C"), type);
        if (!is_listed || (*infoCount)++ >= capacity)
            continue;
        long long used = process_number(i, "used");
        nvmlProcessInfo_v2_t info = {
            .pid = (unsigned)process_number(i, "pid"),
            .usedGpuMemory = used == ABSENT ? (unsigned long long)NVML_VALUE_NOT_AVAILABLE
                                            : (unsigned long long)used * MIB,
            .gpuInstanceId = (unsigned)model_number(target, "gi"),
            .computeInstanceId = (unsigned)model_number(target, "ci"),
        };
        memcpy((char *)infos + (*infoCount - 1) * stride, &info, sizeof info);
    }
    return *infoCount <= capacity ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned int *infoCount,
                                                     nvmlProcessInfo_v2_t *infos)
{
    ENTER_WITH(device, EITHER);
    return list_processes(device_of(device), 'C', infoCount, infos, sizeof *infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned int *infoCount,
                                                      nvmlProcessInfo_v2_t *infos)
{
    ENTER_WITH(device, EITHER);
    return list_processes(device_of(device), 'G', infoCount, infos, sizeof *infos);
}

/* The nvml.h of releases 535.43 to 535.86 ends each record with usedGpuCcProtectedMemory. */
static size_t v3_record_bytes(void)
{
    const char *driver = sim_text(PROFILE, "system", 0, "driver", "");
    bool longer = strncmp(driver, "535.", 4) == 0 && strtol(driver + 4, NULL, 10) <= 86;
    return sizeof(nvmlProcessInfo_v2_t) + (longer ? sizeof(unsigned long long) : 0);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int *infoCount,
                                                     nvmlProcessInfo_t *infos)
{
    ENTER_WITH(device, EITHER);
    return list_processes(device_of(device), 'C', infoCount, infos, v3_record_bytes());
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned int *infoCount,
                                                      nvmlProcessInfo_t *infos)
{
    ENTER_WITH(device, EITHER);
    return list_processes(device_of(device), 'G', infoCount, infos, v3_record_bytes());
}

/* There is a sample for each process that had some load. */
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t *utilization,
                                             unsigned int *processSamplesCount,
                                             unsigned long long lastSeenTimeStamp)
{
    ENTER_WITH(device, CARD);
    if (model_flag(device_of(device), "mig"))
        return NVML_ERROR_NOT_SUPPORTED;
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    unsigned long long now_us = now.tv_sec * 1000000ULL + (unsigned long long)now.tv_nsec / 1000;
    unsigned capacity = utilization ? *processSamplesCount : 0;
    *processSamplesCount = 0;
    for (int i = 0, count = sim_count(PROFILE, "process"); i < count; i++) {
        bool has_sample = process_number(i, "device") == device_of(device) &&
                          process_number(i, "load") > 0 && now_us > lastSeenTimeStamp;
        if (has_sample && (*processSamplesCount)++ < capacity)
            utilization[*processSamplesCount - 1] =
                (nvmlProcessUtilizationSample_t){.pid = (unsigned)process_number(i, "pid"),
                                                 .timeStamp = now_us,
                                                 .smUtil = (unsigned)process_number(i, "load")};
    }
    if (!*processSamplesCount)
        return NVML_ERROR_NOT_FOUND;
    return *processSamplesCount <= capacity ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlSystemGetProcessName(unsigned int pid, char *name, unsigned int length)
{
    ENTER();
    for (int i = 0, count = sim_count(PROFILE, "process"); i < count; i++)
        if (process_number(i, "pid") == pid)
            return copy_text(name, length, sim_text(PROFILE, "process", i, "name", "python"));
    return NVML_ERROR_NOT_FOUND;
}
