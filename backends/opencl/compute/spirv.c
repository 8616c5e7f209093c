/* Checks a SPIR-V module before a driver sees it. The translator that most drivers use ends the
 * process when a module is cut short or is meant for Vulkan. */
#include "compute.h"

enum {
    MAX_IDS = 0x3fffff, /* the specification's universal limit */
    ADDRESSING_PHYSICAL_32 = 1,
    ADDRESSING_PHYSICAL_64 = 2,
};

static uint32_t addressing_of(const accel_spirv *spirv)
{
    for (accel_spirv_op op = accel_spirv_start(spirv); accel_spirv_next(&op);)
        if (op.opcode == ACCEL_SPIRV_OP_MEMORY_MODEL)
            return accel_spirv_operand(&op, 1);
    return 0;
}

accel_status opencl_check_spirv(const opencl_opened *device, const void *image, size_t bytes)
{
    accel_spirv spirv;
    size_t damage_at;
    accel_status status = accel_spirv_open(image, bytes, MAX_IDS, &spirv, &damage_at);
    if (status == ACCEL_ERROR_OUT_OF_MEMORY)
        return opencl_fail_memory(device);
    if (status != ACCEL_OK)
        return opencl_refuse(device, status, "the SPIR-V is truncated or damaged");
    uint32_t addressing = addressing_of(&spirv);
    if (addressing != ADDRESSING_PHYSICAL_32 && addressing != ADDRESSING_PHYSICAL_64)
        return opencl_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                             "the SPIR-V is for a graphics API, not for OpenCL");
    int bits = addressing == ADDRESSING_PHYSICAL_32 ? 32 : 64;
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
