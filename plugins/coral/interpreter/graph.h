/* The plugin's own interpreter, for models that leave little to the CPU. It spares an owner the
 * build of TensorFlow, whose C library is in none of Google's wheels. */
#ifndef CORAL_GRAPH_H
#define CORAL_GRAPH_H

#include "../model.h"
#include "../tflite.h"

typedef struct coral_node {
    tflite_node base;
    coral_operator kind;
    tflite_kernel kernel;            /* libedgetpu's, once it has taken the node */
    struct coral_detector *detector; /* for CORAL_DETECT */
} coral_node;

/* All of it is the host's memory. */
typedef struct coral_graph {
    tflite_context context; /* first, so that its functions can find the rest */
    coral_model *model;
    void *edgetpu_context;
    tflite_ints *inputs;
    tflite_ints *outputs;
    tflite_ints *plan; /* the nodes' positions */
    coral_node *nodes;
    uint64_t tensor_bytes;
} coral_graph;

static inline tflite_tensor *coral_tensor(const coral_graph *graph, const tflite_ints *list,
                                          int32_t position)
{
    return &graph->context.tensors[list->data[position]];
}

/* The value of an element of a tensor that is float32, or is quantised. */
static inline float coral_real(const tflite_tensor *tensor, size_t position)
{
    if (tensor->type == TFLITE_FLOAT32)
        return ((const float *)tensor->data)[position];
    int64_t stored = tensor->type == TFLITE_UINT8  ? ((const uint8_t *)tensor->data)[position]
                     : tensor->type == TFLITE_INT8 ? ((const int8_t *)tensor->data)[position]
                                                   : ((const int16_t *)tensor->data)[position];
    return tensor->params.scale * (float)(stored - tensor->params.zero_point);
}

/* ---- graph.c ---- */

/* Makes the tensors and nodes of a file that coral_file_read has accepted. graph->model is set. */
accel_status coral_read_graph(coral_graph *graph, accel_bytes file);

/* Gives a tensor its shape, of count sizes, and zeroed memory for it. */
accel_status coral_shape_tensor(coral_graph *graph, tflite_tensor *tensor, const void *sizes,
                                size_t count);

/* Whether it has 8 or 16 bits and one scale, so that coral_real can read it. */
bool coral_is_quantised(const tflite_tensor *tensor);

/* ---- detect.c ---- */

accel_status coral_prepare_detector(coral_graph *graph, coral_node *node);
void coral_detect(const coral_node *node);

#endif
