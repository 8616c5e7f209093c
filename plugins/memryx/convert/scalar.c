/* The definition of the conversions, with no branch on a value. */
#include "convert.h"

#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The conversions are written for little-endian processors."
#endif

#define UNROLLED _Pragma("GCC unroll 8")

static inline uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint32_t to_bf16(float value)
{
    return (bits_of(value) + 0x8000) >> 16;
}

static inline void store_bf16(float *value, uint32_t bf16)
{
    uint32_t bits = bf16 << 16;
    memcpy(value, &bits, sizeof bits);
}

/* A value 256 or more times smaller than the block's largest becomes zero. MxAccl 1.0 shifts by
 * the whole difference, which the processor wraps, and so turns 0.0 beside 100.0 into 2.0. */
static inline uint32_t encode_value(uint32_t bf16, uint32_t exponent)
{
    uint32_t shift = (exponent - (bf16 & 0x7f80)) >> 7;
    uint32_t magnitude = ((((bf16 | 0x80) & 0xff) << 1 >> (shift & 7)) + 1) >> 1;
    return (magnitude | (bf16 >> 7 & 0x100)) & -(uint32_t)(shift < 8);
}

static inline void encode_block(const float *values, uint8_t *packed, size_t count)
{
    uint32_t halves[GBF80_VALUES] = {0};
    uint32_t exponent = 0;
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        halves[i] = to_bf16(values[i]);
        exponent = (halves[i] & 0x7f80) > exponent ? halves[i] & 0x7f80 : exponent;
    }
    uint64_t low = 0;
    uint16_t high = (uint16_t)(exponent << 1);
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        uint32_t code = encode_value(halves[i], exponent);
        low |= (uint64_t)code << 9 * i;
        high |= i == 7 ? code >> 1 : 0;
    }
    memcpy(packed, &low, sizeof low);
    memcpy(packed + sizeof low, &high, sizeof high);
}

/* Converting the magnitude normalises it. What is too small for a float32's exponent becomes 0. */
static inline void decode_block(const uint8_t *packed, float *values, size_t count)
{
    int32_t offset = (packed[9] - GBF80_BIAS) * 128;
    UNROLLED
    for (size_t i = 0; i < count; i++) {
        uint16_t pair;
        memcpy(&pair, packed + i, sizeof pair);
        int32_t magnitude = pair >> i & 0xff;
        int32_t scaled = (int32_t)(bits_of((float)magnitude) >> 16) + offset;
        scaled = scaled > 0 ? scaled : 0;
        store_bf16(values + i, (uint32_t)(scaled & -(magnitude != 0)) | (pair << (7 - i) & 0x8000));
    }
}

static void encode_gbf80(const float *values, uint8_t *packed, size_t pixels, size_t channels)
{
    size_t rest = channels % GBF80_VALUES;
    for (; pixels; pixels--) {
        for (size_t i = channels / GBF80_VALUES; i; i--) {
            encode_block(values, packed, GBF80_VALUES);
            values += GBF80_VALUES;
            packed += GBF80_BYTES;
        }
        if (rest) {
            encode_block(values, packed, rest);
            values += rest;
            packed += GBF80_BYTES;
        }
    }
}

static void decode_gbf80(const uint8_t *packed, float *values, size_t pixels, size_t channels)
{
    for (; pixels; pixels--, values += channels) {
        size_t channel = 0;
        for (; channel + GBF80_VALUES <= channels; channel += GBF80_VALUES, packed += GBF80_BYTES)
            decode_block(packed, values + channel, GBF80_VALUES);
        if (channel < channels) {
            decode_block(packed, values + channel, channels % GBF80_VALUES);
            packed += GBF80_BYTES;
        }
    }
}

static void encode_bf16(const float *values, uint16_t *packed, size_t count)
{
    for (size_t i = 0; i < count; i++)
        packed[i] = (uint16_t)to_bf16(values[i]);
}

static void decode_bf16(const uint16_t *packed, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        store_bf16(values + i, packed[i]);
}

const memryx_converter memryx_scalar = {"scalar", encode_gbf80, decode_gbf80, encode_bf16,
                                        decode_bf16};

const memryx_converter *memryx_best_converter(void)
{
    const memryx_converter *vector = memryx_avx2() ? memryx_avx2() : memryx_neon();
    return vector ? vector : &memryx_scalar;
}
