/* Evidence from places that say too much of the user to be copied: the kernel's log, the loader's
 * settings and the process's groups. A snapshot keeps only the answers. */
#include "base/error.h"
#include "diagnosis/diagnosis.h"
#include "os/dynamic.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LOG_BYTES = 16 << 20,
    QUOTED_LINES = 3,
    QUOTED_LINE_BYTES = 240,
    LOG_LEVEL_WARNING = 4,
};

/* Gives a snapshot's answer, which is NULL if it has none; else finds one, and keeps it. */
static const char *recall(ax_scan *scan, const char *kind, const char *key,
                          const char *(*find)(void *user, const char *key), void *user)
{
    const ax_manifest *manifest = &scan->context->manifest;
    const char *answer =
        manifest->present ? ax_manifest_value(manifest, kind, key) : find(user, key);
    if (answer)
        AX_KEEP(scan->recorder, kind, key, answer);
    return answer && *answer ? answer : NULL;
}

/* ---- The kernel's log ---- */

/* A record is "LEVEL,SEQUENCE,TIME,FLAGS;TEXT", and lines that start with a blank add details. Only
 * warnings and worse are kept. */
static bool take_complaints(void *text, const char *lines)
{
    for (const char *line = lines, *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        const char *start = memchr(line, ';', (size_t)(end - line));
        if (start && ax_is_digit(*line) && strtol(line, NULL, 10) <= LOG_LEVEL_WARNING)
            ax_text_printf(text, "%.*s\n", (int)(end - start - 1), start + 1);
    }
    return true;
}

static const char *find_complaints(void *user, const char *pci)
{
    ax_diagnosis *diagnosis = user;
    ax_arena *arena = diagnosis->arena;
    ax_text text = {0};
    if (!diagnosis->kernel_log) {
        diagnosis->kernel_log_error = ax_root_read_records(
            &diagnosis->scan->context->root, "/dev/kmsg", MAX_LOG_BYTES, take_complaints, &text);
        diagnosis->kernel_log = ax_text_keep(&text, arena);
        text = (ax_text){0};
    }
    if (diagnosis->kernel_log_error)
        return ax_format(arena, "The kernel's log was not checked: /dev/kmsg cannot be read (%s).",
                         ax_errno_text(diagnosis->kernel_log_error));
    const char *slot = ax_copy_n(arena, pci, strcspn(pci, ".")); /* some drivers omit ".0" */
    const char *last[QUOTED_LINES];
    size_t count = 0;
    for (const char *at = diagnosis->kernel_log; (at = strstr(at, slot)); at += strcspn(at, "\n")) {
        const char *before =
            memrchr(diagnosis->kernel_log, '\n', (size_t)(at - diagnosis->kernel_log));
        last[count++ % QUOTED_LINES] = before ? before + 1 : diagnosis->kernel_log;
    }
    if (!count)
        return "The kernel's log has no complaint about it.";
    ax_text_printf(&text, "The kernel's log says:");
    for (size_t i = count > QUOTED_LINES ? count - QUOTED_LINES : 0; i < count; i++) {
        size_t length = strcspn(last[i % QUOTED_LINES], "\n");
        ax_text_printf(&text, " \"%.*s\"%c",
                       (int)(length < QUOTED_LINE_BYTES ? length : QUOTED_LINE_BYTES),
                       last[i % QUOTED_LINES], i + 1 < count ? ',' : '.');
    }
    return ax_text_keep(&text, arena);
}

const char *ax_kernel_log(ax_diagnosis *diagnosis, const char *pci)
{
    const char *answer =
        pci ? recall(diagnosis->scan, AX_KEPT_KERNEL_LOG, pci, find_complaints, diagnosis) : NULL;
    return answer ? answer : "The kernel's log was not checked.";
}

/* ---- Why a library is the one that loads ---- */

typedef struct directory_search {
    ax_scan *scan;
    const ax_found_library *found;
} directory_search;

static bool lists_directory(const directory_search *search, const char *text,
                            const char *separators)
{
    const char *path = search->found->library.path;
    size_t length = (size_t)(ax_base_name(path) - path);
    size_t count;
    const char **items = ax_split(&search->scan->arena, text, separators, &count);
    while (length > 1 && path[length - 1] == '/')
        length--;
    for (size_t i = 0; i < count; i++)
        if (strncmp(items[i], path, length) == 0 &&
            !items[i][length + strspn(items[i] + length, "/")])
            return true;
    return false;
}

static bool lacks_directory(void *search, const char *lines)
{
    return !lists_directory(search, lines, "\n");
}

static const char *find_origin(void *user, const char *name)
{
    directory_search *search = user;
    ax_scan *scan = search->scan;
    const char *path = search->found->library.path;
    if (scan->context->root.live && ax_equal(ax_dynamic_loaded_path(&scan->arena, name), path))
        return "this process has loaded it already";
    if (lists_directory(search, ax_context_setting(scan->context, "LD_LIBRARY_PATH"), ":;"))
        return "its directory is in LD_LIBRARY_PATH";
    const char *file = ax_read_loader_settings(scan, lacks_directory, search);
    if (file)
        return ax_format(&scan->arena, "its directory is listed in %s", file);
    size_t position = 0;
    for (const char *cached; (cached = ax_loader_cache_next(scan, name, &position));)
        if (ax_equal(cached, path))
            return "it is the first in /etc/ld.so.cache";
    for (const char *const *directory = ax_system_directories; *directory; directory++)
        if (lists_directory(search, *directory, ":"))
            return "it is in a system directory";
    return "the vendor installs it there, though other programs may not look there";
}

const char *ax_library_origin(ax_scan *scan, const char *path)
{
    for (size_t i = 0; i < scan->library_count; i++) {
        ax_found_library *found = (ax_found_library *)scan->libraries[i];
        if (!found->found || !ax_equal(found->library.path, path))
            continue;
        if (!found->origin)
            found->origin = recall(scan, AX_KEPT_ORIGIN, found->name, find_origin,
                                   &(directory_search){scan, found});
        return found->origin;
    }
    return NULL;
}

/* ---- Groups ---- */

static const char *find_groups(void *arena, const char *key)
{
    (void)key;
    return ax_group_list(arena);
}

const char *ax_own_groups(ax_scan *scan)
{
    return recall(scan, AX_KEPT_FACT, AX_FACT_GROUPS, find_groups, &scan->arena);
}
