/* Converting between the caller's type and layout and a tensor's own. */
#ifndef AX_CONVERT_H
#define AX_CONVERT_H

#include <accel/model.h>
#include <stdbool.h>

/* Where the channels are in a tensor whose layout is not plain. */
typedef struct ax_planes {
    size_t batch;
    size_t channels;
    size_t pixels;
} ax_planes;

static inline uint32_t ax_channel_dimension(const accel_tensor *tensor)
{
    return tensor->layout == ACCEL_LAYOUT_NCHW ? 1 : tensor->rank - 1;
}

/* Whether data of this type and layout is already as the tensor has it. */
bool ax_is_native(const accel_tensor *tensor, accel_type type, accel_layout layout);

/* pixels has the mean and std to apply, or is NULL. */
void ax_convert_input(const accel_tensor *tensor, const accel_input *input,
                      const accel_model_options *pixels, void *destination);
void ax_convert_output(const accel_tensor *tensor, const void *source, size_t count,
                       const accel_output *output);

#endif
