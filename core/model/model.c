/* A loaded model's accessors, and running one frame. */
#include "model/model.h"

#include "base/error.h"
#include "os/system.h"

#include <inttypes.h>
#include <time.h>

accel_model *accel_model_retain(accel_model *model)
{
    if (model)
        ax_count_up(&model->references);
    return model;
}

accel_device *const *accel_selection_devices(const accel_selection *selection)
{
    return selection ? selection->devices : NULL;
}

const char *accel_model_backend(const accel_model *model)
{
    return model ? model->plugin->name : NULL;
}

size_t accel_model_input_count(const accel_model *model)
{
    return model ? model->inputs.count : 0;
}

const accel_tensor *accel_model_input(const accel_model *model, size_t position)
{
    return position < accel_model_input_count(model) ? model->inputs.items[position] : NULL;
}

size_t accel_model_output_count(const accel_model *model)
{
    return model ? model->outputs.count : 0;
}

const accel_tensor *accel_model_output(const accel_model *model, size_t position)
{
    return position < accel_model_output_count(model) ? model->outputs.items[position] : NULL;
}

size_t accel_model_device_count(const accel_model *model)
{
    return model ? model->lane_count : 0;
}

accel_device *accel_model_device(const accel_model *model, size_t position)
{
    return position < accel_model_device_count(model) ? model->lanes[position].device : NULL;
}

uint64_t accel_model_device_frame_count(const accel_model *model, size_t position)
{
    return position < accel_model_device_count(model) ? model->lanes[position].frames : 0;
}

const char *accel_model_device_failure(const accel_model *model, size_t position)
{
    bool lost = position < accel_model_device_count(model) && model->lanes[position].lost;
    return lost ? model->lanes[position].failure : NULL;
}

accel_status ax_model_check_process(const accel_model *model)
{
    if (!ax_model_is_inherited(model))
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_FORKED,
                   "%s was loaded before a fork; acquire devices and load it in the child",
                   model->name);
}

int64_t ax_model_deadline(int64_t timeout_ms)
{
    if (timeout_ms < 0 || timeout_ms > INT64_MAX / 2000)
        return INT64_MAX;
    return timeout_ms ? ax_now_us() + timeout_ms * INT64_C(1000) : 0;
}

bool ax_model_wait(accel_model *model, pthread_cond_t *condition, int64_t deadline_us)
{
    if (deadline_us == INT64_MAX) {
        pthread_cond_wait(condition, &model->lock);
        return true;
    }
    if (ax_now_us() >= deadline_us)
        return false;
    struct timespec until = {deadline_us / 1000000, deadline_us % 1000000 * 1000};
    pthread_cond_clockwait(condition, &model->lock, CLOCK_MONOTONIC, &until);
    return true;
}

static accel_status run_job(accel_model *model, ax_job *job, int64_t timeout_ms)
{
    job->done = &model->run_done;
    ax_lane *lane = ax_schedule_directly(model, job);
    if (lane)
        ax_lane_run(lane, job);
    else
        ax_schedule(model, job);
    int64_t deadline_us = ax_model_deadline(timeout_ms);
    while (job->state != AX_JOB_DONE) {
        /* A device that has the frame may be using the caller's buffers. */
        if (!ax_model_wait(model, job->done,
                           job->state == AX_JOB_WAITING ? deadline_us : INT64_MAX)) {
            ax_schedule_cancel(model, job);
            return ax_fail(ACCEL_ERROR_TIMEOUT, "no device was free for %s within %" PRId64 " ms",
                           model->name, timeout_ms);
        }
    }
    return job->failed ? ax_schedule_status(model) : ACCEL_OK;
}

accel_status accel_model_run(accel_model *model, const accel_input *inputs, size_t input_count,
                             accel_output *outputs, size_t output_count, int64_t timeout_ms)
{
    if (!model)
        return ax_fail_null("model");
    accel_status status = ax_check_outputs(model, outputs, output_count);
    if (status == ACCEL_OK)
        status = ax_check_inputs(model, inputs, input_count);
    if (status == ACCEL_OK)
        status = ax_model_check_process(model);
    if (status != ACCEL_OK)
        return status;

    pthread_mutex_lock(&model->lock);
    ax_job *job = ax_jobs_pop(&model->spare);
    pthread_mutex_unlock(&model->lock);
    if (!job && !(job = ax_job_create(model)))
        return ax_fail_memory();
    ax_job_fill(model, job, inputs, outputs);

    pthread_mutex_lock(&model->lock);
    status = run_job(model, job, timeout_ms);
    pthread_mutex_unlock(&model->lock);
    if (status == ACCEL_OK)
        status = ax_job_deliver(model, job, outputs);

    pthread_mutex_lock(&model->lock);
    ax_jobs_push(&model->spare, job);
    pthread_mutex_unlock(&model->lock);
    return status;
}
