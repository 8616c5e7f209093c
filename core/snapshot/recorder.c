#include "snapshot/recorder.h"

#include "base/error.h"
#include "os/system.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

accel_status ax_recorder_open(ax_recorder *recorder, const char *directory)
{
    *recorder = (ax_recorder){.directory = directory};
    int error = ax_root_open_empty(directory, &recorder->root, &recorder->made_directory);
    if (error == ENOTEMPTY)
        return ax_fail(ACCEL_ERROR_IO,
                       "\"%s\" is not empty; a snapshot needs a new or empty directory", directory);
    if (error)
        return ax_fail(ACCEL_ERROR_IO, "cannot write a snapshot to \"%s\": %s", directory,
                       ax_errno_text(error));
    recorder->user_name = ax_own_user_name(&recorder->arena);
    return ACCEL_OK;
}

static void note(ax_recorder *recorder, int error)
{
    if (!recorder->error)
        recorder->error = error;
}

/* The length of a user's name that starts a path component at text, or 0. */
static size_t user_name_at(const ax_recorder *recorder, const char *line, const char *text)
{
    if (text == line || text[-1] != '/')
        return 0;
    size_t length = strcspn(text, "/:;,\"') %\t\n");
    bool under_home = text - line >= 6 && ax_starts_with(text - 6, "/home/");
    const char *own = recorder->user_name;
    bool is_own = own && strlen(own) == length && ax_starts_with(text, own) && text[length] == '/';
    return under_home || (is_own && !ax_equal(own, "root")) ? length : 0;
}

void ax_recorder_keep(ax_recorder *recorder, const ax_record *record)
{
    ax_text raw = {0};
    ax_text clean = {0};
    ax_record_write(&raw, record);
    /* Library paths and variables can name a home directory. The keys of the other records are
     * system paths, which must stay as they are even for a user called "sys". */
    bool has_system_path = *record->word[1] == '/';
    const char *line = ax_text_string(&raw);
    for (const char *at = line; *at;) {
        size_t name_length = has_system_path ? 0 : user_name_at(recorder, line, at);
        ax_text_add(&clean, name_length ? "user" : at, name_length ? strlen("user") : 1);
        at += name_length ? name_length : 1;
    }
    clean.failed |= raw.failed;
    ax_text_free(&raw);
    AX_APPEND(&recorder->arena, recorder->lines, recorder->line_count,
              ax_text_keep(&clean, &recorder->arena));
}

static void create_twin(void *user, const char *path, ax_file_type type, const char *link_target)
{
    ax_recorder *recorder = user;
    note(recorder, ax_root_create(&recorder->root, path, type, link_target));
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
    if (error || (!ax_root_read(&recorder->root, resolved, &(char){0}, 1, &length) && length))
        return error;
    char *text = malloc(max_bytes + 1);
    if (!text) {
        note(recorder, ENOMEM);
        return ENOMEM;
    }
    error = ax_root_read(source, resolved, text, max_bytes, &length);
    text[length] = '\0';
    if (!error)
        note(recorder, ax_root_write(&recorder->root, resolved, text, remove_personal(text)));
    free(text);
    return error;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void write_manifest(ax_recorder *recorder)
{
    ax_text text = {0};
    AX_WRITE_RECORD(&text, AX_MANIFEST_MAGIC, AX_WORD(AX_SNAPSHOT_VERSION), accel_version());
    ax_sort(recorder->lines, recorder->line_count, compare_lines);
    for (size_t i = 0; i < recorder->line_count; i++)
        if (i == 0 || !ax_equal(recorder->lines[i - 1], recorder->lines[i]))
            ax_text_add(&text, recorder->lines[i], strlen(recorder->lines[i]));
    AX_WRITE_RECORD(&text, AX_MANIFEST_END);
    note(recorder, text.failed || recorder->arena.failed
                       ? ENOMEM
                       : ax_root_write(&recorder->root, AX_MANIFEST_FILE, text.data, text.length));
    ax_text_free(&text);
}

accel_status ax_recorder_close(ax_recorder *recorder, accel_status status)
{
    if (status == ACCEL_OK)
        write_manifest(recorder);
    if (status == ACCEL_OK && recorder->error)
        status = ax_fail(recorder->error == ENOMEM ? ACCEL_ERROR_OUT_OF_MEMORY : ACCEL_ERROR_IO,
                         "cannot write a snapshot to \"%s\": %s", recorder->directory,
                         ax_errno_text(recorder->error));
    if (status != ACCEL_OK)
        ax_root_discard(&recorder->root, recorder->directory, recorder->made_directory);
    ax_root_close(&recorder->root);
    ax_arena_free(&recorder->arena);
    return status;
}
