#include "streams.h"

#include "backend.h"

#include <string.h>

enum {
    MAX_INFOS = 2 * HAILO_MAX_STREAMS_COUNT,
    FLOATS_PER_BOX = sizeof(hailo_bbox) / sizeof(float),
    MAX_DETECTIONS = 1 << 24,
};

static void set_shape(accel_tensor *tensor, accel_layout layout, uint32_t rank,
                      const int64_t *shape)
{
    tensor->layout = layout;
    tensor->rank = rank;
    memcpy(tensor->shape, shape, rank * sizeof *shape);
}

/* For each class HailoRT gives a count and then that many boxes, all as floats. */
static accel_status describe_detections(const accel_host *host, const hailo_vstream_info *info,
                                        hailo_stream *out)
{
    size_t classes = info->nms_shape.number_of_classes;
    uint64_t most = (uint64_t)classes * info->nms_shape.max_bboxes_per_class;
    if (most == 0 || most > MAX_DETECTIONS)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "its output \"%s\" has room for %ju boxes, and the limit is 1 to %d",
                          out->tensor.name, (uintmax_t)most, MAX_DETECTIONS);
    out->format_type = HAILO_FORMAT_TYPE_FLOAT32;
    out->tensor.type = ACCEL_TYPE_DETECTION;
    out->tensor.flags = ACCEL_TENSOR_VARIABLE;
    out->tensor.class_count = (int32_t)classes;
    set_shape(&out->tensor, ACCEL_LAYOUT_PLAIN, 1, (int64_t[]){(int64_t)most});
    out->bytes = (classes + most * FLOATS_PER_BOX) * sizeof(float);
    out->boxes = host->alloc(host, 1, out->bytes);
    return out->boxes ? ACCEL_OK : accel_fail_memory(host);
}

/* Integers pass as they are where one scale and one whole zero point say what they mean. An output
 * with a scale for each channel has zeros in their place, and is left to HailoRT to convert. */
static size_t choose_type(const hailo_vstream_info *info, hailo_stream *out)
{
    float zero = info->quant_info.qp_zp;
    bool is_simple = info->quant_info.qp_scale > 0 && zero >= -UINT16_MAX && zero <= UINT16_MAX &&
                     zero == (float)(int32_t)zero;
    /* The class numbers from an argmax are no measurements, and HailoRT does not convert them. */
    bool is_index =
        info->direction != HAILO_H2D_STREAM && info->format.order == HAILO_FORMAT_ORDER_NHW;
    if (info->format.type == HAILO_FORMAT_TYPE_FLOAT32 || !(is_simple || is_index)) {
        out->format_type = HAILO_FORMAT_TYPE_FLOAT32;
        out->tensor.type = ACCEL_TYPE_FLOAT32;
        return sizeof(float);
    }
    bool is_wide = info->format.type == HAILO_FORMAT_TYPE_UINT16;
    out->format_type = is_wide ? HAILO_FORMAT_TYPE_UINT16 : HAILO_FORMAT_TYPE_UINT8;
    out->tensor.type = is_wide ? ACCEL_TYPE_UINT16 : ACCEL_TYPE_UINT8;
    out->tensor.scale = is_index ? 0 : info->quant_info.qp_scale;
    out->tensor.zero_point = is_index ? 0 : (int32_t)zero;
    return is_wide ? sizeof(uint16_t) : sizeof(uint8_t);
}

static const char *video_format(int32_t order)
{
    static const char *const names[] = {
        [HAILO_FORMAT_ORDER_YUY2] = "YUY2",
        [HAILO_FORMAT_ORDER_NV12] = "NV12",
        [HAILO_FORMAT_ORDER_NV21] = "NV21",
        [HAILO_FORMAT_ORDER_I420] = "I420",
    };
    return (size_t)order < ACCEL_LENGTH_OF(names) ? names[order] : NULL;
}

static void describe_dense(const hailo_vstream_info *info, hailo_stream *out)
{
    int64_t height = info->shape.height;
    int64_t width = info->shape.width;
    int64_t features = info->shape.features;
    int32_t order = info->format.order;
    accel_tensor *tensor = &out->tensor;
    bool is_image = order == HAILO_FORMAT_ORDER_NHWC || order == HAILO_FORMAT_ORDER_FCR ||
                    order == HAILO_FORMAT_ORDER_F8CR || order == HAILO_FORMAT_ORDER_NHW;
    if (order == HAILO_FORMAT_ORDER_NC && height == 1 && width == 1)
        set_shape(tensor, ACCEL_LAYOUT_PLAIN, 2, (int64_t[]){1, features});
    else if (order == HAILO_FORMAT_ORDER_NCHW)
        set_shape(tensor, ACCEL_LAYOUT_NCHW, 4, (int64_t[]){1, features, height, width});
    else
        set_shape(tensor, is_image ? ACCEL_LAYOUT_NHWC : ACCEL_LAYOUT_PLAIN, 4,
                  (int64_t[]){1, height, width, features});
    tensor->packing = video_format(order);
    out->bytes = choose_type(info, out) * (size_t)height * (size_t)width * (size_t)features;
}

static accel_status describe(const accel_host *host, const hailo_vstream_info *info,
                             hailo_side *side)
{
    if (side->count == ACCEL_LENGTH_OF(side->at))
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "it has over %zu inputs or outputs",
                          ACCEL_LENGTH_OF(side->at));
    hailo_stream *stream = &side->at[side->count++];
    stream->tensor.struct_size = sizeof stream->tensor;
    stream->tensor.name = host->format(host, "%.*s", HAILO_MAX_NAME_SIZE, info->name);
    switch (info->format.order) {
    case HAILO_FORMAT_ORDER_HAILO_NMS:
    case HAILO_FORMAT_ORDER_HAILO_NMS_BY_CLASS:
        return describe_detections(host, info, stream);
    case HAILO_FORMAT_ORDER_HAILO_NMS_WITH_BYTE_MASK:
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "its output \"%s\" has a mask for each box, which a detection cannot "
                          "hold; compile it without the NMS step",
                          stream->tensor.name);
    default:
        describe_dense(info, stream);
        return ACCEL_OK;
    }
}

accel_status hailo_describe_streams(const hailo_library *library, void *hef, hailo_side *out_inputs,
                                    hailo_side *out_outputs)
{
    const accel_host *host = library->host;
    size_t count = MAX_INFOS;
    hailo_vstream_info *infos = host->alloc(host, count, sizeof *infos);
    if (!infos)
        return accel_fail_memory(host);
    accel_status status = hailo_check(library, "hailo_hef_get_all_vstream_infos",
                                      hailo_get_stream_infos(library, hef, infos, &count));
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        status = describe(host, &infos[i],
                          infos[i].direction == HAILO_H2D_STREAM ? out_inputs : out_outputs);
    out_inputs->calls = &library->input;
    out_outputs->calls = &library->output;
    return status;
}

static hailo_stream *find(hailo_side *side, const char name[HAILO_MAX_NAME_SIZE])
{
    for (size_t i = 0; i < side->count; i++)
        if (strncmp(side->at[i].tensor.name, name, HAILO_MAX_NAME_SIZE) == 0)
            return &side->at[i];
    return NULL;
}

static accel_status fail_other_streams(const accel_host *host)
{
    return host->fail(host, ACCEL_ERROR_DEVICE, "HailoRT made other streams than the file has");
}

/* Streams do not come back in the order in which they were asked for. */
static accel_status adopt(const hailo_library *library, hailo_side *side, void *handle)
{
    const accel_host *host = library->host;
    hailo_vstream_info info = {0};
    size_t bytes = 0;
    hailo_status status = side->calls->get_info(handle, &info);
    if (status == HAILO_SUCCESS)
        status = side->calls->get_frame_size(handle, &bytes);
    if (status != HAILO_SUCCESS)
        return hailo_check(library, "asking about a stream", status);
    hailo_stream *stream = find(side, info.name);
    if (!stream || stream->handle)
        return fail_other_streams(host);
    stream->handle = handle;
    if (bytes != stream->bytes)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "HailoRT has %zu bytes a frame for \"%s\", whose shape takes %zu", bytes,
                          stream->tensor.name, stream->bytes);
    return ACCEL_OK;
}

accel_status hailo_open_streams(const hailo_library *library, void *group, uint32_t timeout_ms,
                                uint32_t depth, hailo_side *side)
{
    hailo_vstream_params params[HAILO_MAX_STREAMS_COUNT];
    size_t count = ACCEL_LENGTH_OF(params);
    accel_status status = hailo_check(library, "making the streams' parameters",
                                      side->calls->make_params(group, false, 0, params, &count));
    if (status != ACCEL_OK)
        return status;
    for (size_t i = 0; i < count; i++) {
        const hailo_stream *stream = find(side, params[i].name);
        if (!stream || count != side->count)
            return fail_other_streams(library->host);
        params[i].user_buffer_format.type = stream->format_type;
        params[i].timeout_ms = timeout_ms;
        params[i].queue_size = depth;
    }
    status = hailo_check(library, "making the streams",
                         side->calls->create(group, params, count, side->handles));
    side->open_count = status == ACCEL_OK ? count : 0;
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        status = adopt(library, side, side->handles[i]);
    return status;
}

void hailo_close_streams(hailo_side *side)
{
    if (side->open_count)
        side->calls->release(side->handles, side->open_count);
}

bool hailo_unpack_detections(const hailo_stream *stream, accel_detection *out, size_t *out_count)
{
    const float *next = stream->boxes;
    size_t room = (size_t)stream->tensor.shape[0];
    size_t total = 0;
    for (int32_t class_id = 0; class_id < stream->tensor.class_count; class_id++) {
        float count = *next++;
        if (!(count >= 0 && count <= (float)(room - total)))
            return false;
        for (size_t left = (size_t)count; left > 0; left--, next += FLOATS_PER_BOX) {
            hailo_bbox box;
            memcpy(&box, next, sizeof box);
            out[total++] =
                (accel_detection){box.x_min, box.y_min, box.x_max, box.y_max, box.score, class_id};
        }
    }
    *out_count = total;
    return true;
}
