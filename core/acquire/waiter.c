#include "acquire/waiter.h"

#include "base/error.h"
#include "host/entry.h"
#include "os/system.h"
#include "survey/survey.h"

enum {
    TICK_US = 100 * 1000,
    BLIND_TICK_US = 5 * 1000, /* with no watch to wake us */
    /* When a holder dies, the kernel wakes the watchers just before it drops the locks. */
    SECOND_LOOK_US = 2 * 1000,
    /* A release wakes every watcher, though only the first is served, so the others first nap for
     * about as long as that takes. Those far back do not watch at all: a user has only 128 watches.
     */
    NAP_PER_WAITER_US = 1000,
    FRONT_OF_QUEUE = 7,
    SAMPLE_PERIOD_US = 1000 * 1000,
    RESCAN_PERIOD_US = 10 * 1000 * 1000,
    /* How long a driver may go on showing the load and memory of a job that has ended. Load is an
     * average over as much as a second, and memory is freed in the background. */
    LINGER_US = 2 * 1000 * 1000,
    BRIEF_LINGER_US = 300 * 1000, /* where no job is known to have run */
    /* The gate is held for microseconds, unless its holder was stopped at that very moment. */
    GATE_PATIENCE_US = 5 * 1000 * 1000,
    GATE_PAUSE_US = 50,
    KEEPER_PATIENCE_US = 300 * 1000,
};

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

ax_waiter ax_waiter_begin(const accel_acquire_options *options)
{
    int64_t now_us = ax_now_us();
    return (ax_waiter){
        .options = options,
        .deadline_us = options->wait_ms < 0 ? INT64_MAX : now_us + (int64_t)options->wait_ms * 1000,
        .refreshed_us = now_us,
        .watch = {-1, -1},
    };
}

int ax_waiter_end(ax_waiter *waiter)
{
    int spent_watch = ax_watch_stop(&waiter->watch);
    ax_queue_leave(&waiter->queue);
    waiter->has_watched = false;
    return spent_watch;
}

/* A device that fails a passing term, and that nobody leases, may fail it for good. Others are not
 * kept from it, nor from the rest if those are too few. */
int ax_waiter_queue(ax_waiter *waiter, const accel_selection *unmet, const ax_request *request,
                    ax_transaction *places)
{
    size_t device_count = unmet->inventory->device_count;
    places->bids = ax_alloc(places->arena, device_count, sizeof *places->bids);
    if (!places->bids)
        return ENOMEM;
    for (size_t i = 0; i < device_count; i++) {
        const ax_match *j = &unmet->attempt.matches[i];
        bool lasting = j->grade == AX_NOT_NOW ||
                       (ax_is_owned(j) && !(j->outsiders.description && waiter->is_in_doubt));
        if (ax_is_hopeful(j, request) && ax_is_leasable(&j->entry->info) &&
            (!lasting || j->occupancy.lease_count))
            places->bids[places->count++].id = j->entry->info.id;
    }
    if (places->count < unmet->attempt.wanted)
        places->count = 0;
    int error = ax_queue_update(&waiter->queue, places);
    waiter->was_woken |= error == AX_EGATE; /* so as to try again soon */
    return error == AX_EGATE ? 0 : error;
}

/* Whether more than leases can decide the choice. */
static bool needs_samples(const accel_selection *unmet)
{
    const ax_choice *choice = unmet->attempt.choice;
    for (size_t t = 0; t < choice->count; t++)
        for (size_t i = 0; i < choice->terms[t]->count; i++)
            if (choice->terms[t]->alternatives[i]->key >= AX_KEY_FREE)
                return true;
    for (size_t i = 0; i < unmet->inventory->device_count; i++)
        if (ax_is_owned(&unmet->attempt.matches[i]))
            return true;
    return false;
}

/* What the leases on the devices that would do have in common. */
typedef struct outlook {
    int64_t ahead; /* the shortest of their queues */
    bool any_leased;
} outlook;

static outlook outlook_of(const accel_selection *unmet, const ax_request *request)
{
    outlook o = {.ahead = AX_MAX_SLOTS};
    for (size_t i = 0; i < unmet->inventory->device_count; i++) {
        const ax_match *j = &unmet->attempt.matches[i];
        if (ax_is_hopeful(j, request)) {
            o.ahead = smaller(o.ahead, j->occupancy.ahead);
            o.any_leased |= j->occupancy.lease_count || j->occupancy.blocker;
        }
    }
    return o;
}

static void nap(int64_t pause_us)
{
    if (pause_us > 0)
        ax_watch_wait(&(ax_watch){-1, -1}, pause_us);
}

static size_t count_failed(const ax_backend *backend)
{
    size_t count = 0;
    for (size_t i = 0; i < backend->entry_count; i++)
        count += ax_has_fault(&backend->entries[i]->info, ACCEL_STATE_FAILED);
    return count;
}

/* A runtime no longer counts a device that has been lost, so its neighbours' numbers are asked for
 * again. plans are those of the sample. */
static accel_status renumber(const accel_inventory *earlier, ax_plan *plans,
                             accel_inventory **sampled)
{
    bool any = false;
    for (size_t i = 0; i < earlier->backend_count; i++) {
        const ax_backend *now = &(*sampled)->backends[i];
        if (now->outcome.result == ACCEL_PROBE_DONE &&
            count_failed(now) > count_failed(&earlier->backends[i])) {
            plans[i] = AX_PLAN_WAKE;
            any = true;
        }
    }
    if (!any)
        return ACCEL_OK;
    accel_inventory *stale = *sampled;
    *sampled = NULL;
    accel_status status = ax_inventory_rebuild(stale, 0, plans, sampled);
    accel_inventory_release(stale);
    return status;
}

static accel_status refresh(ax_waiter *waiter, accel_inventory **inventory, bool samples)
{
    ax_arena arena = {0};
    accel_inventory *earlier = *inventory;
    accel_inventory *fresh = NULL;
    bool asks = samples && !(waiter->options->flags & ACCEL_ACQUIRE_NO_PROBE);
    ax_plan *plans = ax_alloc(&arena, earlier->backend_count, sizeof *plans);
    for (size_t i = 0; plans && i < earlier->backend_count; i++)
        plans[i] = asks ? AX_PLAN_SAMPLE : AX_PLAN_KEEP;
    accel_status status =
        plans ? ax_inventory_rebuild(earlier, ACCEL_INVENTORY_TELEMETRY, plans, &fresh)
              : ax_fail_memory();
    if (status == ACCEL_OK && asks)
        status = renumber(earlier, plans, &fresh);
    if (status == ACCEL_OK) {
        *inventory = fresh;
        accel_inventory_release(earlier);
    }
    ax_arena_free(&arena);
    waiter->refreshed_us = ax_now_us();
    waiter->has_old_sample &= !samples;
    return status;
}

static bool gives_up(ax_waiter *waiter, const char *why)
{
    const accel_acquire_options *options = waiter->options;
    waiter->given_up = options->waiting && options->waiting(options->waiting_user, why);
    return waiter->given_up;
}

/* Sleeps for half of what it would take to reach the front, at the pace since the last doze. */
static void doze(ax_waiter *waiter, int64_t ahead, const char *why)
{
    int64_t now_us = ax_now_us();
    int64_t served = waiter->dozed_ahead - ahead;
    int64_t past_us = now_us - waiter->dozed_us;
    int64_t doze_us = !waiter->dozed_ahead ? ahead * NAP_PER_WAITER_US
                      : served > 0         ? past_us * ahead / served / 2
                                           : past_us * 2;
    /* The pace can rise at any moment, and then all behind would wait for this one to wake. */
    int64_t longest_us = smaller(TICK_US / 2 + ahead * NAP_PER_WAITER_US, AX_WAITER_LIFE_US / 3);
    doze_us = smaller(doze_us, longest_us);
    waiter->dozed_ahead = ahead;
    waiter->dozed_us = now_us;
    int64_t end_us = smaller(now_us + doze_us, waiter->deadline_us);
    do
        nap(smaller(end_us - ax_now_us(), TICK_US));
    while (ax_now_us() < end_us && !gives_up(waiter, why));
}

static void await_release(ax_waiter *waiter, outlook o)
{
    int64_t pause_us = waiter->was_woken && !o.ahead          ? SECOND_LOOK_US
                       : waiter->watch.fd < 0 && o.any_leased ? BLIND_TICK_US * (o.ahead + 1)
                                                              : TICK_US;
    pause_us = smaller(pause_us, waiter->deadline_us - ax_now_us());
    int64_t nap_us = o.ahead ? smaller((o.ahead - 1) * NAP_PER_WAITER_US, pause_us) : 0;
    nap(nap_us);
    waiter->was_woken = pause_us > 0 && ax_watch_wait(&waiter->watch, pause_us - nap_us);
}

accel_status ax_waiter_sleep(ax_waiter *waiter, const accel_selection *unmet,
                             const ax_request *request, accel_inventory **inventory)
{
    waiter->gate_shut_since_us = 0;
    waiter->has_old_sample = true;
    if (ax_now_us() >= waiter->deadline_us || gives_up(waiter, unmet->explanation))
        return ax_fail(ACCEL_ERROR_BUSY, "%s", unmet->explanation);
    outlook o = outlook_of(unmet, request);
    if (o.ahead > FRONT_OF_QUEUE) {
        doze(waiter, o.ahead, unmet->explanation);
        return waiter->given_up ? ax_fail(ACCEL_ERROR_BUSY, "%s", unmet->explanation) : ACCEL_OK;
    }
    if (o.any_leased && !waiter->has_watched) {
        waiter->has_watched = true;
        waiter->watch = ax_watch_start(unmet->inventory->scan.context->options.lock_dir);
        return ACCEL_OK; /* a lease may have ended before the watch began */
    }
    await_release(waiter, o);

    bool samples = needs_samples(unmet);
    int64_t age_us = ax_now_us() - waiter->refreshed_us;
    if (samples ? !waiter->was_woken && age_us < SAMPLE_PERIOD_US : age_us < RESCAN_PERIOD_US)
        return ACCEL_OK;
    return refresh(waiter, inventory, samples);
}

/* Outsiders that have been there through one spell of doubt are believed until more join them. */
static bool doubts_outsiders(ax_waiter *waiter, const ax_outsider_tally *tally)
{
    int64_t now_us = ax_now_us();
    bool is_old = waiter->has_old_sample || waiter->options->inventory;
    if (tally->count > waiter->outsider_count && (tally->may_linger || is_old) &&
        (!waiter->doubt_ends_us || now_us < waiter->deadline_us))
        waiter->doubt_ends_us = now_us + (tally->may_follow_lease ? LINGER_US : BRIEF_LINGER_US);
    waiter->outsider_count = tally->count;
    return tally->count && now_us < waiter->doubt_ends_us;
}

static bool can_be_sampled(const accel_selection *selection)
{
    const accel_telemetry_table *table = &selection->picks[0]->entry->backend->plugin->telemetry;
    return ax_is_leasable(&selection->picks[0]->entry->info) && (table->sample || table->read);
}

bool ax_waiter_must_look_again(ax_waiter *waiter, const accel_selection *selection,
                               const ax_request *request)
{
    waiter->is_in_doubt = doubts_outsiders(waiter, &selection->outsiders);
    return waiter->is_in_doubt || (selection->attempt.met && request->confirms_picks &&
                                   waiter->has_old_sample && can_be_sampled(selection));
}

accel_status ax_waiter_look_again(ax_waiter *waiter, const accel_selection *selection,
                                  accel_inventory **inventory)
{
    const char *why = selection->explanation;
    if (!waiter->has_old_sample) {
        if (waiter->options->wait_ms && why && gives_up(waiter, why))
            return ax_fail(ACCEL_ERROR_BUSY, "%s", why);
        nap(smaller(TICK_US, waiter->doubt_ends_us - ax_now_us()));
    }
    return refresh(waiter, inventory, true);
}

bool ax_waiter_await_keeper(ax_waiter *waiter, const accel_selection *selection)
{
    bool may_end_soon = false;
    for (size_t i = 0; i < selection->inventory->device_count; i++) {
        const ax_match *match = &selection->attempt.matches[i];
        may_end_soon |= match->occupancy.blocker && match->occupancy.may_end_soon;
    }
    if (!may_end_soon)
        return false;
    int64_t now_us = ax_now_us();
    if (!waiter->keeper_awaited_us)
        waiter->keeper_awaited_us = now_us;
    if (now_us - waiter->keeper_awaited_us >= KEEPER_PATIENCE_US)
        return false;
    nap(BLIND_TICK_US + (now_us - waiter->keeper_awaited_us) / 2);
    return true;
}

accel_status ax_waiter_stand_at_gate(ax_waiter *waiter, const accel_context *context)
{
    int64_t now_us = ax_now_us();
    if (!waiter->gate_shut_since_us)
        waiter->gate_shut_since_us = now_us;
    int64_t shut_us = now_us - waiter->gate_shut_since_us;
    if (shut_us >= TICK_US) {
        ax_arena arena = {0};
        ax_set_error("another process has locked the directory %s and does not let go. It may have "
                     "been stopped; lslocks names it.",
                     context->options.lock_dir);
        const char *why = ax_copy(&arena, accel_last_error());
        bool over =
            (shut_us >= GATE_PATIENCE_US && now_us >= waiter->deadline_us) || gives_up(waiter, why);
        ax_set_error("%s", why);
        ax_arena_free(&arena);
        if (over)
            return ACCEL_ERROR_BUSY;
    }
    nap(smaller(GATE_PAUSE_US + shut_us / 2, BLIND_TICK_US));
    return ACCEL_OK;
}
