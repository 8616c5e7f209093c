// The kernels of kernel.cl, for Vulkan. A shader has one entry point, so this is compiled once for
// each kernel, with its name defined in capitals, and the results are linked.
#version 460
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, buffer_reference_align = 16) readonly buffer FloatQuads { vec4 at[]; };
layout(buffer_reference, buffer_reference_align = 16) readonly buffer WordQuads { uvec4 at[]; };

#define ARGUMENTS layout(push_constant) uniform Arguments
#define THREADS 128 // as in shapes.h
#define THREADS_PER_ROW 8
#define THREAD gl_LocalInvocationID.x
#define LOWEST (-1e30)

layout(local_size_x = THREADS) in;

// Each word holds two weights.
vec2 widen(uint word)
{
    return uintBitsToFloat(uvec2(word << 16, word & 0xffff0000u));
}

#if defined(EMBED)
ARGUMENTS { Words table; Floats result; Words now; uint width; uint token; uint position; };

void main()
{
    for (uint i = THREAD; i < width; i += THREADS)
        result.at[i] = widen(table.at[(token * width + i) / 2])[i % 2];
    if (THREAD == 0)
        now.at[0] = position;
}

#elif defined(NORM_RMS)
ARGUMENTS { Words weights; Floats x; Floats result; uint width; float epsilon; };
shared float parts[THREADS];

void main()
{
    float part = 0;
    for (uint i = THREAD; i < width; i += THREADS)
        part += x.at[i] * x.at[i];
    parts[THREAD] = part;
    barrier();
    float squares = 0;
    for (uint t = 0; t < THREADS; t++)
        squares += parts[t];
    float scale = inversesqrt(squares / width + epsilon);
    for (uint i = THREAD; i < width; i += THREADS)
        result.at[i] = x.at[i] * scale * widen(weights.at[i / 2])[i % 2];
}

#elif defined(MULTIPLY)
ARGUMENTS { WordQuads matrix; FloatQuads x; Floats result; uint rows; uint columns; uint adds; };
shared float parts[THREADS];

void main()
{
    uint row = gl_GlobalInvocationID.x / THREADS_PER_ROW, lane = THREAD % THREADS_PER_ROW;
    float part = 0;
    for (uint i = lane; row < rows && i < columns / 8; i += THREADS_PER_ROW) {
        uvec4 w = matrix.at[row * (columns / 8) + i];
        part += dot(vec4(widen(w.x), widen(w.y)), x.at[2 * i]) +
                dot(vec4(widen(w.z), widen(w.w)), x.at[2 * i + 1]);
    }
    parts[THREAD] = part;
    barrier();
    if (row < rows && lane == 0) {
        float sum = adds != 0 ? result.at[row] : 0;
        for (uint t = 0; t < THREADS_PER_ROW; t++)
            sum += parts[THREAD + t];
        result.at[row] = sum;
    }
}

#elif defined(REMEMBER)
ARGUMENTS { Floats qkv; Floats cache; Floats turns; Words now; uint heads; uint shared_heads; uint size; };

void main()
{
    uint middle = size / 2, turn = now.at[0] * size, entry = now.at[0] * 2 * shared_heads * size;
    for (uint i = THREAD; i < (heads + shared_heads) * middle; i += THREADS) {
        uint head = i / middle, pair = i % middle, from = head * size + pair;
        float a = qkv.at[from], b = qkv.at[from + middle];
        float cosine = turns.at[turn + pair], sine = turns.at[turn + middle + pair];
        if (head < heads) {
            qkv.at[from] = a * cosine - b * sine;
            qkv.at[from + middle] = b * cosine + a * sine;
        } else {
            cache.at[entry + from - heads * size] = a * cosine - b * sine;
            cache.at[entry + from - heads * size + middle] = b * cosine + a * sine;
        }
    }
    for (uint i = shared_heads * size + THREAD; i < 2 * shared_heads * size; i += THREADS)
        cache.at[entry + i] = qkv.at[heads * size + i];
}

#elif defined(ATTEND)
ARGUMENTS { Floats qkv; Floats cache; Floats result; Words now; uint heads; uint shared_heads; uint size; };
shared float scores[THREADS];

void main()
{
    uint head = gl_WorkGroupID.x, element = gl_WorkGroupID.y * THREADS + THREAD;
    uint count = now.at[0] + 1, stride = 2 * shared_heads * size;
    uint keys = head / (heads / shared_heads) * size, values = keys + shared_heads * size;
    float highest = LOWEST, total = 0, sum = 0;
    for (uint tile = 0; tile < count; tile += THREADS) {
        float score = 0;
        for (uint i = 0; tile + THREAD < count && i < size; i++)
            score += qkv.at[head * size + i] * cache.at[keys + (tile + THREAD) * stride + i];
        scores[THREAD] = score / sqrt(float(size));
        barrier();
        for (uint t = 0; element < size && t < THREADS && tile + t < count; t++) {
            float higher = max(highest, scores[t]);
            float fade = exp(highest - higher), weight = exp(scores[t] - higher);
            total = total * fade + weight;
            sum = sum * fade + weight * cache.at[values + (tile + t) * stride + element];
            highest = higher;
        }
        barrier();
    }
    if (element < size)
        result.at[head * size + element] = sum / total;
}

#elif defined(GATE)
ARGUMENTS { Floats both; uint hidden; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < hidden)
        both.at[i] = both.at[i] / (1 + exp(-both.at[i])) * both.at[hidden + i];
}

#elif defined(CHOOSE)
ARGUMENTS { Floats logits; Words result; uint count; };
shared uint bests[THREADS];

void main()
{
    uint best = 0;
    for (uint i = THREAD; i < count; i += THREADS)
        if (logits.at[i] > logits.at[best])
            best = i;
    bests[THREAD] = best;
    barrier();
    if (THREAD == 0) {
        for (uint t = 1; t < THREADS; t++) {
            uint i = bests[t];
            if (logits.at[i] > logits.at[best] || (logits.at[i] == logits.at[best] && i < best))
                best = i;
        }
        result.at[0] = best;
    }
}
#endif
