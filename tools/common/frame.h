/* Frames for trying a model about which nothing is known. They last until tool_free_all. */
#ifndef FRAME_H
#define FRAME_H

#include "tool.h"

/* Noise that differs with the seed: a camera's bytes for an image, else small real values. */
accel_input *tool_noise_inputs(const accel_model *model, unsigned seed);

/* Buffers in the tensors' own types, or else for float32, with spare_bytes beyond the end of each.
 */
accel_output *tool_outputs(const accel_model *model, bool own_types, size_t spare_bytes);

#endif
