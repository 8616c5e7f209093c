#include "frame.h"

static accel_input noise(const accel_tensor *tensor, uint32_t *state)
{
    bool is_image = tensor->layout != ACCEL_LAYOUT_PLAIN && tensor->type != ACCEL_TYPE_INT32 &&
                    tensor->type != ACCEL_TYPE_INT64;
    size_t element_bytes = is_image ? 1 : sizeof(float);
    void *data = tool_alloc(tensor->count, element_bytes);
    for (size_t i = 0; i < tensor->count; i++) {
        *state = *state * 1664525 + 1013904223;
        uint8_t byte = (uint8_t)(*state >> 24);
        if (is_image)
            ((uint8_t *)data)[i] = byte;
        else /* an integer that is not quantised may be an index, so it becomes 0 or 1 */
            ((float *)data)[i] = (float)byte * (tensor->scale != 0 ? tensor->scale / 2 : 0x1p-8F);
    }
    return (accel_input){data, tensor->count * element_bytes,
                         is_image ? ACCEL_TYPE_UINT8 : ACCEL_TYPE_FLOAT32,
                         is_image ? ACCEL_LAYOUT_NHWC : ACCEL_LAYOUT_PLAIN};
}

accel_input *tool_noise_inputs(const accel_model *model, unsigned seed)
{
    accel_input *inputs = tool_alloc(accel_model_input_count(model), sizeof *inputs);
    uint32_t state = seed * 2654435761U;
    for (size_t i = 0; i < accel_model_input_count(model); i++)
        inputs[i] = noise(accel_model_input(model, i), &state);
    return inputs;
}

accel_output *tool_outputs(const accel_model *model, bool own_types, size_t spare_bytes)
{
    accel_output *outputs = tool_alloc(accel_model_output_count(model), sizeof *outputs);
    for (size_t i = 0; i < accel_model_output_count(model); i++) {
        const accel_tensor *tensor = accel_model_output(model, i);
        bool own = own_types || tensor->type == ACCEL_TYPE_DETECTION;
        outputs[i].type = own ? tensor->type : ACCEL_TYPE_FLOAT32;
        outputs[i].bytes = tensor->count * accel_type_bytes(outputs[i].type);
        outputs[i].data = tool_alloc(outputs[i].bytes + spare_bytes, 1);
    }
    return outputs;
}
