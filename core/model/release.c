/* Releasing a model. A vendor's call can block for ever on a stalled device, so each lane is
 * unloaded by its own thread, and the caller waits only so long. A lane that is late keeps its
 * device, with the lease, and frees itself if its thread ever comes back. */
#include "model/model.h"
#include "os/system.h"

#include <stdlib.h>

static void unload(ax_lane *lane)
{
    const ax_plugin *plugin = lane->backend.plugin;
    if (lane->is_loaded)
        plugin->model.unload(lane->loaded);
    if (lane->opened_route)
        plugin->device.close(lane->opened);
    if (lane->claimed)
        lane->device->has_model = false;
}

static void free_lane(ax_lane *lane)
{
    pthread_cond_destroy(&lane->has_assigned);
    pthread_cond_destroy(&lane->has_sent);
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
    while (model->waiting.first) /* only those that outlived their stream */
        ax_job_free(ax_jobs_pop(&model->waiting));
    ax_job_free(model->direct_job);
    pthread_cond_destroy(&model->run_done);
    pthread_cond_destroy(&model->lane_unloaded);
    pthread_mutex_destroy(&model->lock);
    ax_model_drop_file(model);
    ax_arena_free(&model->arena);
    free(model);
}

void ax_lane_unload(ax_lane *lane)
{
    accel_model *model = lane->model;
    unload(lane);
    pthread_mutex_lock(&model->lock);
    lane->is_unloaded = true;
    bool is_late = lane->is_late;
    pthread_cond_signal(&model->lane_unloaded);
    pthread_mutex_unlock(&model->lock);
    if (is_late) {
        free_lane(lane);
        drop_owner(model);
    }
}

/* Waits for a lane's thread. False if the lane is left to it. */
static bool join_lane(ax_lane *lane)
{
    accel_model *model = lane->model;
    pthread_mutex_lock(&model->lock);
    while (!lane->is_unloaded && ax_model_wait(model, &model->lane_unloaded, lane->unload_by_us))
        ;
    if (!lane->is_unloaded) {
        pthread_mutex_unlock(&model->lock);
        ax_log(
            lane->scan.context, ACCEL_LOG_WARNING,
            "%s has stalled, and stays in use until its runtime lets go of %s or the process ends",
            lane->device->info->id, model->name);
        pthread_mutex_lock(&model->lock);
    }
    bool is_late = lane->is_late = !lane->is_unloaded;
    if (is_late)
        ax_count_up(&model->owners);
    pthread_mutex_unlock(&model->lock);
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
    pthread_mutex_lock(&model->lock);
    model->stopping = true;
    for (ax_lane *lane = model->lanes; lane < end; lane++) {
        /* One that is lost, or has a frame that outlived its stream, has had its time. */
        lane->unload_by_us =
            lane->lost || lane->busy ? now + AX_STALL_GRACE_US : ax_stall_deadline(model, now);
        ax_lane_wake(lane);
    }
    pthread_mutex_unlock(&model->lock);
    for (ax_lane *lane = model->lanes; lane < end; lane++) {
        if (!lane->thread_count)
            unload(lane);
        if (!lane->thread_count || join_lane(lane))
            free_lane(lane);
    }
    drop_owner(model);
}
