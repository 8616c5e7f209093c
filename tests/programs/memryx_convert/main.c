/* Seeded properties of the GBF80 and BF16 conversions. The scalar code is held to the format's
 * arithmetic, and the best converter here to the scalar code's bits; it prints that one's name.
 * It uses only libc, so that it can be built for another processor. */
#include "convert.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ROUNDS = 4000,
    ROOM = 1 << 16,
};

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static uint32_t random_bits(void)
{
    static uint64_t state = 5;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

/* Buffer number which, of exactly this size: an unmapped page follows it. */
static void *fenced(int which, size_t bytes)
{
    static uint8_t *pages[3];
    if (!pages[which]) {
        pages[which] = mmap(NULL, (size_t)2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(mprotect(pages[which], ROOM, PROT_READ | PROT_WRITE) == 0);
    }
    return memset(pages[which] + ROOM - bytes, 0x55 + which, bytes);
}

/* Any bits; or values of like size, with zeros, ties and the ends of the range among them. */
static float *random_values(size_t count)
{
    static const uint32_t edges[] = {0,          0x80000000, 0x7f800000, 0x7fc00000, 0xffffffff,
                                     0x7f7fffff, 0x00000001, 0x007f8000, 0x3f7f8000, 0x3f807fff};
    float *values = fenced(0, count * sizeof *values);
    uint32_t kind = random_bits() % 4;
    uint32_t lowest = random_bits() % 256;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = random_bits();
        if (kind)
            bits = (bits & 0x807fffff) | (lowest + random_bits() % 11) % 256 << 23;
        if (kind == 1 && random_bits() % 3 == 0)
            bits = edges[random_bits() % (sizeof edges / sizeof *edges)];
        memcpy(&values[i], &bits, sizeof bits);
    }
    return values;
}

static void *random_bytes(size_t count)
{
    uint8_t *bytes = fenced(0, count);
    for (size_t i = 0; i < count; i++)
        bytes[i] = random_bits() % 4 ? (uint8_t)random_bits() : 0;
    return bytes;
}

static void compare(const memryx_converter *best, size_t pixels, size_t channels)
{
    size_t count = pixels * channels;
    size_t bytes = pixels * gbf80_pixel_bytes(channels);
    void *ours, *expected;
#define BOTH(function, input, output_bytes, ...)                                                   \
    best->function(input, ours = fenced(1, output_bytes), __VA_ARGS__);                            \
    memryx_scalar.function(input, expected = fenced(2, output_bytes), __VA_ARGS__);                \
    CHECK(memcmp(ours, expected, output_bytes) == 0)
    const float *values = random_values(count);
    BOTH(encode_gbf80, values, bytes, pixels, channels);
    BOTH(encode_bf16, values, 2 * count, count);
    const uint8_t *blocks = random_bytes(bytes);
    BOTH(decode_gbf80, blocks, 4 * count, pixels, channels);
    const uint16_t *halves = random_bytes(2 * count);
    BOTH(decode_bf16, halves, 4 * count, count);
}

static void check_arithmetic(void)
{
    uint8_t *block = random_bytes(GBF80_BYTES);
    block[9] = (uint8_t)(8 + random_bits() % 247);
    float values[GBF80_VALUES];
    memryx_scalar.decode_gbf80(block, values, 1, GBF80_VALUES);
    for (int i = 0; i < GBF80_VALUES; i++) {
        int code = (block[i] | block[i + 1] << 8) >> i;
        CHECK(values[i] == ldexp(code & 0x100 ? -(code & 0xff) : code & 0xff, block[9] - 134));
    }

    float back[GBF80_VALUES];
    float largest = 0;
    for (int i = 0; i < GBF80_VALUES; i++) {
        values[i] = ldexpf((float)(int32_t)random_bits(), -(int)(random_bits() % 48));
        largest = fmaxf(largest, fabsf(values[i]));
    }
    memryx_scalar.encode_gbf80(values, block, 1, GBF80_VALUES);
    memryx_scalar.decode_gbf80(block, back, 1, GBF80_VALUES);
    for (int i = 0; i < GBF80_VALUES; i++)
        CHECK(fabsf(back[i] - values[i]) <= largest / 127);
}

static void check_known_values(void)
{
    uint8_t block[GBF80_BYTES];
    memryx_scalar.encode_gbf80((const float[]){1, 2, 3}, block, 1, 3);
    CHECK(memcmp(block, "\x40\0\x01\x03\0\0\0\0\0\x80", sizeof block) == 0); /* from MxAccl */

    float back[2];
    for (int large = 0; large <= 100; large += 100) {
        memryx_scalar.encode_gbf80((const float[]){0, (float)large}, block, 1, 2);
        memryx_scalar.decode_gbf80(block, back, 1, 2);
        CHECK(back[0] == 0 && back[1] == (float)large);
    }

    uint16_t halves[2];
    memryx_scalar.encode_bf16((const float[]){1.00390625f, -1.0039f}, halves, 2);
    memryx_scalar.decode_bf16(halves, back, 2);
    CHECK(back[0] == 1.0078125f && back[1] == -1);
}

int main(void)
{
    const memryx_converter *best = memryx_best_converter();
    check_known_values();
    for (size_t round = 0; round < ROUNDS; round++) {
        check_arithmetic();
        compare(best, random_bits() % 40, 1 + round % 41);
    }
    puts(best->name);
    return 0;
}
