/* Finds the runtime's handle for an entry. device_index cannot be trusted for that: it may be
 * unknown, or from other variables than this process's runtime was started with. */
#include "compute.h"

static bool is_same_card(const accel_host *host, const accel_device_info *info,
                         const lz_device *device)
{
    return device->pci ? accel_same_text(device->pci, info->pci)
                       : lz_uuid_is_of(host, device->properties.uuid.id, info);
}

static const lz_device *find_by_uuid(const accel_host *host, const accel_device_info *info,
                                     const lz_device *devices, size_t count)
{
    for (const lz_device *device = devices; device < devices + count; device++) {
        const char *uuid = accel_format_uuid(host, "", &device->properties.uuid);
        if (accel_same_text(uuid, info->uuid) &&
            (!device->pci || !info->pci || is_same_card(host, info, device)))
            return device;
    }
    return NULL;
}

/* For a driver that tells no address: the only device of that model, if it has that index. */
static const lz_device *find_by_model(const accel_device_info *info, int32_t device_index,
                                      const lz_device *devices, size_t count)
{
    const lz_device *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if ((int32_t)devices[i].properties.deviceId != info->pci_device_id)
            continue;
        if (devices[i].pci || (int32_t)i != device_index)
            return NULL;
        found = &devices[i];
    }
    return found;
}

static ze_device_handle_t find_tile(const lz_gpu *gpu, int32_t wanted,
                                    const ze_device_handle_t *parts, uint32_t count)
{
    const char *mask = gpu->host->getenv(gpu->host, LZ_MASK);
    for (uint32_t i = 0; i < count; i++) {
        ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
        if (!LZ_OK(&gpu->api, zeDeviceGetProperties, parts[i], &properties))
            continue;
        int32_t tile = properties.flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE
                           ? (int32_t)properties.subdeviceId
                           : lz_tile_in_properties(&properties, LZ_MAX_TILES);
        if (tile == ACCEL_UNKNOWN && count > 1 && !(mask && *mask))
            tile = (int32_t)i;
        if (tile == wanted)
            return parts[i];
    }
    return NULL;
}

/* For an entry that has not been probed. Of two drivers that run a card, the first is used. */
static void find_by_address(lz_gpu *gpu, const accel_device_info *info, const lz_device *devices,
                            size_t count)
{
    const lz_device *card = NULL;
    ze_device_handle_t parts[LZ_MAX_TILES];
    uint32_t part_count = 0;
    for (size_t i = 0; i < count && part_count < LZ_MAX_TILES; i++) {
        if (is_same_card(gpu->host, info, &devices[i]) &&
            (!card || card->driver == devices[i].driver)) {
            card = &devices[i];
            parts[part_count++] = card->handle;
        }
    }
    if (!card)
        return;
    gpu->driver = card->driver;
    if (info->partition == ACCEL_UNKNOWN) {
        gpu->handle = part_count == 1 ? card->handle : NULL;
        return;
    }
    /* A driver from before the FLAT hierarchy has tiles only as sub-devices. */
    if (part_count == 1 && card->subdevice_count > 0)
        LZ_LIST(&gpu->api, zeDeviceGetSubDevices, card->handle, part_count, parts);
    gpu->handle = find_tile(gpu, info->partition, parts, part_count);
}

static bool search(lz_gpu *gpu, const lz_drivers *drivers, const accel_device_info *info,
                   int32_t device_index)
{
    size_t count = 0;
    const lz_device *devices = lz_list_devices(gpu->host, &gpu->api, drivers, &count);
    const lz_device *found = NULL;
    if (!count)
        return false;
    if (info->uuid)
        found = find_by_uuid(gpu->host, info, devices, count);
    else
        find_by_address(gpu, info, devices, count);
    if (!info->uuid && !gpu->driver && info->partition == ACCEL_UNKNOWN)
        found = find_by_model(info, device_index, devices, count);
    if (found) {
        gpu->driver = found->driver;
        gpu->handle = found->handle;
    }
    return gpu->handle != NULL;
}

static accel_status start_and_search(lz_gpu *gpu, const accel_device_info *info,
                                     int32_t device_index)
{
    lz_drivers drivers = {0};
    ze_result_t result = lz_init_drivers(&gpu->api, &drivers);
    if (result == ZE_RESULT_SUCCESS && search(gpu, &drivers, info, device_index))
        return ACCEL_OK;
    if (result == ZE_RESULT_SUCCESS || lz_may_be_too_old(result))
        result = lz_init_all_drivers(&gpu->api, &drivers);
    if (!drivers.count)
        return lz_check(gpu, "starting Level Zero", result);
    if (search(gpu, &drivers, info, device_index))
        return ACCEL_OK;
    return LZ_FAIL(gpu, ACCEL_ERROR_DEVICE,
                   "Level Zero lists no device in this process that is known to be %s; it keeps "
                   "the " LZ_MASK " and " LZ_HIERARCHY " that it was first started with",
                   info->id);
}

accel_status lz_find(lz_gpu *gpu, const accel_device_info *info, int32_t device_index)
{
    /* The loader changes its list of drivers while it starts them. */
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    const char *error = NULL;
    if (!lz_load(gpu->host, &gpu->api, &error))
        return LZ_FAIL(gpu, ACCEL_ERROR_DEVICE, "%s", error);
    pthread_mutex_lock(&starting);
    accel_status status = start_and_search(gpu, info, device_index);
    pthread_mutex_unlock(&starting);
    return status;
}
