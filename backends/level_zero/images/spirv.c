#include "spirv.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAGIC = 0x07230203,
    HEADER_WORDS = 5,
    BOUND_AT = 3,
    MAX_BOUND = 1 << 26,
};

static uint32_t word_at(const lz_spirv *spirv, size_t at)
{
    uint32_t word;
    memcpy(&word, spirv->bytes + at * sizeof word, sizeof word);
    return word;
}

uint32_t lz_operand(const lz_instruction *op, uint32_t position)
{
    return position < op->words ? word_at(op->spirv, op->at + position) : 0;
}

lz_instruction lz_before_first(const lz_spirv *spirv)
{
    return (lz_instruction){.spirv = spirv, .at = HEADER_WORDS};
}

bool lz_advance(lz_instruction *op)
{
    op->at += op->words;
    if (op->at >= op->spirv->word_count)
        return false;
    uint32_t first = word_at(op->spirv, op->at);
    op->words = first >> 16;
    op->opcode = first & 0xffff;
    return op->words > 0 && op->words <= op->spirv->word_count - op->at;
}

bool lz_seek(lz_instruction *op, uint32_t opcode, uint32_t position, uint32_t id)
{
    while (lz_advance(op)) {
        if (op->opcode == opcode && lz_operand(op, position) == id)
            return true;
    }
    return false;
}

bool lz_is_spirv(const uint8_t *bytes, size_t size)
{
    return size >= sizeof(uint32_t) && word_at(&(lz_spirv){bytes, 1}, 0) == MAGIC;
}

/* A module that is cut between two functions shows only by naming one that it lacks. Leaves op
 * where it stopped. */
static bool is_whole(lz_instruction *op, bool *is_function, uint32_t bound)
{
    bool in_function = false;
    bool has_function = false;
    while (lz_advance(op)) {
        if (op->opcode == LZ_OP_FUNCTION && lz_operand(op, 2) < bound)
            is_function[lz_operand(op, 2)] = has_function = in_function = true;
        in_function &= op->opcode != LZ_OP_FUNCTION_END;
    }
    if (op->at != op->spirv->word_count || in_function || !has_function)
        return false;
    for (*op = lz_before_first(op->spirv); lz_advance(op);) {
        uint32_t named = lz_operand(op, op->opcode == LZ_OP_ENTRY_POINT ? 2 : 3);
        if ((op->opcode == LZ_OP_ENTRY_POINT || op->opcode == LZ_OP_FUNCTION_CALL) &&
            (named >= bound || !is_function[named]))
            return false;
    }
    return true;
}

accel_status lz_open_spirv(const uint8_t *bytes, size_t size, lz_spirv *out_spirv,
                           size_t *out_damage_at)
{
    *out_spirv = (lz_spirv){bytes, size / sizeof(uint32_t)};
    *out_damage_at = 0;
    if (out_spirv->word_count <= HEADER_WORDS || !lz_is_spirv(bytes, size))
        return ACCEL_ERROR_BAD_FORMAT;
    uint32_t bound = word_at(out_spirv, BOUND_AT);
    if (bound == 0 || bound > MAX_BOUND)
        return ACCEL_ERROR_BAD_FORMAT;
    bool *is_function = calloc(bound, sizeof *is_function);
    if (!is_function)
        return ACCEL_ERROR_OUT_OF_MEMORY;
    lz_instruction op = lz_before_first(out_spirv);
    bool whole = is_whole(&op, is_function, bound) && size % sizeof(uint32_t) == 0;
    free(is_function);
    *out_damage_at = op.at * sizeof(uint32_t);
    return whole ? ACCEL_OK : ACCEL_ERROR_BAD_FORMAT;
}
