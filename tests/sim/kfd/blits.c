/* The kernels with which the runtimes copy and fill. Their arguments are those of blitcl.cpp in
 * ROCclr and of amd_blit_kernel.h in ROCr. */
#include "kfd.h"

#include <stdlib.h>
#include <string.h>

#define ARGUMENTS(...)                                                                             \
    const struct {                                                                                 \
        __VA_ARGS__                                                                                \
    } *a = translate(arguments, sizeof *a)

static void copy_6(uint64_t arguments)
{
    ARGUMENTS(uint64_t from, to, bytes;);
    copy_on_gpu(a->to, a->from, a->bytes);
}

static void fill_6(uint64_t arguments)
{
    ARGUMENTS(uint64_t to, pattern; uint32_t pattern_units, unit_bytes; uint64_t end;);
    size_t pattern_bytes = (size_t)a->pattern_units * a->unit_bytes;
    fill_on_gpu(a->to, a->end - a->to, translate(a->pattern, pattern_bytes), pattern_bytes);
}

/* It counts bytes if the remainder is 8, and otherwise words, of which the last is partial. */
static void copy_5(uint64_t arguments)
{
    ARGUMENTS(uint64_t from, to, from_offset, to_offset, count; uint32_t remainder;);
    copy_on_gpu(a->to + a->to_offset, a->from + a->from_offset,
                a->remainder == 8 ? a->count : (a->count - 1) * 4 + a->remainder);
}

static void copy_aligned_5(uint64_t arguments)
{
    ARGUMENTS(uint64_t from, to, from_unit, to_unit, units; uint32_t unit_bytes;);
    copy_on_gpu(a->to + a->to_unit * a->unit_bytes, a->from + a->from_unit * a->unit_bytes,
                a->units * a->unit_bytes);
}

/* Of the pointers to units of 1, 2, 4 and 8 bytes, one is set. */
static void fill_aligned_5(uint64_t arguments)
{
    ARGUMENTS(uint64_t to[4], pattern; uint32_t pattern_units; uint64_t first_unit, repeats;);
    int shift = a->to[3] ? 3 : a->to[2] ? 2 : a->to[1] ? 1 : 0;
    size_t pattern_bytes = (size_t)a->pattern_units << shift;
    fill_on_gpu(a->to[shift] + (a->first_unit << shift), a->repeats * pattern_bytes,
                translate(a->pattern, pattern_bytes), pattern_bytes);
}

/* The same with units of 1 or 4 bytes. */
static void fill_5(uint64_t arguments)
{
    ARGUMENTS(uint64_t bytes, words, pattern; uint32_t pattern_units;
              uint64_t first_unit, repeats;);
    int shift = a->words ? 2 : 0;
    size_t pattern_bytes = (size_t)a->pattern_units << shift;
    fill_on_gpu((a->words ? a->words : a->bytes) + (a->first_unit << shift),
                a->repeats * pattern_bytes, translate(a->pattern, pattern_bytes), pattern_bytes);
}

/* Each side has its two pitches and its start. All are in units of size[3], if it is aligned. */
static void copy_rectangle(uint64_t arguments, bool is_aligned)
{
    ARGUMENTS(uint64_t from, to, padding[2], from_shape[4], to_shape[4], size[4];);
    uint64_t unit = is_aligned ? a->size[3] : 1;
    if (a->size[2] != 1)
        FAULT("a rectangle has several slices");
    for (uint64_t row = 0; row < a->size[1]; row++)
        copy_on_gpu(a->to + (a->to_shape[2] + row * a->to_shape[0]) * unit,
                    a->from + (a->from_shape[2] + row * a->from_shape[0]) * unit,
                    a->size[0] * unit);
}

bool play_hip_blit(const char *name, uint64_t arguments)
{
    static const char prefix[] = "__amd_rocclr_";
    static const struct {
        int major;
        const char *name;
        void (*play)(uint64_t arguments); /* NULL if only GPU code would see its effect */
    } blits[] = {
        {5, "copyBuffer", copy_5}, {5, "copyBufferAligned", copy_aligned_5},
        {5, "fillBuffer", fill_5}, {5, "fillBufferAligned", fill_aligned_5},
        {6, "copyBuffer", copy_6}, {6, "fillBufferAligned", fill_6},
        {6, "initHeap", NULL},
    };
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    if (strstr(name, "copyBufferRect")) {
        copy_rectangle(arguments, strstr(name, "Aligned"));
        return true;
    }
    long long major = sim_number("hip", "runtime", 0, "major", 0);
    for (size_t i = 0; i < sizeof blits / sizeof *blits; i++) {
        if (blits[i].major != major || strcmp(blits[i].name, name + strlen(prefix)) != 0)
            continue;
        if (blits[i].play)
            blits[i].play(arguments);
        return true;
    }
    FAULT("there is no stand-in for HIP %lld's kernel %s", major, name);
}

/* ROCr's shaders have no names. A copy gives the source and destination of each of its phases, then
 * their ends. It has four phases if the two are aligned alike, and otherwise two. */
void play_rocr_blit(uint64_t arguments)
{
    ARGUMENTS(struct { uint64_t from, to; } phases[5];);
    uint64_t from = a->phases[0].from;
    uint64_t to = a->phases[0].to;
    int end = from % 4 == to % 4 ? 4 : 2;
    uint64_t bytes = a->phases[end].from - from;
    if (a->phases[end].to - to != bytes)
        FAULT("a kernel with no name is not one of ROCr's copies");
    copy_on_gpu(to, from, bytes);
}
