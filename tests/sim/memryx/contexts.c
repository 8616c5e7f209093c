/* Contexts: opening, downloading, starting, stopping and closing. */
#include "memx_sim.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

sim_context *sim_contexts[MAX_CONTEXTS];
int sim_last_download = -1;

memx_status memx_open(uint8_t model_id, uint8_t group_id, float chip_gen)
{
    ENTER_MODULE(module);
    if (model_id >= MAX_CONTEXTS)
        return MODEL_INVALID_ID;
    sim_require_lock(module, __func__);
    if (chip_gen != 31)
        sim_violation("memx_open was given the generation %g", (double)chip_gen);
    if (memx_device_antirollback_check(group_id) != OK)
        return DEVICE_OPEN_FAIL;
    sim_context *context = sim_contexts[model_id];
    if (context && context->module != module)
        return MODEL_IN_USE;
    if (!context) {
        context = sim_contexts[model_id] = calloc(1, sizeof *context);
        *context = (sim_context){.module = module,
                                 .queue_sizes = {4, 4},
                                 .period_us = sim_module_setting(module, "period_us", 0),
                                 .stall_after = sim_module_setting(module, "stall_after", -1)};
        pthread_mutex_init(&context->mutex, NULL);
        pthread_cond_init(&context->changed, NULL);
    }
    context->references++;
    return OK;
}

static bool is_write_stuck(const sim_context *context)
{
    return sim_module_setting(context->module, "blocks", 0) &&
           sim_fewest_frames(context->model.inputs) > context->stall_after;
}

static void wait_for_driver(const sim_context *context)
{
    while (is_write_stuck(context))
        pause();
}

memx_status memx_close(uint8_t model_id)
{
    sim_last_download = -1;
    ENTER_CONTEXT(context);
    wait_for_driver(context);
    if (--context->references)
        return OK;
    if (context->enabled && !context->aborted)
        sim_violation("context %d was closed while streaming", model_id);
    pthread_mutex_destroy(&context->mutex);
    pthread_cond_destroy(&context->changed);
    free(context->values);
    free(context->ready_us);
    free(context);
    sim_contexts[model_id] = NULL;
    return OK;
}

/* The real one closes every context. */
__attribute__((destructor)) static void libmemx_destructor(void)
{
    for (int id = 0; id < MAX_CONTEXTS; id++)
        if (sim_contexts[id])
            wait_for_driver(sim_contexts[id]);
}

static void report_open_contexts(void)
{
    for (int id = 0; id < MAX_CONTEXTS; id++)
        if (sim_contexts[id] && !is_write_stuck(sim_contexts[id]))
            sim_violation("context %d was never closed", id);
}

/* This check is no part of the real library, and runs even if its destructors do not. */
__attribute__((constructor)) static void check_at_exit(void)
{
    atexit(report_open_contexts);
}

memx_status memx_get_chip_gen(uint8_t model_id, uint8_t *chip_gen)
{
    ENTER_CONTEXT(context);
    *chip_gen = context->module ? 31 : 0;
    return OK;
}

static memx_status download(sim_context *context, const char *dfp)
{
    sim_module *module = context->module;
    if (module->hangs_download)
        sim_violation("this download would hang: the last stream was stopped with no wait");
    if (!sim_model_read(dfp, &context->model))
        return DFP_READ_ERROR;
    if (context->model.chips != module->group_chips ||
        (!context->has_group && !module->idle_groups))
        return TOO_FEW_CHIPS;
    for (const sim_flow *flow = context->model.outputs + 1;
         flow < context->model.outputs + MAX_FLOWS; flow++)
        if (flow->height && !flow[-1].height)
            sim_violation("a gap among the outputs makes the library divide by zero");
    uint32_t command[48] = {0};
    if (!sim_module_setting(module, "takes_weights", 1))
        (void)ioctl(-1, _IOWR('u', 25, command), command);
    module->idle_groups -= !context->has_group;
    context->has_group = true;
    /* Each ring holds one frame less than its size, which is fixed here. */
    context->capacity = context->queue_sizes[0] - 1 + context->queue_sizes[1] - 1;
    free(context->values);
    free(context->ready_us);
    context->values = calloc((size_t)context->capacity * context->model.value_count, sizeof(float));
    context->ready_us = calloc((size_t)context->capacity, sizeof(int64_t));
    return OK;
}

memx_status memx_download_model(uint8_t model_id, const char *file_path, uint8_t model_idx,
                                int32_t type)
{
    static atomic_int under_way;
    ENTER_CONTEXT(context);
    sim_require_lock(context->module, __func__);
    if (type != 0x83 || model_idx != 0) {
        sim_violation("download type %#x of model %d is not simulated", type, model_idx);
        return INVALID_PARAMETER;
    }
    if (sim_last_download == model_id)
        return OK; /* with nothing loaded, even if the last one failed */
    if (under_way++)
        sim_violation("two downloads at once share the library's globals");
    sim_last_download = model_id;
    usleep(5000);
    memx_status status = download(context, file_path);
    under_way--;
    return status;
}

memx_status memx_set_stream_enable(uint8_t model_id, int32_t wait)
{
    ENTER_CONTEXT(context);
    if (!context->has_group)
        sim_violation("context %d was started (wait %d) with no model", model_id, wait);
    context->enabled = true;
    return OK;
}

memx_status memx_set_stream_disable(uint8_t model_id, int32_t wait)
{
    ENTER_CONTEXT(context);
    wait_for_driver(context);
    if (wait &&
        sim_fewest_frames(context->model.inputs) > sim_fewest_frames(context->model.outputs))
        sim_violation("context %d was stopped with frames in flight, which can hang", model_id);
    context->module->hangs_download |= !wait && context->enabled;
    context->module->idle_groups += context->has_group;
    context->has_group = context->enabled = false;
    return OK;
}

memx_status memx_set_abort_read(uint8_t model_id)
{
    ENTER_CONTEXT(context);
    wait_for_driver(context);
    context->aborted = true;
    return OK;
}

static memx_status set_queue_size(sim_context *context, int side, int32_t size)
{
    if (context->has_group)
        sim_violation("a queue size was set after the download, when it has no effect");
    if (size <= 0 || size > 1000)
        return INVALID_PARAMETER;
    context->queue_sizes[side] = size;
    return OK;
}

memx_status memx_set_ifmap_queue_size(uint8_t model_id, int32_t size)
{
    ENTER_CONTEXT(context);
    return set_queue_size(context, 0, size);
}

memx_status memx_set_ofmap_queue_size(uint8_t model_id, int32_t size)
{
    ENTER_CONTEXT(context);
    return set_queue_size(context, 1, size);
}

static memx_status get_size(uint8_t model_id, uint8_t flow_id, bool is_input, int32_t *const *out)
{
    const sim_context *context = sim_contexts[model_id % MAX_CONTEXTS];
    if (!context) { /* the real one follows the null pointer */
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
        abort();
    }
    const sim_flow *flow = (is_input ? context->model.inputs : context->model.outputs) + flow_id;
    const int values[] = {flow->height, flow->width, flow->z, flow->channels, flow->format};
    for (int i = 0; i < 5; i++)
        *out[i] = values[i];
    return flow->height ? OK : is_input ? IFMAP_NOT_CONFIG : OFMAP_NOT_CONFIG;
}

memx_status memx_get_ifmap_size(uint8_t model_id, uint8_t flow_id, int32_t *height, int32_t *width,
                                int32_t *z, int32_t *channel_number, int32_t *format)
{
    SIM_ENTER(memx_status);
    return get_size(model_id, flow_id, true,
                    (int32_t *[]){height, width, z, channel_number, format});
}

memx_status memx_get_ofmap_size(uint8_t model_id, uint8_t flow_id, int32_t *height, int32_t *width,
                                int32_t *z, int32_t *channel_number, int32_t *format)
{
    SIM_ENTER(memx_status);
    return get_size(model_id, flow_id, false,
                    (int32_t *[]){height, width, z, channel_number, format});
}
