/* Use without a lease, as a listing shows it. */
#include "lease/outsiders.h"

#include "host/entry.h"
#include "survey/survey.h"

void ax_show_outsiders(accel_inventory *inventory)
{
    ax_arena *arena = &inventory->scan.arena;
    const accel_context *context = inventory->scan.context;
    ax_requester requester = {.mode = ACCEL_LEASE_NONE};
    ax_board board = {.directory = -1};
    for (size_t i = 0; i < inventory->device_count; i++) {
        accel_device_info *info = &((ax_entry *)inventory->devices[i])->info;
        /* A lease can only account for use, so most cards' files need not be read again. */
        if (!ax_find_outsiders(arena, context, info, &(ax_card){0}).description)
            continue;
        if (!board.arena)
            board = ax_board_open(arena, context, &requester);
        ax_outsiders found = ax_find_outsiders(arena, context, info, ax_board_card(&board, info));
        info->outside_use = found.description;
        for (size_t h = 0; h < found.holder_count; h++)
            ((accel_holder *)found.holders[h])->outsider = 1;
    }
    ax_note_shortage(&inventory->scan, board.shortage);
    if (board.arena)
        ax_board_close(&board);
}
