#include "lease/queue.h"

#include "os/system.h"

static bool is_due(const ax_claim *place, int64_t now_us)
{
    int64_t age_us = now_us - place->slot.alive_us;
    return age_us < 0 || age_us >= AX_WAITER_LIFE_US / 10;
}

static void show_life(ax_claim *place, int64_t now_us)
{
    if (!is_due(place, now_us))
        return;
    place->slot.alive_us = now_us;
    ax_claim_store(place, &place->slot);
}

static ax_claim *take_place(ax_queue *queue, const char *id, int64_t now_us)
{
    for (size_t i = 0; i < queue->count; i++) {
        ax_claim *claim = queue->places[i].claim;
        if (claim && ax_equal(queue->places[i].id, id)) {
            /* A place whose file was removed is taken anew, with the time of the first. */
            if (is_due(claim, now_us) && ax_claim_is_lost(claim))
                return NULL;
            queue->places[i].claim = NULL;
            return claim;
        }
    }
    return NULL;
}

int ax_queue_update(ax_queue *queue, ax_transaction *wanted)
{
    ax_queue next = {.count = wanted->count};
    next.places = ax_alloc(&next.arena, next.count, sizeof *next.places);
    if (!next.places)
        return ENOMEM;
    /* The places that are missing gather at the end. */
    size_t kept = 0;
    size_t missing = 0;
    int64_t now_us = ax_wall_clock_us();
    for (size_t i = 0; i < wanted->count; i++) {
        ax_bid place = {.id = ax_copy(&next.arena, wanted->bids[i].id)};
        place.claim = take_place(queue, place.id, now_us);
        if (place.claim)
            show_life(place.claim, now_us);
        next.places[place.claim ? kept++ : next.count - ++missing] = place;
    }
    ax_queue_leave(queue);
    *queue = next;
    ax_transaction joining = *wanted;
    joining.to_queue = true;
    joining.bids = queue->places + kept;
    joining.count = missing;
    int error = queue->arena.failed ? ENOMEM : ax_transact(&joining);
    wanted->failed_file = joining.failed_file;
    wanted->spoilt_id = joining.spoilt_id;
    return error;
}

void ax_queue_leave(ax_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++) {
        ax_claim *place = queue->places[i].claim;
        if (place) { /* so that readers need not ask the kernel about this slot */
            place->slot.alive_us = 0;
            ax_claim_store(place, &place->slot);
        }
        ax_claim_release(place);
    }
    ax_arena_free(&queue->arena);
    *queue = (ax_queue){0};
}
