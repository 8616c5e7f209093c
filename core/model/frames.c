/* Checking the caller's frames, and moving them into and out of jobs. */
#include "base/error.h"
#include "model/convert.h"
#include "model/model.h"

static accel_status check_buffer(const accel_model *model, const ax_port *port, bool is_input,
                                 const accel_input *given)
{
    const accel_tensor *tensor = &port->tensor;
    bool convertible =
        (given->type == ACCEL_TYPE_FLOAT32 && tensor->type != ACCEL_TYPE_DETECTION) ||
        (given->type == ACCEL_TYPE_UINT8 && (is_input || tensor->type == ACCEL_TYPE_BOOL));
    if (is_input && !port->is_sized)
        return ax_refuse_tensor(model, tensor, true,
                                "has no fixed size, so give it as an accel_value, with its shape");
    if (given->type != tensor->type && !convertible)
        return ax_refuse_tensor(model, tensor, is_input, "cannot be %s as %s",
                                is_input ? "given" : "read", accel_type_name(given->type));
    if (ax_check_layout(model, tensor, is_input, given->layout) != ACCEL_OK)
        return ACCEL_ERROR_INVALID_ARGUMENT;
    size_t needed = tensor->count * accel_type_bytes(given->type);
    if (is_input ? given->bytes != needed : given->bytes < needed)
        return ax_refuse_tensor(model, tensor, is_input,
                                "takes %zu bytes as %s, but its buffer has %zu", needed,
                                accel_type_name(given->type), given->bytes);
    return given->bytes ? ax_check_address(model, tensor, is_input, given->data, given->type)
                        : ACCEL_OK;
}

accel_status ax_check_inputs(const accel_model *model, const accel_input *inputs, size_t count)
{
    accel_status status =
        ax_check_tensor_count(model, "input", model->inputs.count, inputs ? count : 0);
    for (size_t i = 0; status == ACCEL_OK && inputs && i < count; i++) {
        const accel_tensor *tensor = &model->inputs.items[i]->tensor;
        status = check_buffer(model, model->inputs.items[i], true, &inputs[i]);
        if (status == ACCEL_OK && inputs[i].type == ACCEL_TYPE_UINT8)
            status =
                ax_check_pixels(model, model->inputs.items[i],
                                tensor->layout ? tensor->shape[ax_channel_dimension(tensor)] : 0);
    }
    return status;
}

accel_status ax_check_outputs(const accel_model *model, accel_output *outputs, size_t count)
{
    accel_status status =
        ax_check_tensor_count(model, "output", model->outputs.count, outputs ? count : 0);
    for (size_t i = 0; outputs && i < count; i++) {
        accel_output *output = &outputs[i];
        accel_input same = {output->data, output->bytes, output->type, output->layout};
        output->count = 0;
        if (status == ACCEL_OK)
            status = check_buffer(model, model->outputs.items[i], false, &same);
    }
    return status;
}

void ax_job_fill(const accel_model *model, ax_job *job, const accel_input *inputs,
                 const accel_output *outputs)
{
    outputs = model->repeats ? NULL : outputs;
    job->is_repeatable = !outputs;
    for (size_t i = 0; i < model->inputs.count; i++) {
        if (model->is_mixed) {
            ax_job_keep_input(model, job, i, &inputs[i]);
            continue;
        }
        const ax_port *port = model->inputs.items[i];
        const accel_tensor *tensor = &port->tensor;
        const accel_model_options *pixels = ax_pixel_options(model, inputs[i].type);
        bool borrow = outputs && !pixels && tensor->count &&
                      ax_is_native(tensor, inputs[i].type, inputs[i].layout);
        job->in_use[i] = borrow ? (void *)inputs[i].data : job->buffers[i];
        job->values[i] = port->in_frame;
        job->values[i].data = job->in_use[i];
        if (!borrow && tensor->count)
            ax_convert_input(tensor, &inputs[i], pixels, job->buffers[i]);
    }
    for (size_t i = 0, at = model->inputs.count; i < model->outputs.count; i++, at++) {
        const ax_port *port = model->outputs.items[i];
        bool borrow = outputs && ax_is_native(&port->tensor, outputs[i].type, outputs[i].layout);
        job->in_use[at] = !port->is_sized ? NULL : borrow ? outputs[i].data : job->buffers[at];
    }
}

static accel_status deliver(const accel_model *model, const accel_tensor *tensor,
                            const accel_value *result, accel_output *output)
{
    size_t count = result->bytes / accel_type_bytes(result->type);
    if (count > output->bytes / accel_type_bytes(output->type) ||
        (count && output->layout && result->rank != tensor->rank)) {
        char shape[AX_SHAPE_BYTES];
        ax_refuse_tensor(
            model, tensor, false,
            "came out as %s, which does not fit its buffer of %zu bytes; take it as an "
            "accel_value",
            ax_write_shape(shape, result->rank, result->shape, NULL), output->bytes);
        return ACCEL_ERROR_DEVICE;
    }
    output->count = count;
    if (count && result->data != output->data) {
        accel_tensor shaped = ax_shaped(tensor, result);
        ax_convert_output(&shaped, result->data, count, output);
    }
    return ACCEL_OK;
}

accel_status ax_job_deliver(const accel_model *model, const ax_job *job, accel_output *outputs)
{
    accel_status status = ax_job_status(model, job);
    for (size_t i = 0; status == ACCEL_OK && i < model->outputs.count; i++) {
        accel_value result = ax_job_result(model, job, i);
        status = deliver(model, &model->outputs.items[i]->tensor, &result, &outputs[i]);
    }
    return status;
}
