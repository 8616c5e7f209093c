/* Checks a SPIR-V module before a driver sees it. The translator that most drivers use ends the
 * process when a module is cut short or is meant for Vulkan. */
#include "compute.h"

enum {
    MAX_IDS = 0x3fffff, /* the specification's universal limit */
};

accel_status opencl_check_spirv(const opencl_opened *device, const void *image, size_t bytes)
{
    accel_spirv spirv;
    size_t damage_at;
    accel_status status = accel_spirv_open(image, bytes, MAX_IDS, &spirv, &damage_at);
    if (status == ACCEL_ERROR_OUT_OF_MEMORY)
        return opencl_fail_memory(device);
    if (status != ACCEL_OK)
        return opencl_refuse(device, status, "the SPIR-V is truncated or damaged");
    int bits = accel_spirv_address_bits(&spirv);
    if (!bits)
        return opencl_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                             "the SPIR-V is for a graphics API, not for OpenCL");
    if (bits != device->address_bits)
        return opencl_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                             "the SPIR-V has %d-bit addresses, and the device %d-bit ones", bits,
                             (int)device->address_bits);
    if (!device->create_from_spirv)
        return opencl_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                             "its driver takes no SPIR-V, only OpenCL C");
    uint32_t version = accel_spirv_word(&spirv, ACCEL_SPIRV_VERSION_AT);
    if (version > device->newest_spirv)
        return opencl_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                             "it is SPIR-V %u.%u, and the driver takes 1.%u at most", version >> 16,
                             version >> 8 & 0xff, device->newest_spirv >> 8 & 0xff);
    return ACCEL_OK;
}
