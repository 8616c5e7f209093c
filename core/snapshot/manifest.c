#include "snapshot/manifest.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_MANIFEST_BYTES = 64 << 20,
    MAX_RECORDS = 1 << 20,
};

static int compare_records(const void *a, const void *b)
{
    const ax_record *left = *(const ax_record *const *)a;
    const ax_record *right = *(const ax_record *const *)b;
    int order = strcmp(left->word[0], right->word[0]);
    return order ? order : strcmp(left->word[1], right->word[1]);
}

static accel_status parse(ax_arena *arena, const char *text, const char *root_name,
                          ax_manifest *manifest)
{
    ax_record header = {{"", ""}};
    text = ax_skip_bom(text);
    ax_record_read(arena, &text, &header);
    int64_t version = ax_parse_number(header.word[1], 10);
    if (!ax_equal(header.word[0], AX_MANIFEST_MAGIC) || version < 1)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                       "%s" AX_MANIFEST_FILE " is damaged: it does not start with \"%s\", a tab "
                       "and a version",
                       root_name, AX_MANIFEST_MAGIC);
    if (version > AX_SNAPSHOT_VERSION)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                       "%s is a snapshot of format version %lld, and accel %s reads up to %d; "
                       "open it with a later release",
                       root_name, (long long)version, accel_version(), AX_SNAPSHOT_VERSION);
    for (ax_record *record; manifest->count < MAX_RECORDS &&
                            (record = ax_alloc(arena, 1, sizeof *record)) &&
                            ax_record_read(arena, &text, record);) {
        if (ax_equal(record->word[0], AX_MANIFEST_END)) {
            ax_sort(manifest->records, manifest->count, compare_records);
            manifest->present = true;
            return ACCEL_OK;
        }
        AX_APPEND(arena, manifest->records, manifest->count, record);
    }
    return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                   "%s" AX_MANIFEST_FILE " is cut short, or has more than %d lines", root_name,
                   MAX_RECORDS);
}

static bool collect(void *text, const char *lines)
{
    ax_text_add(text, lines, strlen(lines));
    return true;
}

accel_status ax_manifest_read(ax_arena *arena, const ax_root *root, const char *root_name,
                              ax_manifest *out_manifest)
{
    ax_text text = {0};
    accel_status status = ACCEL_OK;
    int error = ax_root_read_lines(root, AX_MANIFEST_FILE, MAX_MANIFEST_BYTES, collect, &text);
    if (text.failed || error == ENOMEM)
        status = ax_fail_memory();
    else if (!error)
        status = parse(arena, ax_text_string(&text), root_name, out_manifest);
    else if (error != ENOENT)
        status = ax_fail(ACCEL_ERROR_IO, "cannot read %s" AX_MANIFEST_FILE ": %s", root_name,
                         ax_errno_text(error));
    ax_text_free(&text);
    return status;
}

const ax_record *ax_manifest_find(const ax_manifest *manifest, const char *kind, const char *key)
{
    if (!manifest->present || !manifest->count)
        return NULL;
    const ax_record *wanted = &(ax_record){{kind, key}};
    const ax_record *const *found =
        bsearch(&wanted, manifest->records, manifest->count, sizeof wanted, compare_records);
    if (!found)
        return NULL;
    /* A library can be missed in one search and found in a wider one: the fuller record counts. */
    const ax_record *const *end = manifest->records + manifest->count;
    while (found > manifest->records && compare_records(found - 1, &wanted) == 0)
        found--;
    while (!*(*found)->word[2] && found + 1 < end && compare_records(found + 1, &wanted) == 0)
        found++;
    return *found;
}

const char *ax_manifest_value(const ax_manifest *manifest, const char *kind, const char *key)
{
    const ax_record *record = ax_manifest_find(manifest, kind, key);
    return record ? record->word[2] : NULL;
}
