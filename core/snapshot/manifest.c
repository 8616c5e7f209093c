#include "snapshot/manifest.h"

#include "base/error.h"
#include "os/file.h"
#include "snapshot/portable.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_MANIFEST_BYTES = 64 << 20,
    MAX_RECORDS = 1 << 20,
};

const char *const ax_tree_words[3] = {
    [AX_FILE_DIRECTORY] = "dir", [AX_FILE_LINK] = "link", [AX_FILE_OTHER] = "file"};

bool ax_is_snapshot_file_name(const char *path)
{
    return ax_equal_folded(strrchr(path, '.'), ".txt");
}

static int compare_records(const void *a, const void *b)
{
    const ax_record *left = *(const ax_record *const *)a;
    const ax_record *right = *(const ax_record *const *)b;
    int order = strcmp(left->word[0], right->word[0]);
    return order ? order : strcmp(left->word[1], right->word[1]);
}

static void build_tree(ax_arena *arena, ax_manifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++) {
        const char *const *word = manifest->records[i]->word;
        for (size_t type = 0; type < AX_COUNT_OF(ax_tree_words); type++)
            if (ax_equal(word[0], AX_KEPT_TREE) && ax_equal(word[2], ax_tree_words[type]))
                ax_tree_add(arena, &manifest->tree,
                            (ax_tree_item){word[1], (ax_file_type)type, word[3]});
    }
}

static accel_status parse(ax_arena *arena, const char *text, const char *path,
                          ax_manifest *manifest)
{
    ax_record header = {{"", ""}};
    ax_record_read(arena, &text, &header);
    int64_t version = ax_parse_number(header.word[1], 10);
    if (!ax_equal(header.word[0], AX_MANIFEST_MAGIC) || version < 1)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                       "%s is damaged: it does not start with \"%s\", a tab "
                       "and a version",
                       path, AX_MANIFEST_MAGIC);
    if (version > AX_SNAPSHOT_VERSION)
        return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                       "%s is a snapshot of format version %lld, and accel %s reads up to %d; "
                       "open it with a later release",
                       path, (long long)version, accel_version(), AX_SNAPSHOT_VERSION);
    for (ax_record *record; manifest->count < MAX_RECORDS &&
                            (record = ax_alloc(arena, 1, sizeof *record)) &&
                            ax_record_read(arena, &text, record);) {
        if (ax_equal(record->word[0], AX_MANIFEST_END)) {
            ax_sort(manifest->records, manifest->count, compare_records);
            build_tree(arena, manifest);
            manifest->present = true;
            return arena->failed ? ax_fail_memory() : ACCEL_OK;
        }
        AX_APPEND(arena, manifest->records, manifest->count, record);
    }
    return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is cut short, or has more than %d lines", path,
                   MAX_RECORDS);
}

static accel_status fail_foreign(const char *path)
{
    return ax_fail(ACCEL_ERROR_IO,
                   "cannot use \"%s\" as the root: it is not a snapshot, or its start is missing; "
                   "if it is an archive, unpack it",
                   path);
}

static accel_status parse_portable(ax_arena *arena, char *data, size_t bytes, const char *path,
                                   bool is_expected, ax_manifest *manifest)
{
    switch (ax_portable_decode(data, bytes)) {
    case AX_PORTABLE_WHOLE:
        return parse(arena, data, path, manifest);
    case AX_PORTABLE_CUT:
        return ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is cut short: its last line is missing", path);
    case AX_PORTABLE_CHANGED:
        return ax_fail(ACCEL_ERROR_BAD_FORMAT,
                       "%s is damaged: it does not match its checksum. If it was edited on "
                       "purpose, make its last line \"" AX_MANIFEST_END ";\"",
                       path);
    default:
        return is_expected ? parse(arena, "", path, manifest) : fail_foreign(path);
    }
}

accel_status ax_manifest_read(ax_arena *arena, const char *path, bool is_expected,
                              ax_manifest *out_manifest)
{
    ax_file_facts facts;
    int error = ax_file_look(path, true, &facts);
    if (!error && (!facts.is_regular || facts.size_bytes > MAX_MANIFEST_BYTES))
        return ax_fail(ACCEL_ERROR_IO, "cannot read %s: %s", path,
                       facts.is_regular ? "it is too large for a snapshot, whose limit is 64 MiB"
                                        : "it is not a regular file");
    char *data = NULL;
    size_t bytes = 0;
    accel_status status = ax_read_file(path, MAX_MANIFEST_BYTES, &data, &bytes);
    if (status != ACCEL_OK)
        return status;
    const char *text = ax_skip_bom(data);
    text += strspn(text, "\r\n");
    status = ax_starts_with(text, AX_MANIFEST_MAGIC "\t")
                 ? parse(arena, text, path, out_manifest)
                 : parse_portable(arena, data, bytes, path, is_expected, out_manifest);
    free(data);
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
