/* Finds a chosen entry among this process's devices. The entry may be another backend's, and its
 * number comes from a helper process, which may have seen other drivers or masks. */
#include "compute.h"

#include <string.h>

/* As when routes are joined, a UUID counts for nothing if the two are in different slots. */
static bool has_uuid(const opencl_device *device, const accel_device_info *info)
{
    return accel_same_uuid(device->uuid, info->uuid) &&
           (!device->pci || !info->pci || accel_same_slot(device->pci, info->pci));
}

/* A driver may show a card's only partition without saying that it is one. */
static bool is_at(const opencl_device *device, const accel_device_info *info)
{
    return accel_same_text(device->pci, info->pci) &&
           (device->partition == info->partition || (device->partition < 0 && !device->uuid));
}

/* The tiles of a card have one address, and only their UUIDs tell them apart. */
static bool is_alone_at(const opencl_device *devices, const opencl_device *device,
                        const accel_device_info *info)
{
    for (const opencl_device *other = devices; other; other = other->next) {
        if (other != device && other->platform == device->platform && is_at(other, info))
            return false;
    }
    return is_at(device, info);
}

/* With no identity on either side, the name is all that can be compared. */
static bool is_namesake(const opencl_library *cl, const opencl_device *device,
                        const accel_device_info *info)
{
    if (info->uuid || info->pci || device->uuid || device->pci || device->is_left_out)
        return false;
    const char *name = opencl_device_name(cl, device);
    /* The host has escaped the entry's name, so compare only as far as that changes nothing. */
    size_t length = 0;
    while (name && name[length] >= ' ' && name[length] <= '~' && name[length] != '\\')
        length++;
    return !name || (info->name && strncmp(name, info->name, length + !name[length]) == 0);
}

const opencl_device *opencl_find(const opencl_library *cl, const opencl_device *devices,
                                 const accel_device_info *info, int32_t device_index)
{
    const opencl_device *by_uuid = NULL;
    const opencl_device *by_address = NULL;
    int32_t position = 0;
    for (const opencl_device *device = devices; device; device = device->next, position++) {
        bool uuid_fits = has_uuid(device, info);
        bool address_fits = is_alone_at(devices, device, info);
        /* Where two platforms offer the card, the number says which. */
        if (position == device_index &&
            (uuid_fits || address_fits || is_namesake(cl, device, info)))
            return device;
        by_uuid = !by_uuid && uuid_fits ? device : by_uuid;
        by_address = !by_address && address_fits ? device : by_address;
    }
    return by_uuid ? by_uuid : by_address;
}
