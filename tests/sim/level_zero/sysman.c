/* Sysman, in both of its modes. A card of several tiles has its sensors on the tiles. */
#include "driver.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

ze_result_t init_sysman(uint32_t flags)
{
    ENTER_AS("zesInit");
    if (flags > 1 || getenv("ZES_ENABLE_SYSMAN") || the_machine.sysman_by_variable)
        sim_violation("zesInit takes no flags, and does not go with ZES_ENABLE_SYSMAN");
    find_cards();
    the_machine.sysman_by_call = the_machine.card_count > 0;
    return the_machine.sysman_by_call ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

ze_result_t get_sysman_drivers(uint32_t *count, zes_driver_handle_t *drivers)
{
    ENTER_AS("zesDriverGet");
    if (!the_machine.sysman_by_call)
        sim_violation("zesDriverGet must follow zesInit");
    void *handle = handle_of(OBJECT_SYSMAN_DRIVER, NULL, WHOLE, 0);
    return hand_out(&handle, 1, count, drivers);
}

/* Whole cards, masked or not. The specification promises no order, so this is the core's reversed.
 */
ze_result_t get_sysman_devices(zes_driver_handle_t driver, uint32_t *count,
                               zes_device_handle_t *devices)
{
    ENTER_AS("zesDeviceGet");
    if (!object_of(driver, OBJECT_SYSMAN_DRIVER, "zesDeviceGet"))
        return ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
    void *handles[MAX_CARDS];
    for (int i = 0; i < the_machine.card_count; i++)
        handles[the_machine.card_count - 1 - i] =
            handle_of(OBJECT_SYSMAN_DEVICE, &the_machine.cards[i], WHOLE, 0);
    return hand_out(handles, (uint32_t)the_machine.card_count, count, devices);
}

/* A core handle serves only under the variable, and only a whole card's. */
#define ENTER_DEVICE(handle)                                                                       \
    ENTER(handle, the_machine.sysman_by_variable ? OBJECT_DEVICE : OBJECT_SYSMAN_DEVICE);          \
    if (self->tile != WHOLE)                                                                       \
    sim_violation("%s was given a tile's handle", __func__)

ze_result_t zesDeviceGetProperties(zes_device_handle_t hDevice,
                                   zes_device_properties_t *pProperties)
{
    ENTER_DEVICE(hDevice);
    CHECK_STRUCTURE(pProperties, ZES_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    fill_properties(self, &pProperties->core);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDevicePciGetProperties(zes_device_handle_t hDevice,
                                      zes_pci_properties_t *pProperties)
{
    ENTER_DEVICE(hDevice);
    CHECK_STRUCTURE(pProperties, ZES_STRUCTURE_TYPE_PCI_PROPERTIES);
    const card *c = self->card;
    pProperties->address = (zes_pci_address_t){c->domain, c->bus, c->slot, c->function};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDeviceProcessesGetState(zes_device_handle_t hDevice, uint32_t *pCount,
                                       zes_process_state_t *pProcesses)
{
    ENTER_DEVICE(hDevice);
    uint32_t found = 0;
    for (int i = 0; i < sim_count(PROFILE, "process"); i++) {
        if (sim_number(PROFILE, "process", i, "card", 0) != self->card->section)
            continue;
        if (pProcesses && found < *pCount) {
            zes_process_state_t *process = &pProcesses[found];
            CHECK_STRUCTURE(process, ZES_STRUCTURE_TYPE_PROCESS_STATE);
            long long pid = sim_number(PROFILE, "process", i, "pid", 0);
            process->processId = (uint32_t)(pid ? pid : getpid());
            process->memSize = (uint64_t)sim_number(PROFILE, "process", i, "memory", 0);
            process->engines = (uint32_t)sim_number(PROFILE, "process", i, "engines", 0);
        }
        found++;
    }
    bool too_small = *pCount > 0 && *pCount < found;
    *pCount = found;
    return too_small ? ZE_RESULT_ERROR_INVALID_SIZE : ZE_RESULT_SUCCESS;
}

/* Each tile that has the key gets that many sensors. */
static ze_result_t list_sensors(card *c, object_kind kind, const char *key, int variants,
                                uint32_t *count, void *out)
{
    void *handles[MAX_TILES * 2];
    uint32_t available = 0;
    for (int tile = 0; tile < c->tile_count; tile++) {
        for (int variant = 0; variant < variants && tile_number(c, tile, key) >= 0; variant++)
            handles[available++] = handle_of(kind, c, tile, variant);
    }
    return hand_out(handles, available, count, out);
}

#define PLACE(properties)                                                                          \
    (properties)->onSubdevice = self->card->tile_count > 1;                                        \
    (properties)->subdeviceId = (uint32_t)self->tile

static uint64_t value_of(const object *sensor, const char *key)
{
    return (uint64_t)tile_number(sensor->card, sensor->tile, key);
}

static uint64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 100000 * 100;
}

ze_result_t zesDeviceEnumMemoryModules(zes_device_handle_t hDevice, uint32_t *pCount,
                                       zes_mem_handle_t *phMemory)
{
    ENTER_DEVICE(hDevice);
    return list_sensors(self->card, OBJECT_MEMORY, "free", 1, pCount, phMemory);
}

ze_result_t zesMemoryGetProperties(zes_mem_handle_t hMemory, zes_mem_properties_t *pProperties)
{
    ENTER(hMemory, OBJECT_MEMORY);
    CHECK_STRUCTURE(pProperties, ZES_STRUCTURE_TYPE_MEM_PROPERTIES);
    PLACE(pProperties);
    pProperties->location =
        card_number(self->card, "integrated", 0) ? ZES_MEM_LOC_SYSTEM : ZES_MEM_LOC_DEVICE;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesMemoryGetState(zes_mem_handle_t hMemory, zes_mem_state_t *pState)
{
    ENTER(hMemory, OBJECT_MEMORY);
    CHECK_STRUCTURE(pState, ZES_STRUCTURE_TYPE_MEM_STATE);
    pState->size = value_of(self, "memory") + (uint64_t)card_number(self->card, "kept_back", 0);
    pState->free = value_of(self, "free");
    return ZE_RESULT_SUCCESS;
}

/* The first sensor is the memory's, which is hotter than the GPU. */
ze_result_t zesDeviceEnumTemperatureSensors(zes_device_handle_t hDevice, uint32_t *pCount,
                                            zes_temp_handle_t *phTemperature)
{
    ENTER_DEVICE(hDevice);
    return list_sensors(self->card, OBJECT_TEMPERATURE, "celsius", 2, pCount, phTemperature);
}

ze_result_t zesTemperatureGetProperties(zes_temp_handle_t hTemperature,
                                        zes_temp_properties_t *pProperties)
{
    ENTER(hTemperature, OBJECT_TEMPERATURE);
    CHECK_STRUCTURE(pProperties, ZES_STRUCTURE_TYPE_TEMP_PROPERTIES);
    PLACE(pProperties);
    pProperties->type = self->variant == 0 ? ZES_TEMP_SENSORS_MEMORY : ZES_TEMP_SENSORS_GPU;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesTemperatureGetState(zes_temp_handle_t hTemperature, double *pTemperature)
{
    ENTER(hTemperature, OBJECT_TEMPERATURE);
    *pTemperature = (double)value_of(self, "celsius") + (self->variant == 0 ? 9 : 0);
    return ZE_RESULT_SUCCESS;
}

/* The first domain is the package, which lies inside the second and draws half of its power. */
ze_result_t zesDeviceEnumPowerDomains(zes_device_handle_t hDevice, uint32_t *pCount,
                                      zes_pwr_handle_t *phPower)
{
    ENTER_DEVICE(hDevice);
    return list_sensors(self->card, OBJECT_POWER, "watts", 2, pCount, phPower);
}

ze_result_t zesPowerGetProperties(zes_pwr_handle_t hPower, zes_power_properties_t *pProperties)
{
    ENTER(hPower, OBJECT_POWER);
    CHECK_STRUCTURE(pProperties, ZES_STRUCTURE_TYPE_POWER_PROPERTIES);
    PLACE(pProperties);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesPowerGetEnergyCounter(zes_pwr_handle_t hPower, zes_power_energy_counter_t *pEnergy)
{
    ENTER(hPower, OBJECT_POWER);
    pEnergy->timestamp = now_us();
    pEnergy->energy = pEnergy->timestamp * value_of(self, "watts") / (self->variant == 0 ? 2 : 1);
    return ZE_RESULT_SUCCESS;
}

/* The first engine copies, and is idle. */
ze_result_t zesDeviceEnumEngineGroups(zes_device_handle_t hDevice, uint32_t *pCount,
                                      zes_engine_handle_t *phEngine)
{
    ENTER_DEVICE(hDevice);
    return list_sensors(self->card, OBJECT_ENGINE, "busy", 2, pCount, phEngine);
}

ze_result_t zesEngineGetProperties(zes_engine_handle_t hEngine,
                                   zes_engine_properties_t *pProperties)
{
    ENTER(hEngine, OBJECT_ENGINE);
    CHECK_STRUCTURE(pProperties, ZES_STRUCTURE_TYPE_ENGINE_PROPERTIES);
    PLACE(pProperties);
    pProperties->type =
        self->variant == 0 ? ZES_ENGINE_GROUP_COPY_SINGLE : ZES_ENGINE_GROUP_COMPUTE_SINGLE;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesEngineGetActivity(zes_engine_handle_t hEngine, zes_engine_stats_t *pStats)
{
    ENTER(hEngine, OBJECT_ENGINE);
    pStats->timestamp = now_us();
    pStats->activeTime = self->variant == 0 ? 0 : pStats->timestamp / 100 * value_of(self, "busy");
    return ZE_RESULT_SUCCESS;
}
