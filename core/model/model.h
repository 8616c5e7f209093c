/* A loaded model: a lane for each device, and one queue of frames that they share. */
#ifndef AX_MODEL_H
#define AX_MODEL_H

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
    AX_STALL_GRACE_US = 2000000, /* for a plugin to act on its own timeout */
};
#define AX_MAX_MODEL_BYTES ((size_t)1 << 31)
#define AX_MAX_TENSOR_BYTES ((size_t)1 << 31)

typedef struct ax_tensors {
    const accel_tensor **items;
    size_t count;
} ax_tensors;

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
    void **in_use;        /* the same, or the caller's in their place */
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
    void *file_data;
    ax_tensors inputs;
    ax_tensors outputs;
    ax_lane *lanes;
    size_t lane_count;

    pthread_mutex_t lock; /* also guards its streams and their jobs' states */
    pthread_cond_t run_done;
    pthread_cond_t lane_unloaded;
    ax_jobs waiting;
    ax_jobs spare;      /* for accel_model_run */
    ax_lane *last_lost; /* set once no lane is left */
    bool stopping;
};

/* ---- file.c ---- */

/* Each gives data that the caller frees. */
accel_status ax_model_file_read(const char *path, accel_model_file *out_file);
accel_status ax_model_file_copy(const char *name, const void *data, size_t bytes,
                                accel_model_file *out_file);

/* The plugin that is to run the file on this device. */
accel_status ax_model_plugin_for(const accel_device *device, const char *name,
                                 const accel_model_file *file, const ax_plugin **out_plugin);

/* ---- settings.c ---- */

/* The value, or NULL, of each of the plugin's settings. */
accel_status ax_model_read_settings(accel_model *model, const char *const **out_values);

/* ---- tensors.c ---- */

/* Checks and copies what a plugin described. Returns what is wrong with it, or NULL. */
const char *ax_tensors_add(ax_arena *arena, ax_tensors *tensors, const accel_tensor *described,
                           bool is_input);
bool ax_tensors_equal(const ax_tensors *a, const ax_tensors *b);

/* ---- frames.c ---- */

accel_status ax_check_inputs(const accel_model *model, const accel_input *inputs, size_t count);
/* Also zeroes each one's count. */
accel_status ax_check_outputs(const accel_model *model, accel_output *outputs, size_t count);

/* One block, for free(); or NULL. */
ax_job *ax_job_create(const accel_model *model);

/* Converts the inputs into the job. With outputs, the caller promises to wait for the job, which
 * then uses the caller's buffers wherever they need no conversion. */
void ax_job_fill(const accel_model *model, ax_job *job, const accel_input *inputs,
                 const accel_output *outputs);

/* Converts a finished job's outputs for the caller, or reports its failure. */
accel_status ax_job_deliver(const accel_model *model, const ax_job *job, accel_output *outputs);

/* ---- schedule.c. All of these need the model's lock. ---- */

void ax_jobs_push(ax_jobs *jobs, ax_job *job);
ax_job *ax_jobs_pop(ax_jobs *jobs);

void ax_schedule(accel_model *model, ax_job *job);

/* Gives the job to an idle lane for the caller to run, if that is where it would go anyway. */
ax_lane *ax_schedule_directly(accel_model *model, ax_job *job);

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
