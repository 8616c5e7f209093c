/* Walks SPIR-V in memory. Intel's compiler may end the process on a module that is cut short. */
#ifndef LZ_SPIRV_H
#define LZ_SPIRV_H

#include <accel/plugin.h>

enum {
    LZ_OP_MEMORY_MODEL = 14,
    LZ_OP_ENTRY_POINT = 15,
    LZ_OP_FUNCTION = 54,
    LZ_OP_FUNCTION_END = 56,
    LZ_OP_FUNCTION_CALL = 57,
};

/* Whole words, in this machine's order, at any alignment. */
typedef struct lz_spirv {
    const uint8_t *bytes;
    size_t word_count;
} lz_spirv;

typedef struct lz_instruction {
    const lz_spirv *spirv;
    size_t at;
    uint32_t words;
    uint32_t opcode;
} lz_instruction;

bool lz_is_spirv(const uint8_t *bytes, size_t size);

/* Checks that the module is whole. Gives OUT_OF_MEMORY, or BAD_FORMAT and the byte that shows it.
 */
accel_status lz_open_spirv(const uint8_t *bytes, size_t size, lz_spirv *out_spirv,
                           size_t *out_damage_at);

lz_instruction lz_before_first(const lz_spirv *spirv);
/* False at the end, or at an instruction that does not fit. */
bool lz_advance(lz_instruction *op);
/* Moves on to the next such instruction that has the id at that position. */
bool lz_seek(lz_instruction *op, uint32_t opcode, uint32_t position, uint32_t id);
/* Counted from 1. Zero, which is no id, past the instruction's end. */
uint32_t lz_operand(const lz_instruction *op, uint32_t position);

#endif
