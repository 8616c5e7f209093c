/* Which model has an NPU module, among all of this process's.
 *
 * Each module has an owner. Modules are first divided evenly among the models, so with enough of
 * them nothing is ever swapped. A model that is left with none asks for a turn when its frames
 * wait. A module that holds one model is loaded by its owner alone; on the others every copy stays
 * loaded, and owning only steers the frames. */
#include "base/error.h"
#include "model/schedule.h"
#include "os/system.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SWAPS_PER_TURN = 5, /* so swapping takes at most a sixth of the time */
    IDLE_PER_SWAP = 4,  /* an idle owner gets this part of a swap's time to bring its next frame */
    SILENT_US = 500000, /* a module that finishes nothing for this long is not counted on */
    ALARM_US = 1000000, /* and after this long, and a few frames' time, others see it as lost */
    ALARM_FRAMES = 4,
    FIRST_LOAD_US = 10000000, /* allowed for a load that has never been timed */
};

struct ax_module {
    ax_module *next;
    ax_lane *lanes; /* oldest first; never empty */
    size_t lane_count;
    ax_lane *owner;
    bool shows_loss;
};

static _Atomic int64_t set_up_by; /* which process; negative while it is at it */
static pthread_mutex_t lock;
static ax_module *modules;

#define EACH_LANE(lane, module)                                                                    \
    for (ax_lane * (lane) = (module)->lanes; (lane); (lane) = (lane)->sibling)

/* A forked child starts afresh at its first load. A fork handler would not do: one that is
 * installed while another thread is already forking is not run. */
pthread_mutex_t *ax_modules_lock(void)
{
    int64_t self = (int64_t)ax_fork_generation << 32 | getpid();
    for (int64_t seen; (seen = set_up_by) != self;) {
        if (seen == -self || !atomic_compare_exchange_strong(&set_up_by, &seen, -self)) {
            sched_yield();
            continue;
        }
        pthread_mutex_init(&lock, NULL);
        modules = NULL;
        set_up_by = self;
    }
    return &lock;
}

static bool holds_one(const ax_module *module)
{
    return ax_holds_one_model(module->lanes->source->plugin);
}

static int64_t swap_us(const ax_lane *lane)
{
    return lane->is_new ? FIRST_LOAD_US : lane->load_us + lane->unload_us;
}

static bool is_silent(const ax_module *module, int64_t now)
{
    EACH_LANE(lane, module)
    if (lane->is_changing
            ? holds_one(module) && now - lane->change_us > SILENT_US + swap_us(lane)
            : lane->busy && now - lane->progress_us > SILENT_US + 2 * lane->latency_us)
        return true;
    return false;
}

static bool is_owned(const ax_lane *lane, int64_t now)
{
    return lane->module && lane->module->owner == lane && !lane->failure &&
           !is_silent(lane->module, now);
}

/* The modules that the lane's model has. Where the lane's own holds one model, those that hold many
 * count for all who use them. */
static size_t count_owned(const ax_lane *lane, int64_t now)
{
    const accel_model *model = lane->model;
    size_t count = 0;
    for (const ax_lane *own = model->lanes; own < model->lanes + model->lane_count; own++) {
        const ax_module *module = own->module;
        bool is_shared = module && holds_one(lane->module) && !holds_one(module);
        count += is_shared ? !own->failure && !is_silent(module, now) : is_owned(own, now);
    }
    return count;
}

/* The CPU does not count: it is there to help out. */
static bool has_accelerator(const accel_model *model, int64_t now)
{
    for (const ax_lane *lane = model->lanes; lane < model->lanes + model->lane_count; lane++) {
        const ax_module *module = lane->module;
        if (lane->failure || ax_is_on_cpu(lane))
            continue;
        if (!module || (holds_one(module) ? is_owned(lane, now) : !is_silent(module, now)))
            return true;
    }
    return false;
}

static bool wants_turn(const ax_lane *lane, int64_t now)
{
    return lane->failure || (lane->model->waiting.first && !has_accelerator(lane->model, now));
}

static bool can_own(const ax_lane *lane, int64_t now)
{
    if (lane->model->stopping)
        return false;
    if (!lane->failure)
        return true;
    return holds_one(lane->module) && lane->state != AX_LANE_BROKEN &&
           (lane->state != AX_LANE_EMPTY || ax_lane_is_due(lane, now));
}

static bool is_needier(const ax_lane *lane, const ax_lane *than, int64_t now)
{
    if (lane->is_new != than->is_new)
        return lane->is_new;
    bool wants = wants_turn(lane, now);
    if (wants != wants_turn(than, now))
        return wants;
    return wants ? lane->model->turn_ended_us < than->model->turn_ended_us
                 : count_owned(lane, now) < count_owned(than, now);
}

static bool is_older(const ax_lane *lane, const ax_lane *than)
{
    while (lane && lane != than)
        lane = lane->sibling;
    return lane != NULL;
}

/* Of an odd number of modules, the model that was loaded first has the one more. */
static bool would_be_fairer(const ax_lane *lane, const ax_lane *owner, int64_t now)
{
    size_t has = count_owned(lane, now);
    size_t other_has = count_owned(owner, now);
    return has + 1 < other_has || (has && has + 1 == other_has && is_older(lane, owner));
}

static int64_t turn_end_us(const ax_lane *owner)
{
    int64_t end_us = owner->ready_us + SWAPS_PER_TURN * swap_us(owner);
    int64_t idle_end_us = owner->progress_us + swap_us(owner) / IDLE_PER_SWAP;
    return !owner->busy && idle_end_us < end_us ? idle_end_us : end_us;
}

static ax_lane *next_owner(const ax_module *module, int64_t now)
{
    ax_lane *owner = module->owner && can_own(module->owner, now) ? module->owner : NULL;
    if (owner && (owner->state != AX_LANE_READY || is_silent(module, now)))
        return owner;
    ax_lane *rival = NULL;
    EACH_LANE(lane, module)
    if (lane != owner && can_own(lane, now) && (!rival || is_needier(lane, rival, now)))
        rival = lane;
    if (!owner || !rival)
        return owner ? owner : rival;
    if ((holds_one(module) && rival->is_new) || would_be_fairer(rival, owner, now))
        return rival;
    if (!holds_one(module) || !wants_turn(rival, now))
        return owner;
    if (now >= turn_end_us(owner))
        return rival;
    ax_timer_wake_by(rival->model, turn_end_us(owner));
    return owner;
}

static void wake_all(const ax_module *module)
{
    EACH_LANE(lane, module)
    pthread_cond_signal(&lane->has_assigned);
}

void ax_modules_review(int64_t now)
{
    for (ax_module *module = modules; module; module = module->next) {
        ax_lane *before = module->owner;
        module->owner = next_owner(module, now);
        if (module->owner == before)
            continue;
        if (before && before->state == AX_LANE_READY && holds_one(module)) {
            before->state = AX_LANE_LEAVING;
            before->model->turn_ended_us = now;
        }
        wake_all(module);
    }
}

bool ax_module_admits(const ax_lane *lane)
{
    const ax_module *module = lane->module;
    if (!module)
        return true;
    /* A runtime starts afresh with a lost module only once every copy has let go of it. */
    EACH_LANE(other, module)
    if (other->state != AX_LANE_EMPTY &&
        (holds_one(module) || (other->state != AX_LANE_READY && lane->failure)))
        return false;
    return !holds_one(module) || module->owner == lane;
}

bool ax_module_is_spared(const ax_lane *lane)
{
    const ax_module *module = lane->module;
    if (!module || !module->owner || module->owner == lane)
        return false;
    size_t count = 0;
    bool has_own = false;
    const accel_model *model = lane->model;
    for (const ax_lane *other = model->lanes; other < model->lanes + model->lane_count; other++) {
        count += other->module && !other->failure;
        has_own |= other->module && other->module->owner == other && ax_takes_frames(other);
    }
    return has_own && count > module->lane_count;
}

int64_t ax_module_silent_us(const ax_lane *lane)
{
    int64_t since_us = 0;
    int64_t frames_us = 0;
    /* A frame may be waiting behind those of other models. */
    EACH_LANE(other, lane->module)
    {
        int64_t usual_us =
            other->busy && ax_has_sized_inputs(other->model) ? ax_usual_latency_us(other) : 0;
        if (other->is_changing || (other->busy && !usual_us))
            return INT64_MAX;
        frames_us += usual_us;
        since_us = other->progress_us > since_us ? other->progress_us : since_us;
    }
    return since_us + ALARM_US + ALARM_FRAMES * frames_us;
}

int64_t ax_module_blocked_us(const ax_lane *lane)
{
    const ax_lane *holder = holds_one(lane->module) ? lane->module->lanes : NULL;
    while (holder && holder->state == AX_LANE_EMPTY)
        holder = holder->sibling;
    if (holder && holder->is_changing)
        return ax_stall_deadline(lane->model, holder->change_us) + swap_us(holder);
    return holder && holder != lane && holder->busy
               ? ax_stall_deadline(holder->model, holder->progress_us)
               : INT64_MAX;
}

/* A model that is coming or going says nothing for the module's health. */
static bool seems_lost(const ax_module *module)
{
    bool has_failed = false;
    bool has_worked = false;
    EACH_LANE(lane, module)
    {
        if (lane->is_silent)
            return true;
        has_failed |= lane->failure != NULL;
        has_worked |= !lane->failure && !lane->is_new && !lane->model->stopping;
    }
    return has_failed && !has_worked;
}

static void show_loss(ax_module *module)
{
    bool is_lost = seems_lost(module);
    if (!is_lost && !module->shows_loss)
        return;
    EACH_LANE(lane, module)
    ax_claim_show_loss(lane->device->lease, is_lost);
    module->shows_loss = is_lost;
}

void ax_module_notice(const ax_lane *lane)
{
    if (!lane->module)
        return;
    show_loss(lane->module);
    ax_modules_review(ax_now_us());
    wake_all(lane->module);
}

ax_lane *ax_module_lanes(const ax_lane *lane)
{
    return lane->module ? lane->module->lanes : NULL;
}

static bool join(ax_lane *lane)
{
    ax_module **link = &modules;
    while (*link && !(ax_equal((*link)->lanes->device->info->id, lane->device->info->id) &&
                      ax_equal((*link)->lanes->source->plugin->name, lane->source->plugin->name)))
        link = &(*link)->next;
    if (!*link && !(*link = calloc(1, sizeof **link)))
        return false;
    ax_module *module = lane->module = *link;
    ax_lane **last = &module->lanes;
    while (*last)
        last = &(*last)->sibling;
    *last = lane;
    module->lane_count++;
    lane->device->model_count++;
    return true;
}

static bool is_stuck(const ax_module *module)
{
    EACH_LANE(lane, module)
    if (lane->is_late)
        return true;
    return false;
}

accel_status ax_module_enter(ax_lane *lane)
{
    if (!join(lane))
        return ax_fail_memory();
    int64_t deadline_us = ax_stall_deadline(lane->model, ax_now_us());
    do {
        ax_modules_review(ax_now_us());
        if (ax_module_admits(lane))
            return ACCEL_OK;
    } while (!is_stuck(lane->module) &&
             ax_model_wait(lane->model, &lane->has_assigned, deadline_us));
    return ax_fail(ACCEL_ERROR_BUSY, "it has stalled, and its runtime does not let go of the model "
                                     "that it holds");
}

void ax_module_leave(ax_lane *lane)
{
    ax_module *module = lane->module;
    if (!module)
        return;
    ax_lane **link = &module->lanes;
    while (*link != lane)
        link = &(*link)->sibling;
    *link = lane->sibling;
    lane->module = NULL;
    lane->device->model_count--;
    if (module->owner == lane)
        module->owner = NULL;
    if (module->shows_loss)
        ax_claim_show_loss(lane->device->lease, false);
    if (--module->lane_count) {
        ax_module_notice(module->lanes);
        return;
    }
    ax_module **own = &modules;
    while (*own != module)
        own = &(*own)->next;
    *own = module->next;
    free(module);
}
