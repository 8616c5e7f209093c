/* One port's frames: the dense tensor that the host sees, and the bytes that libmemx copies. */
#ifndef MEMRYX_FRAMES_H
#define MEMRYX_FRAMES_H

#include "convert/convert.h"
#include "dfp.h"

#include <accel/plugin.h>
#include <accel/tensor.h>

typedef struct memryx_flow {
    uint8_t id;
    accel_tensor tensor;
    const memryx_converter *converter;
    memryx_port port; /* of which only the numbers outlast the load */
    size_t rows;
    size_t row_pixels;
    size_t row_bytes;
    size_t channels; /* in the packed frame, so with any dummies */
    void *packed;    /* NULL for float32, which needs no copy */
    /* If there are dummies to drop: room for one pixel, and where each real channel is in it. */
    float *pixel;
    uint32_t *real_channels;
    /* If the model's order is not the chips': see memryx_model_shape, and room for the values in
     * the chips' order. */
    uint32_t *order;
    void *staging;
} memryx_flow;

/* The tensor has the model's shape and order, or with as_on_chip the chips'. The memory is the
 * host's. False if there is none. */
bool memryx_flow_init(const accel_host *host, const memryx_port *port, bool as_on_chip,
                      memryx_flow *out_flow);

/* The buffer to give to memx_stream_ifmap for these values. */
void *memryx_flow_pack(const memryx_flow *flow, const void *values);
/* The buffer to give to memx_stream_ofmap, from which memryx_flow_unpack then fills values. */
void *memryx_flow_target(const memryx_flow *flow, void *values);
void memryx_flow_unpack(const memryx_flow *flow, void *values);

#endif
