/* Which device gets which frame. Frames wait in one queue and are given out as late as can be, each
 * to the device that should finish it first, going by what its recent frames took. */
#include "base/error.h"
#include "model/model.h"
#include "os/system.h"

enum {
    SMOOTHING = 8,         /* a frame's time has one part in this many of the estimate */
    FORGET_AFTER = 32,     /* idle for this many of its frames, a device is measured afresh */
    MAX_DEVICES_KILLED = 2 /* a frame fails once this many devices have died running it */
};

void ax_jobs_push(ax_jobs *jobs, ax_job *job)
{
    job->next = NULL;
    *(jobs->first ? &jobs->last->next : &jobs->first) = job;
    jobs->last = job;
    jobs->count++;
}

ax_job *ax_jobs_pop(ax_jobs *jobs)
{
    ax_job *job = jobs->first;
    if (job) {
        jobs->first = job->next;
        jobs->count--;
    }
    return job;
}

/* Moves all of from to the end of jobs, as waiting again. */
static void requeue(ax_jobs *jobs, ax_jobs *from)
{
    for (ax_job *job; (job = ax_jobs_pop(from));) {
        job->state = AX_JOB_WAITING;
        ax_jobs_push(jobs, job);
    }
}

/* What a frame costs on this lane now. One that has stalled costs more the longer it stalls. */
static int64_t pace_us(const ax_lane *lane, int64_t now)
{
    int64_t since = now - lane->progress_us;
    if (lane->busy)
        return (since > lane->interval_us ? since : lane->interval_us) + 1;
    return since / FORGET_AFTER > lane->interval_us ? 1 : lane->interval_us + 1;
}

/* Whether the other lanes would get through all that waits before this one finished one frame.
 * Results are delivered in order, so using it would only hold them up. */
static bool is_too_slow(const accel_model *model, const ax_lane *lane, size_t waiting, int64_t now)
{
    int64_t spare = 0;
    for (const ax_lane *other = model->lanes; other < model->lanes + model->lane_count; other++) {
        if (other == lane || other->lost || !other->busy || !other->interval_us)
            continue;
        int64_t frames = pace_us(lane, now) / pace_us(other, now) - other->busy;
        spare += frames > 0 ? frames : 0;
    }
    return spare > (int64_t)waiting;
}

static ax_lane *choose(accel_model *model, size_t waiting, int64_t now)
{
    if (model->demand & AX_DIRECT)
        return NULL;
    ax_lane *best = NULL;
    int64_t best_us = INT64_MAX;
    for (ax_lane *lane = model->lanes; lane < model->lanes + model->lane_count; lane++) {
        int64_t finish_us = (lane->busy + 1) * pace_us(lane, now);
        if (!lane->lost && lane->busy < lane->depth && finish_us < best_us) {
            best = lane;
            best_us = finish_us;
        }
    }
    return best && is_too_slow(model, best, waiting, now) ? NULL : best;
}

static void assign(ax_lane *lane, ax_job *job, int64_t now)
{
    const accel_model *model = lane->model;
    if (!lane->busy) {
        if (pace_us(lane, now) == 1)
            lane->interval_us = 0;
        lane->progress_us = now;
    }
    lane->busy++;
    job->state = AX_JOB_RUNNING;
    job->started_us = now;
    job->result.device_position = (int32_t)(lane - model->lanes);
}

static void complete(accel_model *model, ax_job *job, const char *failure, int64_t now)
{
    model->demand -= AX_SCHEDULED;
    if (!job->done) {
        ax_job_free(job);
        return;
    }
    job->failed = failure != NULL;
    if (failure)
        accel_escape_text(failure, job->failure, sizeof job->failure);
    job->result.latency_us = now - job->submitted_us;
    job->result.device_us = job->result.device_position < 0 ? 0 : now - job->started_us;
    job->state = AX_JOB_DONE;
    pthread_cond_broadcast(job->done);
}

static void dispatch(accel_model *model, int64_t now)
{
    if (model->stopping)
        return;
    while (model->last_lost && model->waiting.first)
        complete(model, ax_jobs_pop(&model->waiting), model->last_lost->failure, now);
    for (ax_lane *lane;
         model->waiting.first && (lane = choose(model, model->waiting.count, now));) {
        ax_job *job = ax_jobs_pop(&model->waiting);
        assign(lane, job, now);
        ax_jobs_push(&lane->assigned, job);
        pthread_cond_signal(&lane->has_assigned);
    }
}

/* Once the job counts in demand, no caller takes the lane; and one that has it will see the job. */
static int64_t begin(accel_model *model, ax_job *job)
{
    model->demand += AX_SCHEDULED;
    job->state = AX_JOB_WAITING;
    job->devices_lost = 0;
    job->result.device_position = ACCEL_UNKNOWN;
    return job->submitted_us = ax_now_us();
}

void ax_schedule(accel_model *model, ax_job *job)
{
    ax_jobs_push(&model->waiting, job);
    dispatch(model, begin(model, job));
}

ax_lane *ax_schedule_directly(accel_model *model, ax_job *job)
{
    if (ax_has_pipeline(model) || model->waiting.first)
        return NULL;
    int64_t now = begin(model, job);
    ax_lane *lane = choose(model, 1, now);
    if (lane)
        assign(lane, job, now);
    else
        model->demand -= AX_SCHEDULED;
    return lane;
}

void ax_schedule_adopt(ax_lane *lane, ax_job *job)
{
    assign(lane, job, begin(lane->model, job));
}

void ax_schedule_failed(accel_model *model, ax_job *job)
{
    complete(model, job, accel_last_error(), begin(model, job));
}

void ax_schedule_resume(accel_model *model)
{
    dispatch(model, ax_now_us());
}

void ax_schedule_cancel(accel_model *model, ax_job *job)
{
    ax_job *before = NULL;
    for (ax_job *other = model->waiting.first; other != job; other = other->next)
        before = other;
    *(before ? &before->next : &model->waiting.first) = job->next;
    if (model->waiting.last == job)
        model->waiting.last = before;
    model->waiting.count--;
    model->demand -= AX_SCHEDULED;
    job->state = AX_JOB_FREE;
}

static void mark_lost(ax_lane *lane)
{
    accel_model *model = lane->model;
    ax_set_error("%s was lost: %s", lane->device->info->id, accel_last_error());
    accel_escape_text(accel_last_error(), lane->failure, sizeof lane->failure);
    lane->lost = true;
    bool any_left = false;
    for (size_t i = 0; i < model->lane_count; i++)
        any_left |= !model->lanes[i].lost;
    model->last_lost = any_left ? NULL : lane;
}

/* Puts a lost lane's jobs ahead of those that wait, which are younger. A job that the lane's other
 * thread is in the middle of follows when that call returns. */
static void take_back(ax_lane *lane, ax_job *job)
{
    accel_model *model = lane->model;
    ax_jobs all = {0};
    if (job) {
        job->state = AX_JOB_WAITING;
        ax_jobs_push(&all, job);
    }
    requeue(&all, &lane->sent);
    requeue(&all, &lane->assigned);
    requeue(&all, &model->waiting);
    model->waiting = all;
}

bool ax_schedule_finish(ax_lane *lane, ax_job *job, accel_status status)
{
    int64_t now = ax_now_us();
    bool fatal = status == ACCEL_ERROR_DEVICE || status == ACCEL_ERROR_DEVICE_LOST ||
                 status == ACCEL_ERROR_TIMEOUT;
    bool newly_lost = fatal && !lane->lost;
    lane->busy--;
    if (status == ACCEL_OK) {
        int64_t took = now - lane->progress_us;
        lane->interval_us += lane->interval_us ? (took - lane->interval_us) / SMOOTHING : took;
        lane->frames++;
        complete(lane->model, job, NULL, now);
    } else if (newly_lost) {
        mark_lost(lane);
        bool suspect = ++job->devices_lost == MAX_DEVICES_KILLED;
        if (suspect)
            complete(lane->model, job, lane->failure, now);
        take_back(lane, suspect ? NULL : job);
    } else if (lane->lost) {
        take_back(lane, job);
    } else {
        ax_set_error("%s: %s", lane->device->info->id, accel_last_error());
        complete(lane->model, job, accel_last_error(), now);
    }
    lane->progress_us = now;
    dispatch(lane->model, now);
    return newly_lost;
}

accel_status ax_schedule_status(const accel_model *model)
{
    if (!model->last_lost)
        return ACCEL_OK;
    return ax_fail(ACCEL_ERROR_DEVICE_LOST, "%s has no device left: %s", model->name,
                   model->last_lost->failure);
}
