/* Getting frames to devices, and keeping the devices at work. */
#ifndef AX_SCHEDULE_H
#define AX_SCHEDULE_H

#include "model/model.h"

/* ---- schedule.c. All of these need the model's lock. ---- */

void ax_jobs_push(ax_jobs *jobs, ax_job *job);
ax_job *ax_jobs_pop(ax_jobs *jobs);

void ax_schedule(accel_model *model, ax_job *job);

/* Gives the job to an idle lane for the caller to run, if that is where it would go anyway. */
ax_lane *ax_schedule_directly(accel_model *model, ax_job *job);

/* Takes over a job that was run directly and has failed, so that it can be finished. */
void ax_schedule_adopt(ax_lane *lane, ax_job *job);

/* Completes a job that no device is to see, with this thread's last error. */
void ax_schedule_failed(accel_model *model, ax_job *job);

/* Gives out the jobs that wait, after any change that may have made room for them. */
void ax_dispatch(accel_model *model, int64_t now);

/* Takes back a job that is still waiting. */
void ax_schedule_cancel(accel_model *model, ax_job *job);

/* Abandons the job's twin, if it has one. */
void ax_schedule_keep_alone(accel_model *model, ax_job *job);

/* Gives each job of a stalled lane a twin. */
void ax_schedule_repeat(ax_lane *lane);

/* Lets a lost lane's jobs wait again. One that is inside the plugin gets a twin. */
void ax_schedule_take_back(ax_lane *lane);

/* Gives a lane a frame of zeros. False if the model has no such frame. */
bool ax_schedule_trial(ax_lane *lane);

/* A lane is done with a job: with its result, or with this thread's last error. */
void ax_schedule_finish(ax_lane *lane, ax_job *job, accel_status status);

/* OK unless every device is lost. */
accel_status ax_schedule_status(const accel_model *model);
accel_status ax_fail_lost(const accel_model *model, const char *failure);

/* ---- lane.c, heal.c. These need the model's lock too. ---- */

accel_status ax_model_start_thread(pthread_t *out_thread, void *(*work)(void *), void *argument);
accel_status ax_lane_start(ax_lane *lane);
void ax_lane_wake(ax_lane *lane);

/* Drops the lock, for a load or an unload. */
void ax_lane_begin_change(ax_lane *lane);

/* Loads an empty lane's copy, dropping the lock meanwhile. */
accel_status ax_lane_fill(ax_lane *lane);

/* Runs a job from ax_schedule_directly, dropping the lock meanwhile. */
void ax_lane_run(ax_lane *lane, ax_job *job);

/* Lets a loaded lane take frames. */
void ax_lane_admit(ax_lane *lane);

/* Marks it lost, for this thread's last error, and other models' lanes on its module too. */
void ax_lane_lose(ax_lane *lane);

/* The same for every lane of a module that none of them can get. */
void ax_lane_lose_module(ax_lane *lane);

/* Whether it is time to try a lost lane again. */
bool ax_lane_is_due(const ax_lane *lane, int64_t now);

/* Logs a loss or a return that has yet to be, dropping the lock meanwhile. False if there is none.
 */
bool ax_lane_tell(ax_lane *lane);

/* ---- module.c. All but the first need the lock that it gives. ---- */

pthread_mutex_t *ax_modules_lock(void);

/* Adds a new lane to its device's module, and waits until it may be loaded there. */
accel_status ax_module_enter(ax_lane *lane);
void ax_module_leave(ax_lane *lane);

/* The first lane on the same module, or NULL. */
ax_lane *ax_module_lanes(const ax_lane *lane);

/* Whether an empty lane may be loaded now. */
bool ax_module_admits(const ax_lane *lane);

/* Whether a loaded lane should leave its module to another model. */
bool ax_module_is_spared(const ax_lane *lane);

/* When the lane's module will have been silent for far longer than its frames take; and when it
 * will have kept the lane out for too long, in a call that does not return. Or INT64_MAX. */
int64_t ax_module_silent_us(const ax_lane *lane);
int64_t ax_module_blocked_us(const ax_lane *lane);

/* After a change of the lane's state. */
void ax_module_notice(const ax_lane *lane);

/* Hands modules on where that is due. */
void ax_modules_review(int64_t now);

/* ---- timer.c. All but the last need the model's lock. ---- */

accel_status ax_timer_start(accel_model *model);
void ax_timer_wake_by(accel_model *model, int64_t time_us);

/* Sets the timer for the first of the lanes' deadlines. */
void ax_timer_plan(accel_model *model, int64_t now);

/* The lane's own, or until that is known a generous guess from the others'; or zero. */
int64_t ax_usual_latency_us(const ax_lane *lane);

void ax_timer_stop(accel_model *model);

/* ---- stream.c ---- */

/* Brings the stream's descriptor up to date, under the model's lock. */
void ax_stream_show_readiness(accel_stream *stream);

/* ---- release.c ---- */

/* The last step of a lane's first thread. The lane and the model may be gone afterwards. */
void ax_lane_end(ax_lane *lane);

/* When a release stops waiting for a device that last made progress at since_us. */
static inline int64_t ax_stall_deadline(const accel_model *model, int64_t since_us)
{
    return since_us + model->options.frame_timeout_ms * INT64_C(1000) + AX_STALL_GRACE_US;
}

#endif
