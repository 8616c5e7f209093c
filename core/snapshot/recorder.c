#include "snapshot/recorder.h"

#include "base/error.h"
#include "os/file.h"
#include "os/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static accel_status fail_with(const ax_recorder *recorder, int error)
{
    if (error == ENOTEMPTY)
        return ax_fail(ACCEL_ERROR_IO,
                       "\"%s\" is not empty; a snapshot needs a new or empty directory",
                       recorder->path);
    return ax_fail(error == ENOMEM ? ACCEL_ERROR_OUT_OF_MEMORY : ACCEL_ERROR_IO,
                   "cannot write a snapshot to \"%s\": %s", recorder->path, ax_errno_text(error));
}

accel_status ax_recorder_open(ax_recorder *recorder, const char *path)
{
    ax_file_facts facts;
    bool exists = ax_file_look(path, true, &facts) == 0;
    *recorder = (ax_recorder){.path = path,
                              .is_file = ax_is_snapshot_file_name(path) && !facts.is_directory,
                              .directory = ax_live_root,
                              .root = {.fd = -1, .tree = &recorder->tree}};
    int error = exists ? EEXIST : 0;
    if (!recorder->is_file)
        error = ax_root_open_empty(path, &recorder->directory, &recorder->made_directory);
    return error ? fail_with(recorder, error) : ACCEL_OK;
}

static void note(ax_recorder *recorder, int error)
{
    if (!recorder->error)
        recorder->error = error;
}

void ax_recorder_keep(ax_recorder *recorder, const ax_record *record)
{
    ax_record *copy = ax_alloc(&recorder->arena, 1, sizeof *copy);
    if (!copy)
        return;
    for (size_t i = 0; i < AX_RECORD_WORDS; i++)
        copy->word[i] = ax_copy(&recorder->arena, record->word[i]);
    AX_APPEND(&recorder->arena, recorder->records, recorder->record_count, copy);
}

static void create_twin(void *user, const char *path, ax_file_type type, const char *link_target)
{
    ax_recorder *recorder = user;
    ax_tree_add(&recorder->arena, &recorder->tree, (ax_tree_item){path, type, link_target});
}

void ax_recorder_mirror(ax_recorder *recorder, const ax_root *source, const char *path, bool follow)
{
    char resolved[PATH_MAX];
    int error =
        ax_root_resolve(source, path, follow, &(ax_visitor){create_twin, recorder}, resolved);
    if (ax_is_shortage(error))
        note(recorder, error);
}

/* Drops "Serial: ..." lines, and the "(user@host)" that a kernel module's build leaves in its
 * version line. Returns the new length. */
static size_t remove_personal(char *text)
{
    char *out = text;
    for (const char *line = text, *end; *line; line = end) {
        end = line + strcspn(line, "\n");
        end += *end == '\n';
        if (ax_starts_with_folded(line + strspn(line, " \t"), "serial"))
            continue;
        for (const char *at = line; at < end;) {
            size_t inside = *at == '(' ? strcspn(at + 1, "() \n") : 0;
            if (inside && at[inside + 1] == ')' && memchr(at, '@', inside))
                at += inside + 2;
            else
                *out++ = *at++;
        }
    }
    return (size_t)(out - text);
}

int ax_recorder_copy(ax_recorder *recorder, const ax_root *source, const char *path,
                     size_t max_bytes)
{
    char resolved[PATH_MAX];
    size_t length = 0;
    int error = ax_root_resolve(source, path, true, &(ax_visitor){create_twin, recorder}, resolved);
    ax_tree_item *twin = error ? NULL : ax_tree_find(&recorder->tree, resolved);
    if (!twin || *twin->text)
        return twin || error ? error : ENOMEM;
    char *text = malloc(max_bytes + 1);
    if (!text) {
        note(recorder, ENOMEM);
        return ENOMEM;
    }
    error = ax_root_read(source, resolved, text, max_bytes, &length);
    text[length] = '\0';
    if (!error && twin->type == AX_FILE_OTHER)
        twin->text = ax_copy_n(&recorder->arena, text, remove_personal(text));
    free(text);
    return error;
}

accel_status ax_recorder_close(ax_recorder *recorder, accel_status status)
{
    if (status == ACCEL_OK && !recorder->error)
        recorder->error = ax_recorder_write(recorder);
    if (status == ACCEL_OK && recorder->error)
        status = fail_with(recorder, recorder->error);
    if (status != ACCEL_OK && !recorder->is_file)
        ax_root_discard(&recorder->directory, recorder->path, recorder->made_directory);
    ax_root_close(&recorder->directory);
    ax_arena_free(&recorder->arena);
    return status;
}
