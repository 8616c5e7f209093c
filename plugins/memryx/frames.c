#include "frames.h"

#include "shape.h"

#include <string.h>

static size_t round_up_to_4(size_t bytes)
{
    return (bytes + 3) & ~(size_t)3;
}

static void describe(const accel_host *host, const memryx_port *port, accel_tensor *tensor)
{
    static const char *const packings[] = {
        [MEMRYX_GBF80] = "gbf80",
        [MEMRYX_RAW] = "uint8",
        [MEMRYX_BF16] = "bf16",
        [MEMRYX_GBF80_PADDED] = "gbf80-padded",
    };
    bool is_bytes = port->format == MEMRYX_RAW;
    int name_length = port->name.size < 256 ? (int)port->name.size : 256;
    *tensor = (accel_tensor){
        .struct_size = sizeof *tensor,
        .name = name_length ? host->format(host, "%.*s", name_length, port->name.start) : "",
        .type = is_bytes ? ACCEL_TYPE_UINT8 : ACCEL_TYPE_FLOAT32,
        .count = (size_t)(port->height * port->width * port->depth * port->channels),
        .packing = is_bytes ? NULL : packings[port->format],
    };
}

/* Whether the tensor has a plane for each of the chips' channels. */
static bool is_in_planes(const memryx_flow *flow)
{
    size_t channels = (size_t)flow->port.channels;
    size_t pixels = flow->tensor.count / channels;
    if (!flow->order)
        return channels == 1 || pixels == 1;
    for (size_t pixel = 0, on_chip = 0; pixel < pixels; pixel++) {
        for (size_t in_planes = pixel; in_planes < flow->tensor.count;
             in_planes += pixels, on_chip++)
            if (flow->port.is_input ? flow->order[on_chip] != in_planes
                                    : flow->order[in_planes] != on_chip)
                return false;
    }
    return true;
}

static accel_layout layout_of(const memryx_flow *flow)
{
    const accel_tensor *tensor = &flow->tensor;
    if (tensor->rank < 3 || tensor->shape[0] != 1)
        return ACCEL_LAYOUT_PLAIN;
    if (!flow->order && tensor->shape[tensor->rank - 1] == flow->port.channels)
        return ACCEL_LAYOUT_NHWC;
    bool is_nchw = tensor->shape[1] == flow->port.channels && is_in_planes(flow);
    return is_nchw ? ACCEL_LAYOUT_NCHW : ACCEL_LAYOUT_PLAIN;
}

static bool set_shape(const accel_host *host, memryx_flow *flow, bool as_on_chip)
{
    memryx_shape shape = memryx_chip_shape(&flow->port);
    if (!as_on_chip)
        memryx_model_shape(&flow->port, &shape, NULL, NULL);
    if (shape.is_reordered) {
        flow->order = host->alloc(host, flow->tensor.count, sizeof *flow->order);
        flow->staging = host->alloc(host, flow->tensor.count, sizeof *flow->order);
        if (!flow->order || !flow->staging)
            return false;
        memryx_model_shape(&flow->port, &shape, flow->order, flow->staging);
    }
    flow->tensor.rank = (uint32_t)shape.rank;
    memcpy(flow->tensor.shape, shape.sizes, shape.rank * sizeof *shape.sizes);
    flow->tensor.layout = layout_of(flow);
    return true;
}

static bool find_real_channels(const accel_host *host, memryx_flow *flow)
{
    flow->pixel = host->alloc(host, flow->channels + GBF80_VALUES, sizeof *flow->pixel);
    flow->real_channels = host->alloc(host, flow->channels, sizeof *flow->real_channels);
    if (!flow->pixel || !flow->real_channels)
        return false;
    mxpack_list dummies = flow->port.dummies;
    int64_t next_dummy = mxpack_number(mxpack_next(&dummies));
    for (uint32_t channel = 0, count = 0; channel < flow->channels; channel++) {
        if (channel == next_dummy)
            next_dummy = mxpack_number(mxpack_next(&dummies));
        else
            flow->real_channels[count++] = channel;
    }
    return true;
}

bool memryx_flow_init(const accel_host *host, const memryx_port *port, bool as_on_chip,
                      memryx_flow *out_flow)
{
    memryx_flow *flow = out_flow;
    *flow = (memryx_flow){
        .id = (uint8_t)port->number,
        .converter = memryx_best_converter(),
        .port = *port,
        .rows = (size_t)port->height,
        .row_pixels = (size_t)(port->width * port->depth),
        .channels = (size_t)(port->channels + port->dummies.count),
    };
    describe(host, port, &flow->tensor);
    if (!set_shape(host, flow, as_on_chip))
        return false;
    if (port->format == MEMRYX_FLOAT32)
        return true; /* libmemx drops the dummies of this format itself */

    size_t pixel_bytes = port->format == MEMRYX_RAW    ? flow->channels
                         : port->format == MEMRYX_BF16 ? 2 * flow->channels
                                                       : gbf80_pixel_bytes(flow->channels);
    if (port->format == MEMRYX_GBF80_PADDED && flow->row_pixels * pixel_bytes % 4) {
        flow->row_bytes = round_up_to_4(flow->row_pixels * pixel_bytes);
    } else { /* with no gaps, the frame is converted as one row */
        flow->row_pixels *= flow->rows;
        flow->rows = 1;
        flow->row_bytes = flow->row_pixels * pixel_bytes;
    }
    /* libmemx copies some frames in whole words. */
    flow->packed = host->alloc(host, round_up_to_4(flow->rows * flow->row_bytes), 1);
    return flow->packed && (!port->dummies.count || find_real_channels(host, flow));
}

static void *reorder(const memryx_flow *flow, const void *from, void *to)
{
    const uint32_t *order = flow->order;
    size_t count = flow->tensor.count;
    if (flow->port.format == MEMRYX_RAW)
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = ((const uint8_t *)from)[order[i]];
    else
        for (size_t i = 0; i < count; i++)
            ((float *)to)[i] = ((const float *)from)[order[i]];
    return to;
}

void *memryx_flow_pack(const memryx_flow *flow, const void *values)
{
    if (flow->order)
        values = reorder(flow, values, flow->staging);
    if (!flow->packed)
        return (void *)values; /* which libmemx only reads */
    if (flow->port.format == MEMRYX_BF16)
        flow->converter->encode_bf16(values, flow->packed, flow->tensor.count);
    else if (flow->port.format == MEMRYX_RAW)
        memcpy(flow->packed, values, flow->tensor.count);
    else
        for (size_t row = 0; row < flow->rows; row++)
            flow->converter->encode_gbf80(
                (const float *)values + row * flow->row_pixels * flow->channels,
                (uint8_t *)flow->packed + row * flow->row_bytes, flow->row_pixels, flow->channels);
    return flow->packed;
}

static void unpack_gbf80_row(const memryx_flow *flow, const uint8_t *packed, float *values)
{
    if (!flow->pixel) {
        flow->converter->decode_gbf80(packed, values, flow->row_pixels, flow->channels);
        return;
    }
    size_t pixel_bytes = gbf80_pixel_bytes(flow->channels);
    for (size_t pixel = 0; pixel < flow->row_pixels; pixel++, packed += pixel_bytes) {
        flow->converter->decode_gbf80(packed, flow->pixel, pixel_bytes / GBF80_BYTES, GBF80_VALUES);
        for (int64_t channel = 0; channel < flow->port.channels; channel++)
            *values++ = flow->pixel[flow->real_channels[channel]];
    }
}

static void decode(const memryx_flow *flow, void *values)
{
    if (flow->port.format == MEMRYX_BF16)
        flow->converter->decode_bf16(flow->packed, values, flow->tensor.count);
    else if (flow->port.format == MEMRYX_RAW)
        memcpy(values, flow->packed, flow->tensor.count);
    else
        for (size_t row = 0; row < flow->rows; row++)
            unpack_gbf80_row(flow, (const uint8_t *)flow->packed + row * flow->row_bytes,
                             (float *)values + row * (flow->tensor.count / flow->rows));
}

void *memryx_flow_target(const memryx_flow *flow, void *values)
{
    if (flow->packed)
        return flow->packed;
    return flow->order ? flow->staging : values;
}

void memryx_flow_unpack(const memryx_flow *flow, void *values)
{
    if (flow->packed)
        decode(flow, flow->order ? flow->staging : values);
    if (flow->order)
        reorder(flow, flow->staging, values);
}
