/* Finding the files to read. Links are followed, but nothing is visited twice. */
#include "base/error.h"
#include "check/contents.h"
#include "os/system.h"

#include <errno.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 64
};

typedef struct walk {
    accel_contents *contents;
    const ax_job *like;
    const char **links; /* left until last, so that a file goes by its real name */
    size_t link_count;
} walk;

static ax_file_facts *slot_for(const ax_seen *seen, const ax_file_facts *facts)
{
    size_t at = (size_t)((facts->inode + facts->device) * 0x9e3779b97f4a7c15U >> 32);
    for (;; at++) {
        ax_file_facts *slot = &seen->slots[at % seen->capacity];
        bool empty = !slot->is_regular && !slot->is_directory;
        if (empty || (slot->inode == facts->inode && slot->device == facts->device))
            return slot;
    }
}

static bool is_new(accel_contents *contents, const ax_file_facts *facts)
{
    ax_seen *seen = &contents->seen;
    if (seen->count * 2 >= seen->capacity) {
        ax_seen larger = {.capacity = seen->capacity ? seen->capacity * 4 : FIRST_CAPACITY,
                          .count = seen->count};
        if (!(larger.slots = ax_alloc(&contents->arena, larger.capacity, sizeof *larger.slots)))
            return false;
        for (size_t i = 0; i < seen->capacity; i++)
            if (seen->slots[i].is_regular || seen->slots[i].is_directory)
                *slot_for(&larger, &seen->slots[i]) = seen->slots[i];
        *seen = larger;
    }
    ax_file_facts *slot = slot_for(seen, facts);
    if (slot->is_regular || slot->is_directory)
        return false;
    *slot = *facts;
    seen->count++;
    return true;
}

static void add_job(const walk *w, const char *path, uint64_t size_bytes, const char *problem)
{
    accel_contents *contents = w->contents;
    ax_job *job = ax_alloc(&contents->arena, 1, sizeof *job);
    if (!job)
        return;
    *job = *w->like;
    job->path = path;
    job->size_bytes = size_bytes;
    job->problem = problem;
    job->named = w->like->named && path == w->like->path;
    if (!job->package)
        job->package = ax_package_by_path(&contents->arena, path, strlen(w->like->path));
    contents->total_bytes += size_bytes;
    AX_APPEND(&contents->arena, contents->jobs, contents->job_count, job);
    if (accel_has_suffix(path, ".dist-info/RECORD"))
        AX_APPEND(&contents->arena, contents->records, contents->record_count, path);
}

static void add_unreadable(const walk *w, const char *path, int error)
{
    ax_arena *arena = &w->contents->arena;
    add_job(w, path, 0,
            error == ELOOP ? "It cannot be read: its symbolic links form a loop."
            : error == EOVERFLOW
                ? ax_format(arena, "It is past the limit of %d names in a directory.",
                            AX_MAX_DIRECTORY_NAMES)
                : ax_format(arena, "It cannot be read: %s.", ax_errno_text(error)));
}

/* A link to a directory that holds it loses nothing, but is seldom meant. */
static void warn_of_loop(accel_contents *contents, const char *path)
{
    ax_arena *arena = &contents->arena;
    const char *target = ax_absolute_path(arena, path);
    const char *holder =
        ax_absolute_path(arena, ax_copy_n(arena, path, (size_t)(ax_base_name(path) - path)));
    if (target && holder &&
        ax_starts_with(ax_format(arena, "%s/", holder), ax_format(arena, "%s/", target)))
        ax_log(contents->context, ACCEL_LOG_WARNING,
               "%s is a link that loops back to %s, which is read only once", path, target);
}

static void visit(walk *w, const char *path, bool follow, int depth);

static void visit_directory(walk *w, const char *path, int depth)
{
    ax_arena *arena = &w->contents->arena;
    if (depth == AX_MAX_DIRECTORY_DEPTH) {
        add_job(w, path, 0,
                ax_format(arena, "It lies past the limit of %d levels of directories.", depth));
        return;
    }
    int error;
    const char **names = ax_list_names(arena, &ax_live_root, path, "", &error);
    if (error)
        add_unreadable(w, path, error);
    const char *slash = accel_has_suffix(path, "/") ? "" : "/";
    for (; *names && !error && w->contents->job_count <= AX_MAX_FILES; names++)
        visit(w, ax_format(arena, "%s%s%s", path, slash, *names), false, depth + 1);
}

static void visit(walk *w, const char *path, bool follow, int depth)
{
    accel_contents *contents = w->contents;
    ax_file_facts facts;
    int error = ax_file_look(path, follow, &facts);
    bool named = w->like->named && path == w->like->path;
    if (error == ENOENT || error == ENOTDIR)
        ax_log(contents->context, ACCEL_LOG_DEBUG, "%s leads nowhere", path);
    else if (error)
        add_unreadable(w, path, error);
    else if (facts.is_link)
        AX_APPEND(&contents->arena, w->links, w->link_count, path);
    else if (contents->job_count == AX_MAX_FILES)
        add_job(w, path, 0,
                ax_format(&contents->arena, "It and the rest are past the limit of %d files.",
                          AX_MAX_FILES));
    else if (facts.is_regular && is_new(contents, &facts))
        add_job(w, path, facts.size_bytes, NULL);
    else if (facts.is_directory && is_new(contents, &facts))
        visit_directory(w, path, depth);
    else if (named && !facts.is_regular && !facts.is_directory)
        add_job(w, path, 0, "It is neither a regular file nor a directory.");
    else if (facts.is_directory && !named)
        warn_of_loop(contents, path);
}

void ax_queue(accel_contents *contents, const ax_job *like)
{
    walk w = {.contents = contents, .like = like};
    visit(&w, like->path, true, 0);
    for (size_t i = 0; i < w.link_count; i++)
        visit(&w, w.links[i], true, 1);
}
