/* Lists the runtime's devices, and finds the PCI address of each. */
#include "runtime.h"

#include <string.h>

const accel_entry *lz_entry_at_address(const accel_host *host, const char *pci)
{
    const accel_entry *entry;
    for (size_t i = 0; pci && (entry = host->entry_at(host, i)); i++) {
        if (accel_same_text(entry->pci, pci))
            return entry;
    }
    return NULL;
}

/* The usual UUID holds vendor, device, revision and address. Some cards give a chip's id instead,
 * so all of it must fit. */
bool lz_uuid_is_of(const accel_host *host, const uint8_t *uuid, const accel_entry *entry)
{
    if (!entry->pci || accel_little_endian(uuid, 2) != LZ_VENDOR_INTEL ||
        (int32_t)accel_little_endian(uuid + 2, 2) != entry->pci_device_id)
        return false;
    const char *pci =
        accel_format_pci(host, accel_little_endian(uuid + 6, 2), uuid[8], uuid[9], uuid[10]);
    return strcmp(pci, entry->pci) == 0;
}

static const accel_entry *entry_in_uuid(const accel_host *host, const uint8_t *uuid)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (lz_uuid_is_of(host, uuid, entry))
            return entry;
    }
    return NULL;
}

static const accel_entry *only_card_with_id(const accel_host *host, uint32_t device_id)
{
    const accel_entry *found = NULL;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (entry->pci_device_id != (int32_t)device_id || !lz_is_counted(host, entry))
            continue;
        if (found && !lz_same_card(found, entry))
            return NULL;
        found = entry;
    }
    return found;
}

const char *lz_infer_address(const accel_host *host, const ze_device_properties_t *properties)
{
    const accel_entry *entry = entry_in_uuid(host, properties->uuid.id);
    if (!entry && properties->vendorId == LZ_VENDOR_INTEL)
        entry = only_card_with_id(host, properties->deviceId);
    return entry ? entry->pci : NULL;
}

static void identify(const accel_host *host, const lz_api *api, lz_device *device)
{
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    device->result = LZ_CALL(api, zeDeviceGetProperties, device->handle, &properties);
    if (device->result == ZE_RESULT_SUCCESS)
        device->properties = properties;
    if (!LZ_OK(api, zeDeviceGetSubDevices, device->handle, &device->subdevice_count, NULL))
        device->subdevice_count = 0;

    ze_pci_ext_properties_t pci = {.stype = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    if (LZ_OK(api, zeDevicePciGetPropertiesExt, device->handle, &pci))
        device->pci = accel_format_pci(host, pci.address.domain, pci.address.bus,
                                       pci.address.device, pci.address.function);
    else
        device->pci = lz_infer_address(host, &device->properties);
}

lz_device *lz_list_devices(const accel_host *host, const lz_api *api, const lz_drivers *drivers,
                           size_t *out_count)
{
    lz_device *devices = NULL;
    *out_count = 0;
    for (uint32_t d = 0; d < drivers->count; d++) {
        ze_device_handle_t handles[LZ_MAX_DEVICES];
        uint32_t count;
        LZ_LIST(api, zeDeviceGet, drivers->handles[d], count, handles);
        lz_device *more = host->alloc(host, *out_count + count + 1, sizeof *more);
        if (!more)
            break;
        devices = devices ? memcpy(more, devices, *out_count * sizeof *more) : more;
        for (uint32_t i = 0; i < count; i++) {
            lz_device *device = &devices[(*out_count)++];
            *device = (lz_device){.driver = drivers->handles[d],
                                  .handle = handles[i],
                                  .driver_index = d,
                                  .index_in_driver = i};
            identify(host, api, device);
        }
    }
    return devices;
}
