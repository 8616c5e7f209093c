#include "lease/waiter.h"

#include "base/error.h"
#include "os/system.h"

enum {
    TICK_US = 100 * 1000,
    BLIND_TICK_US = 5 * 1000, /* with no watch to wake us */
    /* When a holder dies, the kernel wakes the watchers just before it drops the locks. */
    SECOND_LOOK_US = 2 * 1000,
    /* Every release wakes every waiter, which is of no use to those far back. So each first naps
     * for about as long as it would take those ahead to be served. */
    NAP_PER_WAITER_US = 1000,
    SAMPLE_PERIOD_US = 1000 * 1000,
    RESCAN_PERIOD_US = 10 * 1000 * 1000,
    /* The gate is held for microseconds, unless its holder was stopped at that very moment. */
    GATE_PATIENCE_US = 5 * 1000 * 1000,
    GATE_PAUSE_US = 50,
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
    waiter->has_slept = false;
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
        const ax_judgement *j = &unmet->attempt.judgements[i];
        bool lasting = j->verdict == AX_NOT_NOW || (j->verdict == AX_TAKEN && j->fault);
        if (ax_is_hopeful(j, request) && ax_is_leasable(&j->entry->info) &&
            (!lasting || j->standing.lease_count))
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
        if (unmet->attempt.judgements[i].verdict == AX_TAKEN && unmet->attempt.judgements[i].fault)
            return true;
    return false;
}

static int64_t waiters_ahead(const accel_selection *unmet, const ax_request *request)
{
    int64_t fewest = AX_MAX_SLOTS;
    for (size_t i = 0; i < unmet->inventory->device_count; i++)
        if (ax_is_hopeful(&unmet->attempt.judgements[i], request))
            fewest = smaller(fewest, unmet->attempt.judgements[i].standing.ahead);
    return fewest;
}

static void nap(int64_t pause_us)
{
    if (pause_us > 0)
        ax_watch_wait(&(ax_watch){-1, -1}, pause_us);
}

static accel_status refresh(accel_inventory **inventory, ax_plan plan)
{
    ax_arena arena = {0};
    accel_inventory *earlier = *inventory;
    ax_plan *plans = ax_alloc(&arena, earlier->backend_count, sizeof *plans);
    for (size_t i = 0; plans && i < earlier->backend_count; i++)
        plans[i] = plan;
    accel_status status =
        plans ? ax_inventory_rebuild(earlier, ACCEL_INVENTORY_TELEMETRY, plans, inventory)
              : ax_fail_memory();
    if (status == ACCEL_OK)
        accel_inventory_release(earlier);
    ax_arena_free(&arena);
    return status;
}

static bool gives_up(ax_waiter *waiter, const char *why)
{
    const accel_acquire_options *options = waiter->options;
    waiter->given_up = options->waiting && options->waiting(options->waiting_user, why);
    return waiter->given_up;
}

accel_status ax_waiter_sleep(ax_waiter *waiter, const accel_selection *unmet,
                             const ax_request *request, accel_inventory **inventory)
{
    waiter->gate_shut_since_us = 0;
    if (ax_now_us() >= waiter->deadline_us || gives_up(waiter, unmet->explanation))
        return ax_fail(ACCEL_ERROR_BUSY, "%s", unmet->explanation);
    if (!waiter->has_slept) { /* a lease may have ended before the watch began, so look again */
        waiter->has_slept = true;
        waiter->watch = ax_watch_start(unmet->inventory->scan.context->options.lock_dir);
        return ACCEL_OK;
    }
    int64_t ahead = waiters_ahead(unmet, request);
    int64_t pause_us = waiter->was_woken && !ahead ? SECOND_LOOK_US
                       : waiter->watch.fd < 0      ? BLIND_TICK_US
                                                   : TICK_US;
    pause_us = smaller(pause_us, waiter->deadline_us - ax_now_us());
    int64_t nap_us = ahead ? smaller((ahead - 1) * NAP_PER_WAITER_US, pause_us) : 0;
    nap(nap_us);
    waiter->was_woken = pause_us > 0 && ax_watch_wait(&waiter->watch, pause_us - nap_us);

    bool samples = needs_samples(unmet);
    int64_t age_us = ax_now_us() - waiter->refreshed_us;
    if (samples ? !waiter->was_woken && age_us < SAMPLE_PERIOD_US : age_us < RESCAN_PERIOD_US)
        return ACCEL_OK;
    accel_status status =
        refresh(inventory, samples && request->may_probe ? AX_PLAN_SAMPLE : AX_PLAN_KEEP);
    waiter->refreshed_us = ax_now_us();
    return status;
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
