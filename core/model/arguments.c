/* The checks that frames and values share, and how they name a tensor. */
#include "base/error.h"
#include "model/model.h"

#include <inttypes.h>
#include <stdio.h>

const char *ax_write_shape(char *text, uint32_t rank, const int64_t *shape,
                           const char *const *names)
{
    bool has_names = false;
    for (uint32_t i = 0; names && i < rank; i++)
        has_names |= names[i] != NULL;
    snprintf(text, AX_SHAPE_BYTES, "scalar");
    for (size_t i = 0, used = 0; i < rank; i++) {
        const char *joint = !i ? "" : has_names ? " x " : "x";
        size_t left = AX_SHAPE_BYTES - used;
        used += (size_t)(has_names && names[i]
                             ? snprintf(text + used, left, "%s%.32s", joint, names[i])
                             : snprintf(text + used, left, "%s%" PRId64, joint, shape[i]));
    }
    return text;
}

accel_status ax_refuse_tensor(const accel_model *model, const accel_tensor *tensor, bool is_input,
                              const char *format, ...)
{
    char shape[AX_SHAPE_BYTES] = "any shape of";
    if (!(tensor->flags & ACCEL_TENSOR_ANY_RANK))
        ax_write_shape(shape, tensor->rank, tensor->shape, tensor->open_dimensions);
    va_list arguments;
    va_start(arguments, format);
    ax_vset_error(format, arguments);
    va_end(arguments);
    return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s \"%s\" (%s %s) of %s %s",
                   is_input ? "input" : "output", tensor->name, shape,
                   accel_type_name(tensor->type), model->name, accel_last_error());
}

accel_status ax_check_tensor_count(const accel_model *model, const char *side, size_t wanted,
                                   size_t given)
{
    if (given == wanted)
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s has %zu %s%s, but the frame has %zu",
                   model->name, wanted, side, wanted == 1 ? "" : "s", given);
}

accel_status ax_check_layout(const accel_model *model, const accel_tensor *tensor, bool is_input,
                             accel_layout layout)
{
    if (layout < ACCEL_LAYOUT_PLAIN || layout > ACCEL_LAYOUT_NCHW)
        return ax_refuse_tensor(model, tensor, is_input, "was given %d, which is no layout",
                                layout);
    if (layout != ACCEL_LAYOUT_PLAIN && tensor->layout == ACCEL_LAYOUT_PLAIN)
        return ax_refuse_tensor(model, tensor, is_input,
                                "has no known layout, so it cannot be made %s",
                                accel_layout_name(layout));
    return ACCEL_OK;
}

accel_status ax_check_address(const accel_model *model, const accel_tensor *tensor, bool is_input,
                              const void *data, accel_type type)
{
    if (!data)
        return ax_refuse_tensor(model, tensor, is_input, "has a NULL buffer");
    if ((uintptr_t)data & (ax_alignment_of(type) - 1))
        return ax_refuse_tensor(model, tensor, is_input, "needs a buffer aligned to %zu bytes",
                                ax_alignment_of(type));
    return ACCEL_OK;
}

accel_status ax_check_pixels(const accel_model *model, const ax_port *port, int64_t channels)
{
    const accel_tensor *tensor = &port->tensor;
    if (port->byte_conflict)
        return ax_refuse_tensor(model, tensor, true, "%s", port->byte_conflict);
    if (!model->normalizes ||
        (channels >= 1 && channels <= (int64_t)AX_COUNT_OF(model->options.pixel_mean)))
        return ACCEL_OK;
    return ax_refuse_tensor(model, tensor, true,
                            "is not an image of 1 to 4 channels, as pixel_mean and pixel_std need");
}
