/* A loaded model: a lane for each device, and one queue of frames that they share. */
#ifndef AX_MODEL_H
#define AX_MODEL_H

#include "check/models.h"
#include "device/device.h"
#include "os/file.h"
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
    uintptr_t misalignment;    /* the bits that its address must not have */
    bool is_sized;             /* the room that it needs in a frame is known */
    const char *byte_conflict; /* why a mixed set's input cannot be given as UINT8, if so */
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

/* The files of a mixed set. It starts zeroed. */
typedef struct ax_loads {
    ax_arena arena;
    ax_load *items; /* those that can be read */
    size_t count;
    const char *absent; /* what is wrong with the others; or NULL */
} ax_loads;

/* What is to be loaded onto one device. */
typedef struct ax_copy_plan {
    accel_device *device;
    const ax_load *load;
    const ax_plugin *plugin;
} ax_copy_plan;

/* A file as one plugin has it, for all the lanes that it goes to. */
typedef struct ax_source {
    const ax_plugin *plugin;
    const char *name;
    const char *const *settings;
    const accel_model_options *pixels; /* the mean and std to apply, or NULL */
    accel_model_file file;
    bool is_mapped;
    ax_file_facts facts; /* of a mapped file, to tell whether it is still the same */
    bool is_needed;      /* after the first load */
} ax_source;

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
    pthread_cond_t *done; /* NULL if nobody waits for it: it then becomes a spare when it is done */
    accel_stream *stream; /* NULL for accel_model_run */
    struct ax_job **place; /* where its caller looks for it, and for a twin that is done first */
    struct ax_job *twin;
    bool
        is_repeatable; /* it uses none of its caller's buffers, and its inputs fit in another job */
    bool found_idle;   /* its lane had no other frame */
    void **buffers;    /* its own: the inputs', then the outputs' */
    void **in_use;     /* the same, or others in their place; NULL for the runtime to find room */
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

/* One of a lane's own tensors in a mixed set. */
typedef struct ax_link {
    const ax_port *port;
    size_t position;   /* among the model's inputs or outputs */
    accel_tensor view; /* the lane's tensor, with the dimensions that the model gives it */
} ax_link;

/* Each array has the lane's inputs, and then its outputs. */
typedef struct ax_adapter {
    ax_link *links;
    accel_value *rooms; /* for what must be converted */
    void **in_use;
    accel_value *values;
    accel_model_frame frame;
} ax_adapter;

typedef enum ax_lane_state {
    AX_LANE_EMPTY, /* its copy is not loaded */
    AX_LANE_LOADING,
    AX_LANE_ON_TRIAL, /* it was lost, and runs one frame before it gets real ones */
    AX_LANE_READY,
    AX_LANE_LEAVING, /* it finishes its frames, and then makes room for another model */
    AX_LANE_BROKEN,  /* it is lost, and its copy gets no more calls but interrupt and unload */
} ax_lane_state;

typedef struct ax_module ax_module;

/* One copy of the model on one device. */
typedef struct ax_lane {
    accel_model *model;
    accel_device *device;
    ax_source *source;
    ax_scan scan;       /* the plugin's memory for as long as the copy is loaded, */
    ax_backend backend; /* and its host */
    bool opened_route;  /* the device was opened through another plugin, so this one is ours */
    bool is_loaded;
    void *opened;
    void *loaded;
    accel_placement placement;
    ax_tensors inputs; /* as its plugin has them */
    ax_tensors outputs;
    ax_adapter adapter; /* only in a mixed set */
    uint32_t depth;
    pthread_t threads[2];
    size_t thread_count;

    /* All the rest is under the model's lock. */
    ax_lane_state state;
    bool is_new;       /* it has yet to be loaded for the first time */
    bool is_changing;  /* its copy is being loaded or unloaded, */
    int64_t change_us; /* since then */
    pthread_cond_t has_assigned;
    pthread_cond_t has_sent;
    ax_jobs assigned;
    ax_job *sending; /* in the plugin's send, or its run */
    ax_jobs sent;
    ax_job *collecting;
    uint32_t busy;       /* frames that it has, wherever they are */
    uint32_t window;     /* how many of depth it is given */
    int64_t interval_us; /* what a frame has been taking; zero if that is not known */
    int64_t latency_us;  /* the same from its start to its end, with no other in front of it */
    int64_t progress_us; /* when it last finished a frame, or ceased to be idle */
    int64_t overdue_us;  /* when it was last found to have made no progress for too long */
    int64_t silent_us;   /* when its module was first found silent, */
    int64_t blocked_us;  /* or blocked */
    bool is_stalled;     /* its oldest frame is late */
    bool is_silent;      /* so late that other processes are told */
    _Atomic uint64_t frames;

    ax_module *module;       /* NULL unless the device is an NPU */
    struct ax_lane *sibling; /* the next model's lane on that module */
    int64_t ready_us;        /* when its turn began */
    int64_t load_us;         /* what a load has been taking, */
    int64_t unload_us;       /* and an unload */

    _Atomic(const char *) failure; /* from its loss until it has passed a trial */
    ax_arena notes;                /* for each different failure */
    const char **failures;
    size_t failure_count;
    const char *untold_failure;
    bool is_return_untold;
    bool needs_interrupt;
    int64_t pause_us;
    int64_t retry_us;
    uint64_t frames_at_return;

    int64_t end_by_us;
    bool has_ended;
    bool is_late; /* the release has stopped waiting for it */
} ax_lane;

struct accel_model {
    ax_count references;
    ax_count owners; /* of its memory: one for all the references, and one for each late lane */
    ax_arena arena;
    uint32_t generation; /* of the process that loaded it */
    const char *name;
    accel_model_options options;
    bool normalizes;
    bool is_mixed;    /* its lanes have different files or plugins */
    bool runs_values; /* its jobs go straight to a plugin's run_values */
    bool has_modules;
    bool repeats; /* a late frame is also given to another lane */
    const char *explanation;
    const ax_metadata **metadata;
    size_t metadata_count;
    ax_tensors inputs;
    ax_tensors outputs;
    ax_lane *lanes;
    size_t lane_count;
    ax_job *direct_job; /* for whoever has set AX_DIRECT; NULL if nobody may */
    atomic_size_t demand;

    /* It also guards its streams and their jobs' states. All models on NPUs have the same one. */
    pthread_mutex_t *lock;
    pthread_mutex_t own_lock;
    pthread_cond_t run_done;
    pthread_cond_t lane_unloaded;
    ax_jobs waiting;
    ax_jobs spare;      /* for accel_model_run, twins and trials */
    ax_lane *last_lost; /* set while no lane is left */
    int64_t turn_ended_us;
    bool is_whole; /* every lane has been loaded */
    bool stopping;

    bool has_timer;
    pthread_t timer;
    pthread_cond_t timer_changed;
    int64_t timer_us;
};

static inline bool ax_has_pipeline(const ax_lane *lane)
{
    return !lane->source->plugin->model.run && !lane->source->plugin->model.run_values;
}

static inline bool ax_holds_one_model(const ax_plugin *plugin)
{
    return plugin->model.flags & ACCEL_MODEL_ONE_PER_DEVICE;
}

static inline bool ax_is_on_cpu(const ax_lane *lane)
{
    return lane->device->info->kind == ACCEL_KIND_CPU;
}

static inline bool ax_takes_frames(const ax_lane *lane)
{
    return lane->state == AX_LANE_READY && !lane->is_stalled;
}

static inline accel_context *ax_context_of(const ax_lane *lane)
{
    return lane->device->inventory->scan.context;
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
accel_status ax_model_read_settings(accel_model *model, const ax_plugin *plugin,
                                    const char *const **out_values);

/* ---- file.c ---- */

/* From path, or if that is NULL from data. */
accel_status ax_load_open_file(ax_load *load, const char *path, const void *data, size_t bytes);
void ax_load_free(ax_load *load);

/* Fails unless the runtime, or with none some plugin, knows the file's format. */
accel_status ax_load_check_format(const ax_load *load, const accel_context *context);

/* Those that can run the file on this device, best first. There is one, or it fails. */
accel_status ax_model_plugins_for(ax_load *load, const accel_device *device,
                                  ax_plugins *out_plugins);

/* Gives the source its own view of the file, in the form that its plugin wants. */
accel_status ax_source_take_file(ax_source *source, ax_arena *arena, const ax_load *load);
void ax_source_drop_file(ax_source *source);

/* Fails if a file that a runtime reads by its path is no longer the one that was loaded. */
accel_status ax_source_check_file(const ax_source *source);

/* ---- files.c: those of a mixed set ---- */

/* Fails only if none can be read, or the caller has made a mistake. */
accel_status ax_loads_open(ax_loads *loads, const accel_context *context,
                           const accel_model_source *sources, size_t count,
                           const accel_model_options *options);
void ax_loads_free(ax_loads *loads);

/* The first file that the plugin can load on the device; else one that it will refuse. */
const ax_load *ax_loads_find(const ax_loads *loads, const accel_device *device,
                             const ax_plugin *plugin);

/* ---- create.c, load.c, lane_load.c ---- */

/* If it is a device that fails, that is the refuser, and the message names neither it nor the
 * file. */
accel_status ax_model_create(const ax_copy_plan *plans, size_t count,
                             const accel_device **out_refuser, accel_model **out_model);

/* Puts a line, or NULL, before a new model's explanation; or releases the model, and fails. */
accel_status ax_model_explain(accel_model **model, const char *explanation);

accel_status ax_check_devices(const char *name, accel_device *const *devices, size_t count);

/* Neither may have the model's lock. After a failure nothing is loaded. */
accel_status ax_lane_load_copy(ax_lane *lane);
void ax_lane_unload_copy(ax_lane *lane);

bool ax_lane_has_tensors(const ax_lane *lane, const ax_tensors *inputs, const ax_tensors *outputs);

/* ---- mix.c, adapter.c ---- */

/* Gives a mixed set its tensors, and each lane its links to them. */
accel_status ax_mix_tensors(accel_model *model);

accel_status ax_adapter_create(ax_lane *lane);
void ax_adapter_free(ax_lane *lane);
accel_status ax_adapter_run(const ax_lane *lane, ax_job *job);
accel_status ax_adapter_send(const ax_lane *lane, ax_job *job);
accel_status ax_adapter_collect(const ax_lane *lane, ax_job *job);

/* Copies an input of a mixed set into the job, unconverted. */
void ax_job_keep_input(const accel_model *model, ax_job *job, size_t position,
                       const accel_input *input);

/* ---- tensors.c ---- */

/* Checks and copies what a plugin described. Returns what is wrong with it, or NULL. */
const char *ax_tensors_add(ax_arena *arena, const ax_plugin *plugin, ax_tensors *tensors,
                           const accel_tensor *described, bool is_input);
/* Works out the shapes in a frame, once all are there. Returns the same. */
const char *ax_tensors_settle(ax_arena *arena, const ax_plugin *plugin, const ax_tensors *inputs,
                              const ax_tensors *outputs);
bool ax_tensors_equal(const ax_tensors *a, const ax_tensors *b);

/* Works out the rest of a port from its tensor. False if that is too large. */
bool ax_port_measure(ax_port *port);

bool ax_has_sized_inputs(const accel_model *model);
bool ax_is_real(accel_type type);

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
/* For an input that is given as UINT8. */
accel_status ax_check_pixels(const accel_model *model, const ax_port *port, int64_t channels);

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

/* Makes a spare the twin of a repeatable job; or a frame of zeros. */
void ax_job_copy(const accel_model *model, ax_job *twin, const ax_job *job);
void ax_job_fill_zeros(const accel_model *model, ax_job *job);

typedef accel_status ax_frame_fn(void *model, const accel_model_frame *frame);

/* These call the lane's plugin. The model's lock must not be held. */
accel_status ax_job_send(const ax_lane *lane, ax_job *job);
accel_status ax_job_collect(const ax_lane *lane, ax_job *job);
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
 * then uses the caller's buffers wherever they need no conversion, unless frames are repeated. */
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
