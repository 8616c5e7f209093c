/* Which device gets which frame. Frames wait in one queue and are given out as late as can be, each
 * to the device that should finish it first, going by what its recent frames took.
 *
 * A frame that is late gets a twin: another job with the same inputs. The first of the two to
 * finish takes the frame's place, and the other is abandoned to its lane. */
#include "model/schedule.h"
#include "base/error.h"
#include "os/system.h"

enum {
    SMOOTHING = 8,          /* a frame's time has one part in this many of the estimate */
    FORGET_AFTER = 32,      /* idle for this many of its frames, a device is measured afresh */
    MAX_DEVICES_KILLED = 2, /* after so many have died running a frame, only a CPU may try it */
    STALL_COUNTS_AS = 4,    /* usual frames, so that one stall does not make a device seem slow */
    SLACK_US = 4000,        /* a device has this much work in hand, for when its thread is late */
};

#define EACH_LANE(lane, model)                                                                     \
    for (ax_lane * (lane) = (model)->lanes; (lane) < (model)->lanes + (model)->lane_count; (lane)++)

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

static void take_out(ax_jobs *jobs, const ax_job *job)
{
    ax_job *before = NULL;
    for (ax_job *other = jobs->first; other != job; other = other->next)
        before = other;
    *(before ? &before->next : &jobs->first) = job->next;
    if (jobs->last == job)
        jobs->last = before;
    jobs->count--;
}

/* Among those that wait, by its age. */
static void requeue(accel_model *model, ax_job *job)
{
    ax_job **link = &model->waiting.first;
    while (*link && (*link)->submitted_us <= job->submitted_us)
        link = &(*link)->next;
    job->state = AX_JOB_WAITING;
    job->next = *link;
    *link = job;
    model->waiting.last = job->next ? model->waiting.last : job;
    model->waiting.count++;
}

/* ---- Twins ---- */

static void recycle(accel_model *model, ax_job *job)
{
    model->demand -= AX_SCHEDULED;
    ax_job_clear(job);
    job->state = AX_JOB_FREE;
    ax_jobs_push(&model->spare, job);
}

void ax_schedule_keep_alone(accel_model *model, ax_job *job)
{
    ax_job *twin = job->twin;
    if (!twin)
        return;
    *job->place = job;
    job->devices_lost += twin->devices_lost;
    job->twin = twin->twin = NULL;
    twin->done = NULL;
    if (twin->state == AX_JOB_WAITING) {
        take_out(&model->waiting, twin);
        recycle(model, twin);
    }
}

static ax_job *take_spare(accel_model *model)
{
    ax_job *job = model->spare.first ? ax_jobs_pop(&model->spare) : ax_job_create(model);
    if (job) {
        model->demand += AX_SCHEDULED;
        job->failed = false;
        job->devices_lost = 0;
    }
    return job;
}

static bool has_working_lane(const accel_model *model)
{
    EACH_LANE(lane, model)
    if (ax_takes_frames(lane))
        return true;
    return false;
}

static bool is_stuck(const accel_model *model, const ax_job *job)
{
    const ax_lane *lane = &model->lanes[job->result.device_position];
    return job->state == AX_JOB_RUNNING && (lane->is_stalled || lane->failure);
}

static void repeat(accel_model *model, ax_job *job)
{
    if (!job || !job->done || !job->is_repeatable || job->devices_lost >= MAX_DEVICES_KILLED)
        return;
    if (job->twin && !(is_stuck(model, job->twin) && (has_working_lane(model) || model->last_lost)))
        return;
    ax_job *twin = take_spare(model);
    if (!twin)
        return;
    ax_schedule_keep_alone(model, job);
    ax_job_copy(model, twin, job);
    twin->twin = job;
    job->twin = twin;
    requeue(model, twin);
}

void ax_schedule_repeat(ax_lane *lane)
{
    repeat(lane->model, lane->collecting);
    for (ax_job *job = lane->sent.first; job; job = job->next)
        repeat(lane->model, job);
    repeat(lane->model, lane->sending);
    for (ax_job *job = lane->assigned.first; job; job = job->next)
        repeat(lane->model, job);
}

/* For a job that a lost lane will not finish. */
static void put_back(accel_model *model, ax_job *job)
{
    if (job->twin)
        ax_schedule_keep_alone(model, job->twin);
    if (job->done)
        requeue(model, job);
    else
        recycle(model, job);
}

void ax_schedule_take_back(ax_lane *lane)
{
    while (lane->sent.first || lane->assigned.first) {
        lane->busy--;
        put_back(lane->model, ax_jobs_pop(lane->sent.first ? &lane->sent : &lane->assigned));
    }
    ax_schedule_repeat(lane);
}

/* ---- Choosing a lane ---- */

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
    EACH_LANE(other, model)
    {
        if (other == lane || !ax_takes_frames(other) || !other->busy || !other->interval_us)
            continue;
        int64_t frames = pace_us(lane, now) / pace_us(other, now) - other->busy;
        spare += frames > 0 ? frames : 0;
    }
    return spare > (int64_t)waiting;
}

static bool is_suspect(const ax_job *job)
{
    return job->devices_lost >= MAX_DEVICES_KILLED;
}

static ax_lane *choose(accel_model *model, const ax_job *job, size_t waiting, int64_t now)
{
    if (model->demand & AX_DIRECT)
        return NULL;
    ax_lane *best = NULL;
    int64_t best_us = INT64_MAX;
    EACH_LANE(lane, model)
    {
        int64_t finish_us = (lane->busy + 1) * pace_us(lane, now);
        if (ax_takes_frames(lane) && lane->busy < lane->window && finish_us < best_us &&
            (is_suspect(job) ? ax_is_on_cpu(lane) : !ax_module_is_spared(lane))) {
            best = lane;
            best_us = finish_us;
        }
    }
    return best && is_too_slow(model, best, waiting, now) ? NULL : best;
}

static void assign(ax_lane *lane, ax_job *job, int64_t now)
{
    job->found_idle = !lane->busy;
    if (!lane->busy) {
        if (pace_us(lane, now) == 1)
            lane->interval_us = 0;
        lane->progress_us = now;
    }
    lane->busy++;
    job->state = AX_JOB_RUNNING;
    job->started_us = now;
    job->result.device_position = (int32_t)(lane - lane->model->lanes);
}

static void complete(accel_model *model, ax_job *job, const char *failure, int64_t now)
{
    if (!job->done) {
        recycle(model, job);
        return;
    }
    ax_schedule_keep_alone(model, job);
    model->demand -= AX_SCHEDULED;
    job->failed = failure != NULL;
    if (failure)
        accel_escape_text(failure, job->failure, sizeof job->failure);
    job->result.latency_us = now - job->submitted_us;
    job->result.device_us = job->result.device_position < 0 ? 0 : now - job->started_us;
    job->state = AX_JOB_DONE;
    pthread_cond_broadcast(job->done);
    if (job->stream)
        ax_stream_show_readiness(job->stream);
}

/* Why no lane will ever run the job, or NULL. */
static const char *find_obstacle(const accel_model *model, const ax_job *job)
{
    if (model->last_lost)
        return model->last_lost->failure;
    if (!is_suspect(job))
        return NULL;
    EACH_LANE(lane, model)
    if (ax_is_on_cpu(lane) && !lane->failure)
        return NULL;
    const char *failure = model->lanes[job->result.device_position].failure;
    return failure ? failure : "two devices were lost while they ran it";
}

void ax_dispatch(accel_model *model, int64_t now)
{
    for (ax_job *job; !model->stopping && (job = model->waiting.first);) {
        const char *obstacle = find_obstacle(model, job);
        ax_lane *lane = obstacle ? NULL : choose(model, job, model->waiting.count, now);
        if (!obstacle && !lane)
            break;
        ax_jobs_pop(&model->waiting);
        if (obstacle) {
            complete(model, job, obstacle, now);
            continue;
        }
        assign(lane, job, now);
        ax_jobs_push(&lane->assigned, job);
        pthread_cond_signal(&lane->has_assigned);
    }
    if (model->has_modules)
        ax_modules_review(now);
    if (model->has_timer)
        ax_timer_plan(model, now);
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
    ax_dispatch(model, begin(model, job));
}

ax_lane *ax_schedule_directly(accel_model *model, ax_job *job)
{
    if (model->repeats || ax_has_pipeline(model->lanes) || model->waiting.first)
        return NULL;
    int64_t now = begin(model, job);
    ax_lane *lane = choose(model, job, 1, now);
    if (!lane) {
        model->demand -= AX_SCHEDULED;
        return NULL;
    }
    assign(lane, job, now);
    if (model->has_timer)
        ax_timer_plan(model, now);
    return lane;
}

void ax_schedule_adopt(ax_lane *lane, ax_job *job)
{
    assign(lane, job, begin(lane->model, job));
}

bool ax_schedule_trial(ax_lane *lane)
{
    accel_model *model = lane->model;
    ax_job *job = ax_has_sized_inputs(model) ? take_spare(model) : NULL;
    if (!job)
        return false;
    ax_job_fill_zeros(model, job);
    job->done = NULL;
    int64_t now = lane->progress_us = ax_now_us();
    assign(lane, job, now);
    ax_jobs_push(&lane->assigned, job);
    ax_dispatch(model, now);
    return true;
}

void ax_schedule_failed(accel_model *model, ax_job *job)
{
    complete(model, job, accel_last_error(), begin(model, job));
}

void ax_schedule_cancel(accel_model *model, ax_job *job)
{
    ax_schedule_keep_alone(model, job);
    take_out(&model->waiting, job);
    model->demand -= AX_SCHEDULED;
    job->state = AX_JOB_FREE;
}

static int64_t at_most(int64_t value, int64_t limit)
{
    return value < limit ? value : limit;
}

static void measure(ax_lane *lane, const ax_job *job, int64_t now)
{
    int64_t limit_us = lane->is_stalled
                           ? STALL_COUNTS_AS * (ax_usual_latency_us(lane) + lane->interval_us)
                           : INT64_MAX;
    int64_t took = at_most(now - lane->progress_us, limit_us);
    int64_t latency = at_most(now - job->started_us, limit_us) + 1;
    lane->interval_us += lane->interval_us ? (took - lane->interval_us) / SMOOTHING : took;
    if (!lane->latency_us || latency < lane->latency_us)
        lane->latency_us = latency;
    else if (job->found_idle)
        lane->latency_us += (latency - lane->latency_us) / SMOOTHING;
    /* Frames beyond those that fill the pipeline would only stand in front of a twin. */
    int64_t filling = (lane->latency_us * 5 / 4 + SLACK_US) / (lane->interval_us + 1) + 1;
    if (filling > lane->window)
        lane->window = (uint32_t)at_most(filling, lane->depth);
}

void ax_schedule_finish(ax_lane *lane, ax_job *job, accel_status status)
{
    accel_model *model = lane->model;
    int64_t now = ax_now_us();
    bool is_fatal = status == ACCEL_ERROR_DEVICE || status == ACCEL_ERROR_DEVICE_LOST ||
                    status == ACCEL_ERROR_TIMEOUT;
    lane->busy--;
    if (is_fatal && lane->state != AX_LANE_BROKEN) {
        job->devices_lost++;
        ax_lane_lose(lane);
    }
    if (status == ACCEL_OK) {
        if (!lane->failure)
            measure(lane, job, now);
        lane->frames += job->done != NULL;
        complete(model, job, NULL, now);
    } else if (lane->state == AX_LANE_BROKEN) {
        put_back(model, job);
    } else {
        ax_set_error("%s: %s", lane->device->info->id, accel_last_error());
        complete(model, job, accel_last_error(), now);
    }
    lane->progress_us = now;
    lane->is_stalled = false;
    if (lane->is_silent) {
        lane->is_silent = false;
        ax_module_notice(lane);
    }
    if (lane->state == AX_LANE_ON_TRIAL)
        ax_lane_admit(lane);
    ax_dispatch(model, now);
    if (!lane->busy && (model->stopping || lane->state != AX_LANE_READY))
        ax_lane_wake(lane);
}

accel_status ax_fail_lost(const accel_model *model, const char *failure)
{
    return ax_fail(ACCEL_ERROR_DEVICE_LOST, "%s has no device left: %s", model->name, failure);
}

accel_status ax_schedule_status(const accel_model *model)
{
    return model->last_lost ? ax_fail_lost(model, model->last_lost->failure) : ACCEL_OK;
}
