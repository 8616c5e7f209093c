/* The frame and the results that the user gives in files. */
#include "conform.h"

#include <string.h>

static size_t count_of(const char *const *files)
{
    size_t count = 0;
    while (files[count])
        count++;
    return count;
}

const accel_input *given_inputs(const subject *s, const accel_model *model)
{
    const char *const *files = s->options->inputs;
    size_t count = accel_model_input_count(model);
    if (!*files)
        return NULL;
    expect(count_of(files) == count, "the model has %zu inputs, but --input gives %zu", count,
           count_of(files));
    accel_input *inputs = keep_memory(count * sizeof *inputs);
    for (size_t i = 0; i < count; i++) {
        const accel_tensor *tensor = accel_model_input(model, i);
        inputs[i].data = read_file(files[i], &inputs[i].bytes);
        inputs[i].type = inputs[i].bytes == tensor->bytes ? tensor->type : ACCEL_TYPE_FLOAT32;
        expect(inputs[i].bytes == tensor->count * accel_type_bytes(inputs[i].type),
               "%s has %zu bytes, but \"%s\" takes %zu, or %zu as float32", files[i],
               inputs[i].bytes, tensor->name, tensor->bytes, tensor->count * sizeof(float));
    }
    return inputs;
}

static double magnitude(double value)
{
    return value < 0 ? -value : value;
}

/* One step of a quantised tensor; else a hundredth of the largest value, as bfloat16 needs. */
static double usual_tolerance(const accel_tensor *tensor, const float *values, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = magnitude(values[i]) > largest ? magnitude(values[i]) : largest;
    return tensor->scale != 0 ? tensor->scale * 1.001 : largest / 100;
}

static void expect_values(const subject *s, const accel_tensor *tensor, const accel_output *output,
                          const char *file)
{
    size_t bytes = 0;
    const float *expected = read_file(file, &bytes);
    const float *values = output->data;
    expect(bytes == output->count * sizeof(float),
           "\"%s\" has %zu values, but %s has %zu bytes, not %zu", tensor->name, output->count,
           file, bytes, output->count * sizeof(float));
    double tolerance = s->options->tolerance >= 0
                           ? s->options->tolerance
                           : usual_tolerance(tensor, expected, output->count);
    for (size_t i = 0; i < output->count; i++)
        expect(values[i] == expected[i] || magnitude((double)values[i] - expected[i]) <= tolerance,
               "value %zu of \"%s\" is %g, and not within %g of %g", i, tensor->name, values[i],
               tolerance, expected[i]);
}

void expect_given_outputs(const subject *s, const accel_model *model, const accel_output *outputs)
{
    const char *const *file = s->options->expected;
    size_t count = 0;
    for (size_t i = 0; i < accel_model_output_count(model); i++)
        count += outputs[i].type == ACCEL_TYPE_FLOAT32;
    expect(count_of(file) == count, "the model has %zu outputs of numbers, but --expect gives %zu",
           count, count_of(file));
    for (size_t i = 0; i < accel_model_output_count(model); i++)
        if (outputs[i].type == ACCEL_TYPE_FLOAT32)
            expect_values(s, accel_model_output(model, i), &outputs[i], *file++);
}
