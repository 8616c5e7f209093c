/* Checking the caller's frames, and moving them into and out of jobs. */
#include "base/error.h"
#include "model/convert.h"
#include "model/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const accel_model_options *pixel_options(const accel_model *model, const accel_input *input)
{
    return model->normalizes && input->type == ACCEL_TYPE_UINT8 ? &model->options : NULL;
}

static accel_status AX_PRINTF(4) refuse(const accel_model *model, const accel_tensor *tensor,
                                        bool is_input, const char *format, ...)
{
    char shape[ACCEL_MAX_RANK * 12] = "1";
    for (size_t i = 0, used = 0; i < tensor->rank; i++)
        used += (size_t)snprintf(shape + used, sizeof shape - used, "%s%" PRId64, i ? "x" : "",
                                 tensor->shape[i]);
    va_list arguments;
    va_start(arguments, format);
    ax_vset_error(format, arguments);
    va_end(arguments);
    return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s \"%s\" (%s %s) of %s %s",
                   is_input ? "input" : "output", tensor->name, shape,
                   accel_type_name(tensor->type), model->name, accel_last_error());
}

static accel_status check_buffer(const accel_model *model, const accel_tensor *tensor,
                                 bool is_input, const accel_input *given)
{
    bool convertible =
        (given->type == ACCEL_TYPE_FLOAT32 && tensor->type != ACCEL_TYPE_DETECTION) ||
        (given->type == ACCEL_TYPE_UINT8 && is_input);
    if (given->type != tensor->type && !convertible)
        return refuse(model, tensor, is_input, "cannot be %s as %s", is_input ? "given" : "read",
                      accel_type_name(given->type));
    if (given->layout < ACCEL_LAYOUT_PLAIN || given->layout > ACCEL_LAYOUT_NCHW)
        return refuse(model, tensor, is_input, "was given %d, which is no layout", given->layout);
    if (given->layout != ACCEL_LAYOUT_PLAIN && tensor->layout == ACCEL_LAYOUT_PLAIN)
        return refuse(model, tensor, is_input, "has no known layout, so it cannot be made %s",
                      accel_layout_name(given->layout));
    size_t element_bytes = accel_type_bytes(given->type);
    size_t needed = tensor->count * element_bytes;
    if (is_input ? given->bytes != needed : given->bytes < needed)
        return refuse(model, tensor, is_input, "takes %zu bytes as %s, but its buffer has %zu",
                      needed, accel_type_name(given->type), given->bytes);
    if (!given->data)
        return refuse(model, tensor, is_input, "has a NULL buffer");
    size_t alignment = given->type == ACCEL_TYPE_DETECTION ? sizeof(float) : element_bytes;
    if ((uintptr_t)given->data & (alignment - 1))
        return refuse(model, tensor, is_input, "needs a buffer aligned to %zu bytes", alignment);
    return ACCEL_OK;
}

static accel_status check_count(const accel_model *model, const char *side, size_t wanted,
                                size_t given)
{
    if (given == wanted)
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s has %zu %s%s, but the frame has %zu",
                   model->name, wanted, side, wanted == 1 ? "" : "s", given);
}

accel_status ax_check_inputs(const accel_model *model, const accel_input *inputs, size_t count)
{
    accel_status status = check_count(model, "input", model->inputs.count, inputs ? count : 0);
    for (size_t i = 0; status == ACCEL_OK && inputs && i < count; i++) {
        const accel_tensor *tensor = model->inputs.items[i];
        status = check_buffer(model, tensor, true, &inputs[i]);
        if (status == ACCEL_OK && pixel_options(model, &inputs[i]) &&
            (tensor->layout == ACCEL_LAYOUT_PLAIN ||
             ax_planes_of(tensor).channels > AX_COUNT_OF(model->options.pixel_mean)))
            status = refuse(model, tensor, true,
                            "is not an image of 1 to 4 channels, as pixel_mean and pixel_std need");
    }
    return status;
}

accel_status ax_check_outputs(const accel_model *model, accel_output *outputs, size_t count)
{
    accel_status status = check_count(model, "output", model->outputs.count, outputs ? count : 0);
    for (size_t i = 0; outputs && i < count; i++) {
        accel_output *output = &outputs[i];
        accel_input same = {output->data, output->bytes, output->type, output->layout};
        output->count = 0;
        if (status == ACCEL_OK)
            status = check_buffer(model, model->outputs.items[i], false, &same);
    }
    return status;
}

static size_t aligned(size_t bytes)
{
    return (bytes + AX_TENSOR_ALIGNMENT - 1) / AX_TENSOR_ALIGNMENT * AX_TENSOR_ALIGNMENT;
}

static size_t room_for(const accel_model *model, size_t buffer)
{
    size_t inputs = model->inputs.count;
    return aligned(buffer < inputs ? model->inputs.items[buffer]->bytes
                                   : model->outputs.items[buffer - inputs]->bytes);
}

ax_job *ax_job_create(const accel_model *model)
{
    size_t count = model->inputs.count + model->outputs.count;
    size_t head_bytes = aligned(sizeof(ax_job) + count * (2 * sizeof(void *) + sizeof(size_t)));
    size_t bytes = head_bytes;
    for (size_t i = 0; i < count; i++)
        bytes += room_for(model, i);
    ax_job *job = aligned_alloc(AX_TENSOR_ALIGNMENT, bytes);
    if (!job)
        return NULL;
    void **pointers = (void **)(job + 1);
    *job = (ax_job){.buffers = pointers, .in_use = pointers + count};
    job->frame = (accel_model_frame){
        .struct_size = sizeof job->frame,
        .inputs = (const void *const *)job->in_use,
        .outputs = job->in_use + model->inputs.count,
        .output_counts = (size_t *)(pointers + 2 * count),
    };
    char *next = (char *)job + head_bytes;
    for (size_t i = 0; i < count; next += room_for(model, i++))
        job->buffers[i] = next;
    return job;
}

void ax_job_fill(const accel_model *model, ax_job *job, const accel_input *inputs,
                 const accel_output *outputs)
{
    for (size_t i = 0; i < model->inputs.count; i++) {
        const accel_tensor *tensor = model->inputs.items[i];
        const accel_model_options *pixels = pixel_options(model, &inputs[i]);
        bool borrow = outputs && !pixels && ax_is_native(tensor, inputs[i].type, inputs[i].layout);
        job->in_use[i] = borrow ? (void *)inputs[i].data : job->buffers[i];
        if (!borrow)
            ax_convert_input(tensor, &inputs[i], pixels, job->buffers[i]);
    }
    for (size_t i = 0, at = model->inputs.count; i < model->outputs.count; i++, at++) {
        bool borrow =
            outputs && ax_is_native(model->outputs.items[i], outputs[i].type, outputs[i].layout);
        job->in_use[at] = borrow ? outputs[i].data : job->buffers[at];
    }
}

accel_status ax_job_deliver(const accel_model *model, const ax_job *job, accel_output *outputs)
{
    if (job->failed)
        return ax_fail(ACCEL_ERROR_DEVICE, "a frame of %s failed: %s", model->name, job->failure);
    for (size_t i = 0; i < model->outputs.count; i++) {
        const accel_tensor *tensor = model->outputs.items[i];
        size_t count = job->frame.output_counts[i];
        if (!(tensor->flags & ACCEL_TENSOR_VARIABLE) || count > tensor->count)
            count = tensor->count;
        outputs[i].count = count;
        if (job->frame.outputs[i] != outputs[i].data)
            ax_convert_output(tensor, job->frame.outputs[i], count, &outputs[i]);
    }
    return ACCEL_OK;
}
