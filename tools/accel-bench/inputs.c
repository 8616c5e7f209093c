/* The noise that every runtime is given. */
#include "bench.h"

#include <string.h>

enum {
    IMAGE_SIZE = 224,
    SEQUENCE_LENGTH = 128,
    MAX_ELEMENTS = 1 << 30,
};

/* The last --size that names the dimension. One with no name is for all but the batch. */
static int64_t size_of(const accel_tensor *tensor, size_t at, const char *const *sizes, bool *used)
{
    const char *name = tensor->open_dimensions[at];
    bool is_image = tensor->layout != ACCEL_LAYOUT_PLAIN;
    int64_t size = at == 0 ? 1 : is_image ? IMAGE_SIZE : SEQUENCE_LENGTH;
    for (size_t i = 0; sizes[i]; i++) {
        const char *equals = strrchr(sizes[i], '=');
        size_t length = equals ? (size_t)(equals - sizes[i]) : 0;
        if (equals ? strlen(name) != length || strncmp(name, sizes[i], length) != 0 : at == 0)
            continue;
        size =
            (int64_t)tool_parse_number("--size", equals ? equals + 1 : sizes[i], 1, MAX_ELEMENTS);
        used[i] = true;
    }
    return size;
}

/* A camera's bytes for an image; else real values, or for an integer that is not quantised, and so
 * may be an index, its own type. */
static void choose_form(const accel_tensor *tensor, accel_value *value)
{
    accel_type type = tensor->type;
    bool is_real = tensor->scale != 0 || type == ACCEL_TYPE_FLOAT16 || type == ACCEL_TYPE_BFLOAT16;
    value->type = is_real ? ACCEL_TYPE_FLOAT32 : type;
    if (tensor->layout == ACCEL_LAYOUT_PLAIN ||
        !(value->type == ACCEL_TYPE_FLOAT32 || type == ACCEL_TYPE_UINT8))
        return;
    value->type = ACCEL_TYPE_UINT8;
    value->layout = ACCEL_LAYOUT_NHWC;
    if (tensor->layout == ACCEL_LAYOUT_NCHW) {
        int64_t channels = value->shape[1];
        memmove(value->shape + 1, value->shape + 2, (value->rank - 2) * sizeof *value->shape);
        value->shape[value->rank - 1] = channels;
    }
}

static void fill(const accel_tensor *tensor, accel_value *value, size_t count, uint32_t *state)
{
    size_t element_bytes = accel_type_bytes(value->type);
    void *data = tool_alloc(count, element_bytes);
    for (size_t i = 0; i < count; i++) {
        *state = *state * 1664525 + 1013904223;
        uint8_t byte = (uint8_t)(*state >> 24);
        if (value->type == ACCEL_TYPE_FLOAT32)
            ((float *)data)[i] = (float)byte * (tensor->scale != 0 ? tensor->scale / 2 : 0x1p-8F);
        else if (value->type == ACCEL_TYPE_FLOAT64)
            ((double *)data)[i] = byte * 0x1p-8;
        else /* the lowest byte of an integer */
            ((uint8_t *)data)[i * element_bytes] = value->layout ? byte : byte >> 7;
    }
    value->data = data;
    value->bytes = count * element_bytes;
}

model_inputs make_inputs(const accel_model *model, const bench_options *options)
{
    size_t size_count = 0;
    while (options->sizes[size_count])
        size_count++;
    bool *used = tool_alloc(size_count, sizeof *used);
    const char *open = NULL;
    uint32_t state = 1;
    model_inputs inputs = {.count = accel_model_input_count(model)};
    inputs.values = tool_alloc(inputs.count, sizeof *inputs.values);
    for (size_t i = 0; i < inputs.count; i++) {
        const accel_tensor *tensor = accel_model_input(model, i);
        accel_value *value = &inputs.values[i];
        double count = 1;
        value->rank = tensor->rank;
        for (size_t j = 0; j < tensor->rank; j++) {
            const char *name = tensor->open_dimensions[j];
            value->shape[j] = name ? size_of(tensor, j, options->sizes, used) : tensor->shape[j];
            count *= (double)value->shape[j];
            if (name && !(open && strstr(open, name)))
                open = open ? tool_format("%s, %s", open, name) : name;
        }
        if (count > MAX_ELEMENTS)
            tool_usage_error("an input would have %.0f elements, and the limit is %d", count,
                             MAX_ELEMENTS);
        choose_form(tensor, value);
        fill(tensor, value, (size_t)count, &state);
    }
    for (size_t i = 0; i < size_count; i++)
        if (!used[i])
            tool_usage_error("--size %.64s fits no dimension; the model leaves open: %s",
                             options->sizes[i], open ? open : "none");
    return inputs;
}
