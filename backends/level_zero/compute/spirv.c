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

static const char *misfit(const accel_spirv *spirv)
{
    accel_spirv_op op = accel_spirv_start(spirv);
    while (accel_spirv_next(&op)) {
        if (op.opcode == ACCEL_SPIRV_OP_ENTRY_POINT && accel_spirv_operand(&op, 1) != MODEL_KERNEL)
            return "it is SPIR-V for Vulkan or OpenGL, with shaders and not kernels";
    }
    op = accel_spirv_start(spirv);
    return accel_spirv_seek(&op, ACCEL_SPIRV_OP_MEMORY_MODEL, 1, ADDRESSING_PHYSICAL_64)
               ? NULL
               : "it is SPIR-V without 64-bit addresses; compile it for spir64";
}

accel_status lz_inspect_spirv(const uint8_t *bytes, size_t size, accel_spirv *out_spirv,
                              const char **out_why)
{
    size_t damage_at;
    accel_status status = accel_spirv_open(bytes, size, LZ_MAX_SPIRV_IDS, out_spirv, &damage_at);
    if (status != ACCEL_OK) {
        *out_why = status == ACCEL_ERROR_BAD_FORMAT ? "the SPIR-V is cut short or damaged"
                                                    : "out of memory";
        return status;
    }
    *out_why = misfit(out_spirv);
    return *out_why ? ACCEL_ERROR_INCOMPATIBLE : ACCEL_OK;
}

/* Finds a number, vector or pointer type. For any other, the opcode is 0. */
static accel_spirv_op find_type(const accel_spirv *spirv, uint32_t id)
{
    for (accel_spirv_op op = accel_spirv_start(spirv);
         accel_spirv_next(&op) && op.opcode != ACCEL_SPIRV_OP_FUNCTION;) {
        bool is_known = op.opcode == OP_TYPE_INT || op.opcode == OP_TYPE_FLOAT ||
                        op.opcode == OP_TYPE_VECTOR || op.opcode == OP_TYPE_POINTER;
        if (is_known && accel_spirv_operand(&op, 1) == id)
            return op;
    }
    return accel_spirv_start(spirv);
}

static uint32_t scalar_bytes(const accel_spirv_op *type)
{
    return type->opcode == OP_TYPE_INT || type->opcode == OP_TYPE_FLOAT
               ? accel_spirv_operand(type, 2) / 8
               : 0;
}

static void add_parameter(lz_signature *signature, const accel_spirv_op *type)
{
    bool is_pointer =
        type->opcode == OP_TYPE_POINTER && accel_spirv_operand(type, 2) != STORAGE_FUNCTION;
    uint32_t bytes = is_pointer ? sizeof(uint64_t) : scalar_bytes(type);
    if (type->opcode == OP_TYPE_VECTOR) {
        accel_spirv_op element = find_type(type->spirv, accel_spirv_operand(type, 2));
        bytes = scalar_bytes(&element) *
                (accel_spirv_operand(type, 3) == 3 ? 4 : accel_spirv_operand(type, 3));
    }
    signature->ends_in_local = is_pointer && accel_spirv_operand(type, 2) == STORAGE_WORKGROUP;
    signature->local_count += signature->ends_in_local;
    if (signature->count < ACCEL_MAX_ARGUMENTS) {
        signature->bytes[signature->count] = bytes;
        /* A pointer can be given as a value too, which is how to pass NULL. */
        signature->kinds[signature->count] =
            is_pointer ? ACCEL_PARAMETER_ANY : ACCEL_PARAMETER_VALUE;
    }
    signature->count++;
}

static bool is_named(const accel_spirv_op *entry, const char *name)
{
    size_t bytes = strlen(name) + 1;
    return entry->words > 3 && bytes <= (entry->words - 3) * sizeof(uint32_t) &&
           memcmp(entry->spirv->bytes + (entry->at + 3) * sizeof(uint32_t), name, bytes) == 0;
}

bool lz_read_signature(const accel_spirv *spirv, const char *name, lz_signature *out_signature)
{
    accel_spirv_op op = accel_spirv_start(spirv);
    do {
        if (!accel_spirv_seek(&op, ACCEL_SPIRV_OP_ENTRY_POINT, 1, MODEL_KERNEL))
            return false;
    } while (!is_named(&op, name));
    if (!accel_spirv_seek(&op, ACCEL_SPIRV_OP_FUNCTION, 2, accel_spirv_operand(&op, 2)))
        return false;
    *out_signature = (lz_signature){0};
    while (accel_spirv_next(&op) && op.opcode != OP_LABEL &&
           op.opcode != ACCEL_SPIRV_OP_FUNCTION_END &&
           out_signature->count <= ACCEL_MAX_ARGUMENTS + 1) {
        if (op.opcode != OP_FUNCTION_PARAMETER)
            continue;
        accel_spirv_op type = find_type(spirv, accel_spirv_operand(&op, 1));
        add_parameter(out_signature, &type);
    }
    return true;
}
