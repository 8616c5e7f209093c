/* Following DT_NEEDED much as the dynamic loader would. A library that was read already counts as
 * found, since Python packages load each other's by path before they are needed. */
#include "check/contents.h"
#include "os/dynamic.h"
#include "os/system.h"

#include <stdlib.h>
#include <string.h>

typedef struct follower {
    accel_contents *contents;
    const char **known; /* the sorted base names of all that was read */
    size_t known_count;
    const char **absent; /* names that this machine's directories lack */
    size_t absent_count;
} follower;

static bool is_of_kind(const accel_context *context, const char *name, bool driver)
{
    for (size_t i = 0; i < context->plugin_count; i++) {
        const accel_image_table *table = &context->plugins[i]->images;
        for (const char *const *start = driver ? table->driver_libraries : table->kernel_libraries;
             start && *start; start++)
            if (ax_starts_with(name, *start))
                return true;
    }
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* "libm.so.6" is also known if "libm.so.6.1" is, to which it would be a link. */
static int compare_to_version(const void *wanted, const void *item)
{
    const char *name = *(const char *const *)item;
    size_t length = strlen(wanted);
    int order = strncmp(wanted, name, length);
    return order || !name[length] ? order : '.' - (unsigned char)name[length];
}

static const char *directory_of(ax_arena *arena, const char *path)
{
    const char *real = ax_absolute_path(arena, path);
    return real && *real ? ax_copy_n(arena, real, (size_t)(ax_base_name(real) - real) - 1) : NULL;
}

static const char *in_search_path(ax_arena *arena, const ax_file *file, const char *name)
{
    static const char *const origins[] = {"$ORIGIN", "${ORIGIN}"};
    size_t count;
    const char **directories = ax_split(arena, file->search_path, ":", &count);
    const char *own = count ? directory_of(arena, file->path) : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *path = ax_format(arena, "%s/%s", directories[i], name);
        for (size_t k = 0; k < AX_COUNT_OF(origins) && own; k++)
            if (ax_starts_with(path, origins[k]))
                path = ax_format(arena, "%s%s", own, path + strlen(origins[k]));
        ax_file_facts facts;
        if (*path == '/' && !ax_file_look(path, true, &facts) && facts.is_regular &&
            !ax_dynamic_is_foreign(path))
            return ax_absolute_path(arena, path);
    }
    return NULL;
}

static const char *in_system(follower *f, const char *name)
{
    accel_contents *contents = f->contents;
    if (!contents->context->root.live || strpbrk(name, "*/"))
        return *name == '/' ? name : NULL;
    for (size_t i = 0; i < f->absent_count; i++)
        if (ax_equal(f->absent[i], name))
            return NULL;
    const accel_library *library = ax_find_library(&contents->workers->backend.host, name, NULL);
    if (!library)
        AX_APPEND(&contents->arena, f->absent, f->absent_count, name);
    return library ? library->real_path : NULL;
}

static void queue_for(accel_contents *contents, const ax_file *file, const char *path)
{
    ax_queue(contents,
             &(ax_job){.path = path,
                       .package = ax_package_by_path(&contents->arena, path, strlen(path)),
                       .needed_by = file->path,
                       .origin = file->job->origin});
}

/* A wheel's libraries are not looked for here: installing it may bring others. */
static void follow_name(follower *f, ax_file *file, const char *name)
{
    accel_contents *contents = f->contents;
    ax_arena *arena = &contents->arena;
    if (is_of_kind(contents->context, name, true))
        return;
    const char *path = file->in_archive ? NULL : in_search_path(arena, file, name);
    if (!path && bsearch(name, f->known, f->known_count, sizeof *f->known, compare_to_version))
        return;
    if (!path && !file->in_archive)
        path = in_system(f, name);
    if (path)
        queue_for(contents, file, path);
    else if (is_of_kind(contents->context, name, false))
        AX_APPEND(arena, file->info.missing, file->info.missing_count,
                  ax_escaped(arena, name, NAME_MAX));
}

void ax_follow_needed(accel_contents *contents)
{
    ax_arena *arena = &contents->arena;
    follower f = {.contents = contents};
    for (size_t i = 0; i < contents->file_count; i++)
        AX_APPEND(arena, f.known, f.known_count, ax_base_name(contents->files[i]->path));
    ax_sort(f.known, f.known_count, compare_names);
    for (size_t i = 0; i < contents->file_count && !arena->failed; i++) {
        ax_file *file = contents->files[i];
        if (file->followed)
            continue;
        file->followed = true;
        for (size_t k = 0; k < file->info.needed_count; k++)
            follow_name(&f, file, file->info.needed[k]);
        for (size_t k = 0; k < file->companion_count && !file->in_archive; k++) {
            const char *path = file->companions[k];
            const char *own = *path == '/' ? NULL : directory_of(arena, file->path);
            if (own || *path == '/')
                queue_for(contents, file, own ? ax_format(arena, "%s/%s", own, path) : path);
        }
    }
}
