#include "lease/anchor.h"

#include "os/job.h"
#include "os/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Containers see the host's inode here if they have its network, or its /sys bound in. */
#define KERNEL_ANCHOR "/sys/devices"

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* A pin's offset, from its lowest bit up: the tag, the mode, the partition and the card's key. */
enum {
    EXCLUSIVE_SHIFT = AX_TAG_BITS,
    PARTITION_SHIFT = EXCLUSIVE_SHIFT + 1,
    PARTITION_CODES = 1024,
    KEY_SHIFT = PARTITION_SHIFT + 10,
    KEY_COUNT = (1 << 24) - 1, /* so that the last card's range has an end */
    /* Partitions such as /3 count from 1, and those such as /3.1 from here. */
    FIRST_PAIR = 512,
    PAIR_MINORS = 16,
};

static uint64_t hash(uint64_t seed, const char *text)
{
    for (; *text && *text != '/'; text++)
        seed = (seed ^ (unsigned char)*text) * FNV_PRIME;
    return seed;
}

static int64_t first_offset(const ax_anchor *anchor, const char *id)
{
    return (int64_t)(hash(anchor->seed, id) % KEY_COUNT) << KEY_SHIFT;
}

static void name_partition(int64_t code, char *name, size_t capacity)
{
    int pair = (int)code - FIRST_PAIR;
    if (pair >= 0)
        snprintf(name, capacity, "/%d.%d", pair / PAIR_MINORS, pair % PAIR_MINORS);
    else if (code)
        snprintf(name, capacity, "/%d", (int)code - 1);
}

/* A partition that has no code stands for the whole card. */
static int64_t partition_code(const char *partition)
{
    if (!*partition)
        return 0;
    char *end;
    int64_t major = strtol(partition + 1, &end, 10) % PARTITION_CODES;
    int64_t code =
        *end == '.' ? FIRST_PAIR + major * PAIR_MINORS + strtol(end + 1, NULL, 10) % PARTITION_CODES
                    : major + 1;
    char name[sizeof(ax_slot){0}.partition] = "";
    if (code > 0 && code < PARTITION_CODES)
        name_partition(code, name, sizeof name);
    return ax_equal(name, partition) ? code : 0;
}

static void release(ax_anchor *anchor)
{
    if (!ax_count_down(&anchor->references))
        return;
    ax_guard_close(&anchor->guard);
    free(anchor);
}

void ax_anchors_close(ax_anchors *anchors)
{
    while (anchors->count)
        release(anchors->items[--anchors->count]);
}

static ax_anchor *open_anchor(ax_anchors *anchors, const char *path, bool is_node)
{
    size_t count = anchors->count;
    size_t bytes = strlen(path) + 1;
    ax_anchor *anchor = calloc(1, sizeof *anchor + bytes);
    if (anchor)
        AX_APPEND(anchors->arena, anchors->items, anchors->count, anchor);
    if (!anchor || anchors->count == count) {
        anchors->shortage = ENOMEM;
        free(anchor);
        return NULL;
    }
    *anchor = (ax_anchor){.references = 1, .seed = FNV_BASIS, .is_node = is_node};
    memcpy(anchor->path, path, bytes);
    /* Other lock directories can have the same parent, and count other machines' cards. */
    if (path == anchors->parent)
        anchor->seed = hash(FNV_BASIS, ax_base_name(anchors->context->options.lock_dir));
    int fd;
    ax_guard_begin();
    int error = ax_anchor_open(path, is_node, &fd);
    ax_guard_end(&anchor->guard, fd);
    if (ax_is_shortage(error))
        anchors->shortage = error;
    return anchor;
}

static ax_anchor *anchor_at(ax_anchors *anchors, const char *path, bool is_node)
{
    for (size_t i = 0; i < anchors->count; i++)
        if (ax_equal(anchors->items[i]->path, path))
            return anchors->items[i];
    return open_anchor(anchors, path, is_node);
}

static const char *parent_path(ax_anchors *anchors)
{
    if (!anchors->parent)
        anchors->parent = ax_lock_dir_parent(anchors->arena, anchors->context);
    return anchors->parent;
}

/* The parent outlasts the removal of the lock directory. The rest are for containers, and so only
 * for this machine's own devices: one may have just the directory, just /sys, or just the node. */
static size_t anchors_of(ax_anchors *anchors, const accel_device_info *info,
                         ax_anchor *out[AX_MAX_ANCHORS])
{
    const accel_context *context = anchors->context;
    const char *paths[AX_MAX_ANCHORS] = {parent_path(anchors)};
    const char *node = NULL;
    if (context->root.live) {
        if (!anchors->skips_nodes)
            node = accel_device_info_property(info, ACCEL_PROPERTY_LOCK_NODE);
        paths[1] = context->options.lock_dir;
        paths[2] = info->pci_root || ax_starts_with(info->id, "usb:") ? KERNEL_ANCHOR : NULL;
        paths[3] = node;
    }
    size_t count = 0;
    for (size_t i = 0; i < AX_MAX_ANCHORS; i++) {
        ax_anchor *anchor = paths[i] ? anchor_at(anchors, paths[i], paths[i] == node) : NULL;
        if (!anchor || anchor->guard.fd < 0)
            continue;
        if (anchor->is_node &&
            accel_device_info_property(info, ACCEL_PROPERTY_LOCK_NODE_PER_PROCESS))
            anchor->is_per_process = true;
        out[count++] = anchor;
    }
    return count;
}

static void place(ax_anchors *anchors, ax_anchor *anchor, int64_t offset, ax_pins *pins)
{
    int error = ax_byte_lock(anchor->guard.fd, offset);
    if (error == ENOMEM)
        anchors->shortage = error;
    if (error)
        return;
    ax_count_up(&anchor->references);
    pins->anchors[pins->count] = anchor;
    pins->offsets[pins->count++] = offset;
}

void ax_pins_place(ax_anchors *anchors, const accel_device_info *info, const ax_slot *slot,
                   ax_pins *out_pins)
{
    ax_anchor *found[AX_MAX_ANCHORS];
    int64_t rest = partition_code(ax_partition_of(info->id)) << PARTITION_SHIFT |
                   (int64_t)(slot->role == AX_ROLE_EXCLUSIVE) << EXCLUSIVE_SHIFT |
                   ax_tag_of(slot->token);
    out_pins->count = 0;
    for (size_t i = 0, count = anchors_of(anchors, info, found); i < count; i++)
        place(anchors, found[i], first_offset(found[i], info->id) | rest, out_pins);
}

static ax_anchor *job_anchor(ax_anchors *anchors, uint64_t job, uint64_t token, int64_t *out_offset)
{
    const char *path = parent_path(anchors);
    ax_anchor *anchor = path ? anchor_at(anchors, path, false) : NULL;
    if (!anchor || anchor->guard.fd < 0)
        return NULL;
    char name[32];
    snprintf(name, sizeof name, "job:%016" PRIx64, job);
    *out_offset = first_offset(anchor, name) | ax_tag_of(token);
    return anchor;
}

void ax_job_pin_place(ax_anchors *anchors, uint64_t job, uint64_t token, ax_pins *pins)
{
    int64_t offset;
    ax_anchor *anchor = job_anchor(anchors, job, token, &offset);
    if (anchor)
        place(anchors, anchor, offset, pins);
}

bool ax_job_is_pinned_by(ax_anchors *anchors, uint64_t job, uint64_t token)
{
    int64_t offset;
    ax_range lock;
    const ax_anchor *anchor = job_anchor(anchors, job, token, &offset);
    return anchor && ax_range_find_lock(anchor->guard.fd, (ax_range){offset, offset + 1}, &lock);
}

void ax_pins_clear_all(const ax_pins *pins)
{
    for (size_t i = 0; i < pins->count; i++) {
        ax_anchor *anchor = pins->anchors[i];
        if (anchor->guard.fd >= 0 && !anchor->is_cleared)
            ax_unlock_all(anchor->guard.fd);
        anchor->is_cleared = true;
    }
}

void ax_pins_release(ax_pins *pins)
{
    while (pins->count) {
        ax_anchor *anchor = pins->anchors[--pins->count];
        if (anchor->guard.fd >= 0 && !anchor->is_cleared)
            ax_range_unlock(anchor->guard.fd, pins->offsets[pins->count], 1);
        release(anchor);
    }
}

static ax_slot *slot_at(ax_arena *arena, int64_t offset)
{
    ax_slot *slot = ax_alloc(arena, 1, sizeof *slot);
    if (!slot)
        return NULL;
    slot->token = ax_tag_of((uint64_t)offset);
    slot->since_us = slot->pid = ACCEL_UNKNOWN;
    slot->role = offset >> EXCLUSIVE_SHIFT & 1 ? AX_ROLE_EXCLUSIVE : AX_ROLE_SHARED;
    slot->life = AX_LIFE_PINNED;
    name_partition((offset >> PARTITION_SHIFT) % PARTITION_CODES, slot->partition,
                   sizeof slot->partition);
    return slot;
}

/* The kernel names any one lock in a range, so each find leaves two ranges to ask about. A lock of
 * more than a byte is some other program's. */
static void read_range(ax_arena *arena, int fd, ax_range whole, ax_slot ***slots, size_t *count)
{
    const ax_range **pending = NULL;
    size_t pending_count = 0;
    AX_APPEND(arena, pending, pending_count, &whole);
    for (int finds = 0; pending_count && finds < AX_MAX_SLOTS;) {
        ax_range range = *pending[--pending_count];
        ax_range lock;
        if (range.first >= range.end || !ax_range_find_lock(fd, range, &lock))
            continue;
        finds++;
        ax_range *sides = ax_alloc(arena, 2, sizeof *sides);
        ax_slot *slot = slot_at(arena, lock.first);
        if (!sides || !slot)
            return;
        if (lock.end - lock.first == 1)
            AX_APPEND(arena, *slots, *count, slot);
        sides[0] = (ax_range){range.first, lock.first};
        sides[1] = (ax_range){lock.end, range.end};
        AX_APPEND(arena, pending, pending_count, &sides[0]);
        AX_APPEND(arena, pending, pending_count, &sides[1]);
    }
}

ax_slot **ax_pins_read(ax_anchors *anchors, const accel_device_info *info, size_t *out_count)
{
    ax_anchor *found[AX_MAX_ANCHORS];
    ax_slot **slots = NULL;
    *out_count = 0;
    for (size_t i = 0, count = anchors_of(anchors, info, found); i < count; i++) {
        ax_anchor *anchor = found[i];
        ax_range any;
        if (!anchor->is_surveyed)
            anchor->has_pins = ax_range_find_lock(anchor->guard.fd, (ax_range){0, INT64_MAX}, &any);
        anchor->is_surveyed = true;
        int64_t first = first_offset(anchor, info->id);
        if (anchor->has_pins)
            read_range(anchors->arena, anchor->guard.fd,
                       (ax_range){first, first + (INT64_C(1) << KEY_SHIFT)}, &slots, out_count);
    }
    return slots;
}
