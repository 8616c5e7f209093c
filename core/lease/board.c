#include "lease/board.h"

#include "host/entry.h"
#include "lease/registry.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>

/* A lock whose slot was wiped, or has a role that we do not know, could be anything. */
static const ax_slot unknown_holder = {.role = AX_ROLE_EXCLUSIVE, .pid = ACCEL_UNKNOWN};

ax_requester ax_requester_of(ax_arena *arena, const accel_context *context)
{
    ax_requester requester = {.mode = ACCEL_LEASE_NONE};
    const char *value = ax_context_setting(context, AX_LEASE_VARIABLE);
    size_t count = 0;
    const char **words = value ? ax_split(arena, value, ",", &count) : NULL;
    uint64_t *tokens = count ? ax_alloc(arena, count, sizeof *tokens) : NULL;
    for (size_t i = 0; tokens && i < count; i++) {
        char *end;
        tokens[requester.ancestor_count] = strtoull(words[i], &end, 16);
        requester.ancestor_count += !*end && tokens[requester.ancestor_count];
    }
    requester.ancestors = tokens;
    return requester;
}

bool ax_slot_is_waiter(const ax_slot *slot)
{
    return slot->role == AX_ROLE_AWAITS_SHARED || slot->role == AX_ROLE_AWAITS_EXCLUSIVE;
}

bool ax_slot_is_fresh_waiter(const ax_slot *slot, int64_t now_us)
{
    return ax_slot_is_waiter(slot) && slot->alive_us > now_us - AX_WAITER_LIFE_US &&
           slot->alive_us < now_us + AX_WAITER_LIFE_US;
}

bool ax_slot_touches(const ax_slot *slot, const char *id)
{
    const char *partition = ax_partition_of(id);
    return !*partition || !*slot->partition ||
           strncmp(partition, slot->partition, sizeof slot->partition - 1) == 0;
}

/* Requests made under a lease queue only among themselves, and a process that holds a lease does
 * not queue at all: the waiter may be waiting for that very lease to end. */
static bool waits_ahead(const ax_slot *waiter, const ax_requester *requester, int64_t now_us)
{
    bool rivals =
        requester->mode == ACCEL_LEASE_EXCLUSIVE ||
        (requester->mode == ACCEL_LEASE_SHARED && waiter->role == AX_ROLE_AWAITS_EXCLUSIVE);
    bool earlier = waiter->since_us < requester->since_us ||
                   (waiter->since_us == requester->since_us && waiter->token < requester->token);
    return rivals && earlier && ax_slot_is_fresh_waiter(waiter, now_us) &&
           waiter->parent == ax_requester_parent(requester);
}

/* One waiter in the way is enough, so the others need not be asked after. */
static bool is_covered(const ax_card *card, const ax_slot *waiter)
{
    for (size_t i = 0; i < card->count; i++)
        if (ax_slot_is_waiter(card->slots[i]) &&
            ax_equal(card->slots[i]->partition, waiter->partition))
            return true;
    return false;
}

/* A command's lease is dropped by another process, a moment after the command has ended. The next
 * command of a script must not find the device busy in that moment. */
static bool has_ended(const ax_slot *slot)
{
    return slot->pid_namespace && ax_process_is_gone(slot->pid) &&
           slot->pid_namespace == ax_pid_namespace();
}

ax_card ax_card_read(ax_arena *arena, int fd, int64_t file_bytes, const ax_requester *requester)
{
    ax_card card = {0};
    card.is_vacant = !ax_range_is_locked(fd, ax_slot_offset(0), 0, &card.error);
    if (card.is_vacant)
        return card;
    int64_t count = file_bytes / AX_SLOT_BYTES - 1;
    count = count < 0 ? 0 : count > AX_MAX_SLOTS ? AX_MAX_SLOTS : count;
    ax_slot *slots = ax_alloc(arena, (size_t)count + 1, sizeof *slots);
    card.error =
        slots ? ax_read_at(fd, slots, (size_t)count * sizeof *slots, ax_slot_offset(0)) : ENOMEM;
    if (card.error)
        return card;
    int64_t now_us = ax_wall_clock_us();
    bool queues = requester->mode != ACCEL_LEASE_NONE && !ax_registry_holds_any();
    for (int64_t i = 0; i < count; i++) {
        ax_slot *slot = &slots[i];
        slot->partition[sizeof slot->partition - 1] = '\0';
        slot->command[sizeof slot->command - 1] = '\0';
        bool is_ahead = queues && waits_ahead(slot, requester, now_us);
        card.ahead += is_ahead;
        if (ax_slot_is_waiter(slot) && (!is_ahead || is_covered(&card, slot)))
            continue;
        if (!ax_range_is_locked(fd, ax_slot_offset(i), AX_SLOT_BYTES, &card.error) ||
            has_ended(slot))
            continue;
        bool known = slot->role >= AX_ROLE_SHARED && slot->role <= AX_ROLE_AWAITS_EXCLUSIVE;
        AX_APPEND(arena, card.slots, card.count, known ? slot : &unknown_holder);
    }
    /* A slot is written before it is locked, so only a file that was cut has locks past its end. */
    if (ax_range_is_locked(fd, ax_slot_offset(count), 0, &card.error) &&
        !ax_has_grown(fd, file_bytes))
        AX_APPEND(arena, card.slots, card.count, &unknown_holder);
    return card;
}

static bool is_ancestor(const ax_requester *requester, uint64_t token)
{
    for (size_t i = 0; i < requester->ancestor_count; i++)
        if (requester->ancestors[i] == token)
            return true;
    return false;
}

/* Within one process, only two exclusive leases are in each other's way. */
ax_occupancy ax_card_occupancy(const ax_card *card, const char *id, const ax_requester *requester)
{
    ax_occupancy occupancy = {0};
    for (size_t i = 0; i < card->count; i++) {
        const ax_slot *slot = card->slots[i];
        if (!ax_slot_touches(slot, id))
            continue;
        if (ax_slot_is_waiter(slot)) {
            occupancy.blocker = occupancy.blocker ? occupancy.blocker : slot;
            occupancy.ahead = card->ahead;
            continue;
        }
        bool own = ax_registry_holds(slot->token);
        if (!own && is_ancestor(requester, slot->token))
            continue;
        int exclusives =
            (slot->role == AX_ROLE_EXCLUSIVE) + (requester->mode == ACCEL_LEASE_EXCLUSIVE);
        occupancy.lease_count++;
        if (!own)
            occupancy.sharer = slot;
        if (exclusives > own)
            occupancy.blocker = slot;
    }
    return occupancy;
}

static int note_shortage(ax_board *board, int error)
{
    if (ax_is_shortage(error))
        board->shortage = error;
    return error;
}

ax_board ax_board_open(ax_arena *arena, const accel_context *context, const ax_requester *requester)
{
    ax_board board = {.arena = arena, .requester = requester};
    note_shortage(&board, ax_open_lock_dir(context, &board.directory));
    return board;
}

void ax_board_close(ax_board *board)
{
    ax_close(board->directory);
    board->directory = -1;
}

const ax_card *ax_board_card(ax_board *board, const accel_device_info *info)
{
    static const ax_card empty = {0};
    if (board->directory < 0 || !ax_is_leasable(info))
        return &empty;
    const char *name = ax_card_name(board->arena, info->id);
    for (size_t i = board->card_count; i--;)
        if (ax_equal(board->cards[i]->name, name))
            return board->cards[i];
    ax_card *card = ax_alloc(board->arena, 1, sizeof *card);
    if (!card)
        return &empty;
    int fd;
    int64_t bytes;
    if (note_shortage(board, ax_lock_file_open(board->directory, name, false, &fd, &bytes)) == 0) {
        *card = ax_card_read(board->arena, fd, bytes, board->requester);
        /* Locks in a file that is not of our layout say nothing that we could show. */
        if (note_shortage(board, card->error) ||
            (card->count && note_shortage(board, ax_check_header(fd, bytes))))
            card->count = 0;
        ax_close(fd);
    }
    card->name = name;
    AX_APPEND(board->arena, board->cards, board->card_count, card);
    return card;
}

ax_occupancy ax_board_occupancy(ax_board *board, const accel_device_info *info)
{
    return ax_card_occupancy(ax_board_card(board, info), info->id, board->requester);
}

const char *ax_slot_command(ax_arena *arena, const ax_slot *slot)
{
    return ax_escaped(arena, slot->command, AX_MAX_FIELD_BYTES);
}

/* It names no user, since a waiter has it written at every look, and finding a name can be slow. */
const char *ax_describe_slot(ax_arena *arena, const ax_slot *slot)
{
    if (slot->pid <= 0)
        return "leased by a process whose record was overwritten";
    const char *command = ax_slot_command(arena, slot);
    const char *verb = ax_slot_is_waiter(slot)        ? "kept for the earlier waiter"
                       : slot->role == AX_ROLE_SHARED ? "in shared use by"
                                                      : "leased by";
    return ax_format(arena, "%s pid %d (%s)", verb, slot->pid, command ? command : "?");
}
