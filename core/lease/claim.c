#include "lease/claim.h"

#include "os/system.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLOTS_PER_READ = 32
};

static const char header[AX_SLOT_BYTES] = AX_LEASE_HEADER;

void ax_claim_release(ax_claim *claim)
{
    for (ax_claim *next; claim; claim = next) {
        next = claim->next;
        /* Closing wakes the waiters, and the kernel does that before it drops the file's locks. */
        if (claim->guard.fd >= 0)
            ax_unlock_all(claim->guard.fd);
        ax_guard_close(&claim->guard);
        ax_close(claim->spent_watch);
        free(claim);
    }
}

accel_lease_mode ax_claim_mode(const ax_claim *claim)
{
    if (!claim || claim->guard.fd < 0)
        return ACCEL_LEASE_NONE;
    return claim->slot.role == AX_ROLE_SHARED ? ACCEL_LEASE_SHARED : ACCEL_LEASE_EXCLUSIVE;
}

void ax_claim_store(const ax_claim *claim, const ax_slot *slot)
{
    ax_write_at(claim->guard.fd, slot, sizeof *slot, ax_slot_offset(claim->position));
}

static int open_gate(const accel_context *context, ax_guard *gate)
{
    int fd;
    ax_guard_begin();
    int error = ax_open_lock_dir(context, &fd);
    ax_guard_end(gate, fd);
    return error;
}

static int open_file(int directory, const char *name, ax_claim *claim, int64_t *out_bytes)
{
    int fd;
    ax_guard_begin();
    int error = ax_lock_file_open(directory, name, true, &fd, out_bytes);
    ax_guard_end(&claim->guard, fd);
    return error;
}

/* Opens a bid's file, and checks that the reasons for choosing its device still hold. */
static int prepare(ax_transaction *t, int directory, ax_bid *bid)
{
    ax_claim *claim = bid->claim = malloc(sizeof *claim);
    if (!claim)
        return ENOMEM;
    *claim = (ax_claim){.guard.fd = -1, .spent_watch = -1};
    const char *name = t->failed_file = ax_card_name(t->arena, bid->id);
    int64_t bytes = 0;
    int error = open_file(directory, name, claim, &bytes);
    if (error == ENOENT && !(error = ax_lock_file_make(directory, name, header, sizeof header)))
        error = open_file(directory, name, claim, &bytes);
    if (!error)
        error = bytes ? ax_check_header(claim->guard.fd, bytes)
                      : ax_write_at(claim->guard.fd, header, sizeof header, 0);
    if (error || t->to_queue)
        return error;
    ax_card card =
        ax_card_read(t->arena, claim->guard.fd, bytes ? bytes : AX_SLOT_BYTES, t->requester);
    bid->is_vacant = card.is_vacant;
    ax_occupancy now = ax_card_occupancy(&card, bid->id, t->requester);
    if (t->arena->failed || card.error)
        return card.error ? card.error : ENOMEM;
    return now.blocker || now.lease_count > bid->expected.lease_count ||
                   (now.sharer && !bid->expected.sharer)
               ? AX_ECHANGED
               : 0;
}

/* Asking the kernel about each slot of a long queue would be slow, so those that look taken are
 * passed over. */
static int find_free_slot(int fd, int64_t now_us, int64_t *out_position)
{
    int error = 0;
    *out_position = 0;
    if (!ax_range_is_locked(fd, ax_slot_offset(0), AX_SLOT_BYTES, &error))
        return error;
    for (int64_t first = 0; first < AX_MAX_SLOTS; first += SLOTS_PER_READ) {
        ax_slot slots[SLOTS_PER_READ] = {0};
        ax_read_at(fd, slots, sizeof slots, ax_slot_offset(first));
        for (int64_t i = 0; i < SLOTS_PER_READ; i++) {
            *out_position = first + i;
            if (!ax_slot_is_fresh_waiter(&slots[i], now_us) &&
                !ax_range_is_locked(fd, ax_slot_offset(first + i), AX_SLOT_BYTES, &error))
                return error;
        }
    }
    return AX_ECROWDED;
}

static int take_slot(ax_transaction *t, const ax_bid *bid, const ax_slot *common, bool is_vacant)
{
    ax_claim *claim = bid->claim;
    int fd = claim->guard.fd;
    t->failed_file = ax_card_name(t->arena, bid->id);
    int error = is_vacant ? 0 : find_free_slot(fd, ax_wall_clock_us(), &claim->position);
    if (error)
        return error;
    claim->slot = *common;
    strncat(claim->slot.partition, ax_partition_of(bid->id), sizeof claim->slot.partition - 1);
    int64_t offset = ax_slot_offset(claim->position);
    error = ax_write_at(fd, &claim->slot, sizeof claim->slot, offset);
    if (!error && !t->to_queue)
        ax_guard_set_token(&claim->guard, common->token);
    return error ? error : ax_range_lock(fd, offset, AX_SLOT_BYTES);
}

static ax_slot slot_for(const ax_transaction *t)
{
    bool shared = t->requester->mode == ACCEL_LEASE_SHARED;
    int64_t now_us = ax_wall_clock_us();
    ax_slot slot = {
        .token = t->requester->token,
        .parent = ax_requester_parent(t->requester),
        .since_us = now_us,
        .pid = ax_process_id(),
        .uid = ax_user_id(),
        .role = shared ? AX_ROLE_SHARED : AX_ROLE_EXCLUSIVE,
    };
    if (t->to_queue) {
        slot.since_us = t->requester->since_us;
        slot.alive_us = now_us;
        slot.role = shared ? AX_ROLE_AWAITS_SHARED : AX_ROLE_AWAITS_EXCLUSIVE;
    }
    strncat(slot.command, ax_program_name(), sizeof slot.command - 1);
    return slot;
}

static int claim_all(ax_transaction *t, int directory)
{
    int error = 0;
    bool may_share_files = false; /* then a file is vacant only until the first of them is taken */
    for (size_t i = 0; i < t->count && !error; i++) {
        error = prepare(t, directory, &t->bids[i]);
        may_share_files |= *ax_partition_of(t->bids[i].id) != '\0';
    }
    ax_slot common = slot_for(t);
    for (size_t i = 0; i < t->count && !error; i++)
        error = take_slot(t, &t->bids[i], &common, t->bids[i].is_vacant && !may_share_files);
    for (size_t i = 0; i < t->count && error; i++) {
        ax_claim_release(t->bids[i].claim);
        t->bids[i].claim = NULL;
    }
    return error;
}

int ax_gate_take(const accel_context *context, ax_guard *out_gate)
{
    int error = open_gate(context, out_gate);
    if (error == ENOENT && !(error = ax_make_lock_dir(context)))
        error = open_gate(context, out_gate);
    if (!error && (error = ax_lock_dir_take(out_gate->fd)))
        ax_guard_close(out_gate);
    return error;
}

void ax_gate_drop(ax_guard *gate)
{
    if (gate->fd >= 0)
        ax_lock_dir_drop(gate->fd);
    ax_guard_close(gate);
}

int ax_transact(ax_transaction *transaction)
{
    if (!transaction->count)
        return 0;
    if (transaction->gate)
        return claim_all(transaction, transaction->gate->fd);
    ax_guard gate;
    int error = ax_gate_take(transaction->context, &gate);
    if (!error)
        error = claim_all(transaction, gate.fd);
    ax_gate_drop(&gate);
    return error;
}
