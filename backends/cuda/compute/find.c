/* Finding an entry among CUDA's devices. The scan's number is only a first guess: it can be
 * unknown, and CUDA may have been started under other variables. Nothing here needs a context. */
#include "../probe/probe.h"
#include "compute.h"

#include <string.h>

static bool has_uuid(const cuda_device *device, CUdevice candidate, const accel_device_info *info)
{
    return accel_same_uuid(cuda_driver_uuid(device->host, &device->api, candidate), info->uuid);
}

/* An instance has its card's address, so that alone identifies only a whole card. */
static bool has_address(const cuda_device *device, CUdevice candidate,
                        const accel_device_info *info)
{
    char name[TEXT_BYTES] = "";
    (void)DRIVER_CALL(&device->api, get_name, name, TEXT_BYTES - 1, candidate);
    return accel_same_text(cuda_driver_address(device->host, &device->api, candidate), info->pci) &&
           cuda_is_instance(info) == (strstr(name, " MIG ") != NULL);
}

/* Tries the guess first, and then the others if it is to search. */
static bool find(cuda_device *device, const accel_device_info *info, int count, int guess,
                 bool searches,
                 bool (*fits)(const cuda_device *, CUdevice, const accel_device_info *))
{
    for (int i = -1; i < (searches ? count : 0); i++) {
        int ordinal = i < 0 ? guess : i;
        if (ordinal >= 0 && ordinal < count && i != guess &&
            DRIVER_CALL(&device->api, get_device, &device->handle, ordinal) == CUDA_SUCCESS &&
            (!fits || fits(device, device->handle, info)))
            return true;
    }
    return false;
}

accel_status cuda_find(cuda_device *device, const accel_device_info *info, int32_t device_index)
{
    int count = 0;
    accel_status status = cuda_check(device, DRIVER_CALL(&device->api, get_count, &count));
    if (status != ACCEL_OK)
        return status;
    count = count < MAX_DEVICES ? count : MAX_DEVICES;
    bool is_card = !cuda_is_instance(info);
    if (info->uuid && find(device, info, count, device_index, true, has_uuid))
        return ACCEL_OK;
    if (info->pci && (is_card || !info->uuid) &&
        find(device, info, count, device_index, is_card, has_address))
        return ACCEL_OK;
    /* Until it is probed, a Jetson's GPU or WSL2's has no identity to check. */
    if (!info->uuid && !info->pci && find(device, info, count, count == 1 ? 0 : -1, false, NULL))
        return ACCEL_OK;
    if (!info->uuid && (!is_card || !info->pci))
        return cuda_fail(device, ACCEL_ERROR_DEVICE,
                         "only a probe would tell which of CUDA's %d devices it is", count);
    return cuda_fail(device, ACCEL_ERROR_DEVICE,
                     "it is not among the %d that CUDA counts in this process; CUDA "
                     "reads " MASK_VARIABLE " only once, when it is first started",
                     count);
}
