/* Checking the caller's shaped values, and moving them into and out of jobs. */
#include "base/error.h"
#include "model/convert.h"
#include "model/model.h"

#include <inttypes.h>
#include <string.h>

/* Token numbers and masks are not converted: a float in their place is a mistake. */
static bool takes_type(const accel_tensor *tensor, accel_type type)
{
    bool converts = ax_is_real(tensor->type) || tensor->scale != 0 || tensor->layout;
    return type == tensor->type || (type == ACCEL_TYPE_FLOAT32 && converts) ||
           (type == ACCEL_TYPE_UINT8 && (converts || tensor->type == ACCEL_TYPE_BOOL));
}

/* The value's size in one of the tensor's dimensions. */
static int64_t size_in(const accel_tensor *tensor, const accel_value *value, uint32_t at)
{
    uint32_t last = value->rank - 1;
    if (!value->layout || value->layout == tensor->layout || !at)
        return value->shape[at];
    if (tensor->layout == ACCEL_LAYOUT_NCHW)
        return value->shape[at == 1 ? last : at - 1];
    return value->shape[at == last ? 1 : at + 1];
}

static bool takes_shape(const accel_tensor *tensor, const accel_value *value)
{
    if (tensor->flags & ACCEL_TENSOR_ANY_RANK)
        return true;
    bool fits = value->rank == tensor->rank;
    for (uint32_t i = 0; fits && i < tensor->rank; i++)
        fits = tensor->open_dimensions[i] || size_in(tensor, value, i) == tensor->shape[i];
    return fits;
}

static accel_status check_value(const accel_model *model, const ax_port *port,
                                const accel_value *value)
{
    const accel_tensor *tensor = &port->tensor;
    char shape[AX_SHAPE_BYTES];
    size_t bytes;
    if (!takes_type(tensor, value->type))
        return ax_refuse_tensor(model, tensor, true, "cannot be given as %s",
                                accel_type_name(value->type));
    if (value->layout && ax_check_layout(model, tensor, true, value->layout) != ACCEL_OK)
        return ACCEL_ERROR_INVALID_ARGUMENT;
    if (value->rank > ACCEL_MAX_RANK)
        return ax_refuse_tensor(model, tensor, true,
                                "was given %" PRIu32 " dimensions; the limit is %d", value->rank,
                                ACCEL_MAX_RANK);
    if (!takes_shape(tensor, value) || !ax_measure(value->type, value->rank, value->shape, &bytes))
        return ax_refuse_tensor(model, tensor, true, "cannot have the shape %s",
                                ax_write_shape(shape, value->rank, value->shape, NULL));
    if (value->bytes != bytes)
        return ax_refuse_tensor(model, tensor, true,
                                "takes %zu bytes as %s %s, but its value has %zu", bytes,
                                ax_write_shape(shape, value->rank, value->shape, NULL),
                                accel_type_name(value->type), value->bytes);
    accel_status status =
        bytes ? ax_check_address(model, tensor, true, value->data, value->type) : ACCEL_OK;
    if (status == ACCEL_OK && value->type == ACCEL_TYPE_UINT8)
        status = ax_check_pixels(
            model, port, tensor->layout ? size_in(tensor, value, ax_channel_dimension(tensor)) : 0);
    return status;
}

/* The caller's value for an input, or NULL. */
static const accel_value *value_for(const accel_model *model, const accel_value *inputs,
                                    size_t count, size_t position)
{
    const char *name = model->inputs.items[position]->tensor.name;
    if (position < count && (!inputs[0].name || ax_equal(inputs[position].name, name)))
        return &inputs[position];
    for (size_t i = 0; i < count; i++)
        if (ax_equal(inputs[i].name, name))
            return &inputs[i];
    return NULL;
}

/* Says which name is unknown, repeated or missing. */
static accel_status refuse_names(const accel_model *model, const accel_value *inputs, size_t count)
{
    const char *names[AX_MAX_TENSORS + 1] = {0};
    ax_text list = {0};
    for (size_t i = 0; i < model->inputs.count; i++) {
        names[i] = model->inputs.items[i]->tensor.name;
        ax_text_printf(&list, "%s%s", i ? ", " : "", names[i]);
    }
    ax_set_error("was given %zu values", count);
    for (size_t i = model->inputs.count; i--;)
        if (!value_for(model, inputs, count, i))
            ax_set_error("was given no value for \"%s\"", names[i]);
    for (size_t i = count < AX_MAX_TENSORS ? count : AX_MAX_TENSORS; i--;) {
        const char *name = inputs[i].name;
        const char *nearest = name ? ax_nearest(name, names, model->inputs.count) : NULL;
        if (!name != !inputs[0].name)
            ax_set_error("takes a name with every value, or with none");
        else if (name && !ax_is_listed(names, name))
            ax_set_error("has no input \"%.64s\"%s%s%s", name, nearest ? " (did you mean " : "",
                         nearest ? nearest : "", nearest ? "?)" : "");
        for (size_t j = 0; j < i; j++)
            if (ax_equal(inputs[j].name, name))
                ax_set_error("was given \"%.64s\" twice", name);
    }
    ax_set_error("%s %s; its inputs are: %s", model->name, accel_last_error(),
                 list.length ? ax_text_string(&list) : "none");
    ax_text_free(&list);
    return ACCEL_ERROR_INVALID_ARGUMENT;
}

accel_status ax_check_values(const accel_model *model, const accel_value *inputs, size_t count)
{
    count = inputs ? count : 0;
    if (count != model->inputs.count)
        return refuse_names(model, inputs, count);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < count; i++) {
        const accel_value *value = value_for(model, inputs, count, i);
        status = value && !inputs[i].name == !inputs[0].name
                     ? check_value(model, model->inputs.items[i], value)
                     : refuse_names(model, inputs, count);
    }
    return status;
}

/* A model's names for its sizes are only a hint, and some models run although they are wrong. So
 * they are held against a caller only once the runtime has refused. */
accel_status ax_blame_sizes(const accel_model *model, const accel_value *inputs,
                            accel_status status)
{
    size_t count = model->inputs.count;
    for (size_t at = 0; at < count * ACCEL_MAX_RANK; at++) {
        const accel_tensor *tensor = &model->inputs.items[at / ACCEL_MAX_RANK]->tensor;
        const char *name = tensor->open_dimensions[at % ACCEL_MAX_RANK];
        for (size_t before = 0; name && !ax_equal(name, "?") && before < at; before++) {
            const accel_tensor *other = &model->inputs.items[before / ACCEL_MAX_RANK]->tensor;
            if (!ax_equal(other->open_dimensions[before % ACCEL_MAX_RANK], name))
                continue;
            int64_t size = size_in(tensor, value_for(model, inputs, count, at / ACCEL_MAX_RANK),
                                   at % ACCEL_MAX_RANK);
            int64_t wanted =
                size_in(other, value_for(model, inputs, count, before / ACCEL_MAX_RANK),
                        before % ACCEL_MAX_RANK);
            if (size != wanted)
                return ax_refuse_tensor(model, tensor, true,
                                        "was given a %s of %" PRId64
                                        ", but that of \"%s\" is %" PRId64,
                                        name, size, other->name, wanted);
        }
    }
    return status;
}

static bool fill_input(const accel_model *model, ax_job *job, size_t position,
                       const accel_value *given, bool waits)
{
    if (model->is_mixed) {
        ax_job_keep_input(model, job, position,
                          &(accel_input){given->data, given->bytes, given->type, given->layout});
        return true;
    }
    const ax_port *port = model->inputs.items[position];
    const accel_model_options *pixels = ax_pixel_options(model, given->type);
    accel_value *value = &job->values[position];
    *value = port->in_frame;
    value->data = given->bytes ? given->data : job->buffers[position];
    value->bytes = given->bytes;
    value->rank = given->rank;
    for (uint32_t i = 0; i < given->rank; i++)
        value->shape[i] = size_in(&port->tensor, given, i);
    job->in_use[position] = (void *)value->data;
    if (!given->bytes ||
        (waits && !pixels && ax_is_native(&port->tensor, given->type, given->layout)))
        return true;
    accel_tensor shaped = ax_shaped(&port->tensor, value);
    value->bytes = shaped.count * port->element_bytes;
    value->data = job->buffers[position];
    if (value->bytes > port->tensor.bytes) {
        job->holds_memory = true;
        if (!ax_value_allocate(value))
            return false;
    }
    job->in_use[position] = (void *)value->data;
    ax_convert_input(&shaped, &(accel_input){given->data, given->bytes, given->type, given->layout},
                     pixels, job->in_use[position]);
    return true;
}

static bool dequantizes(const accel_model *model, const accel_tensor *tensor)
{
    return tensor->scale != 0 && tensor->type != ACCEL_TYPE_FLOAT32 &&
           tensor->type != ACCEL_TYPE_DETECTION && !(model->options.flags & ACCEL_LOAD_RAW_OUTPUTS);
}

accel_status ax_job_fill_values(const accel_model *model, ax_job *job, const accel_value *inputs,
                                bool waits)
{
    size_t count = model->inputs.count;
    /* A larger batch than a frame's takes longer than usual, and is not late for that. */
    job->is_repeatable = !waits || model->repeats;
    for (size_t i = 0; i < count; i++) {
        const accel_value *given = value_for(model, inputs, count, i);
        job->is_repeatable &=
            given->bytes <= model->inputs.items[i]->tensor.count * accel_type_bytes(given->type);
    }
    for (size_t i = 0; i < count; i++)
        if (!fill_input(model, job, i, value_for(model, inputs, count, i),
                        waits && !job->is_repeatable))
            return ax_fail_memory();
    bool has_own_memory = model->runs_values;
    for (size_t i = 0, at = count; i < model->outputs.count; i++, at++) {
        const accel_tensor *tensor = &model->outputs.items[i]->tensor;
        job->in_use[at] = has_own_memory ? NULL : job->buffers[at];
        if (has_own_memory || dequantizes(model, tensor))
            continue;
        job->holds_memory = true;
        job->values[at].bytes = tensor->bytes;
        if (!(job->in_use[at] = ax_value_allocate(&job->values[at])))
            return ax_fail_memory();
    }
    return ACCEL_OK;
}

accel_status ax_job_deliver_values(const accel_model *model, ax_job *job, accel_value *outputs)
{
    accel_status status = ax_job_status(model, job);
    for (size_t i = 0; status == ACCEL_OK && i < model->outputs.count; i++) {
        const accel_tensor *tensor = &model->outputs.items[i]->tensor;
        accel_value *output = &outputs[i];
        *output = ax_job_result(model, job, i);
        if (output->release && !dequantizes(model, tensor)) {
            job->values[model->inputs.count + i].release = NULL;
            continue;
        }
        const void *source = output->data;
        size_t count = output->bytes / accel_type_bytes(output->type);
        output->type = dequantizes(model, tensor) ? ACCEL_TYPE_FLOAT32 : output->type;
        output->bytes = count * accel_type_bytes(output->type);
        void *data = ax_value_allocate(output);
        if (data) {
            ax_convert_output(tensor, source, count,
                              &(accel_output){.data = data, .type = output->type});
        } else {
            accel_value_release(outputs, i + 1);
            status = ax_fail_memory();
        }
    }
    return status;
}

accel_status ax_clear_outputs(const accel_model *model, accel_value *outputs, size_t count)
{
    for (size_t i = 0; outputs && i < count; i++)
        outputs[i] = ax_no_value;
    return ax_check_tensor_count(model, "output", model->outputs.count, outputs ? count : 0);
}
