/* Frames. A group of chips starts one when all of its inputs have come and the last is done, and
 * its result can be read a period later. Nothing runs meanwhile: the reader sleeps until then. */
#include "memx_sim.h"

#include <limits.h>
#include <time.h>

enum {
    /* The library counts 100 sleeps of 10 us to the millisecond, and each takes about 60. */
    MICROSECONDS_PER_TIMEOUT_MS = 6000
};

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

long sim_fewest_frames(const sim_flow *flows)
{
    long fewest = LONG_MAX;
    for (const sim_flow *flow = flows; flow < flows + MAX_FLOWS; flow++)
        if (flow->height && flow->frames < fewest)
            fewest = flow->frames;
    return fewest;
}

/* When the flow's next frame can pass, as far as is known now. */
static int64_t passes_at(const sim_context *context, const sim_flow *flow, bool is_input)
{
    const sim_model *model = &context->model;
    if (is_input)
        return flow->frames - sim_fewest_frames(model->outputs) < context->capacity ? 0 : INT64_MAX;
    if (flow->frames >= sim_fewest_frames(model->inputs) || flow->frames == context->stall_after ||
        sim_is_down("memx", context->module->section))
        return INT64_MAX;
    return context->ready_us[flow->frames % context->capacity];
}

static bool wait_for_turn(sim_context *context, const sim_flow *flow, bool is_input,
                          int32_t timeout)
{
    int64_t deadline = now_us() + (int64_t)timeout * MICROSECONDS_PER_TIMEOUT_MS;
    for (int64_t at; (at = passes_at(context, flow, is_input)) > now_us();) {
        if (now_us() >= deadline)
            return false;
        at = at < deadline ? at : deadline;
        struct timespec until = {at / 1000000, at % 1000000 * 1000};
        pthread_cond_clockwait(&context->changed, &context->mutex, CLOCK_MONOTONIC, &until);
    }
    return true;
}

static void pass_frame(sim_context *context, sim_flow *flow, bool is_input, void *frame)
{
    sim_model *model = &context->model;
    long slot = flow->frames % context->capacity;
    float *values = context->values + (size_t)slot * model->value_count;
    if (is_input)
        sim_model_take_input(flow, frame, values);
    else
        sim_model_give_output(model, (int)(flow - model->outputs), values, frame);
    flow->frames++;
    if (is_input && sim_fewest_frames(model->inputs) == flow->frames) {
        int64_t start = now_us() > context->busy_until_us ? now_us() : context->busy_until_us;
        context->ready_us[slot] = context->busy_until_us = start + context->period_us;
    }
    pthread_cond_broadcast(&context->changed);
}

static memx_status stream(sim_context *context, uint8_t flow_id, bool is_input, void *frame,
                          int32_t timeout)
{
    sim_flow *flows = is_input ? context->model.inputs : context->model.outputs;
    if (flow_id >= MAX_FLOWS || !flows[flow_id].height)
        return is_input ? IFMAP_NOT_CONFIG : OFMAP_NOT_CONFIG;
    if (timeout < 0 || timeout >= INT_MAX / 100)
        return INVALID_PARAMETER;
    if (!context->enabled || context->aborted || timeout == 0) {
        sim_violation("a frame on a context that is not streaming, or with no timeout");
        return INVALID_PARAMETER;
    }
    pthread_mutex_lock(&context->mutex);
    bool passes = wait_for_turn(context, &flows[flow_id], is_input, timeout);
    if (passes)
        pass_frame(context, &flows[flow_id], is_input, frame);
    pthread_mutex_unlock(&context->mutex);
    return passes ? OK : is_input ? IFMAP_TIMEOUT : OFMAP_TIMEOUT;
}

memx_status memx_stream_ifmap(uint8_t model_id, uint8_t flow_id, void *ifmap, int32_t timeout)
{
    ENTER_CONTEXT(context);
    return stream(context, flow_id, true, ifmap, timeout);
}

memx_status memx_stream_ofmap(uint8_t model_id, uint8_t flow_id, void *ofmap, int32_t timeout)
{
    ENTER_CONTEXT(context);
    return stream(context, flow_id, false, ofmap, timeout);
}
