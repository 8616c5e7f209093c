/* Walks SPIR-V in memory, for a plugin whose driver takes it: compilers may end the process on a
 * module that is cut short. This part of the plugin kit is inline and needs no library;
 * <accel/sdk/spirv.h> has the rest. */
#ifndef ACCEL_PLUGIN_SPIRV_H
#define ACCEL_PLUGIN_SPIRV_H

#include <accel/plugin.h>
#include <stdlib.h>
#include <string.h>

/* The words of the header, and the opcodes that show whether a module is whole. */
enum {
    ACCEL_SPIRV_VERSION_AT = 1,
    ACCEL_SPIRV_BOUND_AT = 3,
    ACCEL_SPIRV_HEADER_WORDS = 5,

    ACCEL_SPIRV_OP_MEMORY_MODEL = 14,
    ACCEL_SPIRV_OP_ENTRY_POINT = 15,
    ACCEL_SPIRV_OP_FUNCTION = 54,
    ACCEL_SPIRV_OP_FUNCTION_END = 56,
    ACCEL_SPIRV_OP_FUNCTION_CALL = 57,
};

/* Whole words, in this machine's order, at any alignment. It points into the caller's bytes. */
typedef struct accel_spirv {
    const uint8_t *bytes;
    size_t word_count;
} accel_spirv;

/* One instruction. */
typedef struct accel_spirv_op {
    const accel_spirv *spirv;
    size_t at; /* in words */
    uint32_t words;
    uint32_t opcode;
} accel_spirv_op;

/* at must be below word_count. */
static inline uint32_t accel_spirv_word(const accel_spirv *spirv, size_t at)
{
    uint32_t word;
    memcpy(&word, spirv->bytes + at * sizeof word, sizeof word);
    return word;
}

static inline bool accel_is_spirv(const void *bytes, size_t size_bytes)
{
    const uint32_t magic = 0x07230203;
    return size_bytes >= sizeof magic && memcmp(bytes, &magic, sizeof magic) == 0;
}

/* The place before the first instruction. */
static inline accel_spirv_op accel_spirv_start(const accel_spirv *spirv)
{
    accel_spirv_op op = {spirv, ACCEL_SPIRV_HEADER_WORDS, 0, 0};
    return op;
}

/* False at the end, or at an instruction that does not fit. */
static inline bool accel_spirv_next(accel_spirv_op *op)
{
    op->at += op->words;
    if (op->at >= op->spirv->word_count)
        return false;
    uint32_t first = accel_spirv_word(op->spirv, op->at);
    op->words = first >> 16;
    op->opcode = first & 0xffff;
    return op->words > 0 && op->words <= op->spirv->word_count - op->at;
}

/* Counted from 1. Zero, which is no id, past the instruction's end. */
static inline uint32_t accel_spirv_operand(const accel_spirv_op *op, uint32_t position)
{
    return position < op->words ? accel_spirv_word(op->spirv, op->at + position) : 0;
}

/* Moves on to the next such instruction that has the value at that position. */
static inline bool accel_spirv_seek(accel_spirv_op *op, uint32_t opcode, uint32_t position,
                                    uint32_t value)
{
    while (accel_spirv_next(op))
        if (op->opcode == opcode && accel_spirv_operand(op, position) == value)
            return true;
    return false;
}

/* For accel_spirv_open. A module has no length of its own, so one that is cut between two functions
 * shows only by naming one that it lacks. Leaves op where it stopped. */
static inline bool accel_spirv_is_whole(accel_spirv_op *op, bool *is_function, uint32_t bound)
{
    bool is_closed = false;
    while (accel_spirv_next(op)) {
        if (op->opcode == ACCEL_SPIRV_OP_FUNCTION) {
            uint32_t id = accel_spirv_operand(op, 2);
            if (id == 0 || id >= bound)
                return false;
            is_function[id] = true;
        }
        if (op->opcode == ACCEL_SPIRV_OP_FUNCTION || op->opcode == ACCEL_SPIRV_OP_FUNCTION_END)
            is_closed = op->opcode == ACCEL_SPIRV_OP_FUNCTION_END;
    }
    if (op->at != op->spirv->word_count || !is_closed)
        return false;
    for (*op = accel_spirv_start(op->spirv); accel_spirv_next(op);) {
        bool is_entry = op->opcode == ACCEL_SPIRV_OP_ENTRY_POINT;
        uint32_t named = accel_spirv_operand(op, is_entry ? 2 : 3);
        if ((is_entry || op->opcode == ACCEL_SPIRV_OP_FUNCTION_CALL) &&
            (named >= bound || !is_function[named]))
            return false;
    }
    return true;
}

/* Checks that untrusted bytes are a whole module, with no more than max_ids ids; it takes a byte of
 * memory for each. Gives OUT_OF_MEMORY, or BAD_FORMAT and the byte that shows it, with no message.
 */
static inline accel_status accel_spirv_open(const void *bytes, size_t size_bytes, uint32_t max_ids,
                                            accel_spirv *out_spirv, size_t *out_damage_at)
{
    out_spirv->bytes = (const uint8_t *)bytes;
    out_spirv->word_count = size_bytes / sizeof(uint32_t);
    *out_damage_at = 0;
    if (out_spirv->word_count <= ACCEL_SPIRV_HEADER_WORDS || !accel_is_spirv(bytes, size_bytes))
        return ACCEL_ERROR_BAD_FORMAT;
    uint32_t bound = accel_spirv_word(out_spirv, ACCEL_SPIRV_BOUND_AT);
    if (bound == 0 || bound > max_ids)
        return ACCEL_ERROR_BAD_FORMAT;
    bool *is_function = (bool *)calloc(bound, sizeof *is_function);
    if (!is_function)
        return ACCEL_ERROR_OUT_OF_MEMORY;
    accel_spirv_op op = accel_spirv_start(out_spirv);
    bool whole =
        accel_spirv_is_whole(&op, is_function, bound) && size_bytes % sizeof(uint32_t) == 0;
    free(is_function);
    *out_damage_at = op.at * sizeof(uint32_t);
    return whole ? ACCEL_OK : ACCEL_ERROR_BAD_FORMAT;
}

#endif
