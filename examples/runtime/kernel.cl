/* The kernels of kernel.c, for GPUs. This one file is OpenCL C, CUDA and HIP. */
#ifdef __OPENCL_C_VERSION__
#define KERNEL kernel void
#define FUNCTION static
#define GLOBAL global
#define SHARED local
#define THREAD ((unsigned)get_local_id(0))
#define BLOCK ((unsigned)get_group_id(0))
#define BLOCK_Y ((unsigned)get_group_id(1))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define FLOAT_OF_BITS as_float
#else
#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__
#define GLOBAL
#define SHARED __shared__
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BLOCK_Y blockIdx.y
#define BARRIER() __syncthreads()
#define FLOAT_OF_BITS __uint_as_float
#endif

#define THREADS 128 /* as in shapes.h */
#define THREADS_PER_ROW 8
#define LOWEST (-1e30f)

FUNCTION float widen(unsigned short weight)
{
    return FLOAT_OF_BITS((unsigned)weight << 16);
}

/* Each word holds two weights. */
FUNCTION float dot_four(unsigned first, unsigned second, float4 x)
{
    return FLOAT_OF_BITS(first << 16) * x.x + FLOAT_OF_BITS(first & 0xffff0000u) * x.y +
           FLOAT_OF_BITS(second << 16) * x.z + FLOAT_OF_BITS(second & 0xffff0000u) * x.w;
}

KERNEL embed(GLOBAL const unsigned short *table, GLOBAL float *out, GLOBAL unsigned *now,
             unsigned width, unsigned token, unsigned position)
{
    for (unsigned i = THREAD; i < width; i += THREADS)
        out[i] = widen(table[(size_t)token * width + i]);
    if (THREAD == 0)
        *now = position;
}

KERNEL norm_rms(GLOBAL const unsigned short *weights, GLOBAL const float *in, GLOBAL float *out,
                unsigned width, float epsilon)
{
    SHARED float parts[THREADS];
    float part = 0;
    for (unsigned i = THREAD; i < width; i += THREADS)
        part += in[i] * in[i];
    parts[THREAD] = part;
    BARRIER();
    float squares = 0;
    for (unsigned t = 0; t < THREADS; t++)
        squares += parts[t];
    float scale = 1 / sqrt(squares / width + epsilon);
    for (unsigned i = THREAD; i < width; i += THREADS)
        out[i] = in[i] * scale * widen(weights[i]);
}

/* A row's threads read side by side, eight weights each. */
KERNEL multiply(GLOBAL const uint4 *matrix, GLOBAL const float4 *in, GLOBAL float *out,
                unsigned rows, unsigned columns, unsigned adds)
{
    SHARED float parts[THREADS];
    unsigned row = (BLOCK * THREADS + THREAD) / THREADS_PER_ROW;
    unsigned lane = THREAD % THREADS_PER_ROW;
    float part = 0;
    for (unsigned i = lane; row < rows && i < columns / 8; i += THREADS_PER_ROW) {
        uint4 w = matrix[(size_t)row * (columns / 8) + i];
        part += dot_four(w.x, w.y, in[2 * i]) + dot_four(w.z, w.w, in[2 * i + 1]);
    }
    parts[THREAD] = part;
    BARRIER();
    if (row < rows && lane == 0) {
        float sum = adds ? out[row] : 0;
        for (unsigned t = 0; t < THREADS_PER_ROW; t++)
            sum += parts[THREAD + t];
        out[row] = sum;
    }
}

KERNEL remember(GLOBAL float *qkv, GLOBAL float *cache, GLOBAL const float *turns,
                GLOBAL const unsigned *now, unsigned heads, unsigned shared_heads, unsigned size)
{
    unsigned middle = size / 2;
    GLOBAL const float *turn = turns + (size_t)*now * size;
    GLOBAL float *entry = cache + (size_t)*now * 2 * shared_heads * size;
    for (unsigned head = 0; head < heads + shared_heads; head++) {
        GLOBAL float *from = qkv + head * size;
        GLOBAL float *to = head < heads ? from : entry + (head - heads) * size;
        for (unsigned pair = THREAD; pair < middle; pair += THREADS) {
            float a = from[pair], b = from[middle + pair];
            to[pair] = a * turn[pair] - b * turn[middle + pair];
            to[middle + pair] = b * turn[pair] + a * turn[middle + pair];
        }
    }
    for (unsigned i = shared_heads * size + THREAD; i < 2 * shared_heads * size; i += THREADS)
        entry[i] = qkv[heads * size + i];
}

/* Each thread scores one position of a tile, and then sums one element over that tile. */
KERNEL attend(GLOBAL const float *qkv, GLOBAL const float *cache, GLOBAL float *out,
              GLOBAL const unsigned *now, unsigned heads, unsigned shared_heads, unsigned size)
{
    SHARED float scores[THREADS];
    unsigned length = *now + 1, element = BLOCK_Y * THREADS + THREAD;
    size_t stride = 2 * shared_heads * size;
    GLOBAL const float *query = qkv + BLOCK * size;
    GLOBAL const float *keys = cache + BLOCK / (heads / shared_heads) * size;
    GLOBAL const float *values = keys + shared_heads * size;
    float highest = LOWEST, total = 0, sum = 0;
    for (unsigned tile = 0; tile < length; tile += THREADS) {
        float score = 0;
        for (unsigned i = 0; tile + THREAD < length && i < size; i++)
            score += query[i] * keys[(tile + THREAD) * stride + i];
        scores[THREAD] = score / sqrt((float)size);
        BARRIER();
        for (unsigned t = 0; element < size && t < THREADS && tile + t < length; t++) {
            float higher = fmax(highest, scores[t]);
            float fade = exp(highest - higher), weight = exp(scores[t] - higher);
            total = total * fade + weight;
            sum = sum * fade + weight * values[(tile + t) * stride + element];
            highest = higher;
        }
        BARRIER();
    }
    if (element < size)
        out[BLOCK * size + element] = sum / total;
}

KERNEL gate(GLOBAL float *both, unsigned hidden)
{
    unsigned i = BLOCK * THREADS + THREAD;
    if (i < hidden)
        both[i] = both[i] / (1 + exp(-both[i])) * both[hidden + i];
}

KERNEL choose(GLOBAL const float *logits, GLOBAL unsigned *out, unsigned count)
{
    SHARED unsigned bests[THREADS];
    unsigned best = 0;
    for (unsigned i = THREAD; i < count; i += THREADS)
        if (logits[i] > logits[best])
            best = i;
    bests[THREAD] = best;
    BARRIER();
    if (THREAD == 0) {
        for (unsigned t = 1; t < THREADS; t++) {
            unsigned i = bests[t];
            if (logits[i] > logits[best] || (logits[i] == logits[best] && i < best))
                best = i;
        }
        *out = best;
    }
}
