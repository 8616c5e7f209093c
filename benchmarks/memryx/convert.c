/* Times each conversion of one frame, in the best vector code and in scalar code by turns, and
 * prints the least seconds of each. Usage: memryx-convert PIXELS CHANNELS */
#include "convert.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ROUNDS = 300
};

static const char *const names[] = {"GBF80 encode", "GBF80 decode", "BF16 encode", "BF16 decode"};

typedef struct frame {
    size_t pixels;
    size_t channels;
    float *values;
    void *packed;
} frame;

static double seconds_for(const memryx_converter *converter, size_t step, const frame *f)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (step == 0)
        converter->encode_gbf80(f->values, f->packed, f->pixels, f->channels);
    else if (step == 1)
        converter->decode_gbf80(f->packed, f->values, f->pixels, f->channels);
    else if (step == 2)
        converter->encode_bf16(f->values, f->packed, f->pixels * f->channels);
    else
        converter->decode_bf16(f->packed, f->values, f->pixels * f->channels);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    frame f = {.pixels = strtoul(argv[1], NULL, 10), .channels = strtoul(argv[2], NULL, 10)};
    f.values = calloc(f.pixels * f.channels, sizeof *f.values);
    f.packed = calloc(f.pixels * f.channels, GBF80_BYTES);
    if (!f.values || !f.packed)
        abort();
    for (size_t i = 0; i < f.pixels * f.channels; i++)
        f.values[i] = (float)(drand48() * drand48() - 0.25);
    const memryx_converter *converters[] = {memryx_best_converter(), &memryx_scalar};
    for (size_t step = 0; step < sizeof names / sizeof *names; step++) {
        double least[] = {1, 1};
        for (int round = 0; round < 2 * ROUNDS; round++) {
            double seconds = seconds_for(converters[round % 2], step, &f);
            least[round % 2] = seconds < least[round % 2] ? seconds : least[round % 2];
        }
        printf("%s\t%s\t%.9f\t%.9f\n", names[step], converters[0]->name, least[0], least[1]);
    }
    free(f.values);
    free(f.packed);
    return 0;
}
