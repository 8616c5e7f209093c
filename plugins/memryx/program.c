/* All numbers have 32 bits, but for those marked.
 *
 *     program    length (64); length, weights; count (8), and for each: length, registers
 *     weights    12 bytes; count of chips; for each chip: its number, length, blocks, end mark
 *     registers  the same, with pairs of an address and a value in place of blocks
 *     blocks     count; for each: length, address, and unless the length is 0: data, checksum */
#include "program.h"

enum {
    WORD = 4,
    HEADER_BYTES = 12,
    BLOCK_OVERHEAD_BYTES = 8, /* a block's length is this much more than its data's */
    SETTING_BYTES = 8,
    MAX_CHIP_NUMBERS = 256,
};

static bool are_blocks_whole(memryx_span blocks)
{
    uint64_t count = memryx_take_number(&blocks, WORD);
    if (count > UINT16_MAX) /* libmemx makes room for the count's low 16 bits */
        return false;
    for (; count && blocks.at; count--) {
        uint64_t length = memryx_take_number(&blocks, WORD);
        memryx_take(&blocks, WORD);
        if (length && length < BLOCK_OVERHEAD_BYTES)
            return false;
        /* The last checksum is never read. */
        if (length)
            memryx_take(&blocks, length - BLOCK_OVERHEAD_BYTES + (count > 1 ? WORD : 0));
    }
    return blocks.at;
}

static bool are_settings_whole(memryx_span settings)
{
    return settings.left && settings.left % SETTING_BYTES == 0;
}

/* libmemx indexes its tables with each chip's number. */
static bool has_each_chip(memryx_span section, int64_t chip_count, bool (*is_whole)(memryx_span))
{
    bool seen[MAX_CHIP_NUMBERS] = {0};
    memryx_take(&section, HEADER_BYTES);
    if ((int64_t)memryx_take_number(&section, WORD) != chip_count)
        return false;
    for (int64_t i = 0; i < chip_count; i++) {
        memryx_take(&section, i ? WORD : 0); /* the end mark of the chip before */
        uint8_t chip = (uint8_t)memryx_take_number(&section, WORD);
        if (chip >= chip_count || seen[chip] || !is_whole(memryx_take_counted(&section, WORD)))
            return false;
        seen[chip] = true;
    }
    return true;
}

const char *memryx_check_program(memryx_span program, int64_t chip_count, bool *out_is_present)
{
    *out_is_present = false;
    if (!program.left || (!memryx_take_number(&program, 8) && program.at))
        return NULL;
    memryx_span weights = memryx_take_counted(&program, WORD);
    uint64_t count = memryx_take_number(&program, 1);
    if (!program.at || (count && !has_each_chip(weights, chip_count, are_blocks_whole)))
        return "its weights";
    for (uint64_t i = 0; i < count; i++) {
        memryx_span registers = memryx_take_counted(&program, WORD);
        /* Only the first is ever downloaded. */
        if (!program.at || (i == 0 && !has_each_chip(registers, chip_count, are_settings_whole)))
            return "its register settings";
    }
    *out_is_present = count > 0;
    return NULL;
}
