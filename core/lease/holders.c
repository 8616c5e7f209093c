/* Leases as a listing shows them. */
#include "inventory.h"
#include "os/system.h"
#include "scan/entry.h"

static const char *command_of(ax_arena *arena, const ax_slot *slot)
{
    return ax_escaped(arena, slot->command, AX_MAX_FIELD_BYTES);
}

static const char *user_of(ax_arena *arena, const ax_slot *slot)
{
    return ax_escaped(arena, ax_user_label(arena, slot->uid), AX_MAX_FIELD_BYTES);
}

/* It names no user, since a waiter has it written at every look, and finding a name can be slow. */
const char *ax_describe_slot(ax_arena *arena, const ax_slot *slot)
{
    if (slot->pid <= 0)
        return "leased by a process whose record was overwritten";
    const char *command = command_of(arena, slot);
    const char *verb = ax_slot_is_waiter(slot)        ? "kept for the earlier waiter"
                       : slot->role == AX_ROLE_SHARED ? "in shared use by"
                                                      : "leased by";
    return ax_format(arena, "%s pid %d (%s)", verb, slot->pid, command ? command : "?");
}

/* A process that both leases and uses a device, or leases it twice, is one holder. */
static accel_holder *holder_for(ax_arena *arena, accel_device_info *info, const ax_slot *slot)
{
    const char *command = command_of(arena, slot);
    for (size_t i = 0; i < info->holder_count; i++) {
        const accel_holder *known = info->holders[i];
        if (known->pid == slot->pid &&
            (known->lease == ACCEL_LEASE_NONE || ax_equal(known->command, command)))
            return (accel_holder *)known;
    }
    accel_holder *holder = ax_alloc(arena, 1, sizeof *holder);
    if (!holder || info->holder_count >= AX_MAX_LIST_ITEMS)
        return NULL;
    *holder = ax_plain_holder(slot->pid, ACCEL_UNKNOWN);
    AX_APPEND(arena, info->holders, info->holder_count, holder);
    return holder;
}

static void add_holder(ax_arena *arena, accel_device_info *info, const ax_slot *slot)
{
    accel_holder *holder = slot->pid > 0 ? holder_for(arena, info, slot) : NULL;
    if (!holder || holder->lease == ACCEL_LEASE_EXCLUSIVE)
        return;
    holder->lease = slot->role == AX_ROLE_SHARED ? ACCEL_LEASE_SHARED : ACCEL_LEASE_EXCLUSIVE;
    holder->since_ms = slot->since_us < 0 ? ACCEL_UNKNOWN : slot->since_us / 1000;
    holder->user = user_of(arena, slot);
    holder->command = command_of(arena, slot);
}

void ax_show_leases(accel_inventory *inventory)
{
    ax_arena *arena = &inventory->scan.arena;
    if (!inventory->device_count || !ax_is_leasable(&inventory->devices[0]->info))
        return;
    ax_asker asker = ax_asker_of(arena, inventory->scan.context);
    ax_board board = ax_board_open(arena, inventory->scan.context, &asker);
    for (size_t i = 0; board.directory >= 0 && i < inventory->device_count; i++) {
        ax_entry *entry = (ax_entry *)inventory->devices[i];
        const ax_card *card = ax_board_card(&board, &entry->info);
        if (!card->count)
            continue;
        if (!inventory->standings)
            inventory->standings = ax_alloc(arena, inventory->device_count, sizeof(ax_standing));
        if (!inventory->standings)
            break;
        inventory->standings[i] = ax_card_standing(card, entry->info.id, &asker);
        for (size_t s = 0; s < card->count; s++)
            if (ax_slot_touches(card->slots[s], entry->info.id))
                add_holder(arena, &entry->info, card->slots[s]);
        const ax_slot *blocker = inventory->standings[i].blocker;
        if (blocker)
            ax_add_fault(&entry->info, ACCEL_STATE_BUSY, "leased", ax_describe_slot(arena, blocker),
                         AX_LEASED_REMEDY);
    }
    ax_heed(&inventory->scan, board.shortage);
    ax_board_close(&board);
}
