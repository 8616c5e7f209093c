/* A session's inputs and outputs, as the model declares them. */
#include "backend.h"

#include <string.h>

static const struct {
    ONNXTensorElementDataType onnx_type;
    accel_type type;
} types[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, ACCEL_TYPE_FLOAT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, ACCEL_TYPE_UINT8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, ACCEL_TYPE_INT8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, ACCEL_TYPE_UINT16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, ACCEL_TYPE_INT16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, ACCEL_TYPE_INT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, ACCEL_TYPE_INT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, ACCEL_TYPE_BOOL},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, ACCEL_TYPE_FLOAT16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, ACCEL_TYPE_FLOAT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, ACCEL_TYPE_UINT32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, ACCEL_TYPE_UINT64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, ACCEL_TYPE_BFLOAT16},
};

static accel_status check(const accel_host *host, OrtStatus *result)
{
    return ort_check(host, result, ACCEL_ERROR_UNSUPPORTED);
}

static accel_status read_shape(const accel_host *host, const OrtTensorTypeAndShapeInfo *info,
                               accel_tensor *tensor)
{
    size_t rank = 0;
    accel_status status = check(host, ort->GetDimensionsCount(info, &rank));
    if (status != ACCEL_OK)
        return status;
    if (rank > ACCEL_MAX_RANK)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "\"%s\" has more than %d dimensions",
                          tensor->name, ACCEL_MAX_RANK);
    tensor->rank = (uint32_t)rank;
    /* An older release does not tell a scalar from a tensor of any rank. */
    if (!rank && (!ort->is_recent || !ort->TensorTypeAndShape_HasShape(info)))
        tensor->flags = ACCEL_TENSOR_ANY_RANK;
    const char *names[ACCEL_MAX_RANK] = {0};
    OrtStatus *result = ort->GetDimensions(info, tensor->shape, rank);
    status = check(host, result ? result : ort->GetSymbolicDimensions(info, names, rank));
    for (size_t i = 0; status == ACCEL_OK && i < rank; i++) {
        if (tensor->shape[i] >= 0)
            continue;
        tensor->shape[i] = ACCEL_UNKNOWN;
        if (names[i] && *names[i])
            tensor->open_dimensions[i] = host->format(host, "%s", names[i]);
    }
    return status;
}

static accel_status read_type(const accel_host *host, const OrtTypeInfo *type, ort_port *port)
{
    const OrtTensorTypeAndShapeInfo *info = NULL;
    accel_status status = check(host, ort->CastTypeInfoToTensorInfo(type, &info));
    if (status == ACCEL_OK && info)
        status = check(host, ort->GetTensorElementType(info, &port->onnx_type));
    if (status != ACCEL_OK)
        return status;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(types); i++) {
        if (types[i].onnx_type == port->onnx_type) {
            port->tensor.type = types[i].type;
            return read_shape(host, info, &port->tensor);
        }
    }
    return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                      "\"%s\" is not a tensor of bool, of integers of 8 to 64 bits, or of floats "
                      "of 16 to 64 bits",
                      port->tensor.name);
}

static accel_status read_port(const ort_model *model, ort_ports *ports, size_t at)
{
    const accel_host *host = model->host;
    bool is_input = ports == &model->inputs;
    OrtAllocator *allocator = NULL;
    OrtTypeInfo *type = NULL;
    char *name = NULL;
    OrtStatus *result = ort->GetAllocatorWithDefaultOptions(&allocator);
    if (!result)
        result = (is_input ? ort->SessionGetInputName
                           : ort->SessionGetOutputName)(model->session, at, allocator, &name);
    if (!result) {
        ports->names[at] = host->format(host, "%s", name);
        result = ort->AllocatorFree(allocator, name);
    }
    if (!result)
        result = (is_input ? ort->SessionGetInputTypeInfo
                           : ort->SessionGetOutputTypeInfo)(model->session, at, &type);
    if (result)
        return check(host, result);
    ort_port *port = &ports->items[at];
    port->tensor = (accel_tensor){.struct_size = sizeof port->tensor, .name = ports->names[at]};
    for (size_t i = 0; !is_input && i < model->inputs.count; i++)
        port->is_input_too |= strcmp(model->inputs.names[i], ports->names[at]) == 0;
    accel_status status = read_type(host, type, port);
    ort->ReleaseTypeInfo(type);
    return status;
}

static accel_status read_ports(const ort_model *model, ort_ports *ports)
{
    const accel_host *host = model->host;
    size_t count = 0;
    accel_status status =
        check(host, (ports == &model->inputs ? ort->SessionGetInputCount
                                             : ort->SessionGetOutputCount)(model->session, &count));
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

accel_status ort_describe(const ort_request *request, ort_model *model)
{
    const accel_model_loader *loader = request->loader;
    accel_status status = read_ports(model, &model->inputs);
    if (status == ACCEL_OK)
        status = read_ports(model, &model->outputs);
    for (size_t i = 0; status == ACCEL_OK && i < model->inputs.count; i++)
        status = accel_settle_input(model->host, &request->settings, i, model->inputs.count,
                                    &model->inputs.items[i].tensor);
    for (size_t i = 0; status == ACCEL_OK && i < model->inputs.count; i++)
        loader->add_input(loader, &model->inputs.items[i].tensor);
    for (size_t i = 0; status == ACCEL_OK && i < model->outputs.count; i++)
        loader->add_output(loader, &model->outputs.items[i].tensor);
    return status;
}
