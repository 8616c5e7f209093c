/* A session's inputs and outputs. ONNX lets any dimension be left open, and accel's are fixed. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_MAX_LENGTH = 4096,
    MAX_IMAGE_CHANNELS = 4,
};
#define MAX_TENSOR_BYTES ((size_t)1 << 31)

static const struct {
    accel_type type;
    size_t bytes;
} types[] = {
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT] = {ACCEL_TYPE_FLOAT32, 4},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8] = {ACCEL_TYPE_UINT8, 1},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8] = {ACCEL_TYPE_INT8, 1},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16] = {ACCEL_TYPE_UINT16, 2},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16] = {ACCEL_TYPE_INT16, 2},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32] = {ACCEL_TYPE_INT32, 4},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64] = {ACCEL_TYPE_INT64, 8},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL] = {ACCEL_TYPE_UINT8, 1},
    [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16] = {ACCEL_TYPE_FLOAT16, 2},
};

static accel_status check(const ort_model *model, OrtStatus *result)
{
    return ort_check(model->host, model->ort, result, ACCEL_ERROR_UNSUPPORTED);
}

size_t ort_element_count(const accel_tensor *tensor)
{
    size_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] < 1)
            return 0;
        if (__builtin_mul_overflow(count, (size_t)tensor->shape[i], &count))
            count = SIZE_MAX;
    }
    return count;
}

static accel_status read_dimensions(const ort_model *model, const OrtTensorTypeAndShapeInfo *info,
                                    accel_tensor *tensor)
{
    size_t rank = 0;
    accel_status status = check(model, model->ort->GetDimensionsCount(info, &rank));
    if (status != ACCEL_OK)
        return status;
    if (rank > ACCEL_MAX_RANK)
        return model->host->fail(model->host, ACCEL_ERROR_UNSUPPORTED,
                                 "\"%s\" has more than %d dimensions", tensor->name,
                                 ACCEL_MAX_RANK);
    tensor->rank = (uint32_t)rank;
    return check(model, model->ort->GetDimensions(info, tensor->shape, rank));
}

accel_status ort_read_shape(const ort_model *model, const OrtValue *value, accel_tensor *tensor)
{
    OrtTensorTypeAndShapeInfo *info = NULL;
    accel_status status = check(model, model->ort->GetTensorTypeAndShape(value, &info));
    if (status != ACCEL_OK)
        return status;
    status = read_dimensions(model, info, tensor);
    model->ort->ReleaseTensorTypeAndShapeInfo(info);
    return status;
}

static accel_status read_type(const ort_model *model, const OrtTypeInfo *type, ort_port *port)
{
    const OrtTensorTypeAndShapeInfo *info = NULL;
    accel_status status = check(model, model->ort->CastTypeInfoToTensorInfo(type, &info));
    if (status == ACCEL_OK && info)
        status = check(model, model->ort->GetTensorElementType(info, &port->onnx_type));
    if (status != ACCEL_OK)
        return status;
    size_t code = (size_t)port->onnx_type;
    if (code >= ACCEL_LENGTH_OF(types) || !types[code].bytes)
        return model->host->fail(model->host, ACCEL_ERROR_UNSUPPORTED,
                                 "\"%s\" is not a tensor of float32, float16, bool, uint8, uint16 "
                                 "or a signed integer type",
                                 port->tensor.name);
    port->tensor.type = types[code].type;
    port->tensor.packing = code == ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL ? "bool" : NULL;
    port->element_bytes = types[code].bytes;
    return read_dimensions(model, info, &port->tensor);
}

static accel_status read_port(const ort_model *model, ort_ports *ports, size_t at)
{
    const ort_runtime *ort = model->ort;
    bool is_input = ports == &model->inputs;
    OrtAllocator *allocator = NULL;
    OrtTypeInfo *type = NULL;
    char *name = NULL;
    OrtStatus *result = ort->GetAllocatorWithDefaultOptions(&allocator);
    if (!result)
        result = (is_input ? ort->SessionGetInputName
                           : ort->SessionGetOutputName)(model->session, at, allocator, &name);
    if (!result) {
        ports->names[at] = model->host->format(model->host, "%s", name);
        result = ort->AllocatorFree(allocator, name);
    }
    if (!result)
        result = (is_input ? ort->SessionGetInputTypeInfo
                           : ort->SessionGetOutputTypeInfo)(model->session, at, &type);
    if (result)
        return check(model, result);
    ort_port *port = &ports->items[at];
    port->tensor = (accel_tensor){.struct_size = sizeof port->tensor, .name = ports->names[at]};
    accel_status status = read_type(model, type, port);
    ort->ReleaseTypeInfo(type);
    return status;
}

static accel_status read_ports(const ort_model *model, ort_ports *ports)
{
    const accel_host *host = model->host;
    size_t count = 0;
    accel_status status =
        check(model, (ports == &model->inputs
                          ? model->ort->SessionGetInputCount
                          : model->ort->SessionGetOutputCount)(model->session, &count));
    ports->items = host->alloc(host, count + 1, sizeof *ports->items);
    ports->names = host->alloc(host, count + 1, sizeof *ports->names);
    ports->values = host->alloc(host, count + 1, sizeof(OrtValue *));
    if (!ports->items || !ports->names || !ports->values)
        return accel_fail_memory(host);
    ports->count = count;
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        status = read_port(model, ports, i);
    return status;
}

/* Reads "1x3x224x224" at *cursor, and moves past it and a comma. False if it is not that, or does
 * not agree with what the model fixes. A model may leave even the rank open, which reads as 0. */
static bool apply_shape(const char **cursor, accel_tensor *tensor)
{
    uint32_t rank = 0;
    char *next = (char *)*cursor;
    do {
        int64_t size = strtoll(next + (rank > 0), &next, 10);
        next += strspn(next, " ");
        if (size < 1 || rank == ACCEL_MAX_RANK ||
            (tensor->shape[rank] > 0 && tensor->shape[rank] != size))
            return false;
        tensor->shape[rank++] = size;
    } while (*next == 'x' || *next == 'X');
    bool agrees = (!tensor->rank || rank == tensor->rank) && (*next == ',' || !*next);
    tensor->rank = rank;
    *cursor = next + (*next == ',');
    return agrees;
}

/* ONNX does not record a layout. An image has few channels and many pixels, which usually tells. */
static accel_layout layout_of(const accel_tensor *tensor, const char *setting)
{
    if (tensor->rank != 4)
        return ACCEL_LAYOUT_PLAIN;
    if (setting)
        return strcasecmp(setting, "nchw") == 0 ? ACCEL_LAYOUT_NCHW : ACCEL_LAYOUT_NHWC;
    bool first = tensor->shape[1] <= MAX_IMAGE_CHANNELS;
    bool last = tensor->shape[3] <= MAX_IMAGE_CHANNELS;
    return first == last ? ACCEL_LAYOUT_PLAIN : first ? ACCEL_LAYOUT_NCHW : ACCEL_LAYOUT_NHWC;
}

static accel_status measure(const accel_host *host, ort_port *port)
{
    accel_tensor *tensor = &port->tensor;
    tensor->count = ort_element_count(tensor);
    if (tensor->count > MAX_TENSOR_BYTES / port->element_bytes)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "\"%s\" is larger than the limit of 2 GiB",
                          tensor->name);
    tensor->bytes = tensor->count * port->element_bytes;
    return ACCEL_OK;
}

static accel_status settle_inputs(ort_model *model, const accel_model_loader *loader)
{
    const accel_host *host = model->host;
    const char *shapes = loader->settings[SETTING_SHAPE];
    const char *layout = loader->settings[SETTING_LAYOUT];
    if (layout && strcasecmp(layout, "nchw") != 0 && strcasecmp(layout, "nhwc") != 0)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "onnxruntime.layout is \"%.32s\", but must be nchw or nhwc", layout);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < model->inputs.count; i++) {
        accel_tensor *tensor = &model->inputs.items[i].tensor;
        if (shapes && (!apply_shape(&shapes, tensor) || (*shapes && i + 1 == model->inputs.count)))
            return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                              "onnxruntime.shape does not fit the input \"%s\"; give a shape such "
                              "as 1x3x224x224 for each of the model's %zu, joined by commas",
                              tensor->name, model->inputs.count);
        if (tensor->rank && tensor->shape[0] < 0)
            tensor->shape[0] = 1;
        if (!ort_element_count(tensor))
            return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                              "the size of its input \"%s\" is left open; give one with a setting "
                              "such as onnxruntime.shape=1x3x224x224",
                              tensor->name);
        tensor->layout = layout_of(tensor, layout);
        status = measure(host, &model->inputs.items[i]);
    }
    return status;
}

static accel_status run_zeros(ort_model *model)
{
    size_t bytes = 1;
    for (size_t i = 0; i < model->inputs.count; i++)
        if (model->inputs.items[i].tensor.bytes > bytes)
            bytes = model->inputs.items[i].tensor.bytes;
    void *zeros = calloc(1, bytes);
    const void **inputs = model->host->alloc(model->host, model->inputs.count + 1, sizeof *inputs);
    for (size_t i = 0; inputs && i < model->inputs.count; i++)
        inputs[i] = zeros;
    accel_status status =
        zeros && inputs ? ort_run_values(model, inputs) : accel_fail_memory(model->host);
    ort_drop_values(model, &model->inputs);
    free(zeros);
    return status;
}

/* Of the dimensions that the model leaves open, the one that varies is the first that was not 1 in
 * the trial, since a batch is; failing that, the last. */
static void make_variable(accel_tensor *tensor, const accel_tensor *declared, int64_t max_length)
{
    int64_t *varies = NULL;
    for (size_t i = 0; i < tensor->rank && (!varies || *varies == 1); i++)
        if (declared->shape[i] < 1)
            varies = &tensor->shape[i];
    for (size_t i = 0; varies && i < tensor->rank; i++)
        if (tensor->shape[i] < 1 || (&tensor->shape[i] == varies && *varies < max_length))
            tensor->shape[i] = max_length;
    tensor->flags = varies ? ACCEL_TENSOR_VARIABLE : 0;
}

static bool is_open(const accel_tensor *tensor)
{
    return !tensor->rank || !ort_element_count(tensor);
}

/* An output's open dimensions are learned from a trial frame. */
static accel_status settle_outputs(ort_model *model, const accel_model_loader *loader)
{
    int64_t max_length = DEFAULT_MAX_LENGTH;
    accel_status status =
        ort_read_number(model->host, loader, SETTING_MAX_LENGTH, INT32_MAX, &max_length);
    bool any_open = false;
    for (size_t i = 0; i < model->outputs.count; i++)
        any_open |= is_open(&model->outputs.items[i].tensor);
    if (status == ACCEL_OK && any_open)
        status = run_zeros(model);
    bool varies = any_open && ort_sizes_follow_data(loader->file);
    for (size_t i = 0; status == ACCEL_OK && i < model->outputs.count; i++) {
        ort_port *port = &model->outputs.items[i];
        const accel_tensor declared = port->tensor;
        if (is_open(&declared))
            status = ort_read_shape(model, model->outputs.values[i], &port->tensor);
        if (is_open(&declared) && (varies || !ort_element_count(&port->tensor)))
            make_variable(&port->tensor, &declared, max_length);
        port->copied = port->tensor.flags & ACCEL_TENSOR_VARIABLE;
        for (size_t j = 0; j < model->inputs.count; j++)
            port->copied |= strcmp(model->inputs.names[j], declared.name) == 0;
        if (status == ACCEL_OK)
            status = measure(model->host, port);
    }
    ort_drop_values(model, &model->outputs);
    return status;
}

accel_status ort_describe(ort_model *model, const accel_model_loader *loader)
{
    accel_status status = read_ports(model, &model->inputs);
    if (status == ACCEL_OK)
        status = read_ports(model, &model->outputs);
    if (status == ACCEL_OK)
        status = settle_inputs(model, loader);
    if (status == ACCEL_OK)
        status = settle_outputs(model, loader);
    for (size_t i = 0; status == ACCEL_OK && i < model->inputs.count; i++)
        loader->add_input(loader, &model->inputs.items[i].tensor);
    for (size_t i = 0; status == ACCEL_OK && i < model->outputs.count; i++)
        loader->add_output(loader, &model->outputs.items[i].tensor);
    return status;
}
