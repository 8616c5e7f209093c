/* Running one frame, or one set of values.
 *
 * A model of one operator runs in less time than a lock and a clock take. So on a single idle
 * device the caller takes the lane with one atomic operation, and the scheduler never hears of the
 * job. */
#include "base/error.h"
#include "model/schedule.h"
#include "os/system.h"

#include <inttypes.h>

/* The job to run directly, or NULL if the scheduler must be asked. */
static inline ax_job *take_lane(accel_model *model)
{
    size_t idle = 0;
    if (!model->direct_job || !atomic_compare_exchange_strong(&model->demand, &idle, AX_DIRECT))
        return NULL;
    return model->direct_job;
}

static inline void leave_lane(accel_model *model)
{
    if (atomic_fetch_sub(&model->demand, AX_DIRECT) == AX_DIRECT)
        return;
    pthread_mutex_lock(model->lock);
    ax_dispatch(model, ax_now_us());
    pthread_mutex_unlock(model->lock);
}

static accel_status fail_directly(accel_model *model, ax_job *job, accel_status status)
{
    job->done = &model->run_done;
    pthread_mutex_lock(model->lock);
    ax_schedule_adopt(model->lanes, job);
    ax_schedule_finish(model->lanes, job, status);
    status = ax_schedule_status(model);
    pthread_mutex_unlock(model->lock);
    status = status == ACCEL_OK ? ax_job_status(model, job) : status;
    job->failed = false;
    return status;
}

/* With outputs, a plugin's values go straight there. */
static inline accel_status run_directly(accel_model *model, ax_job *job, accel_value *outputs)
{
    ax_lane *lane = model->lanes;
    const char *failure = lane->failure;
    if (failure)
        return ax_fail_lost(model, failure);
    accel_status status = outputs ? ax_job_run_values(lane, job, outputs) : ax_job_run(lane, job);
    if (status != ACCEL_OK)
        return fail_directly(model, job, status);
    uint64_t frames = atomic_load_explicit(&lane->frames, memory_order_relaxed);
    atomic_store_explicit(&lane->frames, frames + 1, memory_order_relaxed);
    return ACCEL_OK;
}

static accel_status run_scheduled(accel_model *model, ax_job **place, int64_t timeout_ms)
{
    ax_job *job = *place;
    job->done = &model->run_done;
    job->stream = NULL;
    job->place = place;
    ax_lane *lane = ax_schedule_directly(model, job);
    if (lane)
        ax_lane_run(lane, job);
    else
        ax_schedule(model, job);
    int64_t deadline_us = ax_model_deadline(timeout_ms);
    while ((job = *place)->state != AX_JOB_DONE) {
        /* A device that has the frame may be using the caller's buffers. */
        if (!ax_model_wait(model, job->done,
                           job->state == AX_JOB_WAITING && job->result.device_position < 0
                               ? deadline_us
                               : INT64_MAX)) {
            ax_schedule_cancel(model, job);
            return ax_fail(ACCEL_ERROR_TIMEOUT, "no device was free for %s within %" PRId64 " ms",
                           model->name, timeout_ms);
        }
    }
    return job->failed ? ax_schedule_status(model) : ACCEL_OK;
}

static ax_job *take_job(accel_model *model)
{
    ax_job *job = take_lane(model);
    if (job)
        return job;
    pthread_mutex_lock(model->lock);
    job = ax_jobs_pop(&model->spare);
    pthread_mutex_unlock(model->lock);
    return job ? job : ax_job_create(model);
}

/* The job may come back as its twin. */
static accel_status run_job(accel_model *model, ax_job **job, int64_t timeout_ms)
{
    if (*job == model->direct_job)
        return run_directly(model, *job, NULL);
    pthread_mutex_lock(model->lock);
    accel_status status = run_scheduled(model, job, timeout_ms);
    pthread_mutex_unlock(model->lock);
    return status;
}

static inline void give_back(accel_model *model, ax_job *job)
{
    ax_job_clear(job);
    if (job == model->direct_job) {
        leave_lane(model);
        return;
    }
    pthread_mutex_lock(model->lock);
    ax_jobs_push(&model->spare, job);
    pthread_mutex_unlock(model->lock);
}

static inline bool is_as_tensor(const ax_port *port, const void *data, accel_type type,
                                accel_layout layout)
{
    return port->is_sized && type == port->tensor.type &&
           (!layout || layout == port->tensor.layout) && data &&
           !((uintptr_t)data & port->misalignment);
}

/* ax_job_fill and the checks before it in one pass, for a frame that is right and needs no
 * conversion. False for any other. */
static inline bool borrow_frame(const accel_model *model, ax_job *job, const accel_input *inputs,
                                const accel_output *outputs)
{
    size_t at = 0;
    for (; at < model->inputs.count; at++) {
        const ax_port *port = model->inputs.items[at];
        const accel_input *input = &inputs[at];
        if (!is_as_tensor(port, input->data, input->type, input->layout) ||
            input->bytes != port->tensor.bytes || ax_pixel_options(model, input->type))
            return false;
        job->values[at] = port->in_frame;
        job->values[at].data = job->in_use[at] = (void *)input->data;
    }
    for (size_t i = 0; i < model->outputs.count; i++) {
        const ax_port *port = model->outputs.items[i];
        const accel_output *output = &outputs[i];
        if (!is_as_tensor(port, output->data, output->type, output->layout) ||
            output->bytes < port->tensor.bytes || (port->tensor.flags & ACCEL_TENSOR_VARIABLE))
            return false;
        job->in_use[at + i] = output->data;
    }
    return true;
}

static accel_status check_and_run(accel_model *model, const accel_input *inputs, size_t input_count,
                                  accel_output *outputs, size_t output_count, int64_t timeout_ms)
{
    accel_status status = ax_check_outputs(model, outputs, output_count);
    if (status == ACCEL_OK)
        status = ax_check_inputs(model, inputs, input_count);
    if (status == ACCEL_OK)
        status = ax_model_check_process(model);
    if (status != ACCEL_OK)
        return status;
    ax_job *job = take_job(model);
    if (!job)
        return ax_fail_memory();
    ax_job_fill(model, job, inputs, outputs);
    status = run_job(model, &job, timeout_ms);
    if (status == ACCEL_OK)
        status = ax_job_deliver(model, job, outputs);
    give_back(model, job);
    return status;
}

accel_status accel_model_run(accel_model *model, const accel_input *inputs, size_t input_count,
                             accel_output *outputs, size_t output_count, int64_t timeout_ms)
{
    if (!model)
        return ax_fail_null("model");
    bool is_whole = inputs && outputs && input_count == model->inputs.count &&
                    output_count == model->outputs.count && !ax_model_is_inherited(model);
    ax_job *job = is_whole ? take_lane(model) : NULL;
    if (!job || !borrow_frame(model, job, inputs, outputs)) {
        if (job)
            leave_lane(model);
        return check_and_run(model, inputs, input_count, outputs, output_count, timeout_ms);
    }
    accel_status status = run_directly(model, job, NULL);
    for (size_t i = 0; i < output_count; i++)
        outputs[i].count = status == ACCEL_OK ? model->outputs.items[i]->tensor.count : 0;
    if (status == ACCEL_OK && job->holds_memory)
        status = ax_job_deliver(model, job, outputs);
    give_back(model, job);
    return status;
}

static inline bool is_plain_value(const ax_port *port, const accel_value *value)
{
    const accel_tensor *tensor = &port->tensor;
    if (value->type != tensor->type || value->rank != tensor->rank || value->layout ||
        !value->data || ((uintptr_t)value->data & port->misalignment))
        return false;
    size_t bytes = port->element_bytes;
    for (uint32_t i = 0; i < value->rank; i++) {
        int64_t size = value->shape[i];
        if (size < 0 || (size != tensor->shape[i] && !tensor->open_dimensions[i]) ||
            __builtin_mul_overflow(bytes, (size_t)size, &bytes))
            return false;
    }
    return bytes && bytes == value->bytes;
}

/* As borrow_frame, for values that are also in the model's order. */
static inline bool borrow_values(const accel_model *model, ax_job *job, const accel_value *inputs)
{
    size_t at = 0;
    for (; at < model->inputs.count; at++) {
        const ax_port *port = model->inputs.items[at];
        const accel_value *input = &inputs[at];
        if (!is_plain_value(port, input) || ax_pixel_options(model, input->type) ||
            (inputs->name ? !ax_equal(input->name, port->tensor.name) : input->name != NULL))
            return false;
        job->values[at] = *input;
        job->values[at].name = port->tensor.name;
        job->values[at].release = NULL;
    }
    for (size_t i = 0; i < model->outputs.count; i++) {
        if (model->outputs.items[i]->tensor.scale != 0)
            return false;
        job->in_use[at + i] = NULL;
    }
    return true;
}

static accel_status check_and_run_values(accel_model *model, const accel_value *inputs,
                                         size_t input_count, accel_value *outputs,
                                         size_t output_count, int64_t timeout_ms)
{
    accel_status status = ax_clear_outputs(model, outputs, output_count);
    if (status == ACCEL_OK)
        status = ax_check_values(model, inputs, input_count);
    if (status == ACCEL_OK)
        status = ax_model_check_process(model);
    if (status != ACCEL_OK)
        return status;
    ax_job *job = take_job(model);
    if (!job)
        return ax_fail_memory();
    status = ax_job_fill_values(model, job, inputs, true);
    if (status == ACCEL_OK)
        status = run_job(model, &job, timeout_ms);
    if (status == ACCEL_OK)
        status = ax_job_deliver_values(model, job, outputs);
    give_back(model, job);
    return status;
}

accel_status accel_model_run_values(accel_model *model, const accel_value *inputs,
                                    size_t input_count, accel_value *outputs, size_t output_count,
                                    int64_t timeout_ms)
{
    if (!model)
        return ax_fail_null("model");
    bool is_whole = inputs && outputs && input_count == model->inputs.count &&
                    output_count == model->outputs.count && !ax_model_is_inherited(model);
    ax_job *job = is_whole && model->runs_values ? take_lane(model) : NULL;
    accel_status status;
    if (job && !model->lanes->failure && borrow_values(model, job, inputs)) {
        status = run_directly(model, job, outputs);
        job->holds_memory = false;
        leave_lane(model);
    } else {
        if (job)
            leave_lane(model);
        status =
            check_and_run_values(model, inputs, input_count, outputs, output_count, timeout_ms);
    }
    return status == ACCEL_ERROR_DEVICE ? ax_blame_sizes(model, inputs, status) : status;
}
