#include "host/journal.h"

#include "host/entry.h"

void ax_journal_write(const ax_entry *entry, const ax_record *record)
{
    ax_backend *backend = entry->backend;
    if (backend->journal_entry != entry)
        AX_WRITE_RECORD(backend->journal, AX_OP_ENTRY, entry->key);
    backend->journal_entry = entry;
    ax_record_write(backend->journal, record);
}

void ax_journal_add(ax_entry *entry, const accel_entry *original, const char *key)
{
    ax_backend *backend = entry->backend;
    int64_t given = key && *key == '#' ? ax_parse_number(key + 1, 10) : ACCEL_UNKNOWN;
    if (given >= (int64_t)backend->keys_made)
        backend->keys_made = (size_t)given + 1;
    entry->key = key ? key : ax_format(&backend->scan->arena, "#%zu", backend->keys_made++);
    if (!backend->journal)
        return;
    AX_WRITE_RECORD(backend->journal, AX_OP_ADD, entry->key,
                    original ? ax_entry_of(original)->key : NULL);
    backend->journal_entry = entry;
}

void ax_journal_scanned(ax_backend *backend)
{
    for (size_t i = 0; i < backend->entry_count; i++) {
        const char *identity = ax_entry_identity(backend->entries[i]);
        backend->entries[i]->key =
            identity ? identity : ax_format(&backend->scan->arena, "scan#%zu", i);
    }
    backend->journal_entry = NULL;
    if (backend->journal)
        AX_WRITE_RECORD(backend->journal, AX_OP_SCANNED);
}
