#include "frames.h"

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
    int name_length = port->name.left < 256 ? (int)port->name.left : 256;
    *tensor = (accel_tensor){
        .struct_size = sizeof *tensor,
        .name = name_length ? host->format(host, "%.*s", name_length, port->name.at) : "",
        .type = is_bytes ? ACCEL_TYPE_UINT8 : ACCEL_TYPE_FLOAT32,
        .layout = ACCEL_LAYOUT_NHWC,
        .rank = port->depth == 1 ? 4 : 5,
        .shape = {1, port->height, port->width, port->depth},
        .count = (size_t)(port->height * port->width * port->depth * port->channels),
        .packing = is_bytes ? NULL : packings[port->format],
    };
    tensor->shape[tensor->rank - 1] = port->channels;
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

bool memryx_flow_init(const accel_host *host, const memryx_port *port, memryx_flow *out_flow)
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

void *memryx_flow_pack(const memryx_flow *flow, const void *values)
{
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

void memryx_flow_unpack(const memryx_flow *flow, void *values)
{
    if (!flow->packed)
        return;
    if (flow->port.format == MEMRYX_BF16)
        flow->converter->decode_bf16(flow->packed, values, flow->tensor.count);
    else if (flow->port.format == MEMRYX_RAW)
        memcpy(values, flow->packed, flow->tensor.count);
    else
        for (size_t row = 0; row < flow->rows; row++)
            unpack_gbf80_row(flow, (const uint8_t *)flow->packed + row * flow->row_bytes,
                             (float *)values + row * (flow->tensor.count / flow->rows));
}
