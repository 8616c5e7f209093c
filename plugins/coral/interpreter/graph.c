/* From a .tflite file to tensors and nodes. */
#include "graph.h"

enum {
    MAX_TENSOR_BYTES = 1 << 30, /* for all of them, and their lists */

    /* Fields of the schema's tables. */
    MODEL_BUFFERS = 4,
    SUBGRAPH_TENSORS = 0,
    SUBGRAPH_INPUTS = 1,
    SUBGRAPH_OUTPUTS = 2,
    TENSOR_SHAPE = 0,
    TENSOR_TYPE = 1,
    TENSOR_BUFFER = 2,
    TENSOR_NAME = 3,
    TENSOR_QUANTIZATION = 4,
    TENSOR_IS_VARIABLE = 5,
    QUANTIZATION_SCALE = 2,
    QUANTIZATION_ZERO_POINT = 3,
    OPERATOR_INPUTS = 1,
    OPERATOR_OUTPUTS = 2,
};

/* By the schema's TensorType: the TfLiteType, and its size. */
static const uint8_t types[][2] = {
    [0] = {1, 4}, [1] = {10, 2}, [2] = {2, 4}, [3] = {3, 1},   [4] = {4, 8},
    [6] = {6, 1}, [7] = {7, 2},  [9] = {9, 1}, [16] = {17, 2},
};

static accel_status refuse(const coral_graph *graph, accel_status status, const char *why)
{
    return graph->model->host->fail(graph->model->host, status, "%s", why);
}

/* NULL, with the status in *out_status, if memory is short or the limit is passed. */
static void *allocate(coral_graph *graph, uint64_t size_bytes, accel_status *out_status)
{
    const accel_host *host = graph->model->host;
    if (size_bytes > MAX_TENSOR_BYTES - graph->tensor_bytes) {
        *out_status = refuse(graph, ACCEL_ERROR_UNSUPPORTED, "its tensors pass the limit of 1 GiB");
        return NULL;
    }
    graph->tensor_bytes += size_bytes;
    void *block = host->alloc(host, size_bytes + 1, 1);
    *out_status = block ? ACCEL_OK : accel_fail_memory(host);
    return block;
}

static accel_status make_ints(coral_graph *graph, const void *items, size_t count,
                              tflite_ints **out_ints)
{
    accel_status status;
    if (!(*out_ints = allocate(graph, (count + 1) * sizeof(int32_t), &status)))
        return status;
    (*out_ints)->size = (int32_t)count;
    if (items)
        memcpy((*out_ints)->data, items, count * sizeof(int32_t));
    return ACCEL_OK;
}

static accel_status read_tensor_list(coral_graph *graph, accel_flat table, size_t field,
                                     tflite_ints **out_list)
{
    accel_bytes items = accel_flat_vector(table, field, sizeof(int32_t));
    accel_status status = make_ints(graph, items.start, items.size / sizeof(int32_t), out_list);
    for (int32_t i = 0; status == ACCEL_OK && i < (*out_list)->size; i++)
        if ((size_t)(*out_list)->data[i] >= graph->context.tensors_size)
            return refuse(graph, ACCEL_ERROR_BAD_FORMAT, "it names a tensor that it does not have");
    return status;
}

accel_status coral_shape_tensor(coral_graph *graph, tflite_tensor *tensor, const void *sizes,
                                size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(types); i++)
        bytes = types[i][0] == tensor->type ? types[i][1] : bytes;
    accel_status status = make_ints(graph, sizes, count, &tensor->dims);
    for (size_t i = 0; status == ACCEL_OK && i < count && bytes <= MAX_TENSOR_BYTES; i++)
        bytes *= (uint32_t)tensor->dims->data[i];
    tensor->bytes = bytes;
    if (status == ACCEL_OK)
        tensor->data = allocate(graph, bytes, &status);
    return status;
}

bool coral_is_quantised(const tflite_tensor *tensor)
{
    return tensor->params.scale > 0 &&
           (tensor->type == TFLITE_UINT8 || tensor->type == TFLITE_INT8 ||
            tensor->type == TFLITE_INT16);
}

static accel_status read_tensor(coral_graph *graph, accel_flat model, accel_flat table,
                                tflite_tensor *tensor)
{
    uint64_t type = accel_flat_number(table, TENSOR_TYPE, 1);
    if (type >= ACCEL_LENGTH_OF(types) || !types[type][0])
        return refuse(graph, ACCEL_ERROR_UNSUPPORTED, "a tensor's type " CORAL_NEEDS_TFLITE);
    accel_bytes name = accel_flat_vector(table, TENSOR_NAME, 1); /* the file has room for its NUL */
    *tensor = (tflite_tensor){
        .type = types[type][0],
        .name = name.start && !name.start[name.size] ? (const char *)name.start : NULL,
        .buffer_handle = TFLITE_NO_BUFFER_HANDLE,
        .is_variable = accel_flat_number(table, TENSOR_IS_VARIABLE, 1),
    };
    accel_flat quantization = accel_flat_child(table, TENSOR_QUANTIZATION);
    accel_bytes scales = accel_flat_vector(quantization, QUANTIZATION_SCALE, sizeof(float));
    accel_bytes zeros = accel_flat_vector(quantization, QUANTIZATION_ZERO_POINT, sizeof(int64_t));
    if (scales.size == sizeof(float)) {
        memcpy(&tensor->params.scale, scales.start, scales.size);
        tensor->params.zero_point = (int32_t)accel_take_little(&zeros, sizeof(int64_t));
    }
    accel_bytes shape = accel_flat_vector(table, TENSOR_SHAPE, sizeof(int32_t));
    accel_status status =
        coral_shape_tensor(graph, tensor, shape.start, shape.size / sizeof(int32_t));
    accel_flat buffer =
        accel_flat_item(model, MODEL_BUFFERS, accel_flat_number(table, TENSOR_BUFFER, 4));
    accel_bytes constant = accel_flat_vector(buffer, 0, 1);
    if (status != ACCEL_OK || !constant.size)
        return status;
    if (constant.size < tensor->bytes)
        return refuse(graph, ACCEL_ERROR_BAD_FORMAT, "a constant is shorter than its shape");
    memcpy(tensor->data, constant.start, tensor->bytes);
    return ACCEL_OK;
}

/* For QUANTIZE and DEQUANTIZE. */
static accel_status check_conversion(const coral_graph *graph, const coral_node *node)
{
    const tflite_node *base = &node->base;
    if (base->inputs->size != 1 || base->outputs->size != 1)
        return refuse(graph, ACCEL_ERROR_BAD_FORMAT, "a conversion has not one input and output");
    bool quantizes = node->kind == CORAL_QUANTIZE;
    const tflite_tensor *real = coral_tensor(graph, quantizes ? base->inputs : base->outputs, 0);
    const tflite_tensor *stored = coral_tensor(graph, quantizes ? base->outputs : base->inputs, 0);
    if (real->type != TFLITE_FLOAT32 || !coral_is_quantised(stored))
        return refuse(graph, ACCEL_ERROR_UNSUPPORTED,
                      "a conversion other than to or from float32 " CORAL_NEEDS_TFLITE);
    if (real->bytes / sizeof(float) != stored->bytes / (stored->type == TFLITE_INT16 ? 2 : 1))
        return refuse(graph, ACCEL_ERROR_BAD_FORMAT, "a conversion changes its tensor's shape");
    return ACCEL_OK;
}

static accel_status read_node(coral_graph *graph, accel_flat model, accel_flat table,
                              coral_node *node)
{
    const accel_host *host = graph->model->host;
    coral_operation operation = coral_read_operation(model, table);
    node->kind = operation.kind;
    if (node->kind == CORAL_OTHER)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "it leaves the operator %s to the CPU, which %s", operation.name,
                          operation.is_foreign ? "accel cannot run" : CORAL_NEEDS_TFLITE);
    node->base.custom_initial_data = operation.options.start;
    node->base.custom_initial_data_size = (int32_t)operation.options.size;
    accel_status status = read_tensor_list(graph, table, OPERATOR_INPUTS, &node->base.inputs);
    if (status == ACCEL_OK)
        status = read_tensor_list(graph, table, OPERATOR_OUTPUTS, &node->base.outputs);
    return status == ACCEL_OK && node->kind == CORAL_DETECT ? coral_prepare_detector(graph, node)
                                                            : status;
}

accel_status coral_read_graph(coral_graph *graph, accel_bytes file)
{
    accel_flat model = accel_flat_root(file);
    accel_flat subgraph = accel_flat_item(model, CORAL_MODEL_SUBGRAPHS, 0);
    tflite_context *context = &graph->context;
    size_t node_count = accel_flat_length(subgraph, CORAL_SUBGRAPH_OPERATORS);
    context->tensors_size = accel_flat_length(subgraph, SUBGRAPH_TENSORS);
    accel_status status = make_ints(graph, NULL, node_count, &graph->plan);
    if (status != ACCEL_OK ||
        !(graph->nodes = allocate(graph, node_count * sizeof *graph->nodes, &status)) ||
        !(context->tensors =
              allocate(graph, context->tensors_size * sizeof *context->tensors, &status)))
        return status;
    for (size_t i = 0; status == ACCEL_OK && i < context->tensors_size; i++)
        status = read_tensor(graph, model, accel_flat_item(subgraph, SUBGRAPH_TENSORS, i),
                             &context->tensors[i]);
    for (size_t i = 0; status == ACCEL_OK && i < node_count; i++) {
        graph->plan->data[i] = (int32_t)i;
        status = read_node(graph, model, accel_flat_item(subgraph, CORAL_SUBGRAPH_OPERATORS, i),
                           &graph->nodes[i]);
    }
    /* Only now are the shapes final: a detector sets those of its outputs. */
    for (size_t i = 0; status == ACCEL_OK && i < node_count; i++)
        if (graph->nodes[i].kind == CORAL_QUANTIZE || graph->nodes[i].kind == CORAL_DEQUANTIZE)
            status = check_conversion(graph, &graph->nodes[i]);
    if (status == ACCEL_OK)
        status = read_tensor_list(graph, subgraph, SUBGRAPH_INPUTS, &graph->inputs);
    if (status == ACCEL_OK)
        status = read_tensor_list(graph, subgraph, SUBGRAPH_OUTPUTS, &graph->outputs);
    return status;
}
