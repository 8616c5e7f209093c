/* Plays TensorFlow Lite's part towards libedgetpu's delegate, and runs the nodes in order. */
#include "graph.h"

#include <stdlib.h>

enum {
    /* Older ones were built with a TensorFlow Lite whose tensors may be shorter than abi.h's. */
    OLDEST_RUNTIME = 14
};

static coral_graph *graph_of(tflite_context *context)
{
    return (coral_graph *)context;
}

static int32_t get_plan(tflite_context *context, tflite_ints **out_plan)
{
    *out_plan = graph_of(context)->plan;
    return TFLITE_OK;
}

static int32_t get_node(tflite_context *context, int32_t position, tflite_node **out_node,
                        tflite_registration **out_registration)
{
    static tflite_registration compiled = {.custom_name = CORAL_EDGE_TPU_OPERATOR};
    static tflite_registration other;
    coral_node *node = &graph_of(context)->nodes[position];
    *out_node = &node->base;
    *out_registration = node->kind == CORAL_EDGE_TPU ? &compiled : &other;
    return TFLITE_OK;
}

/* libedgetpu replaces one node at a time. */
static int32_t replace_node(tflite_context *context, tflite_kernel kernel, const tflite_ints *nodes,
                            tflite_delegate *delegate)
{
    coral_node *node = &graph_of(context)->nodes[nodes->data[0]];
    tflite_delegate_params params = {delegate, nodes, node->base.inputs, node->base.outputs};
    node->kernel = kernel;
    node->base.user_data = kernel.init(context, &params, 0);
    return TFLITE_OK;
}

/* It is asked only if the inputs' batch is not the outputs', and then libedgetpu gives up. */
static int32_t refuse_resize(tflite_context *context, tflite_tensor *tensor, tflite_ints *dims)
{
    (void)context, (void)tensor;
    free(dims);
    return TFLITE_ERROR;
}

static ACCEL_PRINTF(2) void report_error(tflite_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    coral_note_report(graph_of(context)->model, format, arguments);
    va_end(arguments);
}

static void *get_external(tflite_context *context, int32_t type)
{
    (void)type;
    return graph_of(context)->edgetpu_context;
}

static void set_external(tflite_context *context, int32_t type, void *external)
{
    (void)type;
    graph_of(context)->edgetpu_context = external;
}

static accel_status read_model(coral_model *model, const accel_model_file *file)
{
    const accel_host *host = model->host;
    int version = coral_runtime_version(&model->edgetpu);
    if (version < OLDEST_RUNTIME)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "libedgetpu's runtime version is %d; install libedgetpu 16.0 or later",
                          version);
    coral_graph *graph = host->alloc(host, 1, sizeof *graph);
    if (!graph)
        return accel_fail_memory(host);
    graph->model = model;
    graph->context = (tflite_context){
        .GetExecutionPlan = get_plan,
        .ResizeTensor = refuse_resize,
        .ReportError = report_error,
        .GetNodeAndRegistration = get_node,
        .ReplaceNodeSubsetsWithDelegateKernels = replace_node,
        .recommended_num_threads = 1,
        .GetExternalContext = get_external,
        .SetExternalContext = set_external,
    };
    accel_status status = coral_read_graph(graph, (accel_bytes){file->data, file->bytes});
    model->state = status == ACCEL_OK ? graph : NULL;
    return status;
}

static accel_status start(coral_model *model, const accel_model_loader *loader)
{
    coral_graph *graph = model->state;
    bool is_ready = model->delegate->Prepare(&graph->context, model->delegate) == TFLITE_OK;
    for (coral_node *node = graph->nodes; node < graph->nodes + graph->plan->size; node++)
        if (is_ready && node->kind == CORAL_EDGE_TPU)
            is_ready = node->kernel.prepare &&
                       node->kernel.prepare(&graph->context, &node->base) == TFLITE_OK;
    if (!is_ready)
        return coral_fail_with_report(model, ACCEL_ERROR_BAD_FORMAT, "libedgetpu refused it");
    for (int32_t i = 0; i < graph->inputs->size; i++)
        coral_describe(loader, true, coral_tensor(graph, graph->inputs, i));
    for (int32_t i = 0; i < graph->outputs->size; i++)
        coral_describe(loader, false, coral_tensor(graph, graph->outputs, i));
    return ACCEL_OK;
}

static void quantize(const tflite_tensor *from, const tflite_tensor *to)
{
    double low = to->type == TFLITE_UINT8 ? 0 : to->type == TFLITE_INT8 ? INT8_MIN : INT16_MIN;
    double high = to->type == TFLITE_UINT8 ? UINT8_MAX : -low - 1;
    for (size_t i = 0; i < from->bytes / sizeof(float); i++) {
        double steps = coral_real(from, i) / to->params.scale;
        double above_low = steps + to->params.zero_point - low + 0.5;
        above_low = above_low > high - low ? high - low : above_low > 0 ? above_low : 0;
        int32_t stored = (int32_t)above_low + (int32_t)low;
        if (to->type == TFLITE_INT16)
            ((int16_t *)to->data)[i] = (int16_t)stored;
        else
            ((uint8_t *)to->data)[i] = (uint8_t)stored;
    }
}

static void dequantize(const tflite_tensor *from, const tflite_tensor *to)
{
    for (size_t i = 0; i < to->bytes / sizeof(float); i++)
        ((float *)to->data)[i] = coral_real(from, i);
}

static accel_status run(coral_model *model, const accel_model_frame *frame)
{
    coral_graph *graph = model->state;
    for (size_t i = 0; i < graph->context.tensors_size; i++) {
        const tflite_tensor *state = &graph->context.tensors[i];
        if (state->is_variable)
            memset(state->data, state->type == TFLITE_INT8 ? state->params.zero_point : 0,
                   state->bytes);
    }
    for (int32_t i = 0; i < graph->inputs->size; i++) {
        const tflite_tensor *input = coral_tensor(graph, graph->inputs, i);
        memcpy(input->data, frame->inputs[i], input->bytes);
    }
    for (coral_node *node = graph->nodes; node < graph->nodes + graph->plan->size; node++) {
        if (node->kind == CORAL_DETECT)
            coral_detect(node);
        else if (node->kind != CORAL_EDGE_TPU)
            (node->kind == CORAL_QUANTIZE ? quantize
                                          : dequantize)(coral_tensor(graph, node->base.inputs, 0),
                                                        coral_tensor(graph, node->base.outputs, 0));
        else if (node->kernel.invoke(&graph->context, &node->base) != TFLITE_OK)
            return coral_fail_with_report(model, ACCEL_ERROR_DEVICE, "libedgetpu could not run it");
    }
    for (int32_t i = 0; i < graph->outputs->size; i++) {
        const tflite_tensor *output = coral_tensor(graph, graph->outputs, i);
        memcpy(frame->outputs[i], output->data, output->bytes);
    }
    return ACCEL_OK;
}

static void release(coral_model *model)
{
    coral_graph *graph = model->state;
    for (coral_node *node = graph->nodes; node < graph->nodes + graph->plan->size; node++)
        if (node->base.user_data)
            node->kernel.free(&graph->context, node->base.user_data);
}

const coral_interpreter coral_own_interpreter = {read_model, start, run, release};
