/* Virtual streams. A module finishes a frame every frame_us, and waiting uses no processor. */
#include "state.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define STREAM_ABORT ((hailo_status)63)

enum {
    INPUT,
    OUTPUT,
};

typedef hailo_configured_network_group network;

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void wait_until(network group, int64_t time_us)
{
    struct timespec until = {time_us / 1000000, time_us % 1000000 * 1000};
    pthread_cond_clockwait(&group->changed, &group->lock, CLOCK_MONOTONIC, &until);
}

static bool is_nms(const stream *s)
{
    return (int)s->info.format.order == ORDER_NMS;
}

static size_t elements(const stream *s)
{
    if (is_nms(s))
        return (size_t)s->info.nms_shape.number_of_classes *
               (1 + 5 * s->info.nms_shape.max_bboxes_per_class);
    return (size_t)s->info.shape.height * s->info.shape.width * s->info.shape.features;
}

static size_t frame_bytes(const stream *s)
{
    return elements(s) << (s->params.user_buffer_format.type - HAILO_FORMAT_TYPE_UINT8);
}

static hailo_status make_params(network group, int direction, hailo_format_type_t type,
                                hailo_input_vstream_params_by_name_t *params, size_t *count)
{
    size_t room = *count;
    *count = 0;
    for (size_t i = 0; i < group->hef.count; i++) {
        if ((int)group->hef.infos[i].direction != direction || ++*count > room)
            continue;
        memcpy(params[*count - 1].name, group->hef.infos[i].name, sizeof params->name);
        params[*count - 1].params = (hailo_vstream_params_t){
            .user_buffer_format.type = type, .timeout_ms = 10000, .queue_size = 2};
    }
    return *count > room ? HAILO_INSUFFICIENT_BUFFER : HAILO_SUCCESS;
}

/* As in HailoRT, the handles are not in the order of the parameters. */
static hailo_status create(network group, int direction,
                           const hailo_input_vstream_params_by_name_t *params, size_t count,
                           void *handles)
{
    for (size_t n = 0; n < count; n++) {
        size_t i = 0;
        while (i < group->hef.count && strcmp(group->hef.infos[i].name, params[n].name) != 0)
            i++;
        if (i == group->hef.count || (int)group->hef.infos[i].direction != direction)
            return HAILO_NOT_FOUND;
        stream *s = &group->streams[i];
        *s = (stream){group, group->hef.infos[i], params[n].params, true, 0, 0, NULL};
        hailo_format_type_t *type = &s->params.user_buffer_format.type;
        *type = *type == HAILO_FORMAT_TYPE_AUTO ? s->info.format.type : *type;
        bool is_float = *type == HAILO_FORMAT_TYPE_FLOAT32;
        if ((!is_float && (is_nms(s) || *type != s->info.format.type)) ||
            (is_float && direction == OUTPUT && (int)s->info.format.order == ORDER_NHW) ||
            !s->params.queue_size || s->params.queue_size > MAX_QUEUE)
            sim_violation("%s was given a type or a queue that it cannot have", s->info.name);
        s->queued = direction == INPUT ? calloc(MAX_QUEUE, elements(s)) : NULL;
        ((stream **)handles)[count - 1 - n] = s;
    }
    return HAILO_SUCCESS;
}

static hailo_status release(const void *handles, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        stream *s = ((stream *const *)handles)[i];
        if (!s->is_open)
            sim_violation("%s was released twice", s->info.name);
        s->is_open = false;
    }
    return HAILO_SUCCESS;
}

#define DEFINE_SIDE(side, direction)                                                               \
    hailo_status hailo_make_##side##_vstream_params(                                               \
        network group, bool unused, hailo_format_type_t type,                                      \
        hailo_##side##_vstream_params_by_name_t *params, size_t *count)                            \
    {                                                                                              \
        (void)unused;                                                                              \
        SIM_ENTER(hailo_status);                                                                   \
        return make_params(group, direction, type, (void *)params, count);                         \
    }                                                                                              \
    hailo_status hailo_create_##side##_vstreams(                                                   \
        network group, const hailo_##side##_vstream_params_by_name_t *params, size_t count,        \
        hailo_##side##_vstream *handles)                                                           \
    {                                                                                              \
        SIM_ENTER(hailo_status);                                                                   \
        return create(group, direction, (const void *)params, count, handles);                     \
    }                                                                                              \
    hailo_status hailo_get_##side##_vstream_info(hailo_##side##_vstream handle,                    \
                                                 hailo_vstream_info_t *info)                       \
    {                                                                                              \
        SIM_ENTER(hailo_status);                                                                   \
        *info = ((stream *)handle)->info;                                                          \
        return HAILO_SUCCESS;                                                                      \
    }                                                                                              \
    hailo_status hailo_get_##side##_vstream_frame_size(hailo_##side##_vstream handle,              \
                                                       size_t *bytes)                              \
    {                                                                                              \
        SIM_ENTER(hailo_status);                                                                   \
        *bytes = frame_bytes((stream *)handle);                                                    \
        return HAILO_SUCCESS;                                                                      \
    }                                                                                              \
    hailo_status hailo_release_##side##_vstreams(const hailo_##side##_vstream *handles,            \
                                                 size_t count)                                     \
    {                                                                                              \
        SIM_ENTER(hailo_status);                                                                   \
        return release(handles, count);                                                            \
    }

DEFINE_SIDE(input, INPUT)
DEFINE_SIDE(output, OUTPUT)

/* The frames that every stream of one direction has been through. */
static size_t least_frames(network group, int direction)
{
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < group->hef.count; i++)
        if ((int)group->hef.infos[i].direction == direction && group->streams[i].frames < least)
            least = group->streams[i].frames;
    return least;
}

/* When the stream can take or give its next frame; INT64_MAX while that depends on another. */
static int64_t ready_us(const stream *s)
{
    network group = s->group;
    if ((int)s->info.direction == INPUT)
        return s->frames < least_frames(group, OUTPUT) + s->params.queue_size ? 0 : INT64_MAX;
    bool is_dead = (long long)s->frames >= module_number(group->module, "die_after", INT64_MAX);
    group->is_stalled |= is_dead || sim_is_down("hailo", group->module);
    return s->frames < group->started && !group->is_stalled ? group->done_us[s->frames % MAX_QUEUE]
                                                            : INT64_MAX;
}

static hailo_status await(const stream *s, size_t bytes)
{
    if (!s->is_open || bytes != frame_bytes(s)) {
        sim_violation("%s is closed, or was given %zu bytes", s->info.name, bytes);
        return HAILO_INVALID_ARGUMENT;
    }
    if (!s->group->is_active)
        return HAILO_NETWORK_GROUP_NOT_ACTIVATED;
    int64_t deadline_us = now_us() + (int64_t)s->params.timeout_ms * 1000;
    for (;;) {
        int64_t time_us = ready_us(s);
        if (s->group->is_shut_down)
            return STREAM_ABORT;
        if (time_us <= now_us())
            return HAILO_SUCCESS;
        if (deadline_us <= now_us())
            return HAILO_TIMEOUT;
        wait_until(s->group, time_us < deadline_us ? time_us : deadline_us);
    }
}

static void take_frame(stream *s, const void *buffer)
{
    uint8_t *slot = s->queued + s->frames++ % MAX_QUEUE * elements(s);
    for (size_t i = 0; i < elements(s); i++) {
        if (s->params.user_buffer_format.type == HAILO_FORMAT_TYPE_FLOAT32)
            slot[i] = (uint8_t)(int64_t)(((const float *)buffer)[i] / s->info.quant_info.qp_scale +
                                         s->info.quant_info.qp_zp + 0.5F);
        else
            slot[i] = ((const uint8_t *)buffer)[i * (frame_bytes(s) / elements(s))];
    }
    network group = s->group;
    if (least_frames(group, INPUT) > group->started) {
        int64_t frame_us = module_number(group->module, "frame_us", 0);
        int64_t free_us = *group->free_us;
        int64_t done_us;
        do
            done_us = (free_us > now_us() ? free_us : now_us()) + frame_us;
        while (!atomic_compare_exchange_weak(group->free_us, &free_us, done_us));
        group->done_us[group->started++ % MAX_QUEUE] = done_us;
    }
}

static unsigned result(const stream *output, size_t element)
{
    network group = output->group;
    const stream *s = group->streams;
    unsigned sum = (unsigned)group->hef.id;
    for (; s->queued; s++)
        sum += s->queued[output->frames % MAX_QUEUE * elements(s) + element % elements(s)];
    return (sum + (unsigned)(output - s)) % 256;
}

/* What lies past the last box is left as it was. */
static void give_boxes(const stream *s, float *out)
{
    for (size_t c = 0; c < s->info.nms_shape.number_of_classes; c++) {
        float *count = out++;
        *count = 0;
        for (size_t n = 0; n < result(s, c) % (s->info.nms_shape.max_bboxes_per_class + 1); n++) {
            float box[] = {0.125F, (float)c / 16, 0.75F, 1, 1 / (float)(1 << n)};
            if (box[4] < s->score_threshold)
                continue;
            out = mempcpy(out, box, sizeof box);
            ++*count;
        }
        *count += (float)module_number(s->group->module, "false_boxes", 0);
    }
}

/* With no scale in its description, channel c of an output has the scale c + 1. */
static void give_numbers(const stream *s, void *buffer)
{
    for (size_t i = 0; i < elements(s); i++) {
        float scale = s->info.quant_info.qp_scale;
        scale = scale != 0 ? scale : (float)(i % s->info.shape.features + 1);
        if (s->params.user_buffer_format.type == HAILO_FORMAT_TYPE_FLOAT32)
            ((float *)buffer)[i] = ((float)result(s, i) - s->info.quant_info.qp_zp) * scale;
        else if (s->params.user_buffer_format.type == HAILO_FORMAT_TYPE_UINT16)
            ((uint16_t *)buffer)[i] = (uint16_t)result(s, i);
        else
            ((uint8_t *)buffer)[i] = (uint8_t)result(s, i);
    }
}

hailo_status hailo_vstream_write_raw_buffer(hailo_input_vstream input_vstream, const void *buffer,
                                            size_t buffer_size)
{
    SIM_ENTER(hailo_status);
    stream *s = (stream *)input_vstream;
    pthread_mutex_lock(&s->group->lock);
    hailo_status status = await(s, buffer_size);
    if (status == HAILO_SUCCESS)
        take_frame(s, buffer);
    pthread_cond_broadcast(&s->group->changed);
    pthread_mutex_unlock(&s->group->lock);
    return status;
}

hailo_status hailo_vstream_read_raw_buffer(hailo_output_vstream output_vstream, void *buffer,
                                           size_t buffer_size)
{
    SIM_ENTER(hailo_status);
    stream *s = (stream *)output_vstream;
    pthread_mutex_lock(&s->group->lock);
    hailo_status status = await(s, buffer_size);
    if (status == HAILO_SUCCESS) {
        if (is_nms(s))
            give_boxes(s, buffer);
        else
            give_numbers(s, buffer);
        s->frames++;
    }
    pthread_cond_broadcast(&s->group->changed);
    pthread_mutex_unlock(&s->group->lock);
    return status;
}

hailo_status hailo_vstream_set_nms_score_threshold(hailo_output_vstream output_vstream,
                                                   float threshold)
{
    SIM_ENTER(hailo_status);
    stream *s = (stream *)output_vstream;
    s->score_threshold = threshold;
    return is_nms(s) ? HAILO_SUCCESS : HAILO_INVALID_OPERATION;
}

hailo_status hailo_vstream_set_nms_iou_threshold(hailo_output_vstream output_vstream,
                                                 float threshold)
{
    SIM_ENTER(hailo_status);
    return is_nms((stream *)output_vstream) && threshold >= 0 ? HAILO_SUCCESS
                                                              : HAILO_INVALID_OPERATION;
}

hailo_status hailo_shutdown_network_group(network network_group)
{
    SIM_ENTER(hailo_status);
    pthread_mutex_lock(&network_group->lock);
    network_group->is_shut_down = true;
    pthread_cond_broadcast(&network_group->changed);
    pthread_mutex_unlock(&network_group->lock);
    return HAILO_SUCCESS;
}
