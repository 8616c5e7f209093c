/* Who holds and who awaits each card, as far as it has been read, and what that means for one
 * requester. Reading takes no lock and changes nothing. */
#ifndef AX_BOARD_H
#define AX_BOARD_H

#include "lease/directory.h"

/* Who is asking, and for what. */
typedef struct ax_requester {
    accel_lease_mode mode;
    uint64_t token;
    int64_t since_us;          /* its place among the waiters */
    const uint64_t *ancestors; /* the leases that it runs under, outermost first */
    size_t ancestor_count;
} ax_requester;

/* A listing's requester, who wants no lease. */
ax_requester ax_requester_of(ax_arena *arena, const accel_context *context);

static inline uint64_t ax_requester_parent(const ax_requester *requester)
{
    return requester->ancestor_count ? requester->ancestors[requester->ancestor_count - 1] : 0;
}

/* The slots of one card that count. Of the waiters, only those are kept that are in the way. */
typedef struct ax_card {
    const char *name;
    const ax_slot **slots;
    size_t count;
    uint32_t ahead; /* about how many waiters are in the way */
    int error;      /* if not 0, there may be more slots than were seen */
    bool is_vacant; /* no slot at all is locked */
} ax_card;

/* What the leases on a device mean for a requester. */
typedef struct ax_occupancy {
    const ax_slot *blocker; /* a holder or an earlier waiter that rules the device out, if any */
    const ax_slot *sharer;  /* any holder but this process and those that it runs under */
    uint32_t lease_count;   /* with this process's own */
    uint32_t ahead;         /* the card's, if a waiter is in the way of this device */
} ax_occupancy;

/* Reads the open file of a card. */
ax_card ax_card_read(ax_arena *arena, int fd, int64_t file_bytes, const ax_requester *requester);

ax_occupancy ax_card_occupancy(const ax_card *card, const char *id, const ax_requester *requester);

/* Whether a slot is about this device, its card or a part of it. */
bool ax_slot_touches(const ax_slot *slot, const char *id);
bool ax_slot_is_waiter(const ax_slot *slot);
bool ax_slot_is_fresh_waiter(const ax_slot *slot, int64_t now_us);

/* A whole card's devices share one reading, which is made on first need. */
typedef struct ax_board {
    ax_arena *arena;
    const ax_requester *requester;
    int directory; /* -1 for a board that shows no leases */
    int shortage;  /* the errno, if leases went unseen for want of memory or descriptors */
    const ax_card **cards;
    size_t card_count;
} ax_board;

ax_board ax_board_open(ax_arena *arena, const accel_context *context,
                       const ax_requester *requester);
void ax_board_close(ax_board *board);

/* Never NULL. */
const ax_card *ax_board_card(ax_board *board, const accel_device_info *info);
ax_occupancy ax_board_occupancy(ax_board *board, const accel_device_info *info);

/* The CPU is never leased. */
static inline bool ax_is_leasable(const accel_device_info *info)
{
    return info->kind != ACCEL_KIND_CPU;
}

#define AX_LEASED_REMEDY "Choose another device, or wait for it as accel-run --wait does."

/* The holder's command, safe to print. */
const char *ax_slot_command(ax_arena *arena, const ax_slot *slot);

/* "leased by pid 7 (train)", and the like. */
const char *ax_describe_slot(ax_arena *arena, const ax_slot *slot);

#endif
