/* Losing a device and getting it back. A lost lane is unloaded, and after a pause loaded anew. It
 * then runs a frame of zeros that nobody waits for, so that a device that loads and still does not
 * work delays no real frame. */
#include "base/error.h"
#include "model/schedule.h"
#include "os/system.h"

enum {
    FIRST_PAUSE_US = 250000,
    LONGEST_PAUSE_US = 8000000,
    FRAMES_TO_TRUST = 100, /* a device that is lost again sooner keeps its long pause */
    MAX_FAILURES_KEPT = 64,
};

/* Callers may keep any of these texts for as long as the model, so each is stored once. */
static const char *keep_failure(ax_lane *lane, const char *cause)
{
    char text[AX_FAILURE_BYTES];
    ax_set_error("%s was lost: %s", lane->device->info->id, cause);
    accel_escape_text(accel_last_error(), text, sizeof text);
    for (size_t i = 0; i < lane->failure_count; i++)
        if (ax_equal(lane->failures[i], text))
            return lane->failures[i];
    const char *kept = lane->failure_count < MAX_FAILURES_KEPT ? ax_copy(&lane->notes, text) : "";
    if (!*kept)
        return "a device was lost";
    AX_APPEND(&lane->notes, lane->failures, lane->failure_count, kept);
    return kept;
}

static void find_last_lost(ax_lane *lane)
{
    accel_model *model = lane->model;
    model->last_lost = lane;
    for (size_t i = 0; i < model->lane_count; i++)
        if (!model->lanes[i].failure)
            model->last_lost = NULL;
}

static void mark_lost(ax_lane *lane, const char *cause)
{
    if (!lane->failure) {
        lane->failure = lane->untold_failure = keep_failure(lane, cause);
        if (lane->frames - lane->frames_at_return >= FRAMES_TO_TRUST)
            lane->pause_us = 0;
    }
    lane->pause_us = !lane->pause_us                     ? FIRST_PAUSE_US
                     : lane->pause_us < LONGEST_PAUSE_US ? 2 * lane->pause_us
                                                         : LONGEST_PAUSE_US;
    lane->retry_us = ax_now_us() + lane->pause_us;
    lane->is_silent = false;
    if (lane->state != AX_LANE_EMPTY && !lane->is_changing) {
        lane->state = AX_LANE_BROKEN;
        lane->needs_interrupt = true;
    }
    find_last_lost(lane);
    ax_schedule_take_back(lane);
    ax_lane_wake(lane);
}

static void lose(ax_lane *lane, bool with_module)
{
    char cause[AX_FAILURE_BYTES];
    accel_escape_text(accel_last_error(), cause, sizeof cause);
    mark_lost(lane, cause);
    for (ax_lane *other = ax_module_lanes(lane); with_module && other; other = other->sibling) {
        if (other->failure || other->is_new || other->model->stopping)
            continue;
        mark_lost(other, cause);
        ax_dispatch(other->model, ax_now_us());
    }
    ax_module_notice(lane);
}

void ax_lane_lose(ax_lane *lane)
{
    lose(lane, !lane->failure && lane->state != AX_LANE_EMPTY);
}

void ax_lane_lose_module(ax_lane *lane)
{
    lose(lane, true);
}

bool ax_lane_is_due(const ax_lane *lane, int64_t now)
{
    return now >= lane->retry_us && lane->model->is_whole && !ax_is_on_cpu(lane);
}

void ax_lane_admit(ax_lane *lane)
{
    lane->state = AX_LANE_READY;
    lane->is_stalled = false;
    lane->ready_us = lane->progress_us = ax_now_us();
    if (lane->failure) {
        lane->failure = NULL;
        lane->is_return_untold = true;
        lane->frames_at_return = lane->frames;
        lane->model->last_lost = NULL;
        for (ax_lane *other = ax_module_lanes(lane); other; other = other->sibling)
            other->retry_us = 0;
    }
    /* First the frames, so that every turn runs some. */
    ax_dispatch(lane->model, lane->ready_us);
    ax_module_notice(lane);
    ax_lane_wake(lane);
}

bool ax_lane_tell(ax_lane *lane)
{
    const char *failure = lane->untold_failure;
    bool is_back = lane->is_return_untold;
    if (!failure && !is_back)
        return false;
    lane->untold_failure = NULL;
    lane->is_return_untold = false;
    const accel_context *context = ax_context_of(lane);
    pthread_mutex_unlock(lane->model->lock);
    if (failure)
        ax_log(context, ACCEL_LOG_WARNING, "%s", failure);
    if (is_back)
        ax_log(context, ACCEL_LOG_INFO, "%s is back", lane->device->info->id);
    pthread_mutex_lock(lane->model->lock);
    return true;
}
