/* A model's inputs or outputs as HailoRT's virtual streams, which add and remove the chip's
 * padding.
 */
#ifndef HAILO_STREAMS_H
#define HAILO_STREAMS_H

#include "library.h"

#include <accel/tensor.h>

typedef struct hailo_stream {
    accel_tensor tensor;
    int32_t format_type;
    size_t bytes; /* of a frame, as HailoRT takes or gives it */
    float *boxes; /* where a detection list is read to; else NULL */
    void *handle;
} hailo_stream;

typedef struct hailo_side {
    const hailo_side_calls *calls;
    size_t count;
    hailo_stream at[HAILO_MAX_STREAMS_COUNT]; /* in the model's order */
    size_t open_count;
    void *handles[HAILO_MAX_STREAMS_COUNT]; /* as HailoRT made them */
} hailo_side;

/* Works out the tensors from the file alone. */
accel_status hailo_describe_streams(const hailo_library *library, void *hef, hailo_side *out_inputs,
                                    hailo_side *out_outputs);

/* Whether or not this fails, hailo_close_streams undoes it. */
accel_status hailo_open_streams(const hailo_library *library, void *group, uint32_t timeout_ms,
                                uint32_t depth, hailo_side *side);
void hailo_close_streams(hailo_side *side);

/* Turns stream->boxes into a list. False if HailoRT's counts are impossible. */
bool hailo_unpack_detections(const hailo_stream *stream, accel_detection *out, size_t *out_count);

#endif
