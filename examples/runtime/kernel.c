/* The kernels for the CPU, where a call does the work of a whole block. Weights are bfloat16, and
 * all else is float. */
#include "shapes.h"

#include <accel/cpu_kernel.h>
#include <math.h>
#include <string.h>

#define ARGUMENT ACCEL_CPU_ARGUMENT
#define NUMBER sizeof(uint32_t)

#ifdef __x86_64__
#define WITH_WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WITH_WIDE_VECTORS
#endif

enum {
    LANES = 32,        /* separate sums, which the compiler can keep in vectors */
    READ_AHEAD = 2048, /* weights; the processor's own prefetch stops at each page's end */
};

static inline float widen(uint16_t weight)
{
    uint32_t bits = (uint32_t)weight << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float add_lanes(float *sums)
{
    for (int half = LANES / 2; half; half /= 2)
        for (int lane = 0; lane < half; lane++)
            sums[lane] += sums[half + lane];
    return sums[0];
}

WITH_WIDE_VECTORS static float dot_weights(const uint16_t *weights, const float *x, size_t count)
{
    float sums[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        __builtin_prefetch(weights + i + READ_AHEAD);
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += widen(weights[i + lane]) * x[i + lane];
    }
    float sum = add_lanes(sums);
    for (; i < count; i++)
        sum += widen(weights[i]) * x[i];
    return sum;
}

/* count is a multiple of 8. */
static float dot(const float *a, const float *b, size_t count)
{
    float sums[8] = {0};
    for (size_t i = 0; i < count; i += 8)
        for (size_t lane = 0; lane < 8; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

/* Starts a token: looks it up, and leaves its position where the later kernels find it. */
ACCEL_CPU_KERNEL(embed, sizeof(void *), sizeof(void *), sizeof(void *), NUMBER, NUMBER, NUMBER)
{
    size_t width = ARGUMENT(3, uint32_t);
    const uint16_t *row = ARGUMENT(0, uint16_t *) + ARGUMENT(4, uint32_t) * width;
    float *out = ARGUMENT(1, float *);
    for (size_t i = 0; i < width; i++)
        out[i] = widen(row[i]);
    *ARGUMENT(2, uint32_t *) = ARGUMENT(5, uint32_t);
}

ACCEL_CPU_KERNEL(norm_rms, sizeof(void *), sizeof(void *), sizeof(void *), NUMBER, sizeof(float))
{
    const uint16_t *weights = ARGUMENT(0, uint16_t *);
    const float *in = ARGUMENT(1, float *);
    float *out = ARGUMENT(2, float *);
    size_t width = ARGUMENT(3, uint32_t);
    float scale = 1 / sqrtf(dot(in, in, width) / (float)width + ARGUMENT(4, float));
    for (size_t i = 0; i < width; i++)
        out[i] = in[i] * scale * widen(weights[i]);
}

/* A matrix times a vector, which replaces out or is added to it. */
ACCEL_CPU_KERNEL(multiply, sizeof(void *), sizeof(void *), sizeof(void *), NUMBER, NUMBER, NUMBER)
{
    const uint16_t *matrix = ARGUMENT(0, uint16_t *);
    const float *in = ARGUMENT(1, float *);
    float *out = ARGUMENT(2, float *);
    size_t rows = ARGUMENT(3, uint32_t), columns = ARGUMENT(4, uint32_t);
    uint32_t adds = ARGUMENT(5, uint32_t);
    size_t first = (size_t)block->position[0] * ROWS_PER_BLOCK;
    for (size_t row = first; row < first + ROWS_PER_BLOCK && row < rows; row++)
        out[row] = (adds ? out[row] : 0) + dot_weights(matrix + row * columns, in, columns);
}

/* Turns the queries and keys by their position, and stores the keys and values in the cache. */
ACCEL_CPU_KERNEL(remember, sizeof(void *), sizeof(void *), sizeof(void *), sizeof(void *), NUMBER,
                 NUMBER, NUMBER)
{
    size_t position = *ARGUMENT(3, uint32_t *), heads = ARGUMENT(4, uint32_t);
    size_t shared_heads = ARGUMENT(5, uint32_t), size = ARGUMENT(6, uint32_t), middle = size / 2;
    float *qkv = ARGUMENT(0, float *);
    const float *turn = ARGUMENT(2, float *) + position * size;
    for (float *head = qkv; head < qkv + (heads + shared_heads) * size; head += size) {
        for (size_t pair = 0; pair < middle; pair++) {
            float a = head[pair], b = head[middle + pair];
            head[pair] = a * turn[pair] - b * turn[middle + pair];
            head[middle + pair] = b * turn[pair] + a * turn[middle + pair];
        }
    }
    size_t stride = 2 * shared_heads * size;
    memcpy(ARGUMENT(1, float *) + position * stride, qkv + heads * size, stride * sizeof(float));
}

/* Up to THREADS elements of one head's attention. The softmax takes one pass: what has been summed
 * fades whenever a higher score comes. */
ACCEL_CPU_KERNEL(attend, sizeof(void *), sizeof(void *), sizeof(void *), sizeof(void *), NUMBER,
                 NUMBER, NUMBER)
{
    size_t length = *ARGUMENT(3, uint32_t *) + 1, heads = ARGUMENT(4, uint32_t);
    size_t shared_heads = ARGUMENT(5, uint32_t), size = ARGUMENT(6, uint32_t);
    size_t head = block->position[0], first = (size_t)block->position[1] * THREADS;
    size_t count = size - first < THREADS ? size - first : THREADS;
    const float *query = ARGUMENT(0, float *) + head * size;
    const float *key = ARGUMENT(1, float *) + head / (heads / shared_heads) * size;
    float highest = -INFINITY, total = 0, sums[THREADS] = {0};
    for (; length--; key += 2 * shared_heads * size) {
        const float *value = key + shared_heads * size + first;
        float score = dot(query, key, size) / sqrtf((float)size);
        float fade = score > highest ? expf(highest - score) : 1;
        highest = score > highest ? score : highest;
        float weight = expf(score - highest);
        total = total * fade + weight;
        for (size_t i = 0; i < count; i++)
            sums[i] = sums[i] * fade + weight * value[i];
    }
    float *out = ARGUMENT(2, float *) + head * size + first;
    for (size_t i = 0; i < count; i++)
        out[i] = sums[i] / total;
}

/* The first half becomes its SiLU times the second. */
ACCEL_CPU_KERNEL(gate, sizeof(void *), NUMBER)
{
    float *both = ARGUMENT(0, float *);
    size_t hidden = ARGUMENT(1, uint32_t), first = (size_t)block->position[0] * THREADS;
    for (size_t i = first; i < first + THREADS && i < hidden; i++)
        both[i] = both[i] / (1 + expf(-both[i])) * both[hidden + i];
}

/* The first of the highest. */
ACCEL_CPU_KERNEL(choose, sizeof(void *), sizeof(void *), NUMBER)
{
    const float *logits = ARGUMENT(0, float *);
    uint32_t best = 0;
    for (uint32_t i = 1; i < ARGUMENT(2, uint32_t); i++)
        if (logits[i] > logits[best])
            best = i;
    *ARGUMENT(1, uint32_t *) = best;
}
