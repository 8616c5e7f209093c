/* Checks a SPIR-V module before a driver sees it. The translator that most drivers use ends the
 * process when a module is cut short or is meant for Vulkan. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAGIC = 0x07230203,
    HEADER_WORDS = 5,
    MAX_ID_BOUND = 0x3fffff, /* the specification's universal limit */
    OP_MEMORY_MODEL = 14,
    OP_ENTRY_POINT = 15,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_FUNCTION_CALL = 57,
    ADDRESSING_PHYSICAL_32 = 1,
    ADDRESSING_PHYSICAL_64 = 2,
};

enum {
    NAMED = 1,
    DEFINED = 2,
};

bool opencl_is_spirv(const void *image, size_t bytes)
{
    return bytes >= sizeof(uint32_t) && *(const uint32_t *)image == MAGIC;
}

/* A module has no length of its own, but it ends with a function, and has all that it names.
 * functions has a zeroed byte for each id. */
static bool is_whole(const uint32_t *words, size_t count, uint8_t *functions, uint32_t bound,
                     uint32_t *out_addressing)
{
    bool is_closed = false;
    for (size_t at = HEADER_WORDS, length; at < count; at += length) {
        uint32_t opcode = words[at] & 0xffff;
        length = words[at] >> 16;
        if (length == 0 || length > count - at)
            return false;
        if (opcode == OP_MEMORY_MODEL && length > 1)
            *out_addressing = words[at + 1];
        if (opcode == OP_FUNCTION || opcode == OP_FUNCTION_END)
            is_closed = opcode == OP_FUNCTION_END;
        if (opcode != OP_ENTRY_POINT && opcode != OP_FUNCTION && opcode != OP_FUNCTION_CALL)
            continue;
        size_t operand = opcode == OP_FUNCTION_CALL ? 3 : 2;
        if (operand >= length || words[at + operand] >= bound)
            return false;
        functions[words[at + operand]] |= opcode == OP_FUNCTION ? DEFINED : NAMED;
    }
    return is_closed && !memchr(functions, NAMED, bound);
}

accel_status opencl_check_spirv(const opencl_opened *device, const uint32_t *words, size_t bytes)
{
    size_t count = bytes / sizeof *words;
    uint32_t bound = count > HEADER_WORDS && bytes % sizeof *words == 0 ? words[3] : 0;
    uint32_t addressing = 0;
    bool is_sound = bound > 0 && bound <= MAX_ID_BOUND;
    if (is_sound) {
        uint8_t *functions = calloc(bound, 1);
        if (!functions)
            return opencl_fail_memory(device);
        is_sound = is_whole(words, count, functions, bound, &addressing);
        free(functions);
    }
    if (!is_sound)
        return opencl_refuse(device, ACCEL_ERROR_BAD_FORMAT, "the SPIR-V is truncated or damaged");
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
    if (words[1] > device->newest_spirv)
        return opencl_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                             "it is SPIR-V %u.%u, and the driver takes 1.%u at most",
                             words[1] >> 16, words[1] >> 8 & 0xff,
                             device->newest_spirv >> 8 & 0xff);
    return ACCEL_OK;
}
