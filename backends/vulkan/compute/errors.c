#include "compute.h"

static const accel_vendor_error errors[] = {
    ACCEL_MEANS(VK_ERROR_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY, "the host is out of memory"),
    ACCEL_MEANS(VK_ERROR_OUT_OF_DEVICE_MEMORY, OUT_OF_MEMORY, "the device is out of memory"),
    ACCEL_MAPS(VK_ERROR_TOO_MANY_OBJECTS, OUT_OF_MEMORY),
    ACCEL_MAPS(VK_ERROR_MEMORY_MAP_FAILED, OUT_OF_MEMORY),
    ACCEL_MEANS(VK_ERROR_DEVICE_LOST, DEVICE_LOST, "the device hung, faulted or was reset"),
    ACCEL_MAPS(VK_ERROR_INITIALIZATION_FAILED, DEVICE),
    ACCEL_MEANS(VK_ERROR_INCOMPATIBLE_DRIVER, DEVICE, "no Vulkan driver would start"),
    ACCEL_MEANS(VK_ERROR_LAYER_NOT_PRESENT, DEVICE, "a layer that is turned on would not load"),
    ACCEL_MAPS(VK_ERROR_EXTENSION_NOT_PRESENT, UNSUPPORTED),
    ACCEL_MAPS(VK_ERROR_FEATURE_NOT_PRESENT, UNSUPPORTED),
    ACCEL_MAPS(VK_ERROR_UNKNOWN, DEVICE),
    {0},
};

accel_status vulkan_fail(const accel_host *host, const char *call, VkResult result)
{
    return result == VK_SUCCESS ? ACCEL_OK : accel_fail_call(host, errors, call, result, NULL);
}
