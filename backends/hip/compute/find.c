/* Finds an entry among HIP's devices. */
#include "../identity.h"
#include "compute.h"

/* HIP gives a partition's number as its PCI function, unless the driver keeps it elsewhere. */
static bool tells_functions(const hip_device *device, const accel_device_info *info)
{
    return device->release >= HIP_RELEASE(6, 2) && !device->host->property(info, HIP_LOCATION_ID);
}

static bool could_be(const hip_device *device, int index, const accel_device_info *info)
{
    hip_properties properties;
    bool described = !device->hip.hipDeviceGetPCIBusId &&
                     hip_get_properties(&device->hip, index, &properties) == hipSuccess;
    hip_identity identity =
        hip_ask_identity(device->host, &device->hip, index, described ? &properties : NULL);
    if (!info->pci) /* WSL2 */
        return !info->uuid || accel_same_uuid(info->uuid, identity.uuid);
    if (!accel_same_slot(identity.pci, info->pci))
        return false;
    int function = hip_function_of(identity.pci);
    return function == hip_kfd_function_of(info) ||
           (function == 0 && (described || !tells_functions(device, info)));
}

/* The index that was listed is only a hint: HIP reads the masks once, so in this process it may
 * have started under others. It decides only between devices that HIP does not tell apart. */
accel_status hip_find(hip_device *device, int count, const accel_device_info *info, int32_t hint)
{
    device->index = hint;
    if (hint >= 0 && hint < count && could_be(device, hint, info))
        return ACCEL_OK;
    int matches = 0;
    for (int index = 0; index < count; index++) {
        if (could_be(device, index, info)) {
            device->index = index;
            matches++;
        }
    }
    if (matches == 0)
        return hip_fail(device, ACCEL_ERROR_DEVICE,
                        "it is not among the %d devices that HIP counts in this process, which "
                        "may have started HIP under other *_VISIBLE_DEVICES variables",
                        count);
    if (matches > 1 || (info->partition != ACCEL_UNKNOWN && !tells_functions(device, info)))
        return hip_fail(device, ACCEL_ERROR_DEVICE,
                        "HIP numbers the devices otherwise than they were listed, and does not "
                        "tell this one from the others of its card");
    return ACCEL_OK;
}
