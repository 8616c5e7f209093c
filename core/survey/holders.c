/* Leases as a listing shows them. */
#include "host/entry.h"
#include "os/system.h"
#include "survey/survey.h"

enum {
    MAX_PROCESSES_SHOWN = 256 /* of one job */
};

static const char *user_of(ax_arena *arena, const ax_slot *slot)
{
    return ax_escaped(arena, ax_user_label(arena, slot->uid), AX_MAX_FIELD_BYTES);
}

/* A process that both leases and uses a device, or leases it twice, is one holder. */
static accel_holder *holder_for(ax_arena *arena, accel_device_info *info, const ax_slot *slot)
{
    const char *command = ax_slot_command(arena, slot);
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
    holder->command = ax_slot_command(arena, slot);
}

/* The processes of the job that was last looked for, which its other cards have too. */
typedef struct job {
    uint64_t token;
    int count;
    ax_process processes[MAX_PROCESSES_SHOWN];
} job;

/* While a job's command lives it stands for the job. Otherwise all that can be found are named. */
static void add_holders(ax_arena *arena, accel_device_info *info, const ax_slot *slot, job *last)
{
    bool is_pinned = slot->life == AX_LIFE_PINNED;
    bool is_sought = is_pinned || slot->life == AX_LIFE_SURVIVORS;
    if (is_sought && last->token != slot->token) {
        last->token = slot->token;
        arena->failed |=
            ax_job_find(slot->token, last->processes, MAX_PROCESSES_SHOWN, &last->count) == ENOMEM;
    }
    for (int i = 0; is_sought && i < last->count; i++) {
        ax_slot named = *slot;
        ax_slot_name_survivor(&named, &last->processes[i]);
        if (!is_pinned || ax_process_user_id(named.pid, &named.uid))
            add_holder(arena, info, &named);
    }
    if (!is_sought || !last->count)
        add_holder(arena, info, slot);
}

static void add_unknown_fault(const ax_board *board, const accel_device_info *info,
                              const ax_card *card)
{
    accel_reason problem =
        ax_lock_dir_problem(board->arena, board->anchors.context,
                            board->directory < 0 ? NULL : card->name, card->error);
    ax_add_fault(info, ACCEL_STATE_UNKNOWN, AX_LEASES_UNKNOWN,
                 ax_format(board->arena, "its leases are unknown, because %s", problem.message),
                 problem.remedy);
}

static bool has_probed(const accel_inventory *inventory)
{
    for (size_t i = 0; i < inventory->backend_count; i++)
        if (inventory->backends[i].probe_planned)
            return true;
    return false;
}

void ax_show_leases(accel_inventory *inventory)
{
    ax_arena *arena = &inventory->scan.arena;
    if (!inventory->device_count || !ax_is_leasable(&inventory->devices[0]->info))
        return;
    ax_requester requester = ax_requester_of(arena, inventory->scan.context);
    ax_board board = ax_board_open(arena, inventory->scan.context, &requester);
    board.anchors.skips_nodes = !has_probed(inventory); /* a scan opens no device */
    job last = {0};
    for (size_t i = 0; i < inventory->device_count; i++) {
        ax_entry *entry = (ax_entry *)inventory->devices[i];
        const ax_card *card = ax_board_card(&board, &entry->info);
        if (!card->count && !card->error)
            continue;
        if (!inventory->occupancies)
            inventory->occupancies = ax_alloc(arena, inventory->device_count, sizeof(ax_occupancy));
        if (!inventory->occupancies)
            break;
        inventory->occupancies[i] = ax_card_occupancy(card, entry->info.id, &requester);
        for (size_t s = 0; s < card->count; s++)
            if (ax_slot_touches(card->slots[s], entry->info.id))
                add_holders(arena, &entry->info, card->slots[s], &last);
        const ax_slot *blocker = inventory->occupancies[i].blocker;
        if (blocker)
            ax_add_fault(&entry->info, ACCEL_STATE_BUSY, "leased", ax_describe_slot(arena, blocker),
                         AX_LEASED_REMEDY);
        if (card->is_lost)
            ax_add_fault(&entry->info, ax_lost_by_holder.state, ax_lost_by_holder.code,
                         ax_lost_by_holder.message, ax_lost_by_holder.remedy);
        if (card->error)
            add_unknown_fault(&board, &entry->info, card);
    }
    ax_note_shortage(&inventory->scan, board.shortage);
    ax_board_close(&board);
}
