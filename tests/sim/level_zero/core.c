/* The core API: drivers and devices. */
#include "device.h"
#include "driver.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STRUCTURE_TYPE_DRIVER_TYPES = 0x00020021,
    DRIVER_TYPE_GPU = 1,
    DRIVER_TYPE_NPU = 2,
    UNITS_PER_SUBSLICE = 8,
    SUBSLICES_PER_SLICE = 4,
    UNITS_PER_SLICE = UNITS_PER_SUBSLICE * SUBSLICES_PER_SLICE,
};

static bool is_npu(void)
{
    return driver_number("npu", 0);
}

bool share_a_driver(const card *a, const card *b)
{
    return driver_number("api", 3) < 10 ||
           strcmp(card_text(a, "family"), card_text(b, "family")) == 0;
}

/* With a handle for each family, discrete families come first whatever the order of the cards. */
static uint32_t list_drivers(void **handles)
{
    uint32_t count = 0;
    for (int integrated = 0; integrated <= 1; integrated++) {
        for (card *c = the_machine.cards; c < the_machine.cards + the_machine.card_count; c++) {
            bool needs_one = enabled_tiles(c) > 0 && card_number(c, "integrated", 0) == integrated;
            for (uint32_t i = 0; needs_one && i < count; i++)
                needs_one = !share_a_driver(((object *)handles[i])->card, c);
            if (needs_one)
                handles[count++] = handle_of(OBJECT_DRIVER, c, WHOLE, 0);
        }
    }
    return count;
}

static ze_result_t start(void)
{
    const char *sysman = getenv("ZES_ENABLE_SYSMAN");
    if (!the_machine.core_started) {
        the_machine.core_started = true;
        the_machine.sysman_by_variable = sysman && strcmp(sysman, "1") == 0;
        if (the_machine.sysman_by_variable && the_machine.sysman_by_call)
            sim_violation("ZES_ENABLE_SYSMAN is set after zesInit");
        find_cards();
        apply_mask();
    }
    void *handles[MAX_CARDS];
    return list_drivers(handles) > 0 ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

ze_result_t zeInit(ze_init_flags_t flags)
{
    SIM_ENTER(ze_result_t);
    if (flags && !(flags & (is_npu() ? ZE_INIT_FLAG_VPU_ONLY : ZE_INIT_FLAG_GPU_ONLY)))
        return ZE_RESULT_ERROR_UNINITIALIZED;
    return start();
}

ze_result_t zeDriverGet(uint32_t *pCount, ze_driver_handle_t *phDrivers)
{
    SIM_ENTER(ze_result_t);
    if (!the_machine.core_started) /* a current loader does ask this early */
        return ZE_RESULT_ERROR_UNINITIALIZED;
    void *handles[MAX_CARDS];
    return hand_out(handles, list_drivers(handles), pCount, phDrivers);
}

ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, driver_types *types)
{
    ENTER_AS("zeInitDrivers");
    CHECK_STRUCTURE(types, STRUCTURE_TYPE_DRIVER_TYPES);
    if (!(types->flags & (is_npu() ? DRIVER_TYPE_NPU : DRIVER_TYPE_GPU)) ||
        start() != ZE_RESULT_SUCCESS)
        return ZE_RESULT_ERROR_UNINITIALIZED;
    void *handles[MAX_CARDS];
    return hand_out(handles, list_drivers(handles), count, drivers);
}

ze_result_t zeDriverGetApiVersion(ze_driver_handle_t hDriver, ze_api_version_t *version)
{
    ENTER(hDriver, OBJECT_DRIVER);
    *version = (ze_api_version_t)ZE_MAKE_VERSION(1, driver_number("api", 3));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t hDriver,
                                  ze_driver_properties_t *pDriverProperties)
{
    ENTER(hDriver, OBJECT_DRIVER);
    CHECK_STRUCTURE(pDriverProperties, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
    pDriverProperties->driverVersion = (uint32_t)driver_number("version", 1);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t hDriver, uint32_t *pCount,
                                           ze_driver_extension_properties_t *pExtensionProperties)
{
    ENTER(hDriver, OBJECT_DRIVER);
    if (pExtensionProperties && *pCount > 0 && !is_npu())
        *pExtensionProperties =
            (ze_driver_extension_properties_t){ZE_EU_COUNT_EXT_NAME, ZE_MAKE_VERSION(1, 0)};
    *pCount = !is_npu();
    return ZE_RESULT_SUCCESS;
}

/* It is not called through the loader, so a wrapped handle is a violation. It writes no NUL. */
static ze_result_t get_version_string(ze_driver_handle_t driver, char *text, size_t *bytes)
{
    ENTER(driver, OBJECT_DRIVER);
    const char *version = sim_text(PROFILE, "driver", 0, "version_string", "");
    if (*bytes == 0)
        *bytes = strlen(version);
    else
        memcpy(text, version, strnlen(version, *bytes));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t hDriver, const char *name,
                                                void **ppFunctionAddress)
{
    ENTER(hDriver, OBJECT_DRIVER);
    void (*function)(void) = NULL;
    if (strcmp(name, "zexDriverImportExternalPointer") == 0)
        function = (void (*)(void))import_pointer;
    if (strcmp(name, "zexDriverReleaseImportedPointer") == 0)
        function = (void (*)(void))release_pointer;
    if (strcmp(name, "zexDriverGetHostPointerBaseAddress") == 0)
        function = (void (*)(void))get_pointer_base;
    if (strcmp(name, "zeIntelGetDriverVersionString") == 0 &&
        sim_text(PROFILE, "driver", 0, "version_string", NULL))
        function = (void (*)(void))get_version_string;
    memcpy((void *)ppFunctionAddress, (const void *)&function, sizeof function);
    return function ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

/* A card that is left with one tile is that tile and has no sub-devices, except under COMBINED. */
static uint32_t list_tiles(card *c, void **handles)
{
    uint32_t count = 0;
    if (c->tile_count == 1 || (enabled_tiles(c) == 1 && the_machine.hierarchy != COMBINED))
        return 0;
    for (int tile = 0; tile < c->tile_count; tile++) {
        if (c->enabled[tile])
            handles[count++] = handle_of(OBJECT_DEVICE, c, tile, 0);
    }
    return count;
}

ze_result_t zeDeviceGet(ze_driver_handle_t hDriver, uint32_t *pCount, ze_device_handle_t *phDevices)
{
    ENTER(hDriver, OBJECT_DRIVER);
    void *handles[MAX_CARDS * MAX_TILES];
    uint32_t count = 0;
    for (card *c = the_machine.cards; c < the_machine.cards + the_machine.card_count; c++) {
        if (enabled_tiles(c) == 0 || !share_a_driver(self->card, c))
            continue;
        uint32_t tiles = the_machine.hierarchy == COMPOSITE ? 0 : list_tiles(c, handles + count);
        if (tiles == 0)
            handles[count++] = handle_of(OBJECT_DEVICE, c, WHOLE, 0);
        count += tiles;
    }
    return hand_out(handles, count, pCount, phDevices);
}

ze_result_t zeDeviceGetSubDevices(ze_device_handle_t hDevice, uint32_t *pCount,
                                  ze_device_handle_t *phSubdevices)
{
    ENTER(hDevice, OBJECT_DEVICE);
    void *handles[MAX_TILES];
    bool has_any = self->tile == WHOLE && the_machine.hierarchy != FLAT;
    return hand_out(handles, has_any ? list_tiles(self->card, handles) : 0, pCount, phSubdevices);
}

static long long sum_over_tiles(const object *device, const char *key)
{
    long long sum = 0;
    for (int tile = 0; tile < device->card->tile_count; tile++) {
        long long value = tile_number(device->card, tile, key);
        if (value > 0 &&
            (device->tile == WHOLE ? device->card->enabled[tile] : device->tile == tile))
            sum += value;
    }
    return sum;
}

static void fill_uuid(const object *device, uint8_t *id)
{
    const card *c = device->card;
    unsigned device_id = (unsigned)card_number(c, "device_id", 0);
    const uint8_t by_slot[ZE_MAX_DEVICE_UUID_SIZE] = {
        0x86,           0x80,   device_id & 0xff, device_id >> 8, 0, 0, c->domain & 0xff,
        c->domain >> 8, c->bus, c->slot,          c->function};
    memcpy(id, by_slot, sizeof by_slot);
    if (is_npu() || card_number(c, "chip_uuid", 0))
        memset(id, is_npu() ? 0x11 : 0xc0 + c->section, ZE_MAX_DEVICE_UUID_SIZE - 1);

    int tile = device->tile;
    for (int t = 0; device->tile == WHOLE && c->tile_count > 1 && t < c->tile_count; t++) {
        if (enabled_tiles(c) == 1 && c->enabled[t])
            tile = t;
    }
    id[driver_number("tile_in_uuid", 1) ? ZE_MAX_DEVICE_UUID_SIZE - 1 : 12] = (uint8_t)(tile + 1);
}

void fill_properties(const object *device, ze_device_properties_t *properties)
{
    const card *c = device->card;
    bool is_tile = device->tile != WHOLE;
    *properties = (ze_device_properties_t){
        .stype = properties->stype,
        .pNext = properties->pNext,
        .type = is_npu() ? ZE_DEVICE_TYPE_VPU : ZE_DEVICE_TYPE_GPU,
        .vendorId = 0x8086,
        .deviceId = (uint32_t)card_number(c, "device_id", 0),
        .maxMemAllocSize = MAX_ALLOCATION_BYTES,
        .timerResolution = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                               ? TICKS_PER_SECOND
                               : 1000000000 / TICKS_PER_SECOND,
        .timestampValidBits = 36,
        .kernelTimestampValidBits = (uint32_t)driver_number("timestamp_bits", 32),
        .numEUsPerSubslice = UNITS_PER_SUBSLICE,
        .numSubslicesPerSlice = SUBSLICES_PER_SLICE,
        .numSlices =
            (uint32_t)((sum_over_tiles(device, "units") + UNITS_PER_SLICE - 1) / UNITS_PER_SLICE),
    };
    if (card_number(c, "integrated", 0))
        properties->flags |= ZE_DEVICE_PROPERTY_FLAG_INTEGRATED;
    if (is_tile && the_machine.hierarchy != FLAT)
        properties->flags |= ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE;
    /* The field means nothing without that flag, and the NPU's driver puts its revision there. */
    if (properties->flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE || is_npu())
        properties->subdeviceId = is_npu() ? 4 : (uint32_t)device->tile;
    fill_uuid(device, properties->uuid.id);
    snprintf(properties->name, sizeof properties->name, "%s", card_text(c, "name"));
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t hDevice,
                                  ze_device_properties_t *pDeviceProperties)
{
    ENTER(hDevice, OBJECT_DEVICE);
    bool is_later = pDeviceProperties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 &&
                    driver_number("api", 3) >= 2;
    CHECK_STRUCTURE(pDeviceProperties, is_later ? ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                                                : ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    fill_properties(self, pDeviceProperties);
    ze_eu_count_ext_t *units = pDeviceProperties->pNext;
    if (units && (is_npu() || units->stype != ZE_STRUCTURE_TYPE_EU_COUNT_EXT))
        sim_violation("zeDeviceGetProperties was asked for an extension that it does not offer");
    else if (units)
        units->numTotalEUs = (uint32_t)sum_over_tiles(self, "units");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetComputeProperties(ze_device_handle_t hDevice,
                                         ze_device_compute_properties_t *pComputeProperties)
{
    ENTER(hDevice, OBJECT_DEVICE);
    CHECK_STRUCTURE(pComputeProperties, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
    *pComputeProperties = (ze_device_compute_properties_t){.stype = pComputeProperties->stype};
    if (is_npu())
        return ZE_RESULT_SUCCESS;
    pComputeProperties->maxSharedLocalMemory = MAX_LOCAL_BYTES;
    pComputeProperties->maxTotalGroupSize = pComputeProperties->maxGroupSizeX = MAX_GROUP_SIZE;
    pComputeProperties->maxGroupSizeY = pComputeProperties->maxGroupSizeZ = MAX_GROUP_SIZE;
    pComputeProperties->maxGroupCountX = pComputeProperties->maxGroupCountY = UINT32_MAX;
    pComputeProperties->maxGroupCountZ = UINT32_MAX;
    pComputeProperties->numSubGroupSizes = 2;
    pComputeProperties->subGroupSizes[0] = 16;
    pComputeProperties->subGroupSizes[1] = 32;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t hDevice, uint32_t *pCount,
                                        ze_device_memory_properties_t *pMemProperties)
{
    ENTER(hDevice, OBJECT_DEVICE);
    if (pMemProperties && *pCount > 0) {
        CHECK_STRUCTURE(pMemProperties, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        pMemProperties->totalSize = (uint64_t)sum_over_tiles(self, "memory");
    }
    *pCount = 1;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetStatus(ze_device_handle_t hDevice)
{
    ENTER(hDevice, OBJECT_DEVICE);
    if (card_number(self->card, "kills", 0))
        raise(SIGKILL);
    bool is_lost = card_number(self->card, "lost", 0) || sim_is_lost(self->card->section);
    return is_lost ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t hDevice,
                                        ze_pci_ext_properties_t *pPciProperties)
{
    ENTER(hDevice, OBJECT_DEVICE);
    CHECK_STRUCTURE(pPciProperties, ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES);
    const card *c = self->card;
    pPciProperties->address = (ze_pci_address_ext_t){c->domain, c->bus, c->slot, c->function};
    pPciProperties->maxSpeed = (ze_pci_speed_ext_t){-1, -1, -1};
    return ZE_RESULT_SUCCESS;
}
