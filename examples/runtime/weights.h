/* The file that export.py writes: a header, and then tensors of bfloat16, by rows and with no gaps.
 * They are the embeddings; for each layer a norm, the query, key, value and output matrices, a
 * norm, and the gate, up and down matrices; the last norm; and the matrix of the logits, unless
 * that is tied to the embeddings. All is little-endian. */
#ifndef WEIGHTS_H
#define WEIGHTS_H

#include <stddef.h>
#include <stdint.h>

typedef struct header {
    char magic[8];
    uint32_t vocabulary;
    uint32_t width;
    uint32_t hidden; /* the width inside a layer's feed-forward network */
    uint32_t layers;
    uint32_t heads;
    uint32_t shared_heads; /* of keys and of values */
    uint32_t head_size;
    uint32_t context; /* the most positions that the model knows */
    uint32_t is_tied;
    float epsilon;
    float theta; /* the base of the rotary encoding */
} header;

typedef struct weights {
    const header *header;
    const uint16_t *tensors;
    size_t bytes;
} weights;

/* Maps the file, and checks that it holds what its header says. Returns NULL, or what is wrong. */
const char *weights_open(const char *path, weights *out);
void weights_close(weights *file);

#endif
