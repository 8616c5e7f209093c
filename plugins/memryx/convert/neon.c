/* The conversions in NEON: one register holds a block's eight values as BF16. */
#include "convert.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <sys/auxv.h>

enum {
    Z = 0xff /* in a table look-up, a zero byte */
};

static const int16_t lane_numbers[GBF80_VALUES] = {0, 1, 2, 3, 4, 5, 6, 7};

static inline uint16x8_t load_bf16(const float *values)
{
    uint16x4_t low = vrshrn_n_u32(vreinterpretq_u32_f32(vld1q_f32(values)), 16);
    return vrshrn_high_n_u32(low, vreinterpretq_u32_f32(vld1q_f32(values + 4)), 16);
}

static inline void store_bf16(float *values, uint16x8_t halves)
{
    vst1q_f32(values, vreinterpretq_f32_u32(vshll_n_u16(vget_low_u16(halves), 16)));
    vst1q_f32(values + 4, vreinterpretq_f32_u32(vshll_high_n_u16(halves, 16)));
}

/* It writes 16 bytes. exists has all ones for each value that the block has. */
static inline void encode_block(const float *values, uint8_t *packed, uint16x8_t exists)
{
    static const uint8_t even[16] = {0, 1, 4, 5, 8, 9, 12, 13, Z, Z, Z, Z, Z, Z, Z, Z};
    static const uint8_t odd[16] = {Z, 2, 3, 6, 7, 10, 11, 14, 15, Z, Z, Z, Z, Z, Z, Z};
    uint16x8_t halves = load_bf16(values);
    uint16x8_t top = vshrq_n_u16(halves, 7);
    uint16x8_t own = top & exists & 0xff;
    uint16_t shared = vmaxvq_u16(own);
    int16x8_t shifts = vreinterpretq_s16_u16(own - shared);
    uint16x8_t codes = vrshlq_u16((halves & 0x7f) | 0x80, shifts) | (top & 0x100);
    codes &= exists & vcgtq_s16(shifts, vdupq_n_s16(-8));
    /* Value i belongs at bit i of byte i. */
    uint8x16_t words = vreinterpretq_u8_u16(vshlq_u16(codes, vld1q_s16(lane_numbers)));
    uint8x16_t block = vqtbl1q_u8(words, vld1q_u8(even)) | vqtbl1q_u8(words, vld1q_u8(odd));
    vst1q_u8(packed, vsetq_lane_u8((uint8_t)shared, block, 9));
}

/* It reads 16 bytes and writes 8 values. */
static inline void decode_block(const uint8_t *packed, float *values)
{
    static const uint8_t pairs[16] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8};
    uint16x8_t words = vreinterpretq_u16_u8(vqtbl1q_u8(vld1q_u8(packed), vld1q_u8(pairs)));
    uint16x8_t codes = vshlq_u16(words, vnegq_s16(vld1q_s16(lane_numbers)));
    uint16x8_t magnitudes = codes & 0xff;
    /* Normalised, the leading one is at bit 7, where it adds one to the exponent. */
    uint16x8_t shifts = vclzq_u16(magnitudes) - 8;
    uint16x8_t sum = vshlq_u16(magnitudes, vreinterpretq_s16_u16(shifts)) +
                     vdupq_n_u16((uint16_t)(packed[9] << 7));
    uint16x8_t halves = vqsubq_u16(sum, vshlq_n_u16(shifts + 1, 7));
    halves &= vtstq_u16(magnitudes, magnitudes);
    store_bf16(values, vsliq_n_u16(halves, vshrq_n_u16(codes, 8), 15));
}

static void encode_gbf80(const float *values, uint8_t *packed, size_t pixels, size_t channels)
{
    size_t safe = gbf80_vector_pixels(&pixels, &channels);
    int16_t in_last = (int16_t)((channels - 1) % GBF80_VALUES + 1);
    uint16x8_t last = vcltq_s16(vld1q_s16(lane_numbers), vdupq_n_s16(in_last));
    for (size_t pixel = 0; pixel < safe; pixel++, values += channels, packed += GBF80_BYTES) {
        size_t c = 0;
        for (; c + GBF80_VALUES < channels; c += GBF80_VALUES, packed += GBF80_BYTES)
            encode_block(values + c, packed, vdupq_n_u16(0xffff));
        encode_block(values + c, packed, last);
    }
    memryx_scalar.encode_gbf80(values, packed, pixels - safe, channels);
}

static void decode_gbf80(const uint8_t *packed, float *values, size_t pixels, size_t channels)
{
    size_t safe = gbf80_vector_pixels(&pixels, &channels);
    for (size_t pixel = 0; pixel < safe; pixel++, values += channels)
        for (size_t c = 0; c < channels; c += GBF80_VALUES, packed += GBF80_BYTES)
            decode_block(packed, values + c);
    memryx_scalar.decode_gbf80(packed, values, pixels - safe, channels);
}

static void encode_bf16(const float *values, uint16_t *packed, size_t count)
{
    for (; count >= 8; count -= 8, values += 8, packed += 8)
        vst1q_u16(packed, load_bf16(values));
    memryx_scalar.encode_bf16(values, packed, count);
}

static void decode_bf16(const uint16_t *packed, float *values, size_t count)
{
    for (; count >= 8; count -= 8, values += 8, packed += 8)
        store_bf16(values, vld1q_u16(packed));
    memryx_scalar.decode_bf16(packed, values, count);
}

const memryx_converter *memryx_neon(void)
{
    static const memryx_converter neon = {"neon", encode_gbf80, decode_gbf80, encode_bf16,
                                          decode_bf16};
    return getauxval(AT_HWCAP) & HWCAP_ASIMD ? &neon : NULL;
}
#else
const memryx_converter *memryx_neon(void)
{
    return NULL;
}
#endif
