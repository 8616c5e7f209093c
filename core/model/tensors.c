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

static const char *measure(accel_tensor *tensor)
{
    size_t element_bytes = accel_type_bytes(tensor->type);
    if (!element_bytes)
        return "has a type that this library does not know";
    if (tensor->rank > ACCEL_MAX_RANK)
        return "has more than 8 dimensions";
    tensor->count = 1;
    for (size_t i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] < 1)
            return "has a dimension of no size";
        if ((uint64_t)tensor->shape[i] > AX_MAX_TENSOR_BYTES / element_bytes / tensor->count)
            return "is larger than the limit of 2 GiB";
        tensor->count *= (size_t)tensor->shape[i];
    }
    for (size_t i = tensor->rank; i < ACCEL_MAX_RANK; i++)
        tensor->shape[i] = 0;
    tensor->bytes = tensor->count * element_bytes;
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

const char *ax_tensors_add(ax_arena *arena, ax_tensors *tensors, const accel_tensor *described,
                           bool is_input)
{
    const char *side = is_input ? "input" : "output";
    if (tensors->count == AX_MAX_TENSORS)
        return ax_format(arena, "it has more than the limit of %d %ss", AX_MAX_TENSORS, side);
    accel_tensor *tensor = ax_alloc(arena, 1, sizeof *tensor);
    if (!tensor)
        return NULL;
    ax_copy_sized(tensor, sizeof *tensor, described);
    tensor->struct_size = sizeof *tensor;
    tensor->packing = ax_escaped(arena, tensor->packing, MAX_NAME_BYTES);
    tensor->name = ax_escaped(arena, tensor->name, MAX_NAME_BYTES);
    if (!tensor->name)
        tensor->name = ax_format(arena, "%s%zu", side, tensors->count);
    const char *defect = measure(tensor);
    defect = defect ? defect : defect_of(tensor, is_input);
    if (defect)
        return ax_format(arena, "its %s \"%s\" %s", side, tensor->name, defect);
    AX_APPEND(arena, tensors->items, tensors->count, tensor);
    return NULL;
}

bool ax_tensors_equal(const ax_tensors *a, const ax_tensors *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++) {
        const accel_tensor *x = a->items[i];
        const accel_tensor *y = b->items[i];
        equal = ax_equal(x->name, y->name) && x->flags == y->flags && x->type == y->type &&
                x->layout == y->layout && x->scale == y->scale && x->zero_point == y->zero_point &&
                memcmp(x->shape, y->shape, sizeof x->shape) == 0;
    }
    return equal;
}
