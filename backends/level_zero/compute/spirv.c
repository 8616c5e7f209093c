/* What SPIR-V is for, and the parameters of its kernels, of which Level Zero tells only how many
 * there are. */
#include "image.h"

#include <string.h>

enum {
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_POINTER = 32,
    OP_FUNCTION_PARAMETER = 55,
    OP_LABEL = 248,

    ADDRESSING_PHYSICAL_64 = 2,
    MODEL_KERNEL = 6,
    STORAGE_WORKGROUP = 4,
    STORAGE_FUNCTION = 7, /* how a struct is passed by value */
};

static const char *misfit(const lz_spirv *spirv)
{
    lz_instruction op = lz_before_first(spirv);
    while (lz_advance(&op)) {
        if (op.opcode == LZ_OP_ENTRY_POINT && lz_operand(&op, 1) != MODEL_KERNEL)
            return "it is SPIR-V for Vulkan or OpenGL, with shaders and not kernels";
    }
    op = lz_before_first(spirv);
    return lz_seek(&op, LZ_OP_MEMORY_MODEL, 1, ADDRESSING_PHYSICAL_64)
               ? NULL
               : "it is SPIR-V without 64-bit addresses; compile it for spir64";
}

accel_status lz_inspect_spirv(const uint8_t *bytes, size_t size, lz_spirv *out_spirv,
                              const char **out_why)
{
    size_t damage_at;
    accel_status status = lz_open_spirv(bytes, size, out_spirv, &damage_at);
    if (status != ACCEL_OK) {
        *out_why = status == ACCEL_ERROR_BAD_FORMAT ? "the SPIR-V is cut short or damaged"
                                                    : "out of memory";
        return status;
    }
    *out_why = misfit(out_spirv);
    return *out_why ? ACCEL_ERROR_INCOMPATIBLE : ACCEL_OK;
}

/* Finds a number, vector or pointer type. For any other, the opcode is 0. */
static lz_instruction find_type(const lz_spirv *spirv, uint32_t id)
{
    for (lz_instruction op = lz_before_first(spirv);
         lz_advance(&op) && op.opcode != LZ_OP_FUNCTION;) {
        bool is_known = op.opcode == OP_TYPE_INT || op.opcode == OP_TYPE_FLOAT ||
                        op.opcode == OP_TYPE_VECTOR || op.opcode == OP_TYPE_POINTER;
        if (is_known && lz_operand(&op, 1) == id)
            return op;
    }
    return lz_before_first(spirv);
}

static uint32_t scalar_bytes(const lz_instruction *type)
{
    return type->opcode == OP_TYPE_INT || type->opcode == OP_TYPE_FLOAT ? lz_operand(type, 2) / 8
                                                                        : 0;
}

static void add_parameter(lz_signature *signature, const lz_instruction *type)
{
    bool is_pointer = type->opcode == OP_TYPE_POINTER && lz_operand(type, 2) != STORAGE_FUNCTION;
    uint32_t bytes = is_pointer ? sizeof(uint64_t) : scalar_bytes(type);
    if (type->opcode == OP_TYPE_VECTOR) {
        lz_instruction element = find_type(type->spirv, lz_operand(type, 2));
        bytes = scalar_bytes(&element) * (lz_operand(type, 3) == 3 ? 4 : lz_operand(type, 3));
    }
    signature->ends_in_local = is_pointer && lz_operand(type, 2) == STORAGE_WORKGROUP;
    signature->local_count += signature->ends_in_local;
    if (signature->count < ACCEL_MAX_ARGUMENTS) {
        signature->bytes[signature->count] = bytes;
        /* A pointer can be given as a value too, which is how to pass NULL. */
        signature->kinds[signature->count] =
            is_pointer ? ACCEL_PARAMETER_ANY : ACCEL_PARAMETER_VALUE;
    }
    signature->count++;
}

static bool is_named(const lz_instruction *entry, const char *name)
{
    size_t bytes = strlen(name) + 1;
    return entry->words > 3 && bytes <= (entry->words - 3) * sizeof(uint32_t) &&
           memcmp(entry->spirv->bytes + (entry->at + 3) * sizeof(uint32_t), name, bytes) == 0;
}

bool lz_read_signature(const lz_spirv *spirv, const char *name, lz_signature *out_signature)
{
    lz_instruction op = lz_before_first(spirv);
    do {
        if (!lz_seek(&op, LZ_OP_ENTRY_POINT, 1, MODEL_KERNEL))
            return false;
    } while (!is_named(&op, name));
    if (!lz_seek(&op, LZ_OP_FUNCTION, 2, lz_operand(&op, 2)))
        return false;
    *out_signature = (lz_signature){0};
    while (lz_advance(&op) && op.opcode != OP_LABEL && op.opcode != LZ_OP_FUNCTION_END &&
           out_signature->count <= ACCEL_MAX_ARGUMENTS + 1) {
        if (op.opcode != OP_FUNCTION_PARAMETER)
            continue;
        lz_instruction type = find_type(spirv, lz_operand(&op, 1));
        add_parameter(out_signature, &type);
    }
    return true;
}
