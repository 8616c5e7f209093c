/* The threads that call a plugin: one for each device, or two for a device with a pipeline. */
#include "base/error.h"
#include "model/model.h"

#include <signal.h>

typedef accel_status frame_fn(void *model, const accel_model_frame *frame);

static accel_status call(ax_lane *lane, frame_fn *function, const ax_job *job)
{
    pthread_mutex_unlock(&lane->model->lock);
    accel_status status = function(lane->loaded, &job->frame);
    pthread_mutex_lock(&lane->model->lock);
    return status;
}

void ax_lane_finish(ax_lane *lane, ax_job *job, accel_status status)
{
    accel_model *model = lane->model;
    bool is_newly_lost = ax_schedule_finish(lane, job, status);
    if (model->stopping)
        ax_lane_wake(lane);
    if (!is_newly_lost)
        return;
    pthread_mutex_unlock(&model->lock);
    ax_log(lane->scan.context, ACCEL_LOG_WARNING, "%s", lane->failure);
    if (model->plugin->model.interrupt)
        model->plugin->model.interrupt(lane->loaded);
    pthread_mutex_lock(&model->lock);
}

void ax_lane_run(ax_lane *lane, ax_job *job)
{
    pthread_mutex_unlock(&lane->model->lock);
    accel_status status = ax_job_run(lane, job);
    pthread_mutex_lock(&lane->model->lock);
    ax_lane_finish(lane, job, status);
}

static void send_job(ax_lane *lane, ax_job *job)
{
    ax_job_reset_counts(lane->model, job);
    accel_status status = call(lane, lane->model->plugin->model.send, job);
    if (status != ACCEL_OK || lane->lost) {
        ax_lane_finish(lane, job, lane->lost ? ACCEL_ERROR_DEVICE : status);
        return;
    }
    ax_jobs_push(&lane->sent, job);
    pthread_cond_signal(&lane->has_sent);
}

static void collect_job(ax_lane *lane, ax_job *job)
{
    ax_lane_finish(lane, job, call(lane, lane->model->plugin->model.collect, job));
}

static void serve(ax_lane *lane, ax_jobs *jobs, pthread_cond_t *has_job,
                  void (*handle)(ax_lane *lane, ax_job *job))
{
    accel_model *model = lane->model;
    ax_set_error("the %s backend gave no reason", model->plugin->name);
    pthread_mutex_lock(&model->lock);
    while (!model->stopping || (lane->busy && !lane->lost)) {
        if (jobs->first)
            handle(lane, ax_jobs_pop(jobs));
        else
            pthread_cond_wait(has_job, &model->lock);
    }
    pthread_mutex_unlock(&model->lock);
}

static void *feed(void *argument)
{
    ax_lane *lane = argument;
    serve(lane, &lane->assigned, &lane->has_assigned,
          ax_has_pipeline(lane->model) ? send_job : ax_lane_run);
    if (lane->thread_count > 1)
        pthread_join(lane->threads[1], NULL);
    ax_lane_unload(lane);
    return NULL;
}

static void *drain(void *argument)
{
    ax_lane *lane = argument;
    serve(lane, &lane->sent, &lane->has_sent, collect_job);
    return NULL;
}

accel_status ax_lane_start(ax_lane *lane)
{
    /* The program's signals belong to its own threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    size_t wanted = ax_has_pipeline(lane->model) ? 2 : 1;
    int error = 0;
    while (!error && lane->thread_count < wanted) {
        pthread_t *thread = &lane->threads[lane->thread_count];
        error = pthread_create(thread, NULL, lane->thread_count ? drain : feed, lane);
        lane->thread_count += !error;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return ax_fail(ACCEL_ERROR_OUT_OF_MEMORY, "cannot start a thread: %s",
                       ax_errno_text(error));
    return ACCEL_OK;
}

void ax_lane_wake(ax_lane *lane)
{
    pthread_cond_signal(&lane->has_assigned);
    pthread_cond_signal(&lane->has_sent);
}
