/* A loaded model: a lane for each device, and one queue of frames that they share. */
#ifndef AX_MODEL_H
#define AX_MODEL_H

#include "check/models.h"
#include "device/device.h"
#include "os/fork.h"

#include <accel/model.h>
#include <accel/plugin/model.h>
#include <pthread.h>

enum {
    AX_MAX_TENSORS = 256, /* inputs, and as many outputs */
    AX_MAX_DEPTH = 64,
    AX_MAX_STREAM_CAPACITY = 65536,
    AX_FAILURE_BYTES = 512,
    AX_TENSOR_ALIGNMENT = 64,
    AX_SHAPE_BYTES = ACCEL_MAX_RANK * 36,
    AX_STALL_GRACE_US = 2000000, /* for a plugin to act on its own timeout */
};
#define AX_MAX_MODEL_BYTES ((size_t)1 << 31)
#define AX_MAX_TENSOR_BYTES ((size_t)1 << 31)

/* In accel_model.demand: a caller has the one lane to itself; and each job of the scheduler's. */
enum {
    AX_DIRECT = 1,
    AX_SCHEDULED = 2,
};

/* A tensor, with what every frame would otherwise work out from it. */
typedef struct ax_port {
    accel_tensor tensor;
    accel_value in_frame; /* all but its data */
    size_t element_bytes;
    uintptr_t misalignment; /* the bits that its address must not have */
    bool is_sized;          /* the room that it needs in a frame is known */
} ax_port;

typedef struct ax_tensors {
    ax_port **items;
    size_t count;
} ax_tensors;

typedef struct ax_metadata {
    const char *key;
    const char *value;
} ax_metadata;

/* What a caller has asked to be loaded. It starts zeroed. */
typedef struct ax_load {
    ax_arena arena;
    accel_model_options options;
    const char *name;
    bool normalizes;
    accel_model_file file; /* mapped if it has a path; else the caller's bytes, or a copy */
} ax_load;

typedef struct ax_plugins {
    const ax_plugin **items;
    size_t count;
} ax_plugins;

typedef enum ax_job_state {
    AX_JOB_FREE,
    AX_JOB_HELD,    /* a caller is filling or reading it */
    AX_JOB_WAITING, /* in the model's queue */
    AX_JOB_RUNNING, /* a lane has it */
    AX_JOB_DONE,
} ax_job_state;

/* One frame on its way through a model, with buffers in the tensors' own types. */
typedef struct ax_job {
    struct ax_job *next;
    ax_job_state state;
    pthread_cond_t *done; /* NULL once its stream is gone: it is then freed when it is done */
    void **buffers;       /* its own: the inputs', then the outputs' */
    void **in_use;       /* the same, or others in their place; NULL for the runtime to find room */
    accel_value *values; /* those with their shapes. One with a release is the job's to free. */
    size_t value_count;
    bool holds_memory; /* some value may have a release */
    accel_model_frame frame;
    accel_frame_result result;
    int64_t submitted_us;
    int64_t started_us;
    int devices_lost; /* while running this very frame */
    bool failed;
    char failure[AX_FAILURE_BYTES];
} ax_job;

typedef struct ax_jobs {
    ax_job *first;
    ax_job *last;
    size_t count;
} ax_jobs;

/* One copy of the model on one device. */
typedef struct ax_lane {
    accel_model *model;
    accel_device *device;
    ax_scan scan;       /* the plugin's memory for as long as the copy is loaded, */
    ax_backend backend; /* and its host */
    bool claimed;       /* the device's one place for a model */
    bool opened_route;  /* the device was opened through another plugin, so this one is ours */
    bool is_loaded;
    void *opened;
    void *loaded;
    accel_placement placement;
    uint32_t depth;
    pthread_t threads[2];
    size_t thread_count;

    /* Under the model's lock. */
    pthread_cond_t has_assigned;
    pthread_cond_t has_sent;
    ax_jobs assigned;
    ax_jobs sent;
    uint32_t busy;       /* frames that it has, wherever they are */
    int64_t interval_us; /* what a frame has been taking; zero if that is not known */
    int64_t progress_us; /* when it last finished a frame, or ceased to be idle */
    int64_t unload_by_us;
    _Atomic uint64_t frames;
    bool is_unloaded;
    bool is_late; /* the release has stopped waiting for it */
    atomic_bool lost;
    char failure[AX_FAILURE_BYTES]; /* written once, before lost */
} ax_lane;

struct accel_model {
    ax_count references;
    ax_count owners; /* of its memory: one for all the references, and one for each late lane */
    ax_arena arena;
    uint32_t generation; /* of the process that loaded it */
    const char *name;
    const ax_plugin *plugin;
    accel_model_options options;
    bool normalizes;
    accel_model_file file;
    bool file_is_mapped;
    const char *explanation;
    const ax_metadata **metadata;
    size_t metadata_count;
    ax_tensors inputs;
    ax_tensors outputs;
    ax_lane *lanes;
    size_t lane_count;
    ax_job *direct_job; /* for whoever has set AX_DIRECT; NULL if nobody may */
    atomic_size_t demand;

    pthread_mutex_t lock; /* also guards its streams and their jobs' states */
    pthread_cond_t run_done;
    pthread_cond_t lane_unloaded;
    ax_jobs waiting;
    ax_jobs spare;      /* for accel_model_run */
    ax_lane *last_lost; /* set once no lane is left */
    bool stopping;
};

static inline bool ax_has_pipeline(const accel_model *model)
{
    return !model->plugin->model.run && !model->plugin->model.run_values;
}

/* The mean and std to apply to an input of this type, or NULL. */
static inline const accel_model_options *ax_pixel_options(const accel_model *model, accel_type type)
{
    return model->normalizes && type == ACCEL_TYPE_UINT8 ? &model->options : NULL;
}

/* ---- options.c ---- */

accel_status ax_load_read_options(ax_load *load, const accel_model_options *given,
                                  const char *path);

/* Fails if the runtime, or a setting, names a backend that does not exist. */
accel_status ax_load_check_backends(ax_load *load, const accel_context *context);

/* The value, or NULL, of each of the plugin's settings. */
accel_status ax_model_read_settings(accel_model *model, const char *const **out_values);

/* ---- file.c ---- */

/* From path, or if that is NULL from data. */
accel_status ax_load_open_file(ax_load *load, const char *path, const void *data, size_t bytes);
void ax_load_free(ax_load *load);

/* Fails unless the runtime, or with none some plugin, knows the file's format. */
accel_status ax_load_check_format(const ax_load *load, const accel_context *context);

/* Those that can run the file on this device, best first. There is one, or it fails. */
accel_status ax_model_plugins_for(ax_load *load, const accel_device *device,
                                  ax_plugins *out_plugins);

/* Gives the model its own view of the file, in the form that its plugin wants. */
accel_status ax_model_take_file(accel_model *model, const ax_load *load);
void ax_model_drop_file(accel_model *model);

/* ---- load.c, lane_load.c ---- */

/* Loads through one plugin. If it is a device that fails, that is the refuser, and the message
 * names neither it nor the file. */
accel_status ax_model_create(const ax_load *load, const ax_plugin *plugin,
                             accel_device *const *devices, size_t count,
                             const accel_device **out_refuser, accel_model **out_model);

/* Puts a line, or NULL, before a new model's explanation; or releases the model, and fails. */
accel_status ax_model_explain(accel_model **model, const char *explanation);

accel_status ax_lane_load(ax_lane *lane, const char *const *settings);

/* ---- tensors.c ---- */

/* Checks and copies what a plugin described. Returns what is wrong with it, or NULL. */
const char *ax_tensors_add(accel_model *model, ax_tensors *tensors, const accel_tensor *described,
                           bool is_input);
/* Works out the shapes in a frame, once all are there. Returns the same. */
const char *ax_tensors_settle(accel_model *model, const ax_tensors *inputs,
                              const ax_tensors *outputs);
bool ax_tensors_equal(const ax_tensors *a, const ax_tensors *b);

/* All zeros. A copy of it is several times as fast as a memset. */
extern const accel_value ax_no_value;

size_t ax_alignment_of(accel_type type);

/* False for a negative size, too many dimensions, or more bytes than memory could hold. */
bool ax_measure(accel_type type, uint32_t rank, const int64_t *shape, size_t *out_bytes);

/* The tensor with the shape and count that this value of it has. */
accel_tensor ax_shaped(const accel_tensor *tensor, const accel_value *value);

/* ---- arguments.c. Each fails as INVALID_ARGUMENT. ---- */

/* Writes "1x3" or "batch x 3" into AX_SHAPE_BYTES, and returns text. names may be NULL. */
const char *ax_write_shape(char *text, uint32_t rank, const int64_t *shape,
                           const char *const *names);

/* format ends a sentence that starts by naming the tensor and what it allows. */
accel_status ax_refuse_tensor(const accel_model *model, const accel_tensor *tensor, bool is_input,
                              const char *format, ...) AX_PRINTF(4);
accel_status ax_check_tensor_count(const accel_model *model, const char *side, size_t wanted,
                                   size_t given);
accel_status ax_check_layout(const accel_model *model, const accel_tensor *tensor, bool is_input,
                             accel_layout layout);
accel_status ax_check_address(const accel_model *model, const accel_tensor *tensor, bool is_input,
                              const void *data, accel_type type);
accel_status ax_check_pixels(const accel_model *model, const accel_tensor *tensor,
                             int64_t channels);

/* ---- job.c ---- */

ax_job *ax_job_create(const accel_model *model);
void ax_job_free(ax_job *job);

/* Frees what its last use left in it. */
static inline void ax_job_clear(ax_job *job)
{
    if (job->holds_memory)
        accel_value_release(job->values, job->value_count);
    job->holds_memory = false;
}

static inline void ax_job_reset_counts(const accel_model *model, ax_job *job)
{
    for (size_t i = 0; i < model->outputs.count; i++)
        job->frame.output_counts[i] = model->outputs.items[i]->tensor.count;
}

/* Gives a value data of its bytes, with a release. NULL when memory runs out. */
void *ax_value_allocate(accel_value *value);

/* Calls a plugin that has no pipeline. The model's lock must not be held. */
accel_status ax_job_run(const ax_lane *lane, ax_job *job);

/* The same for a plugin with run_values, into outputs that need not be the job's. */
accel_status ax_job_run_values(const ax_lane *lane, ax_job *job, accel_value *outputs);

/* OK, or why a finished job failed; and one of the outputs of a job that did not. */
accel_status ax_job_status(const accel_model *model, const ax_job *job);
accel_value ax_job_result(const accel_model *model, const ax_job *job, size_t position);

/* ---- frames.c ---- */

accel_status ax_check_inputs(const accel_model *model, const accel_input *inputs, size_t count);
/* Also zeroes each one's count. */
accel_status ax_check_outputs(const accel_model *model, accel_output *outputs, size_t count);

/* Converts the inputs into the job. With outputs, the caller promises to wait for the job, which
 * then uses the caller's buffers wherever they need no conversion. */
void ax_job_fill(const accel_model *model, ax_job *job, const accel_input *inputs,
                 const accel_output *outputs);

/* Converts a finished job's outputs for the caller, or reports its failure. */
accel_status ax_job_deliver(const accel_model *model, const ax_job *job, accel_output *outputs);

/* ---- values.c: the same for values ---- */

accel_status ax_check_values(const accel_model *model, const accel_value *inputs, size_t count);
accel_status ax_clear_outputs(const accel_model *model, accel_value *outputs, size_t count);
accel_status ax_job_fill_values(const accel_model *model, ax_job *job, const accel_value *inputs,
                                bool waits);
accel_status ax_job_deliver_values(const accel_model *model, ax_job *job, accel_value *outputs);

/* For a run that failed: INVALID_ARGUMENT if two inputs differ in a size of one name; else status.
 */
accel_status ax_blame_sizes(const accel_model *model, const accel_value *inputs,
                            accel_status status);

/* ---- schedule.c. All of these need the model's lock. ---- */

void ax_jobs_push(ax_jobs *jobs, ax_job *job);
ax_job *ax_jobs_pop(ax_jobs *jobs);

void ax_schedule(accel_model *model, ax_job *job);

/* Gives the job to an idle lane for the caller to run, if that is where it would go anyway. */
ax_lane *ax_schedule_directly(accel_model *model, ax_job *job);

/* Takes over a job that was run directly and has failed, so that it can be finished. */
void ax_schedule_adopt(ax_lane *lane, ax_job *job);

/* Completes a job that no device is to see, with this thread's last error. */
void ax_schedule_failed(accel_model *model, ax_job *job);

/* Gives out the jobs that came while a caller had the lane to itself. */
void ax_schedule_resume(accel_model *model);

/* Takes back a job that is still waiting. */
void ax_schedule_cancel(accel_model *model, ax_job *job);

/* A lane is done with a job: with its result, or with this thread's last error. Returns whether
 * that was the loss of the lane. */
bool ax_schedule_finish(ax_lane *lane, ax_job *job, accel_status status);

/* OK unless every device is lost. */
accel_status ax_schedule_status(const accel_model *model);

/* ---- lane.c ---- */

accel_status ax_lane_start(ax_lane *lane);
void ax_lane_wake(ax_lane *lane);

/* Runs a job from ax_schedule_directly, dropping the lock meanwhile. */
void ax_lane_run(ax_lane *lane, ax_job *job);

/* ax_schedule_finish, and what follows the loss of a device. It may drop the lock meanwhile. */
void ax_lane_finish(ax_lane *lane, ax_job *job, accel_status status);

/* ---- release.c ---- */

/* The last step of a lane's first thread. The lane and the model may be gone afterwards. */
void ax_lane_unload(ax_lane *lane);

/* When a release stops waiting for a device that last made progress at since_us. */
static inline int64_t ax_stall_deadline(const accel_model *model, int64_t since_us)
{
    return since_us + model->options.frame_timeout_ms * INT64_C(1000) + AX_STALL_GRACE_US;
}

/* ---- model.c ---- */

static inline bool ax_model_is_inherited(const accel_model *model)
{
    return model->generation != ax_fork_generation;
}

/* OK unless the model was loaded before a fork. */
accel_status ax_model_check_process(const accel_model *model);

/* The end of a wait, for ax_model_wait. */
int64_t ax_model_deadline(int64_t timeout_ms);

/* Waits for a condition under the model's lock. False, without waiting, past the deadline. */
bool ax_model_wait(accel_model *model, pthread_cond_t *condition, int64_t deadline_us);

#endif
