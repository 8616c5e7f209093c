/* Running compiled models on one device or many; docs/models.md is the guide. Include
 * <accel/accel.h>, which states the common rules.
 *
 * A frame is one buffer, of a fixed shape, for each of a model's inputs or for each of its outputs.
 * Values carry their own shapes, which can change from call to call. A timeout_ms of 0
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

enum {
    /* Neither read nor write the compiled models in $XDG_CACHE_HOME/accel, or ~/.cache/accel. */
    ACCEL_LOAD_NO_CACHE = 1 << 0,
    /* Give a quantised output's value as it is stored, and not as FLOAT32. */
    ACCEL_LOAD_RAW_OUTPUTS = 1 << 1,
};

typedef struct accel_model_options {
    uint32_t struct_size;
    /* A device that takes longer than this over one frame counts as lost; by default 10 s. Not
     * every runtime can be interrupted. */
    uint32_t frame_timeout_ms;
    const char *name; /* for messages; by default the path, or "the model" */
    /* NULL-terminated "BACKEND.KEY=VALUE" strings; see docs/backends/. Those for another backend
     * are ignored, so one list serves whichever device was chosen; but that backend must exist. */
    const char *const *settings;
    /* If any of these is set, a UINT8 input becomes (byte - mean) / std, channel by channel, and is
     * then treated as FLOAT32. A std of zero means 1. */
    float pixel_mean[4];
    float pixel_std[4];
    /* The backend that is to run it, such as "openvino". By default each that can is tried, the
     * device's own first. */
    const char *runtime;
    accel_precision precision;
    uint32_t flags; /* ACCEL_LOAD_* */
} accel_model_options;

/* clang-format off */
#define ACCEL_MODEL_OPTIONS_INIT \
    {sizeof(accel_model_options), 0, 0, 0, {0, 0, 0, 0}, {0, 0, 0, 0}, 0, 0, 0}
/* clang-format on */

/* Chooses among the devices that can run the file, leases and opens them as accel_acquire_set does,
 * and loads it. A device or a runtime that refuses the model is passed over for the next best, and
 * accel_model_explanation says why. A NULL selector means ACCEL_DEVICES, else
 * "gpu else npu else cpu". count is usually 1. Either options may be NULL. The devices are held
 * until the model's last release.
 * Errors: those of accel_acquire_set, with NO_MATCH if no device can run it; IO; BAD_FORMAT. */
ACCEL_API ACCEL_MUST_USE accel_status
accel_model_acquire(accel_context *context, const char *path, const char *selector, int32_t count,
                    const accel_acquire_options *acquire_options,
                    const accel_model_options *options, accel_model **out_model);

/* Loads a model onto every one of the devices, or onto none. They are open devices of one backend:
 * pass &device and 1, or accel_selection_devices() and accel_selection_count(). The file is checked
 * against each device before any vendor's code sees it, and after a failure the devices are still
 * usable. A device that has a model already takes turns between them. options may be NULL. Blocks
 * while the devices are programmed.
 * Errors: IO; BAD_FORMAT (damaged or foreign); INCOMPATIBLE (for another chip); UNSUPPORTED;
 * BUSY (another process or a stalled runtime has it); INVALID_ARGUMENT; DEVICE. */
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

/* ---- Mixed sets: one model over devices of different vendors ---- */

/* One of a model's files. This struct will never grow, so it can form arrays. */
typedef struct accel_model_source {
    const char *path;
    /* If any of these is set, they stand for this file in place of those of accel_model_options. */
    float pixel_mean[4];
    float pixel_std[4];
} accel_model_source;

/* As accel_model_acquire and accel_model_load, with the same network in up to 64 files. The devices
 * may be of any backends, and each gets the first file that it can run. One that has none, or whose
 * file is missing or damaged, is left out, and accel_model_explanation says why. Where the files in
 * use differ in a tensor's type or quantisation, the model's is FLOAT32.
 * Errors: as those two; INCOMPATIBLE, which says how, if the files' tensors do not agree. */
ACCEL_API ACCEL_MUST_USE accel_status accel_model_acquire_mixed(
    accel_context *context, const accel_model_source *sources, size_t source_count,
    const char *selector, int32_t count, const accel_acquire_options *acquire_options,
    const accel_model_options *options, accel_model **out_model);
ACCEL_API ACCEL_MUST_USE accel_status accel_model_load_mixed(
    accel_device *const *devices, size_t device_count, const accel_model_source *sources,
    size_t source_count, const accel_model_options *options, accel_model **out_model);

/* ---- A loaded model ---- */

/* The devices of an acquired set, as an array that belongs to it; NULL if it was not acquired. */
ACCEL_API accel_device *const *accel_selection_devices(const accel_selection *selection);

/* Takes another reference and returns model. The last release blocks while it is unloaded, for at
 * most frame_timeout_ms and 2 s. A device that takes longer stays in use until its runtime returns.
 */
ACCEL_API accel_model *accel_model_retain(accel_model *model);
ACCEL_API void accel_model_release(accel_model *model);

/* The backend that runs it, which for the CPU is one of its routes. In a mixed set, the first
 * device's; accel_model_placement has each one's. */
ACCEL_API const char *accel_model_backend(const accel_model *model);

ACCEL_API size_t accel_model_input_count(const accel_model *model);
ACCEL_API const accel_tensor *accel_model_input(const accel_model *model, size_t position);
ACCEL_API size_t accel_model_output_count(const accel_model *model);
ACCEL_API const accel_tensor *accel_model_output(const accel_model *model, size_t position);

/* What the file says of itself, as keys and values of any text: "producer", "names". The value is
 * NULL if there is no such key. */
ACCEL_API size_t accel_model_metadata_count(const accel_model *model);
ACCEL_API const char *accel_model_metadata_key(const accel_model *model, size_t position);
ACCEL_API const char *accel_model_metadata(const accel_model *model, const char *key);

/* Why better devices or runtimes were passed over, or NULL if none was. Show it to the user. */
ACCEL_API const char *accel_model_explanation(const accel_model *model);

/* Where one copy of a model really runs. A number that is not known is ACCEL_UNKNOWN. */
typedef struct accel_placement {
    uint32_t struct_size;
    int32_t node_count;     /* in the graph as the runtime runs it, */
    int32_t cpu_node_count; /* and how many of them stayed on the CPU */
    int32_t from_cache;     /* 1 if it was compiled already, 0 if it had to be */
    const accel_device_info *device;
    const char *runtime;   /* the backend: "onnxruntime" */
    const char *provider;  /* the runtime's name for what runs it: "CUDA"; or NULL */
    const char *precision; /* what is used in place of the model's own: "bfloat16"; else NULL */
    const char *summary;   /* all of this, in one line */
} accel_placement;

/* Of the copy on the device at that position. It lives as long as the model. */
ACCEL_API const accel_placement *accel_model_placement(const accel_model *model, size_t position);

/* Its devices, in the order in which they were given. */
ACCEL_API size_t accel_model_device_count(const accel_model *model);
ACCEL_API accel_device *accel_model_device(const accel_model *model, size_t position);

/* How many results that device has given. */
ACCEL_API uint64_t accel_model_device_frame_count(const accel_model *model, size_t position);

/* Why that device was lost, or NULL while it works. The text lasts as long as the model. A
 * lost device's frames are run on the others, and it is tried again until it works. */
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
 * limits only the wait for a device; use a stream to limit the whole. On one device it copies
 * nothing that needs no conversion. Errors: INVALID_ARGUMENT (a count, size or type), TIMEOUT,
 * DEVICE (the frame failed), DEVICE_LOST (every one is). */
ACCEL_API ACCEL_MUST_USE accel_status accel_model_run(accel_model *model, const accel_input *inputs,
                                                      size_t input_count, accel_output *outputs,
                                                      size_t output_count, int64_t timeout_ms);

/* ---- Values ---- */

/* As accel_model_run, for inputs of any shape that the model allows. Either every input has a name,
 * and they come in any order, or none has. Each has its tensor's type, or is FLOAT32 for a tensor
 * that is quantised or of 16-bit floats, or UINT8 for an image. outputs is overwritten with a value
 * for each output, in its true shape and its tensor's type; a quantised one comes as FLOAT32. Their
 * data is the caller's, to read and write, until accel_value_release, even once the model is gone;
 * their names last as long as the model. After a failure there is nothing to release. It
 * copies as accel_model_run does. Errors: as accel_model_run, and OUT_OF_MEMORY. */
ACCEL_API ACCEL_MUST_USE accel_status
accel_model_run_values(accel_model *model, const accel_value *inputs, size_t input_count,
                       accel_value *outputs, size_t output_count, int64_t timeout_ms);

/* Frees the data of count outputs, and zeroes them. */
ACCEL_API void accel_value_release(accel_value *values, size_t count);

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

/* The same two for values, which are as for accel_model_run_values, and do allocate. What was
 * submitted in either way can be received in either way. */
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_submit_values(accel_stream *stream,
                                                                 const accel_value *inputs,
                                                                 size_t input_count, uint64_t tag,
                                                                 int64_t timeout_ms);
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_receive_values(accel_stream *stream,
                                                                  accel_value *outputs,
                                                                  size_t output_count,
                                                                  int64_t timeout_ms,
                                                                  accel_frame_result *out_result);

/* A descriptor for poll, select or epoll. It is readable for as long as a receive would not wait:
 * the oldest frame is done, or the stream is finished and empty. It belongs to the stream, so
 * neither read nor close it. After a failure it is -1. Errors: IO (the process has no descriptor
 * left). */
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_descriptor(accel_stream *stream, int *out_fd);

/* Says that no more frames will come, and wakes the threads that wait in vain. Those already
 * submitted can still be received. */
ACCEL_API void accel_stream_finish(accel_stream *stream);

#endif
