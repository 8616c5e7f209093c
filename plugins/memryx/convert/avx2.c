/* The conversions in AVX2. Pixels of up to four channels, as images have, get half a block's lanes
 * each. Only integer arithmetic and exact conversions are used, so no rounding mode matters. */
#include "convert.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__((target("avx2")))
#define BOTH_LANES(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)
#define WORDS(value) _mm256_set1_epi16((short)(value))

enum {
    NARROW = 4,
    Z = -128, /* in a shuffle, a zero byte */
};

AVX2 static inline __m256i load_lanes(const void *low, const void *high)
{
    return _mm256_loadu2_m128i(high, low);
}

/* Each lane of the result has that lane's four values of a and then of b. */
AVX2 static inline __m256i to_bf16(__m256i a, __m256i b)
{
    __m256i half = _mm256_set1_epi32(0x8000);
    return _mm256_packus_epi32(_mm256_srli_epi32(_mm256_add_epi32(a, half), 16),
                               _mm256_srli_epi32(_mm256_add_epi32(b, half), 16));
}

AVX2 static inline __m256i exponents_of(__m256i halves)
{
    return _mm256_and_si256(_mm256_srli_epi16(halves, 7), WORDS(0xff));
}

AVX2 static inline __m256i largest_of_four(__m256i words)
{
    __m256i neighbours = BOTH_LANES(2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13);
    words = _mm256_max_epu16(words, _mm256_shuffle_epi8(words, neighbours));
    return _mm256_max_epu16(words, _mm256_shuffle_epi32(words, 0xb1));
}

/* The nine bits of each value, whose exponent is shifts below its block's. AVX2 cannot shift words
 * by different amounts, so they are multiplied by 2^(7-shift), or by 0 from a shift of 8 on. */
AVX2 static inline __m256i encode_values(__m256i halves, __m256i shifts)
{
    __m256i powers = BOTH_LANES(0, 0, 0, 0, 0, 0, 0, 0, -128, 64, 32, 16, 8, 4, 2, 1);
    __m256i factors = _mm256_shuffle_epi8(powers, _mm256_adds_epu8(shifts, WORDS(0x8078)));
    __m256i whole = _mm256_or_si256(_mm256_and_si256(halves, WORDS(0x7f)), WORDS(0x80));
    __m256i magnitudes = _mm256_mulhrs_epi16(_mm256_mullo_epi16(whole, factors), WORDS(0x100));
    __m256i signs = _mm256_and_si256(_mm256_srli_epi16(halves, 7), WORDS(0x100));
    return _mm256_or_si256(magnitudes, _mm256_sign_epi16(signs, factors));
}

/* One block of each of two pixels. places has 2^i for each value i that exists, and 0 for others.
 */
AVX2 static inline void encode_two(const float *values, size_t channels, uint8_t *packed,
                                   size_t pixel_bytes, __m256i places)
{
    __m256i halves = to_bf16(load_lanes(values, values + channels),
                             load_lanes(values + 4, values + channels + 4));
    __m256i own = _mm256_sign_epi16(exponents_of(halves), places);
    __m256i shared = largest_of_four(own);
    shared = _mm256_max_epu16(shared, _mm256_shuffle_epi32(shared, 0x4e));
    /* Value i belongs at bit i of byte i. */
    __m256i words = encode_values(halves, _mm256_sub_epi16(shared, own));
    words = _mm256_mullo_epi16(words, places);
    __m256i even = BOTH_LANES(0, 1, 4, 5, 8, 9, 12, 13, Z, Z, Z, Z, Z, Z, Z, Z);
    __m256i odd = BOTH_LANES(Z, 2, 3, 6, 7, 10, 11, 14, 15, Z, Z, Z, Z, Z, Z, Z);
    __m256i exponent = BOTH_LANES(Z, Z, Z, Z, Z, Z, Z, Z, Z, 0, Z, Z, Z, Z, Z, Z);
    __m256i blocks = _mm256_shuffle_epi8(words, even) | _mm256_shuffle_epi8(words, odd) |
                     _mm256_shuffle_epi8(shared, exponent);
    __m128i first = _mm256_castsi256_si128(blocks);
    __m128i second = _mm256_extracti128_si256(blocks, 1);
    if (pixel_bytes == GBF80_BYTES) { /* what spills over is written again */
        _mm_storeu_si128((void *)packed, first);
        _mm_storeu_si128((void *)(packed + GBF80_BYTES), second);
    } else {
        memcpy(packed, &first, GBF80_BYTES);
        memcpy(packed + pixel_bytes, &second, GBF80_BYTES);
    }
}

/* Four narrow pixels, whose blocks have only five bytes of values. */
AVX2 static inline void encode_four(const float *values, size_t channels, uint8_t *packed,
                                    __m256i places)
{
    __m256i halves = to_bf16(load_lanes(values, values + 2 * channels),
                             load_lanes(values + channels, values + 3 * channels));
    __m256i own = _mm256_sign_epi16(exponents_of(halves), places);
    __m256i shared = largest_of_four(own);
    __m256i words = encode_values(halves, _mm256_sub_epi16(shared, own));
    words = _mm256_mullo_epi16(words, places);
    __m256i even = BOTH_LANES(0, 1, 4, 5, Z, Z, Z, Z, Z, Z, 8, 9, 12, 13, Z, Z);
    __m256i odd = BOTH_LANES(Z, 2, 3, 6, 7, Z, Z, Z, Z, Z, Z, 10, 11, 14, 15, Z);
    __m256i first_exponent = BOTH_LANES(Z, Z, Z, Z, Z, Z, Z, Z, Z, 0, Z, Z, Z, Z, Z, Z);
    __m256i second_exponent = BOTH_LANES(Z, Z, Z, 8, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z, Z);
    __m256i heads = _mm256_shuffle_epi8(words, even) | _mm256_shuffle_epi8(words, odd) |
                    _mm256_shuffle_epi8(shared, first_exponent);
    __m256i tails = _mm256_shuffle_epi8(shared, second_exponent);
    _mm256_storeu2_m128i((void *)(packed + 20), (void *)packed, heads);
    _mm_storeu_si32(packed + 16, _mm256_castsi256_si128(tails));
    _mm_storeu_si32(packed + 36, _mm256_extracti128_si256(tails, 1));
}

AVX2 static inline __m256i places_for(size_t count)
{
    __m256i all = _mm256_broadcastsi128_si256(_mm_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128));
    return _mm256_and_si256(all, WORDS((1 << count) - 1));
}

AVX2 static void encode_gbf80(const float *values, uint8_t *packed, size_t pixels, size_t channels)
{
    size_t safe = gbf80_vector_pixels(&pixels, &channels);
    size_t bytes = gbf80_pixel_bytes(channels);
    size_t done = 0;
    if (channels <= NARROW) {
        __m256i places = _mm256_shuffle_epi32(places_for(channels), 0x44);
        for (; done + 4 <= safe; done += 4)
            encode_four(values + done * channels, channels, packed + done * GBF80_BYTES, places);
    } else if (channels <= GBF80_VALUES) {
        __m256i places = places_for(channels);
        for (; done + 2 <= safe; done += 2)
            encode_two(values + done * channels, channels, packed + done * GBF80_BYTES, GBF80_BYTES,
                       places);
    } else {
        __m256i all = places_for(GBF80_VALUES);
        __m256i last = places_for(channels % GBF80_VALUES);
        for (; done + 2 <= safe; done += 2) {
            uint8_t *block = packed + done * bytes;
            for (size_t c = 0; c < channels; c += GBF80_VALUES, block += GBF80_BYTES)
                encode_two(values + done * channels + c, channels, block, bytes,
                           c + GBF80_VALUES < channels ? all : last);
        }
    }
    memryx_scalar.encode_gbf80(values + done * channels, packed + done * bytes, pixels - done,
                               channels);
}

/* Where the value that an element takes lies in its lane's block. */
typedef struct positions {
    __m256i gather;     /* gives its two bytes, a zero, and the block's exponent */
    __m256i magnitude;  /* its bits among those */
    __m256i sign_shift; /* takes its sign to the top */
    __m256i bias;       /* which also makes up for converting the magnitude where it lies */
} positions;

AVX2 static inline positions positions_of(__m256i i)
{
    __m256i both_bytes = _mm256_or_si256(i, _mm256_slli_epi32(i, 8));
    return (positions){
        .gather = _mm256_add_epi32(both_bytes, _mm256_set1_epi32(0x09800100)),
        .magnitude = _mm256_sllv_epi32(_mm256_set1_epi32(0xff), i),
        .sign_shift = _mm256_sub_epi32(_mm256_set1_epi32(23), i),
        .bias = _mm256_slli_epi32(_mm256_add_epi32(i, _mm256_set1_epi32(GBF80_BIAS)), 23),
    };
}

AVX2 static inline __m256i decode_values(__m256i blocks, const positions *at)
{
    __m256i bytes = _mm256_shuffle_epi8(blocks, at->gather);
    __m256i magnitudes = _mm256_and_si256(bytes, at->magnitude);
    __m256i exponents = _mm256_mulhi_epu16(bytes, _mm256_set1_epi32(INT32_MIN)); /* E << 23 */
    __m256i bits = _mm256_castps_si256(_mm256_cvtepi32_ps(magnitudes));
    bits = _mm256_subs_epu16(_mm256_add_epi32(bits, exponents), at->bias);
    __m256i signs = _mm256_sllv_epi32(bytes, at->sign_shift) & _mm256_set1_epi32(INT32_MIN);
    return _mm256_sign_epi32(bits, magnitudes) | signs;
}

AVX2 static inline void decode_block(const uint8_t *packed, float *values, const positions *at)
{
    __m256i block = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)packed));
    _mm256_storeu_si256((void *)values, decode_values(block, at));
}

/* What a store puts past the end of a pixel is overwritten by the next. */
AVX2 static void decode_gbf80(const uint8_t *packed, float *values, size_t pixels, size_t channels)
{
    size_t safe = gbf80_vector_pixels(&pixels, &channels);
    size_t done = 0;
    positions at = positions_of(channels <= NARROW ? _mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3)
                                                   : _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    if (channels <= NARROW) {
        for (; done + 2 <= safe; done += 2, packed += 20, values += 2 * channels) {
            __m256i both = decode_values(load_lanes(packed, packed + GBF80_BYTES), &at);
            _mm_storeu_si128((void *)values, _mm256_castsi256_si128(both));
            _mm_storeu_si128((void *)(values + channels), _mm256_extracti128_si256(both, 1));
        }
    } else if (channels <= GBF80_VALUES) {
#pragma GCC unroll 4
        for (; done < safe; done++, packed += GBF80_BYTES, values += channels)
            decode_block(packed, values, &at);
    } else {
        for (; done < safe; done++, values += channels)
            for (size_t c = 0; c < channels; c += GBF80_VALUES, packed += GBF80_BYTES)
                decode_block(packed, values + c, &at);
    }
    memryx_scalar.decode_gbf80(packed, values, pixels - done, channels);
}

AVX2 static void encode_bf16(const float *values, uint16_t *packed, size_t count)
{
    for (; count >= 16; count -= 16, values += 16, packed += 16)
        _mm256_storeu_si256((void *)packed, to_bf16(load_lanes(values, values + 8),
                                                    load_lanes(values + 4, values + 12)));
    memryx_scalar.encode_bf16(values, packed, count);
}

AVX2 static void decode_bf16(const uint16_t *packed, float *values, size_t count)
{
    for (; count >= 8; count -= 8, values += 8, packed += 8) {
        __m256i halves = _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)packed));
        _mm256_storeu_si256((void *)values, _mm256_slli_epi32(halves, 16));
    }
    memryx_scalar.decode_bf16(packed, values, count);
}

const memryx_converter *memryx_avx2(void)
{
    static const memryx_converter avx2 = {"avx2", encode_gbf80, decode_gbf80, encode_bf16,
                                          decode_bf16};
    return __builtin_cpu_supports("avx2") ? &avx2 : NULL;
}
#else
const memryx_converter *memryx_avx2(void)
{
    return NULL;
}
#endif
