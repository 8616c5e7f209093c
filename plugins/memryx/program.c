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

static bool are_blocks_whole(accel_bytes blocks)
{
    uint64_t count = accel_take_little(&blocks, WORD);
    if (count > UINT16_MAX) /* libmemx makes room for the count's low 16 bits */
        return false;
    for (; count && blocks.start; count--) {
        uint64_t length = accel_take_little(&blocks, WORD);
        accel_take(&blocks, WORD);
        if (length && length < BLOCK_OVERHEAD_BYTES)
            return false;
        /* The last checksum is never read. */
        if (length)
            accel_take(&blocks, length - BLOCK_OVERHEAD_BYTES + (count > 1 ? WORD : 0));
    }
    return blocks.start;
}

static bool are_settings_whole(accel_bytes settings)
{
    return settings.size && settings.size % SETTING_BYTES == 0;
}

/* libmemx indexes its tables with each chip's number. */
static bool has_each_chip(accel_bytes section, int64_t chip_count, bool (*is_whole)(accel_bytes))
{
    bool seen[MAX_CHIP_NUMBERS] = {0};
    accel_take(&section, HEADER_BYTES);
    if ((int64_t)accel_take_little(&section, WORD) != chip_count)
        return false;
    for (int64_t i = 0; i < chip_count; i++) {
        accel_take(&section, i ? WORD : 0); /* the end mark of the chip before */
        uint8_t chip = (uint8_t)accel_take_little(&section, WORD);
        if (chip >= chip_count || seen[chip] || !is_whole(memryx_take_counted(&section, WORD)))
            return false;
        seen[chip] = true;
    }
    return true;
}

const char *memryx_check_program(accel_bytes program, int64_t chip_count, bool *out_is_present)
{
    *out_is_present = false;
    if (!program.size || (!accel_take_little(&program, 8) && program.start))
        return NULL;
    accel_bytes weights = memryx_take_counted(&program, WORD);
    uint64_t count = accel_take_little(&program, 1);
    if (!program.start || (count && !has_each_chip(weights, chip_count, are_blocks_whole)))
        return "its weights";
    for (uint64_t i = 0; i < count; i++) {
        accel_bytes registers = memryx_take_counted(&program, WORD);
        /* Only the first is ever downloaded. */
        if (!program.start || (i == 0 && !has_each_chip(registers, chip_count, are_settings_whole)))
            return "its register settings";
    }
    *out_is_present = count > 0;
    return NULL;
}
