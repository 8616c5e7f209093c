#include "probe/replay.h"

#include "host/asking.h"
#include "host/entry.h"
#include "host/fields.h"
#include "os/child.h"

#include <string.h>

bool ax_journal_is_reply(ax_arena *arena, const char *text, size_t length)
{
    static const char *const known[] = {
        AX_OP_ADD,   AX_OP_ENTRY,  AX_OP_SET,     AX_OP_BRAND,  AX_OP_PROPERTY, AX_OP_HOLDER,
        AX_OP_LINK,  AX_OP_FAULT,  AX_OP_UNFAULT, AX_OP_REMOVE, AX_OP_BACKEND,  AX_OP_NUMBERED,
        AX_OP_PROBE, AX_OP_SAMPLE, AX_OP_NODE,    AX_OP_ASKING, NULL,
    };
    if (strlen(text) != length ||
        !(ax_starts_with(text, AX_OP_PROBE "\n") || ax_starts_with(text, AX_OP_SAMPLE "\n")))
        return false;
    size_t added = 0;
    for (ax_record record; strcmp(text, "\n" AX_MESSAGE_END) != 0;) {
        if (!ax_record_read(arena, &text, &record) || !ax_is_listed(known, record.word[0]))
            return false;
        added += ax_equal(record.word[0], AX_OP_ADD);
    }
    return added <= AX_MAX_ENTRIES / 2;
}

/* A removed entry stays here, since it can still be copied. */
typedef struct replay {
    ax_backend *backend;
    unsigned skip;
    const accel_entry *current; /* NULL if this scan does not have it */
    const ax_entry **removed;
    size_t removed_count;
    size_t last_found;
} replay;

/* A journal mostly goes through the entries in order, so the search goes on from the last. */
static const accel_entry *find(replay *r, const char *key)
{
    size_t count = r->backend->entry_count;
    for (size_t i = 0; i < count; i++) {
        size_t at = (r->last_found + i) % count;
        if (ax_equal(r->backend->entries[at]->key, key)) {
            r->last_found = at;
            return &r->backend->entries[at]->info;
        }
    }
    for (size_t i = 0; i < r->removed_count; i++)
        if (ax_equal(r->removed[i]->key, key))
            return &r->removed[i]->info;
    return NULL;
}

static int32_t small_number(const char *word)
{
    int64_t value = ax_parse_number(word, 10);
    return value < 0 || value > INT32_MAX ? ACCEL_UNKNOWN : (int32_t)value;
}

static void replay_set(const replay *r, const char *name, const char *value)
{
    accel_field field = ax_field_named(name);
    const ax_field *known = ax_field_of(field);
    if (!known || (known->depends & r->skip))
        return;
    if (known->type == AX_TEXT)
        ax_set_text(r->current, field, value);
    else
        ax_set_number(r->current, field, ax_parse_number(value, 10));
}

static void replay_fault(const replay *r, const char *const *word)
{
    accel_state state = ACCEL_STATE_UNKNOWN;
    while (state > ACCEL_STATE_NO_DRIVER && !ax_equal(accel_state_name(state), word[1]))
        state--;
    unsigned depends = state == ACCEL_STATE_HIDDEN ? AX_NUMBERING
                       : state == ACCEL_STATE_BUSY ? AX_PASSING
                                                   : AX_FIXED;
    if (!(depends & r->skip))
        ax_add_fault(r->current, ax_equal(accel_state_name(state), word[1]) ? state : -1, word[2],
                     word[3], word[4]);
}

static void change_entry(replay *r, const char *const *word)
{
    if (ax_equal(word[0], AX_OP_SET)) {
        replay_set(r, word[1], word[2]);
    } else if (ax_equal(word[0], AX_OP_BRAND)) {
        ax_set_brand(r->current, word[1]);
    } else if (ax_equal(word[0], AX_OP_PROPERTY)) {
        ax_set_property(r->current, word[1], word[2]);
    } else if (ax_equal(word[0], AX_OP_HOLDER) && !(r->skip & AX_PASSING)) {
        ax_add_holder(r->current, small_number(word[1]), ax_parse_number(word[2], 10));
    } else if (ax_equal(word[0], AX_OP_LINK)) {
        ax_add_link(r->current, word[1], word[2], small_number(word[3]));
    } else if (ax_equal(word[0], AX_OP_NODE)) {
        ax_add_node(r->current, word[1], ax_equal(word[2], "1"));
    } else if (ax_equal(word[0], AX_OP_FAULT)) {
        replay_fault(r, word);
    } else if (ax_equal(word[0], AX_OP_UNFAULT)) {
        ax_remove_fault(r->current, word[1]);
    } else if (ax_equal(word[0], AX_OP_REMOVE)) {
        AX_APPEND(&r->backend->scan->arena, r->removed, r->removed_count, r->current);
        ax_remove_entry(&r->backend->host, r->current);
    }
}

static void add_skip(ax_backend *backend, const char *const *word)
{
    ax_skip *skip = ax_alloc(&backend->scan->arena, 1, sizeof *skip);
    if (!skip)
        return;
    *skip = (ax_skip){word[1], small_number(word[2]), word[3]};
    AX_APPEND(&backend->scan->arena, backend->skips, backend->skip_count, skip);
}

static void change(replay *r, const char *const *word)
{
    ax_backend *backend = r->backend;
    if (ax_equal(word[0], AX_OP_ADD)) {
        const accel_entry *original = *word[2] ? find(r, word[2]) : NULL;
        r->current = *word[2] && !original ? NULL : ax_make_entry(backend, original, word[1]);
    } else if (ax_equal(word[0], AX_OP_ENTRY)) {
        r->current = find(r, word[1]);
    } else if (ax_equal(word[0], AX_OP_BACKEND)) {
        int32_t field = small_number(word[1]);
        if (field != ACCEL_BACKEND_FIELD_MASK || !(r->skip & AX_NUMBERING))
            ax_set_backend_text(&backend->host, field, word[2]);
    } else if (ax_equal(word[0], AX_OP_NUMBERED)) {
        if (!(r->skip & AX_NUMBERING))
            ax_set_runtime_numbered(&backend->host);
    } else if (ax_equal(word[0], AX_OP_UNNUMBERED)) {
        r->skip |= AX_NUMBERING;
    } else if (ax_equal(word[0], AX_OP_LIBRARY)) {
        if (backend->scan->in_helper)
            ax_remember_library(backend->scan, word[1], word[2], word[3]);
    } else if (ax_equal(word[0], AX_OP_SKIP)) {
        add_skip(backend, word);
    } else if (ax_equal(word[0], AX_OP_SCANNED)) {
        ax_journal_scanned(backend);
    } else if (r->current) {
        change_entry(r, word);
    }
}

void ax_journal_replay(ax_backend *backend, const char *text, unsigned skip)
{
    replay r = {.backend = backend, .skip = skip};
    for (ax_record record; ax_record_read(&backend->scan->arena, &text, &record);) {
        if (ax_equal(record.word[0], AX_OP_SAMPLE) && (skip & AX_PASSING))
            return;
        change(&r, record.word);
    }
}
