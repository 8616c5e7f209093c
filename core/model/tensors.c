/* Element types, and the tensors that a plugin describes. */
#include "base/error.h"
#include "model/model.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 512
};

static const struct {
    const char *name;
    size_t bytes;
} types[] = {
    [ACCEL_TYPE_FLOAT32] = {"float32", 4},
    [ACCEL_TYPE_UINT8] = {"uint8", 1},
    [ACCEL_TYPE_INT8] = {"int8", 1},
    [ACCEL_TYPE_UINT16] = {"uint16", 2},
    [ACCEL_TYPE_INT16] = {"int16", 2},
    [ACCEL_TYPE_INT32] = {"int32", 4},
    [ACCEL_TYPE_INT64] = {"int64", 8},
    [ACCEL_TYPE_FLOAT16] = {"float16", 2},
    [ACCEL_TYPE_DETECTION] = {"detection", sizeof(accel_detection)},
    [ACCEL_TYPE_BOOL] = {"bool", 1},
    [ACCEL_TYPE_BFLOAT16] = {"bfloat16", 2},
    [ACCEL_TYPE_FLOAT64] = {"float64", 8},
    [ACCEL_TYPE_UINT32] = {"uint32", 4},
    [ACCEL_TYPE_UINT64] = {"uint64", 8},
};

const accel_value ax_no_value;

size_t accel_type_bytes(accel_type type)
{
    return (size_t)type < AX_COUNT_OF(types) ? types[type].bytes : 0;
}

const char *accel_type_name(accel_type type)
{
    return accel_type_bytes(type) ? types[type].name : "unknown";
}

const char *accel_layout_name(accel_layout layout)
{
    static const char *const names[] = {"plain", "nhwc", "nchw"};
    return (size_t)layout < AX_COUNT_OF(names) ? names[layout] : "unknown";
}

bool ax_is_real(accel_type type)
{
    return type == ACCEL_TYPE_FLOAT32 || type == ACCEL_TYPE_FLOAT16 ||
           type == ACCEL_TYPE_BFLOAT16 || type == ACCEL_TYPE_FLOAT64;
}

size_t ax_alignment_of(accel_type type)
{
    return type == ACCEL_TYPE_DETECTION ? sizeof(float) : types[type].bytes;
}

bool ax_measure(accel_type type, uint32_t rank, const int64_t *shape, size_t *out_bytes)
{
    /* With room to spare, so that a conversion to the widest type cannot overflow. */
    const size_t limit = SIZE_MAX >> 5;
    size_t bytes = types[type].bytes;
    for (uint32_t i = 0; i < rank; i++)
        if (rank > ACCEL_MAX_RANK || shape[i] < 0 ||
            __builtin_mul_overflow(bytes, (size_t)shape[i], &bytes) || bytes > limit)
            return false;
    *out_bytes = bytes;
    return true;
}

accel_tensor ax_shaped(const accel_tensor *tensor, const accel_value *value)
{
    accel_tensor shaped = *tensor;
    shaped.rank = value->rank;
    shaped.count = 1;
    for (uint32_t i = 0; i < value->rank; i++)
        shaped.count *= (size_t)(shaped.shape[i] = value->shape[i]);
    return shaped;
}

/* Only a plugin that runs values may leave a size open, or have a tensor with nothing in it. */
static const char *read_shape(ax_arena *arena, bool may_be_open, accel_tensor *tensor)
{
    if (!accel_type_bytes(tensor->type))
        return "has a type that this library does not know";
    if (tensor->rank > ACCEL_MAX_RANK)
        return "has more than 8 dimensions";
    if (!may_be_open)
        tensor->flags &= ~(uint32_t)ACCEL_TENSOR_ANY_RANK;
    if (tensor->flags & ACCEL_TENSOR_ANY_RANK)
        tensor->rank = 0;
    for (size_t i = 0; i < ACCEL_MAX_RANK; i++) {
        const char *name = may_be_open && i < tensor->rank ? tensor->open_dimensions[i] : NULL;
        int64_t size = i < tensor->rank ? tensor->shape[i] : 0;
        if (i < tensor->rank && size < 1 && !may_be_open)
            return "has a dimension of no size";
        name = ax_escaped(arena, name, MAX_NAME_BYTES);
        tensor->open_dimensions[i] = name ? name : size < 0 ? "?" : NULL;
        tensor->shape[i] = size < 0 ? ACCEL_UNKNOWN : size;
    }
    return NULL;
}

static const char *defect_of(const accel_tensor *tensor, bool is_input)
{
    bool variable = tensor->flags & ACCEL_TENSOR_VARIABLE;
    bool has_channels = tensor->layout == ACCEL_LAYOUT_NHWC || tensor->layout == ACCEL_LAYOUT_NCHW;
    if (has_channels ? tensor->rank < 3 || variable : tensor->layout != ACCEL_LAYOUT_PLAIN)
        return "has a layout that does not fit its shape";
    if (!(tensor->scale >= 0 && tensor->scale <= FLT_MAX))
        return "has a scale that is negative or not finite";
    if (accel_type_bytes(tensor->type) <= 2 && labs(tensor->zero_point) > UINT16_MAX)
        return "has a zero point far outside its type";
    if (is_input && (variable || tensor->type == ACCEL_TYPE_DETECTION))
        return "has no fixed size";
    return NULL;
}

const char *ax_tensors_add(ax_arena *arena, const ax_plugin *plugin, ax_tensors *tensors,
                           const accel_tensor *described, bool is_input)
{
    const char *side = is_input ? "input" : "output";
    if (tensors->count == AX_MAX_TENSORS)
        return ax_format(arena, "it has more than the limit of %d %ss", AX_MAX_TENSORS, side);
    ax_port *port = ax_alloc(arena, 1, sizeof *port);
    if (!port)
        return NULL;
    accel_tensor *tensor = &port->tensor;
    ax_copy_sized(tensor, sizeof *tensor, described);
    tensor->struct_size = sizeof *tensor;
    tensor->packing = ax_escaped(arena, tensor->packing, MAX_NAME_BYTES);
    tensor->name = ax_escaped(arena, tensor->name, MAX_NAME_BYTES);
    if (!tensor->name)
        tensor->name = ax_format(arena, "%s%zu", side, tensors->count);
    const char *defect = read_shape(arena, plugin->model.run_values, tensor);
    defect = defect ? defect : defect_of(tensor, is_input);
    if (defect)
        return ax_format(arena, "its %s \"%s\" %s", side, tensor->name, defect);
    AX_APPEND(arena, tensors->items, tensors->count, port);
    return NULL;
}

/* The size in a frame of the inputs' open dimension of this name, or ACCEL_UNKNOWN. */
static int64_t size_named(const ax_tensors *inputs, const char *name)
{
    for (size_t i = 0; i < inputs->count && !ax_equal(name, "?"); i++) {
        const accel_tensor *input = &inputs->items[i]->tensor;
        for (uint32_t at = 0; at < input->rank; at++)
            if (ax_equal(input->open_dimensions[at], name))
                return input->shape[at];
    }
    return ACCEL_UNKNOWN;
}

/* Converters often give an output's batch another name than the input's. It then gets room for one,
 * but the runtime is not held to that. Returns whether it is so. */
static bool size_output(accel_tensor *tensor, const ax_tensors *inputs, bool has_batch)
{
    for (uint32_t i = 0; i < tensor->rank; i++)
        if (tensor->shape[i] < 0)
            tensor->shape[i] = size_named(inputs, tensor->open_dimensions[i]);
    bool is_assumed = has_batch && tensor->shape[0] < 0;
    if (is_assumed)
        tensor->shape[0] = 1;
    return is_assumed;
}

bool ax_port_measure(ax_port *port)
{
    accel_tensor *tensor = &port->tensor;
    port->element_bytes = types[tensor->type].bytes;
    port->misalignment = ax_alignment_of(tensor->type) - 1;
    port->is_sized = !(tensor->flags & ACCEL_TENSOR_ANY_RANK);
    for (uint32_t i = 0; i < tensor->rank; i++)
        port->is_sized &= tensor->shape[i] >= 0;
    tensor->bytes = 0;
    if (port->is_sized && (!ax_measure(tensor->type, tensor->rank, tensor->shape, &tensor->bytes) ||
                           tensor->bytes > AX_MAX_TENSOR_BYTES))
        return false;
    tensor->count = tensor->bytes / port->element_bytes;
    port->in_frame = (accel_value){
        .name = tensor->name, .bytes = tensor->bytes, .type = tensor->type, .rank = tensor->rank};
    memcpy(port->in_frame.shape, tensor->shape, sizeof tensor->shape);
    return true;
}

const char *ax_tensors_settle(ax_arena *arena, const ax_plugin *plugin, const ax_tensors *inputs,
                              const ax_tensors *outputs)
{
    bool has_batch = false;
    for (size_t i = 0; i < inputs->count + outputs->count; i++) {
        bool is_input = i < inputs->count;
        ax_port *port = is_input ? inputs->items[i] : outputs->items[i - inputs->count];
        accel_tensor *tensor = &port->tensor;
        if (is_input && tensor->shape[0] < 0)
            tensor->shape[0] = 1;
        has_batch |= is_input && tensor->open_dimensions[0] && tensor->shape[0] == 1;
        bool is_assumed = !is_input && size_output(tensor, inputs, has_batch);
        if (!ax_port_measure(port))
            return ax_format(arena, "its %s \"%s\" is larger than the limit of 2 GiB",
                             is_input ? "input" : "output", tensor->name);
        if (is_input || !plugin->model.run_values)
            continue;
        if (is_assumed || !port->is_sized)
            tensor->flags |= ACCEL_TENSOR_VARIABLE;
        port->is_sized = tensor->bytes && !(tensor->flags & ACCEL_TENSOR_VARIABLE);
    }
    return NULL;
}

bool ax_has_sized_inputs(const accel_model *model)
{
    for (size_t i = 0; i < model->inputs.count; i++)
        if (!model->inputs.items[i]->is_sized)
            return false;
    return true;
}

bool ax_tensors_equal(const ax_tensors *a, const ax_tensors *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++) {
        const accel_tensor *x = &a->items[i]->tensor;
        const accel_tensor *y = &b->items[i]->tensor;
        equal = ax_equal(x->name, y->name) && x->flags == y->flags && x->type == y->type &&
                x->layout == y->layout && x->scale == y->scale && x->zero_point == y->zero_point &&
                memcmp(x->shape, y->shape, sizeof x->shape) == 0;
    }
    return equal;
}
