/* A model's inputs and outputs. */
#include "model.h"

static const ov_element_type_e element_types[] = {
    [ACCEL_TYPE_FLOAT32] = VINO_F32,  [ACCEL_TYPE_UINT8] = VINO_U8,
    [ACCEL_TYPE_INT8] = VINO_I8,      [ACCEL_TYPE_UINT16] = VINO_U16,
    [ACCEL_TYPE_INT16] = VINO_I16,    [ACCEL_TYPE_INT32] = VINO_I32,
    [ACCEL_TYPE_INT64] = VINO_I64,    [ACCEL_TYPE_FLOAT16] = VINO_F16,
    [ACCEL_TYPE_BOOL] = VINO_BOOLEAN, [ACCEL_TYPE_BFLOAT16] = VINO_BF16,
    [ACCEL_TYPE_FLOAT64] = VINO_F64,  [ACCEL_TYPE_UINT32] = VINO_U32,
    [ACCEL_TYPE_UINT64] = VINO_U64,
};

ov_element_type_e vino_element_type(accel_type type)
{
    return element_types[type];
}

static accel_type type_of(ov_element_type_e element_type)
{
    for (accel_type type = 0; element_type && type < (int)ACCEL_LENGTH_OF(element_types); type++)
        if (element_types[type] == element_type)
            return type;
    return ACCEL_UNKNOWN;
}

static bool is_open(ov_dimension_t dimension)
{
    return dimension.min < 0 || dimension.min != dimension.max;
}

static accel_status read_port(const vino_model *model, const ov_output_const_port_t *port,
                              accel_tensor *tensor)
{
    const vino_api *ov = model->ov;
    char *name = NULL;
    if (ov->port_get_any_name(port, &name) == VINO_OK)
        tensor->name = vino_keep(model->host, ov, name);
    ov_element_type_e type = 0;
    ov_partial_shape_t shape = {0};
    ov_status_e result = ov->port_get_element_type(port, &type);
    result = result ? result : ov->port_get_partial_shape(port, &shape);
    tensor->type = type_of(type);
    tensor->flags = is_open(shape.rank) ? ACCEL_TENSOR_ANY_RANK : 0;
    tensor->rank = is_open(shape.rank) ? 0 : (uint32_t)shape.rank.min;
    for (size_t i = 0; !result && i < tensor->rank && i < ACCEL_MAX_RANK; i++) {
        tensor->shape[i] = is_open(shape.dims[i]) ? ACCEL_UNKNOWN : shape.dims[i].min;
        tensor->open_dimensions[i] = is_open(shape.dims[i]) ? "?" : NULL;
    }
    ov->partial_shape_free(&shape);
    if (tensor->rank > ACCEL_MAX_RANK)
        return model->host->fail(model->host, ACCEL_ERROR_UNSUPPORTED,
                                 "\"%s\" has %u dimensions, and the limit is %d", tensor->name,
                                 tensor->rank, ACCEL_MAX_RANK);
    return vino_check(model->host, ov, result, ACCEL_ERROR_UNSUPPORTED);
}

static ov_status_e count_ports(const vino_model *model, const ov_model_t *graph, bool are_outputs,
                               size_t *out_count)
{
    const vino_api *ov = model->ov;
    if (graph)
        return (are_outputs ? ov->model_outputs_size : ov->model_inputs_size)(graph, out_count);
    return are_outputs ? ov->compiled_model_outputs_size(model->compiled, out_count)
                       : ov->compiled_model_inputs_size(model->compiled, out_count);
}

static ov_status_e get_port(const vino_model *model, const ov_model_t *graph, bool is_output,
                            size_t at, ov_output_const_port_t **out_port)
{
    const vino_api *ov = model->ov;
    if (graph)
        return is_output ? ov->model_const_output_by_index(graph, at, out_port)
                         : ov->model_const_input_by_index(graph, at, out_port);
    return is_output ? ov->compiled_model_output_by_index(model->compiled, at, out_port)
                     : ov->compiled_model_input_by_index(model->compiled, at, out_port);
}

static accel_status read_side(vino_model *model, const accel_model_file *file,
                              const ov_model_t *graph, bool are_outputs)
{
    const accel_host *host = model->host;
    vino_ports *ports = are_outputs ? &model->outputs : &model->inputs;
    accel_status status = vino_check(
        host, model->ov, count_ports(model, graph, are_outputs, &ports->count), ACCEL_ERROR_DEVICE);
    ports->tensors = host->alloc(host, ports->count + 1, sizeof *ports->tensors);
    if (!ports->tensors)
        return accel_fail_memory(host);
    for (size_t i = 0; status == ACCEL_OK && i < ports->count; i++) {
        ov_output_const_port_t *port = NULL;
        ports->tensors[i].struct_size = sizeof(accel_tensor);
        ports->tensors[i].name = host->format(host, "%s%zu", are_outputs ? "output" : "input", i);
        status = vino_check(host, model->ov, get_port(model, graph, are_outputs, i, &port),
                            ACCEL_ERROR_DEVICE);
        if (status != ACCEL_OK)
            break;
        status = read_port(model, port, &ports->tensors[i]);
        model->ov->output_const_port_free(port);
    }
    const vino_format *format = vino_format_of(file);
    if (status == ACCEL_OK && format->label)
        format->label(host, vino_bytes_of(file), are_outputs, ports->tensors, ports->count);
    return status;
}

accel_status vino_read_ports(vino_model *model, const accel_model_file *file,
                             const ov_model_t *graph)
{
    accel_status status = read_side(model, file, graph, false);
    return status == ACCEL_OK ? read_side(model, file, graph, true) : status;
}

static bool is_fixed(const accel_tensor *tensor)
{
    for (size_t i = 0; i < tensor->rank; i++)
        if (tensor->open_dimensions[i])
            return false;
    return !(tensor->flags & ACCEL_TENSOR_ANY_RANK);
}

static accel_status check_port(const vino_model *model, const accel_tensor *tensor, bool is_input,
                               accel_precision precision)
{
    const accel_host *host = model->host;
    bool is_npu = model->device->kind == ACCEL_KIND_NPU;
    bool is_narrowed =
        tensor->type == ACCEL_TYPE_FLOAT64 ||
        (is_npu && (tensor->type == ACCEL_TYPE_FLOAT32 || tensor->type == ACCEL_TYPE_BFLOAT16));
    if (tensor->type == ACCEL_UNKNOWN)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "\"%s\" is not a tensor of numbers of whole bytes", tensor->name);
    if (is_narrowed && precision == ACCEL_PRECISION_MODEL)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "OpenVINO would compute \"%s\" in %s, which is less than the model asks "
                          "for; allow reduced precision to run it there",
                          tensor->name, is_npu ? "float16" : "float32");
    if (is_npu && is_input && !is_fixed(tensor))
        return host->fail(
            host, ACCEL_ERROR_UNSUPPORTED,
            "the NPU needs fixed shapes, and that of \"%s\" is open; give it with the "
            "setting openvino.shape",
            tensor->name);
    return ACCEL_OK;
}

accel_status vino_check_ports(const vino_model *model, accel_precision precision)
{
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < model->inputs.count; i++)
        status = check_port(model, &model->inputs.tensors[i], true, precision);
    for (size_t i = 0; status == ACCEL_OK && i < model->outputs.count; i++)
        status = check_port(model, &model->outputs.tensors[i], false, precision);
    return status;
}

accel_status vino_describe(vino_model *model, const accel_model_loader *loader)
{
    for (size_t i = 0; i < model->inputs.count; i++) {
        accel_tensor *input = &model->inputs.tensors[i];
        accel_status status =
            accel_settle_input(model->host, &model->settings, i, model->inputs.count, input);
        if (status != ACCEL_OK)
            return status;
        loader->add_input(loader, input);
    }
    model->has_fixed_outputs = true;
    for (size_t i = 0; i < model->outputs.count; i++) {
        model->has_fixed_outputs &= is_fixed(&model->outputs.tensors[i]);
        loader->add_output(loader, &model->outputs.tensors[i]);
    }
    return ACCEL_OK;
}
