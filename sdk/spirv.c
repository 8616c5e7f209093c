#include <accel/sdk/spirv.h>

enum {
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_POINTER = 32,
    OP_FUNCTION_PARAMETER = 55,
    OP_LABEL = 248,

    ADDRESSING_PHYSICAL_32 = 1,
    ADDRESSING_PHYSICAL_64 = 2,
    STORAGE_WORKGROUP = 4,
    STORAGE_FUNCTION = 7, /* how a struct is passed by value */
    ENTRY_NAME_AT = 3,
};

int accel_spirv_address_bits(const accel_spirv *spirv)
{
    uint32_t addressing = 0;
    for (accel_spirv_op op = accel_spirv_start(spirv); !addressing && accel_spirv_next(&op);)
        if (op.opcode == ACCEL_SPIRV_OP_MEMORY_MODEL)
            addressing = accel_spirv_operand(&op, 1);
    return addressing == ADDRESSING_PHYSICAL_32   ? 32
           : addressing == ADDRESSING_PHYSICAL_64 ? 64
                                                  : 0;
}

bool accel_spirv_next_entry(accel_spirv_op *op, accel_spirv_entry *out_entry)
{
    do {
        if (!accel_spirv_next(op))
            return false;
    } while (op->opcode != ACCEL_SPIRV_OP_ENTRY_POINT);
    *out_entry = (accel_spirv_entry){accel_spirv_operand(op, 1), accel_spirv_operand(op, 2), ""};
    if (op->words > ENTRY_NAME_AT) {
        const uint8_t *name = op->spirv->bytes + (op->at + ENTRY_NAME_AT) * sizeof(uint32_t);
        if (memchr(name, 0, (op->words - ENTRY_NAME_AT) * sizeof(uint32_t)))
            out_entry->name = (const char *)name;
    }
    return true;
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

static void add_parameter(accel_spirv_signature *signature, const accel_spirv_op *type)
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

bool accel_spirv_read_signature(const accel_spirv *spirv, const char *name,
                                accel_spirv_signature *out_signature)
{
    accel_spirv_op op = accel_spirv_start(spirv);
    accel_spirv_entry entry;
    do {
        if (!accel_spirv_next_entry(&op, &entry))
            return false;
    } while (entry.model != ACCEL_SPIRV_KERNEL || strcmp(entry.name, name) != 0);
    if (!accel_spirv_seek(&op, ACCEL_SPIRV_OP_FUNCTION, 2, entry.function))
        return false;
    *out_signature = (accel_spirv_signature){0};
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

bool accel_spirv_starts_as_shader(const void *head, size_t head_bytes)
{
    enum {
        MEMORY_MODEL_OPENCL = 2
    };
    accel_spirv spirv = {head, head_bytes / sizeof(uint32_t)};
    accel_spirv_op op = accel_spirv_start(&spirv);
    while (accel_is_spirv(head, head_bytes) && accel_spirv_next(&op))
        if (op.opcode == ACCEL_SPIRV_OP_MEMORY_MODEL)
            return accel_spirv_operand(&op, 2) != MEMORY_MODEL_OPENCL;
    return false;
}
