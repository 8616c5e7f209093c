/* A port's tensor as the original model has it. The chips take and give height, width, depth and
 * channels, and the compiler leaves the transposes and reshapes at a model's edges to the host. */
#ifndef MEMRYX_SHAPE_H
#define MEMRYX_SHAPE_H

#include "dfp.h"

enum {
    MEMRYX_MAX_AXES = 16 /* between two steps */
};

typedef struct memryx_shape {
    size_t rank;
    int64_t sizes[MEMRYX_MAX_AXES];
    bool is_reordered; /* whether the values may be in another order than the chips' */
} memryx_shape;

/* 1, height, width, depth unless it is 1, and channels. */
memryx_shape memryx_chip_shape(const memryx_port *port);

/* Gives the model's shape, or the chips' if the file does not tell it. False if what the file says
 * does not fit the port.
 *
 * out_order and scratch are NULL, or have room for one number for each value of a frame. Value i of
 * the result is then value out_order[i] of the source: for an input the model's tensor is the
 * source, and for an output the chips' frame. */
bool memryx_model_shape(const memryx_port *port, memryx_shape *out_shape, uint32_t *out_order,
                        uint32_t *scratch);

#endif
