/* The threads that call a plugin: one for each device, or two for a device with a pipeline. The
 * first also unloads its copy and loads it again, for another model's turn or after a loss. */
#include "base/error.h"
#include "model/schedule.h"
#include "os/parallel.h"
#include "os/system.h"

/* Calls the plugin without the lock. hand shows the timer which job that is for. */
static accel_status call(ax_lane *lane, accel_status (*function)(const ax_lane *, ax_job *),
                         ax_job **hand, ax_job *job)
{
    *hand = job;
    pthread_mutex_unlock(lane->model->lock);
    accel_status status = function(lane, job);
    pthread_mutex_lock(lane->model->lock);
    *hand = NULL;
    return status;
}

void ax_lane_run(ax_lane *lane, ax_job *job)
{
    ax_schedule_finish(lane, job, call(lane, ax_job_run, &lane->sending, job));
}

static void send_job(ax_lane *lane, ax_job *job)
{
    accel_status status = call(lane, ax_job_send, &lane->sending, job);
    if (status != ACCEL_OK || lane->state == AX_LANE_BROKEN) {
        ax_schedule_finish(lane, job, status == ACCEL_OK ? ACCEL_ERROR_DEVICE : status);
        return;
    }
    ax_jobs_push(&lane->sent, job);
    pthread_cond_signal(&lane->has_sent);
}

/* Whichever thread is free does this. It counts as busy, so that the copy stays loaded. */
static bool interrupt(ax_lane *lane)
{
    if (!lane->needs_interrupt)
        return false;
    lane->needs_interrupt = false;
    if (lane->source->plugin->model.interrupt) {
        lane->busy++;
        pthread_mutex_unlock(lane->model->lock);
        lane->source->plugin->model.interrupt(lane->loaded);
        pthread_mutex_lock(lane->model->lock);
        lane->busy--;
    }
    ax_lane_wake(lane);
    return true;
}

void ax_lane_begin_change(ax_lane *lane)
{
    lane->is_changing = true;
    lane->change_us = ax_now_us();
    pthread_mutex_unlock(lane->model->lock);
}

/* A turn's length comes from these times, so one stall must not count in full. */
static void end_change(ax_lane *lane, int64_t *usual_us)
{
    pthread_mutex_lock(lane->model->lock);
    lane->is_changing = false;
    int64_t took_us = ax_now_us() - lane->change_us;
    if (!lane->failure)
        *usual_us = *usual_us && took_us > 2 * *usual_us ? 2 * *usual_us : took_us;
}

static void unload(ax_lane *lane)
{
    ax_lane_begin_change(lane);
    ax_lane_unload_copy(lane);
    end_change(lane, &lane->unload_us);
    lane->state = AX_LANE_EMPTY;
    ax_module_notice(lane);
}

accel_status ax_lane_fill(ax_lane *lane)
{
    lane->state = AX_LANE_LOADING;
    ax_lane_begin_change(lane);
    accel_status status = ax_lane_load_copy(lane);
    end_change(lane, &lane->load_us);
    if (status != ACCEL_OK)
        lane->state = AX_LANE_EMPTY;
    return status;
}

static void reload(ax_lane *lane)
{
    if (ax_lane_fill(lane) != ACCEL_OK) {
        ax_set_error("the model could not be loaded again: %s", accel_last_error());
        ax_lane_lose(lane);
        ax_dispatch(lane->model, ax_now_us());
    } else if (!lane->model->stopping) {
        lane->state = AX_LANE_ON_TRIAL;
        if (!lane->failure || !ax_schedule_trial(lane))
            ax_lane_admit(lane);
    }
}

/* Loads an empty lane if it may be, and otherwise waits for that. */
static void await_turn(ax_lane *lane)
{
    int64_t now = ax_now_us();
    bool is_wanted = !lane->failure || ax_lane_is_due(lane, now);
    if (is_wanted && lane->module)
        ax_modules_review(now);
    if (is_wanted && ax_module_admits(lane))
        reload(lane);
    else
        ax_model_wait(lane->model, &lane->has_assigned,
                      lane->failure && lane->retry_us > now ? lane->retry_us : INT64_MAX);
}

static bool is_done(const ax_lane *lane)
{
    return lane->model->stopping && !lane->busy;
}

static void lock_for(const ax_lane *lane)
{
    ax_set_error("the %s backend gave no reason", lane->source->plugin->name);
    pthread_mutex_lock(lane->model->lock);
}

static void *feed(void *argument)
{
    ax_lane *lane = argument;
    lock_for(lane);
    for (;;) {
        if (ax_lane_tell(lane) || interrupt(lane))
            continue;
        if (is_done(lane))
            break;
        if (lane->assigned.first)
            (ax_has_pipeline(lane) ? send_job : ax_lane_run)(lane, ax_jobs_pop(&lane->assigned));
        else if (!lane->busy && (lane->state == AX_LANE_LEAVING || lane->state == AX_LANE_BROKEN))
            unload(lane);
        else if (lane->state == AX_LANE_EMPTY)
            await_turn(lane);
        else
            pthread_cond_wait(&lane->has_assigned, lane->model->lock);
    }
    pthread_mutex_unlock(lane->model->lock);
    if (lane->thread_count > 1)
        pthread_join(lane->threads[1], NULL);
    ax_lane_end(lane);
    return NULL;
}

static void *drain(void *argument)
{
    ax_lane *lane = argument;
    lock_for(lane);
    while (!is_done(lane)) {
        if (ax_lane_tell(lane) || interrupt(lane))
            continue;
        ax_job *job = ax_jobs_pop(&lane->sent);
        if (job)
            ax_schedule_finish(lane, job, call(lane, ax_job_collect, &lane->collecting, job));
        else
            pthread_cond_wait(&lane->has_sent, lane->model->lock);
    }
    pthread_mutex_unlock(lane->model->lock);
    return NULL;
}

accel_status ax_model_start_thread(pthread_t *out_thread, void *(*work)(void *), void *argument)
{
    int error = ax_start_thread(out_thread, work, argument);
    if (error)
        return ax_fail(ACCEL_ERROR_OUT_OF_MEMORY, "cannot start a thread: %s",
                       ax_errno_text(error));
    return ACCEL_OK;
}

accel_status ax_lane_start(ax_lane *lane)
{
    size_t wanted = ax_has_pipeline(lane) ? 2 : 1;
    accel_status status = ACCEL_OK;
    while (status == ACCEL_OK && lane->thread_count < wanted) {
        status = ax_model_start_thread(&lane->threads[lane->thread_count],
                                       lane->thread_count ? drain : feed, lane);
        lane->thread_count += status == ACCEL_OK;
    }
    return status;
}

void ax_lane_wake(ax_lane *lane)
{
    pthread_cond_signal(&lane->has_assigned);
    pthread_cond_signal(&lane->has_sent);
}
