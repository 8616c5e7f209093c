/* Releasing a model. A vendor's call can block for ever on a stalled device, so each lane is
 * unloaded by its own thread, and the caller waits only so long. A lane that is late keeps its
 * device, with the lease, and frees itself if its thread ever comes back. */
#include "model/schedule.h"
#include "os/system.h"

#include <stdlib.h>

static void free_lane(ax_lane *lane)
{
    pthread_cond_destroy(&lane->has_assigned);
    pthread_cond_destroy(&lane->has_sent);
    ax_adapter_free(lane);
    ax_scan_free(&lane->scan);
    accel_device_release(lane->device);
}

/* The last of the caller and the late lanes frees the model. */
static void drop_owner(accel_model *model)
{
    if (!ax_count_down(&model->owners))
        return;
    while (model->spare.first)
        ax_job_free(ax_jobs_pop(&model->spare));
    ax_job_free(model->direct_job);
    for (size_t i = 0; i < model->lane_count; i++) {
        ax_source_drop_file(model->lanes[i].source);
        ax_arena_free(&model->lanes[i].notes);
    }
    pthread_cond_destroy(&model->run_done);
    pthread_cond_destroy(&model->lane_unloaded);
    pthread_cond_destroy(&model->timer_changed);
    pthread_mutex_destroy(&model->own_lock);
    ax_arena_free(&model->arena);
    free(model);
}

void ax_lane_end(ax_lane *lane)
{
    accel_model *model = lane->model;
    pthread_mutex_lock(model->lock);
    ax_lane_begin_change(lane);
    ax_lane_unload_copy(lane);
    pthread_mutex_lock(model->lock);
    ax_module_leave(lane);
    lane->has_ended = true;
    bool is_late = lane->is_late;
    pthread_cond_signal(&model->lane_unloaded);
    pthread_mutex_unlock(model->lock);
    if (is_late) {
        free_lane(lane);
        drop_owner(model);
    }
}

static void await_lane(ax_lane *lane)
{
    accel_model *model = lane->model;
    pthread_mutex_lock(model->lock);
    while (!lane->has_ended && ax_model_wait(model, &model->lane_unloaded, lane->end_by_us))
        ;
    bool has_ended = lane->has_ended;
    pthread_mutex_unlock(model->lock);
    if (!has_ended)
        ax_log(
            ax_context_of(lane), ACCEL_LOG_WARNING,
            "%s has stalled, and stays in use until its runtime lets go of %s or the process ends",
            lane->device->info->id, model->name);
}

/* False if the lane is left to its thread. */
static bool join_lane(ax_lane *lane)
{
    accel_model *model = lane->model;
    pthread_mutex_lock(model->lock);
    bool is_late = lane->is_late = !lane->has_ended;
    if (is_late) {
        ax_count_up(&model->owners);
        ax_module_notice(lane);
    }
    pthread_mutex_unlock(model->lock);
    if (is_late)
        pthread_detach(lane->threads[0]);
    else
        pthread_join(lane->threads[0], NULL);
    return !is_late;
}

void accel_model_release(accel_model *model)
{
    if (!model || ax_model_is_inherited(model) || !ax_count_down(&model->references))
        return;
    ax_lane *end = model->lanes + model->lane_count;
    int64_t now = ax_now_us();
    pthread_mutex_lock(model->lock);
    model->stopping = true;
    for (ax_lane *lane = model->lanes; lane < end; lane++) {
        /* One that is lost or stalled has had its time. */
        bool has_had_time = lane->failure || (lane->busy && (lane->is_stalled || !model->repeats));
        lane->end_by_us = has_had_time ? now + AX_STALL_GRACE_US : ax_stall_deadline(model, now);
        ax_lane_wake(lane);
    }
    ax_dispatch(model, now);
    pthread_mutex_unlock(model->lock);
    for (ax_lane *lane = model->lanes; lane < end; lane++)
        (lane->thread_count ? await_lane : ax_lane_end)(lane);
    ax_timer_stop(model);
    for (ax_lane *lane = model->lanes; lane < end; lane++)
        if (!lane->thread_count || join_lane(lane))
            free_lane(lane);
    drop_owner(model);
}
