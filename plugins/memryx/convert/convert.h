/* Converts between float32 and the MX3's own number formats. Every version gives the same bits.
 *
 * BF16 is the top half of a float32, after adding 0x8000.
 *
 * GBF80 packs each 8 channels of a pixel into 10 little-endian bytes. Value i has a magnitude in
 * bits 9i to 9i+7 and its sign in the next; byte 9 is a shared exponent E; and the value is
 * magnitude * 2^(E-134). Channels that the last block of a pixel lacks are zero. */
#ifndef MEMRYX_CONVERT_H
#define MEMRYX_CONVERT_H

#include <stddef.h>
#include <stdint.h>

enum {
    GBF80_VALUES = 8,
    GBF80_BYTES = 10,
    GBF80_BIAS = 134,
};

/* None reads or writes a byte beyond the values and their packed form. */
typedef struct memryx_converter {
    const char *name;
    void (*encode_gbf80)(const float *values, uint8_t *packed, size_t pixels, size_t channels);
    void (*decode_gbf80)(const uint8_t *packed, float *values, size_t pixels, size_t channels);
    void (*encode_bf16)(const float *values, uint16_t *packed, size_t count);
    void (*decode_bf16)(const uint16_t *packed, float *values, size_t count);
} memryx_converter;

extern const memryx_converter memryx_scalar;

/* NULL unless this processor has the instructions. */
const memryx_converter *memryx_avx2(void);
const memryx_converter *memryx_neon(void);

const memryx_converter *memryx_best_converter(void);

static inline size_t gbf80_pixel_bytes(size_t channels)
{
    return (channels + GBF80_VALUES - 1) / GBF80_VALUES * GBF80_BYTES;
}

/* Vector code moves whole registers, which reach past a pixel's end. This gives how many pixels it
 * may take, leaving the rest to scalar code. If every block is full, each becomes a pixel. */
static inline size_t gbf80_vector_pixels(size_t *pixels, size_t *channels)
{
    if (*channels % GBF80_VALUES == 0) {
        *pixels *= *channels / GBF80_VALUES;
        *channels = GBF80_VALUES;
    }
    size_t last = (GBF80_VALUES + *channels - 1) / *channels;
    return *pixels > last ? *pixels - last : 0;
}

#endif
