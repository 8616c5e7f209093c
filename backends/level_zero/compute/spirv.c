/* Reads SPIR-V. Intel's compiler may end the process on a module that is cut short, and Level Zero
 * tells only how many parameters a kernel has. */
#include "image.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAGIC = 0x07230203,
    HEADER_WORDS = 5,
    BOUND_AT = 3,
    MAX_BOUND = 1 << 26,

    OP_MEMORY_MODEL = 14,
    OP_ENTRY_POINT = 15,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_POINTER = 32,
    OP_FUNCTION = 54,
    OP_FUNCTION_PARAMETER = 55,
    OP_FUNCTION_END = 56,
    OP_FUNCTION_CALL = 57,
    OP_LABEL = 248,

    ADDRESSING_PHYSICAL_64 = 2,
    MODEL_KERNEL = 6,
    STORAGE_WORKGROUP = 4,
    STORAGE_FUNCTION = 7, /* how a struct is passed by value */
};

typedef struct instruction {
    const lz_spirv *spirv;
    size_t at;
    uint32_t words;
    uint32_t opcode;
} instruction;

static uint32_t word_at(const lz_spirv *spirv, size_t at)
{
    uint32_t word;
    memcpy(&word, spirv->bytes + at * sizeof word, sizeof word);
    return word;
}

/* Counted from 1. Zero, which is no id, past the instruction's end. */
static uint32_t operand(const instruction *op, uint32_t position)
{
    return position < op->words ? word_at(op->spirv, op->at + position) : 0;
}

static instruction before_first(const lz_spirv *spirv)
{
    return (instruction){.spirv = spirv, .at = HEADER_WORDS};
}

/* False at the end, or at an instruction that does not fit. */
static bool advance(instruction *op)
{
    op->at += op->words;
    if (op->at >= op->spirv->word_count)
        return false;
    uint32_t first = word_at(op->spirv, op->at);
    op->words = first >> 16;
    op->opcode = first & 0xffff;
    return op->words > 0 && op->words <= op->spirv->word_count - op->at;
}

/* Moves on to the next such instruction that has the id at that position. */
static bool seek(instruction *op, uint32_t opcode, uint32_t position, uint32_t id)
{
    while (advance(op)) {
        if (op->opcode == opcode && operand(op, position) == id)
            return true;
    }
    return false;
}

bool lz_is_spirv(const uint8_t *bytes, size_t size)
{
    return size >= sizeof(uint32_t) && word_at(&(lz_spirv){bytes, 1}, 0) == MAGIC;
}

/* A module that is cut between two functions shows only by naming one that it lacks. */
static bool is_whole(const lz_spirv *spirv, bool *is_function, uint32_t bound)
{
    instruction op = before_first(spirv);
    bool in_function = false;
    bool has_function = false;
    while (advance(&op)) {
        if (op.opcode == OP_FUNCTION && operand(&op, 2) < bound)
            is_function[operand(&op, 2)] = has_function = in_function = true;
        in_function &= op.opcode != OP_FUNCTION_END;
    }
    if (op.at != spirv->word_count || in_function || !has_function)
        return false;
    for (op = before_first(spirv); advance(&op);) {
        uint32_t named = operand(&op, op.opcode == OP_ENTRY_POINT ? 2 : 3);
        if ((op.opcode == OP_ENTRY_POINT || op.opcode == OP_FUNCTION_CALL) &&
            (named >= bound || !is_function[named]))
            return false;
    }
    return true;
}

static const char *misfit(const lz_spirv *spirv)
{
    instruction op = before_first(spirv);
    while (advance(&op)) {
        if (op.opcode == OP_ENTRY_POINT && operand(&op, 1) != MODEL_KERNEL)
            return "it is SPIR-V for Vulkan or OpenGL, with shaders and not kernels";
    }
    op = before_first(spirv);
    return seek(&op, OP_MEMORY_MODEL, 1, ADDRESSING_PHYSICAL_64)
               ? NULL
               : "it is SPIR-V without 64-bit addresses; compile it for spir64";
}

accel_status lz_inspect_spirv(const uint8_t *bytes, size_t size, lz_spirv *out_spirv,
                              const char **out_why)
{
    const lz_spirv spirv = {bytes, size / sizeof(uint32_t)};
    *out_why = "the SPIR-V is cut short or damaged";
    if (size % sizeof(uint32_t) || spirv.word_count <= HEADER_WORDS || !lz_is_spirv(bytes, size))
        return ACCEL_ERROR_BAD_FORMAT;
    uint32_t bound = word_at(&spirv, BOUND_AT);
    if (bound == 0 || bound > MAX_BOUND)
        return ACCEL_ERROR_BAD_FORMAT;
    bool *is_function = calloc(bound, sizeof *is_function);
    if (!is_function) {
        *out_why = "out of memory";
        return ACCEL_ERROR_OUT_OF_MEMORY;
    }
    bool whole = is_whole(&spirv, is_function, bound);
    free(is_function);
    if (!whole)
        return ACCEL_ERROR_BAD_FORMAT;
    *out_spirv = spirv;
    *out_why = misfit(&spirv);
    return *out_why ? ACCEL_ERROR_INCOMPATIBLE : ACCEL_OK;
}

/* Finds a number, vector or pointer type. For any other, the opcode is 0. */
static instruction find_type(const lz_spirv *spirv, uint32_t id)
{
    for (instruction op = before_first(spirv); advance(&op) && op.opcode != OP_FUNCTION;) {
        bool is_known = op.opcode == OP_TYPE_INT || op.opcode == OP_TYPE_FLOAT ||
                        op.opcode == OP_TYPE_VECTOR || op.opcode == OP_TYPE_POINTER;
        if (is_known && operand(&op, 1) == id)
            return op;
    }
    return before_first(spirv);
}

static uint32_t scalar_bytes(const instruction *type)
{
    return type->opcode == OP_TYPE_INT || type->opcode == OP_TYPE_FLOAT ? operand(type, 2) / 8 : 0;
}

static void add_parameter(lz_signature *signature, const instruction *type)
{
    bool is_pointer = type->opcode == OP_TYPE_POINTER && operand(type, 2) != STORAGE_FUNCTION;
    uint32_t bytes = is_pointer ? sizeof(uint64_t) : scalar_bytes(type);
    if (type->opcode == OP_TYPE_VECTOR) {
        instruction element = find_type(type->spirv, operand(type, 2));
        bytes = scalar_bytes(&element) * (operand(type, 3) == 3 ? 4 : operand(type, 3));
    }
    signature->ends_in_local = is_pointer && operand(type, 2) == STORAGE_WORKGROUP;
    signature->local_count += signature->ends_in_local;
    if (signature->count < ACCEL_MAX_ARGUMENTS) {
        signature->bytes[signature->count] = bytes;
        /* A pointer can be given as a value too, which is how to pass NULL. */
        signature->kinds[signature->count] =
            is_pointer ? ACCEL_PARAMETER_ANY : ACCEL_PARAMETER_VALUE;
    }
    signature->count++;
}

static bool is_named(const instruction *entry, const char *name)
{
    size_t bytes = strlen(name) + 1;
    return entry->words > 3 && bytes <= (entry->words - 3) * sizeof(uint32_t) &&
           memcmp(entry->spirv->bytes + (entry->at + 3) * sizeof(uint32_t), name, bytes) == 0;
}

bool lz_read_signature(const lz_spirv *spirv, const char *name, lz_signature *out_signature)
{
    instruction op = before_first(spirv);
    do {
        if (!seek(&op, OP_ENTRY_POINT, 1, MODEL_KERNEL))
            return false;
    } while (!is_named(&op, name));
    if (!seek(&op, OP_FUNCTION, 2, operand(&op, 2)))
        return false;
    *out_signature = (lz_signature){0};
    while (advance(&op) && op.opcode != OP_LABEL && op.opcode != OP_FUNCTION_END &&
           out_signature->count <= ACCEL_MAX_ARGUMENTS + 1) {
        if (op.opcode != OP_FUNCTION_PARAMETER)
            continue;
        instruction type = find_type(spirv, operand(&op, 1));
        add_parameter(out_signature, &type);
    }
    return true;
}
