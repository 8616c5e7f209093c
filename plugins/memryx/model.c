/* The model table. Frames carry no tag, so order alone ties an output to its input: the copies of
 * the model on a module take frames in turn, and are read in the same turn. */
#include "backend.h"
#include "context.h"
#include "device.h"
#include "frames.h"

#include <accel/plugin/model.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_DEPTH = 8,
    MAX_DEPTH = 32,
    /* libmemx counts a timeout in sleeps of 10 us, each of which takes several times that. So it
     * gets short ones, and the clock is read between them. */
    WAIT_SLICE_MS = 5,
};

typedef struct flows {
    size_t count;
    size_t frame_count;
    memryx_flow at[MEMRYX_MAX_PORTS];
} flows;

typedef struct loaded_model {
    const accel_host *host;
    memryx_device *device;
    memryx_contexts contexts;
    uint32_t timeout_ms;
    atomic_bool is_lost;
    flows inputs;
    flows outputs;
} loaded_model;

static bool recognize(const accel_model_file *file)
{
    return memryx_dfp_recognize(file->data, file->bytes);
}

static accel_status read_file(const accel_host *host, const accel_device_info *info,
                              const accel_model_file *file, memryx_dfp *out_dfp)
{
    accel_status status = memryx_dfp_read(file->data, file->bytes, out_dfp);
    if (status == ACCEL_OK)
        status = memryx_dfp_fit(out_dfp, info->chip_count);
    if (status != ACCEL_OK)
        return host->fail(host, status, "%s", out_dfp->problem);
    if (!out_dfp->has_program)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT,
                          "it describes a model but has no program for the chips: it is cut short, "
                          "or was not compiled for hardware");
    return ACCEL_OK;
}

static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    memryx_dfp dfp;
    return read_file(host, info, file, &dfp);
}

/* A file with several models can use a layer's name twice. */
static bool make_flows(const accel_host *host, const memryx_port *ports, size_t count,
                       bool as_on_chip, flows *out)
{
    for (out->count = 0; out->count < count; out->count++) {
        memryx_flow *flow = &out->at[out->count];
        if (!memryx_flow_init(host, &ports[out->count], as_on_chip, flow))
            return false;
        bool needs_number = !*flow->tensor.name;
        for (const memryx_flow *earlier = out->at; earlier < flow; earlier++)
            needs_number |= strcmp(earlier->tensor.name, flow->tensor.name) == 0;
        if (needs_number)
            flow->tensor.name = host->format(host, "%s#%d", flow->tensor.name, flow->id);
    }
    return true;
}

static accel_status read_settings(const accel_host *host, const char *const *settings,
                                  int64_t *out_depth, bool *out_as_on_chip)
{
    const char *shape = settings[1] ? settings[1] : "model";
    *out_depth = settings[0] ? host->parse_number(settings[0], 10) : DEFAULT_DEPTH;
    *out_as_on_chip = strcasecmp(shape, "chip") == 0;
    if (*out_depth < 1 || *out_depth > MAX_DEPTH)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "memryx.depth is \"%s\", and must be from 1 to %d", settings[0],
                          MAX_DEPTH);
    if (!*out_as_on_chip && strcasecmp(shape, "model") != 0)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "memryx.shape is \"%s\", and must be model or chip", shape);
    return ACCEL_OK;
}

static accel_status check_settings(const accel_host *host, const char *const *settings)
{
    int64_t depth;
    bool as_on_chip;
    return read_settings(host, settings, &depth, &as_on_chip);
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    int64_t depth;
    bool as_on_chip;
    accel_status status = read_settings(host, loader->settings, &depth, &as_on_chip);
    if (status != ACCEL_OK)
        return status;
    memryx_dfp dfp;
    status = read_file(host, loader->info, loader->file, &dfp);
    if (status != ACCEL_OK)
        return status;
    loaded_model *model = host->alloc(host, 1, sizeof *model);
    if (!model || !make_flows(host, dfp.inputs, dfp.input_count, as_on_chip, &model->inputs) ||
        !make_flows(host, dfp.outputs, dfp.output_count, as_on_chip, &model->outputs))
        return accel_fail_memory(host);
    model->host = host;
    model->device = loader->device;
    model->timeout_ms = loader->frame_timeout_ms;

    if (!memryx_device_occupy(model->device))
        return host->fail(host, ACCEL_ERROR_BUSY, "this process already has a model on it");
    status = memryx_contexts_open(host, loader->info, loader->file->data, &dfp, (int)depth,
                                  &model->contexts);
    if (status != ACCEL_OK) {
        memryx_device_vacate(model->device);
        return status;
    }
    for (size_t i = 0; i < model->inputs.count; i++)
        loader->add_input(loader, &model->inputs.at[i].tensor);
    for (size_t i = 0; i < model->outputs.count; i++)
        loader->add_output(loader, &model->outputs.at[i].tensor);
    loader->set_depth(loader, (uint32_t)((size_t)depth * model->contexts.count));
    *out_model = model;
    return ACCEL_OK;
}

static void unload(void *loaded)
{
    loaded_model *model = loaded;
    memryx_contexts_close(&model->contexts, model->is_lost);
    memryx_device_vacate(model->device);
}

/* Any failure loses the module: some of the frame's ports may have gone through, and others not. */
static accel_status transfer(const loaded_model *model, const flows *side, const memryx_flow *flow,
                             void *buffer, int64_t deadline_ns)
{
    const accel_host *host = model->host;
    const memryx_contexts *contexts = &model->contexts;
    bool is_input = side == &model->inputs;
    memx_stream_fn *stream =
        is_input ? contexts->library.stream_ifmap : contexts->library.stream_ofmap;
    uint8_t id = contexts->ids[side->frame_count % contexts->count];
    for (;;) {
        /* It is read first, so that a process that was stopped for a while still looks once. */
        bool is_late = accel_now_ns() > deadline_ns;
        memx_status status = stream(id, flow->id, buffer, is_late ? 1 : WAIT_SLICE_MS);
        if (status == MEMX_OK)
            return ACCEL_OK;
        if (status != MEMX_INPUT_TIMEOUT && status != MEMX_OUTPUT_TIMEOUT)
            return host->fail(host, ACCEL_ERROR_DEVICE, "memx_stream_%s returned %#x for port %d",
                              is_input ? "ifmap" : "ofmap", status, flow->id);
        if (is_late || model->is_lost)
            return host->fail(host, ACCEL_ERROR_TIMEOUT, "it %s port %d for %u ms",
                              is_input ? "took no frame on" : "gave no result on", flow->id,
                              model->timeout_ms);
    }
}

static accel_status send_frame(void *loaded, const accel_model_frame *frame)
{
    loaded_model *model = loaded;
    int64_t deadline_ns = accel_now_ns() + model->timeout_ms * INT64_C(1000000);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < model->inputs.count; i++) {
        const memryx_flow *flow = &model->inputs.at[i];
        void *buffer = memryx_flow_pack(flow, frame->inputs[i]);
        status = transfer(model, &model->inputs, flow, buffer, deadline_ns);
    }
    model->inputs.frame_count++;
    return status;
}

static accel_status collect_frame(void *loaded, const accel_model_frame *frame)
{
    loaded_model *model = loaded;
    int64_t deadline_ns = accel_now_ns() + model->timeout_ms * INT64_C(1000000);
    for (size_t i = 0; i < model->outputs.count; i++) {
        const memryx_flow *flow = &model->outputs.at[i];
        void *buffer = memryx_flow_target(flow, frame->outputs[i]);
        accel_status status = transfer(model, &model->outputs, flow, buffer, deadline_ns);
        if (status != ACCEL_OK)
            return status;
        memryx_flow_unpack(flow, frame->outputs[i]);
    }
    model->outputs.frame_count++;
    return ACCEL_OK;
}

static void interrupt(void *loaded)
{
    ((loaded_model *)loaded)->is_lost = true;
}

const accel_model_table memryx_model_table = {
    .struct_size = sizeof memryx_model_table,
    .flags = ACCEL_MODEL_ONE_PER_DEVICE,
    .format = "MemryX DFP",
    .extension = ".dfp",
    .settings = (const char *const[]){"depth", "shape", NULL},
    .recognize = recognize,
    .check = check,
    .load = load,
    .unload = unload,
    .send = send_frame,
    .collect = collect_frame,
    .interrupt = interrupt,
    .check_settings = check_settings,
};
