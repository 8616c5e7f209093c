/* Writing what a recorder has gathered, without users' names. */
#include "snapshot/portable.h"
#include "snapshot/recorder.h"
#include "snapshot/redact.h"

#include <errno.h>
#include <string.h>

/* A relative target may name a user with nothing in it to show that, so it is judged whole. */
static const char *redact_target(ax_redactor *redactor, const ax_tree_item *link)
{
    if (*link->text == '/')
        return ax_redact(redactor, link->text);
    int directory_length = (int)(ax_base_name(link->path) - link->path);
    const char *directory = ax_copy_n(redactor->arena, link->path, (size_t)directory_length);
    const char *target = link->text;
    for (; ax_starts_with(target, "../") && directory_length > 1; target += strlen("../"))
        while (--directory_length > 1 && directory[directory_length - 1] != '/')
            continue;
    const char *whole = ax_format(redactor->arena, "%.*s%s", directory_length, directory, target);
    const char *redacted = ax_redact(redactor, whole);
    return ax_equal(whole, redacted) ? link->text : redacted;
}

static ax_tree redact_tree(ax_redactor *redactor, const ax_tree *tree)
{
    ax_tree redacted = {0};
    for (size_t i = 0; i < tree->count; i++) {
        ax_tree_item item = *tree->items[i];
        item.text = item.type == AX_FILE_LINK ? redact_target(redactor, &item)
                                              : ax_redact(redactor, item.text);
        item.path = ax_redact(redactor, item.path);
        ax_tree_add(redactor->arena, &redacted, item);
    }
    return redacted;
}

static const char **redact_records(ax_redactor *redactor, const ax_recorder *recorder)
{
    const char **lines = ax_alloc(redactor->arena, recorder->record_count + 1, sizeof *lines);
    for (size_t i = 0; lines && i < recorder->record_count; i++) {
        ax_record record;
        for (size_t word = 0; word < AX_RECORD_WORDS; word++)
            record.word[word] = ax_redact(redactor, recorder->records[i]->word[word]);
        ax_text line = {0};
        ax_record_write(&line, &record);
        lines[i] = ax_text_keep(&line, redactor->arena);
    }
    return lines;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* All of the manifest but its last line. */
static ax_text manifest_of(const char **lines, size_t count, const ax_tree *tree)
{
    ax_text text = {0};
    AX_WRITE_RECORD(&text, AX_MANIFEST_MAGIC, AX_WORD(AX_SNAPSHOT_VERSION), accel_version());
    ax_sort(lines, count, compare_lines);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || !ax_equal(lines[i - 1], lines[i]))
            ax_text_add(&text, lines[i], strlen(lines[i]));
    for (size_t i = 0; i < tree->count; i++) {
        const ax_tree_item *item = tree->items[i];
        AX_WRITE_RECORD(&text, AX_KEPT_TREE, item->path, ax_tree_words[item->type],
                        *item->text ? item->text : NULL);
    }
    return text;
}

static int write_file(const char *path, const ax_text *manifest)
{
    ax_text text = {0};
    ax_portable_encode(ax_text_string(manifest), &text);
    int error =
        manifest->failed || text.failed ? ENOMEM : ax_write_new_file(path, text.data, text.length);
    ax_text_free(&text);
    return error;
}

static int write_directory(const ax_root *directory, const ax_tree *tree, ax_text *manifest)
{
    AX_WRITE_RECORD(manifest, AX_MANIFEST_END);
    int error = manifest->failed ? ENOMEM : 0;
    for (size_t i = 0; i < tree->count && !error; i++) {
        const ax_tree_item *item = tree->items[i];
        error = item->type == AX_FILE_OTHER
                    ? ax_root_write(directory, item->path, item->text, strlen(item->text))
                    : ax_root_create(directory, item->path, item->type, item->text);
    }
    return error ? error
                 : ax_root_write(directory, AX_MANIFEST_FILE, manifest->data, manifest->length);
}

int ax_recorder_write(ax_recorder *recorder)
{
    ax_redactor redactor = ax_redactor_begin(&recorder->arena);
    redact_records(&redactor, recorder); /* only to learn the names */
    redact_tree(&redactor, &recorder->tree);
    const char **lines = redact_records(&redactor, recorder);
    ax_tree tree = redact_tree(&redactor, &recorder->tree);
    if (!lines || recorder->arena.failed)
        return ENOMEM;
    ax_text manifest = manifest_of(lines, recorder->record_count, &tree);
    int error = recorder->is_file ? write_file(recorder->path, &manifest)
                                  : write_directory(&recorder->directory, &tree, &manifest);
    ax_text_free(&manifest);
    return error;
}
