/* Running compiled models on one device or many; docs/models.md is the guide. Include
 * <accel/accel.h>, which states the common rules.
 *
 * A frame is one value for each of a model's inputs, or for each of its outputs. A timeout_ms of 0
 * does not wait, and ACCEL_FOREVER has no limit. A call that ends in TIMEOUT has done nothing,
 * and can be made again. Models and streams do not survive a fork: in the child, calls on them fail
 * as FORKED, and releasing them does nothing. */
#ifndef ACCEL_MODEL_H
#define ACCEL_MODEL_H

#include <accel/device.h>
#include <accel/tensor.h>

/* A model that is loaded onto one or more devices, each of which has a full copy. */
typedef struct accel_model accel_model;

/* A bounded queue of frames through a model, whose results come back in the order of submission. */
typedef struct accel_stream accel_stream;

/* ---- Which file goes with which device ---- */

/* The name of the backend that runs the model in this file, judged by its content. It is also a
 * selector. The string lives as long as the context. Reads the file, and loads no vendor's code.
 * Errors: IO, BAD_FORMAT, INVALID_ARGUMENT (too large). */
ACCEL_API ACCEL_MUST_USE accel_status accel_model_identify(accel_context *context, const char *path,
                                                           const char **out_backend);

/* The usual extension of the models that the device runs, with its dot; NULL if it runs none. */
ACCEL_API const char *accel_device_model_extension(const accel_device *device);

/* ---- Loading ---- */

typedef struct accel_model_options {
    uint32_t struct_size;
    /* A device that takes longer than this over one frame counts as lost; by default 10 s. Not
     * every runtime can be interrupted. */
    uint32_t frame_timeout_ms;
    const char *name; /* for messages; by default the path, or "the model" */
    /* NULL-terminated "BACKEND.KEY=VALUE" strings; see docs/backends/. Those for another backend
     * are ignored, so one list serves whichever device was chosen. */
    const char *const *settings;
    /* If any of these is set, a UINT8 input becomes (byte - mean) / std, channel by channel, and is
     * then treated as FLOAT32. A std of zero means 1. */
    float pixel_mean[4];
    float pixel_std[4];
} accel_model_options;

/* clang-format off */
#define ACCEL_MODEL_OPTIONS_INIT {sizeof(accel_model_options), 0, 0, 0, {0, 0, 0, 0}, {0, 0, 0, 0}}
/* clang-format on */

/* Loads a model onto every one of the devices, or onto none. They are open devices of one backend:
 * pass &device and 1, or accel_selection_devices() and accel_selection_count(). The file is checked
 * against each device before any vendor's code sees it, and after a failure the devices are still
 * usable. options may be NULL. Blocks while the devices are programmed.
 * Errors: IO; BAD_FORMAT (damaged or foreign); INCOMPATIBLE (for another chip); UNSUPPORTED;
 * BUSY (the device has a model already); INVALID_ARGUMENT; DEVICE. */
ACCEL_API ACCEL_MUST_USE accel_status accel_model_load(accel_device *const *devices,
                                                       size_t device_count, const char *path,
                                                       const accel_model_options *options,
                                                       accel_model **out_model);

/* The same from memory, which the caller may free as soon as this returns. */
ACCEL_API ACCEL_MUST_USE accel_status accel_model_load_memory(accel_device *const *devices,
                                                              size_t device_count, const void *data,
                                                              size_t data_bytes,
                                                              const accel_model_options *options,
                                                              accel_model **out_model);

/* The devices of an acquired set, as an array that belongs to it; NULL if it was not acquired. */
ACCEL_API accel_device *const *accel_selection_devices(const accel_selection *selection);

/* Takes another reference and returns model. The last release blocks while it is unloaded, for at
 * most frame_timeout_ms and 2 s. A device that takes longer stays in use until its runtime returns.
 */
ACCEL_API accel_model *accel_model_retain(accel_model *model);
ACCEL_API void accel_model_release(accel_model *model);

/* The backend that runs it, which for the CPU is one of its routes. */
ACCEL_API const char *accel_model_backend(const accel_model *model);

ACCEL_API size_t accel_model_input_count(const accel_model *model);
ACCEL_API const accel_tensor *accel_model_input(const accel_model *model, size_t position);
ACCEL_API size_t accel_model_output_count(const accel_model *model);
ACCEL_API const accel_tensor *accel_model_output(const accel_model *model, size_t position);

/* Its devices, in the order in which they were given. */
ACCEL_API size_t accel_model_device_count(const accel_model *model);
ACCEL_API accel_device *accel_model_device(const accel_model *model, size_t position);

/* How many frames that device has completed. */
ACCEL_API uint64_t accel_model_device_frame_count(const accel_model *model, size_t position);

/* Why that device was lost, or NULL while it works. A lost device gets no more of this model's
 * frames, and those that it held are run on the others. */
ACCEL_API const char *accel_model_device_failure(const accel_model *model, size_t position);

/* ---- Frames ---- */

/* One input of a frame. Neither this struct nor the next will ever grow, so they can form arrays.
 */
typedef struct accel_input {
    const void *data; /* aligned for its type */
    size_t bytes;     /* exactly the tensor's count times the size of type */
    /* FLOAT32 (real values, quantised for you), UINT8 (a camera's bytes), or the tensor's own. */
    accel_type type;
    accel_layout layout; /* NHWC or NCHW to have it rearranged; zero for the tensor's own */
} accel_input;

/* Where one output of a frame goes. */
typedef struct accel_output {
    void *data;
    size_t bytes;    /* at least the tensor's count times the size of type */
    accel_type type; /* FLOAT32 (real values), or the tensor's own */
    accel_layout layout;
    size_t count; /* set by the call: the elements written, such as the number of detections */
} accel_output;

/* Runs one frame on the device that will be free first, and blocks until it is done. timeout_ms
 * limits only the wait for a device; use a stream to limit the whole. Copies nothing that needs no
 * conversion. Errors: INVALID_ARGUMENT (a count, size or type), TIMEOUT, DEVICE (the frame failed),
 * DEVICE_LOST (every one is). */
ACCEL_API ACCEL_MUST_USE accel_status accel_model_run(accel_model *model, const accel_input *inputs,
                                                      size_t input_count, accel_output *outputs,
                                                      size_t output_count, int64_t timeout_ms);

/* ---- Streams. Any number can share a model. No frame allocates memory. ---- */

typedef struct accel_stream_options {
    uint32_t struct_size;
    /* How many frames can be submitted and not yet received; by default, enough to keep every
     * device busy. Fewer lowers the latency. */
    uint32_t capacity;
} accel_stream_options;

/* What came of one frame. */
typedef struct accel_frame_result {
    uint32_t struct_size;
    int32_t device_position; /* for accel_model_device; ACCEL_UNKNOWN if no device took it */
    uint64_t tag;
    int64_t latency_us; /* from its submission until its device was done */
    int64_t device_us;  /* the part of that since its device took it */
} accel_frame_result;

/* clang-format off */
#define ACCEL_STREAM_OPTIONS_INIT {sizeof(accel_stream_options), 0}
#define ACCEL_FRAME_RESULT_INIT {sizeof(accel_frame_result), 0, 0, 0, 0}
/* clang-format on */

/* options may be NULL. Errors: INVALID_ARGUMENT, OUT_OF_MEMORY. */
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_create(accel_model *model,
                                                          const accel_stream_options *options,
                                                          accel_stream **out_stream);

/* Takes another reference and returns stream. The last release drops the frames that were not
 * received, and blocks until the devices are done with those that they hold, or have stalled. */
ACCEL_API accel_stream *accel_stream_retain(accel_stream *stream);
ACCEL_API void accel_stream_release(accel_stream *stream);

/* Its capacity, and how many frames are submitted and not yet received. A thread that does both
 * must receive when the two are equal. */
ACCEL_API size_t accel_stream_capacity(const accel_stream *stream);
ACCEL_API size_t accel_stream_pending(const accel_stream *stream);

/* Copies a frame into the stream, blocking while that is full. tag comes back with the result.
 * Errors: INVALID_ARGUMENT, TIMEOUT, FINISHED, DEVICE_LOST (every one is). */
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_submit(accel_stream *stream,
                                                          const accel_input *inputs,
                                                          size_t input_count, uint64_t tag,
                                                          int64_t timeout_ms);

/* Takes the result of the oldest frame, blocking until there is one. Every submitted frame is
 * received exactly once: as OK, or as DEVICE if it failed, in which case out_result is still set.
 * out_result is NULL or set up with ACCEL_FRAME_RESULT_INIT.
 * Errors that take no frame: INVALID_ARGUMENT, TIMEOUT, FINISHED (and none is left). */
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_receive(accel_stream *stream,
                                                           accel_output *outputs,
                                                           size_t output_count, int64_t timeout_ms,
                                                           accel_frame_result *out_result);

/* Says that no more frames will come, and wakes the threads that wait in vain. Those already
 * submitted can still be received. */
ACCEL_API void accel_stream_finish(accel_stream *stream);

#endif
