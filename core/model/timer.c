/* The thread that keeps time for a model, since those of its lanes may all be inside a runtime. It
 * finds the frames that are late and the modules that no longer answer. */
#include "base/error.h"
#include "model/schedule.h"
#include "os/system.h"

enum {
    LATE_FACTOR = 2,
    LEAST_LATE_US = 2000, /* less is the noise of waking threads */
    UNMEASURED_FACTOR = 4,
    SECOND_LOOK_US = 300000, /* since the whole process may have been stopped until just now */
    TICK_US = 100000,        /* while frames wait, a module works, or a lane is stalled */
};

int64_t ax_usual_latency_us(const ax_lane *lane)
{
    const accel_model *model = lane->model;
    int64_t longest_us = 0;
    for (size_t i = 0; !lane->latency_us && i < model->lane_count; i++)
        if (model->lanes[i].latency_us > longest_us)
            longest_us = model->lanes[i].latency_us;
    return lane->latency_us ? lane->latency_us : UNMEASURED_FACTOR * longest_us;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* A pipeline's oldest frame needs its whole latency, and then an interval after the one before. */
static int64_t late_us(const ax_lane *lane)
{
    const ax_job *oldest = lane->collecting   ? lane->collecting
                           : lane->sent.first ? lane->sent.first
                           : lane->sending    ? lane->sending
                                              : lane->assigned.first;
    int64_t usual_us = ax_usual_latency_us(lane);
    if (!lane->model->repeats || !oldest || !usual_us || lane->failure)
        return INT64_MAX;
    return later(oldest->started_us + LATE_FACTOR * usual_us,
                 lane->progress_us + later(lane->interval_us * 3 / 2, LEAST_LATE_US));
}

/* Only an NPU's frames are known to be short. A release need not wait for frames that others ran.
 */
static int64_t lost_us(const ax_lane *lane)
{
    if (!lane->module)
        return INT64_MAX;
    if (lane->overdue_us > lane->progress_us)
        return lane->overdue_us + SECOND_LOOK_US;
    return lane->model->stopping && (lane->is_stalled || lane->failure)
               ? lane->progress_us + AX_STALL_GRACE_US / 2
               : ax_stall_deadline(lane->model, lane->progress_us);
}

static bool is_working(const ax_lane *lane)
{
    return lane->busy && lane->state != AX_LANE_BROKEN;
}

void ax_timer_wake_by(accel_model *model, int64_t time_us)
{
    if (time_us >= model->timer_us)
        return;
    model->timer_us = time_us;
    pthread_cond_signal(&model->timer_changed);
}

void ax_timer_plan(accel_model *model, int64_t now)
{
    if (model->waiting.first)
        ax_timer_wake_by(model, now + TICK_US);
    for (const ax_lane *lane = model->lanes; lane < model->lanes + model->lane_count; lane++) {
        if (!is_working(lane))
            continue;
        ax_timer_wake_by(model, lane->is_stalled ? now + TICK_US : late_us(lane));
        if (lane->module)
            ax_timer_wake_by(model, now + TICK_US);
        ax_timer_wake_by(model, lost_us(lane));
    }
}

static void look_at(ax_lane *lane, int64_t now)
{
    if (now >= lost_us(lane) && lane->overdue_us <= lane->progress_us) {
        lane->overdue_us = now;
    } else if (now >= lost_us(lane)) {
        ax_set_error("it finished no frame for %lld ms",
                     (long long)(now - lane->progress_us) / 1000);
        ax_lane_lose(lane);
    } else if (lane->is_stalled || now >= late_us(lane)) {
        lane->is_stalled = true;
        ax_schedule_repeat(lane);
    }
}

/* Whether a deadline had passed at an earlier look too. */
static bool is_past(int64_t deadline_us, int64_t *first_look_us, int64_t now)
{
    if (now < deadline_us)
        return false;
    if (*first_look_us < deadline_us)
        *first_look_us = now;
    return now >= *first_look_us + SECOND_LOOK_US;
}

static void look_at_module(ax_lane *lane, int64_t now)
{
    if (is_past(ax_module_blocked_us(lane), &lane->blocked_us, now)) {
        ax_set_error("it has stalled, and its runtime does not finish changing its model");
        ax_lane_lose_module(lane);
    } else if (lane->busy && !lane->is_silent &&
               is_past(ax_module_silent_us(lane), &lane->silent_us, now)) {
        lane->is_silent = true;
        ax_module_notice(lane);
    }
}

static void *keep_time(void *argument)
{
    accel_model *model = argument;
    ax_lane *end = model->lanes + model->lane_count;
    pthread_mutex_lock(model->lock);
    while (model->has_timer) {
        int64_t now = ax_now_us();
        model->timer_us = INT64_MAX;
        for (ax_lane *lane = model->lanes; lane < end; lane++) {
            if (is_working(lane))
                look_at(lane, now);
            if (lane->module && !lane->failure && !model->stopping)
                look_at_module(lane, now);
        }
        ax_dispatch(model, now);
        bool has_told = false;
        for (ax_lane *lane = model->lanes; lane < end; lane++)
            has_told |= ax_lane_tell(lane);
        if (!has_told)
            ax_model_wait(model, &model->timer_changed, model->timer_us);
    }
    pthread_mutex_unlock(model->lock);
    return NULL;
}

accel_status ax_timer_start(accel_model *model)
{
    accel_status status = ax_model_start_thread(&model->timer, keep_time, model);
    model->has_timer = status == ACCEL_OK;
    return status;
}

void ax_timer_stop(accel_model *model)
{
    pthread_mutex_lock(model->lock);
    bool had_timer = model->has_timer;
    model->has_timer = false;
    pthread_cond_signal(&model->timer_changed);
    pthread_mutex_unlock(model->lock);
    if (had_timer)
        pthread_join(model->timer, NULL);
}
