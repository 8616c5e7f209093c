/* The copy engine's commands, as Xe2 has them. Each moves a rectangle of rows. */
#include "xe.h"

#include <string.h>

enum {
    COLOR_FILL = 0x44,
    COPY = 0x5a,
    BYTE_FILL = 0x5b,
};

/* Widths, heights and pitches are stored less one. */
static uint32_t row_count(const uint32_t *words)
{
    bool is_linear = bits(words[0], 17, 2) == 0;
    return is_linear ? 1 : words[2] + 1;
}

static void copy(uint32_t vm, const uint32_t *words)
{
    size_t unit_bytes = bits(words[0], 19, 1) ? 256 : 1;
    for (uint64_t row = 0; row < row_count(words); row++)
        memmove(translate(vm, quad(words + 7) + row * (words[4] + 1)),
                translate(vm, quad(words + 5) + row * (words[3] + 1)), (words[1] + 1) * unit_bytes);
}

static void fill_bytes(uint32_t vm, const uint32_t *words)
{
    for (uint64_t row = 0; row < row_count(words); row++)
        memset(translate(vm, quad(words + 4) + row * (words[3] + 1)), (int)bits(words[6], 24, 8),
               words[1] + 1);
}

static void fill_color(uint32_t vm, const uint32_t *words)
{
    static const size_t depths[8] = {1, 2, 4, 8, 12, 16};
    size_t pixel_bytes = depths[bits(words[0], 19, 3)];
    for (uint64_t row = 0; row < bits(words[3], 16, 16); row++) {
        char *pixels = translate(vm, quad(words + 4) + row * (bits(words[1], 0, 18) + 1));
        for (size_t x = 0; x < bits(words[3], 0, 16); x++)
            memcpy(pixels + x * pixel_bytes, words + 7, pixel_bytes);
    }
}

void run_copy_command(uint32_t vm, const uint32_t *words)
{
    uint32_t opcode = bits(words[0], 22, 7);
    if (opcode == COPY)
        copy(vm, words);
    else if (opcode == BYTE_FILL)
        fill_bytes(vm, words);
    else if (opcode == COLOR_FILL)
        fill_color(vm, words);
    else
        sim_violation("the copy engine does not know command %#x", opcode);
}
