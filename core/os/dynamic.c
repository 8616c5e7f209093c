#include "os/dynamic.h"

#include "base/error.h"
#include "base/text.h"
#include "os/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SEGMENTS = 32
};

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define OWN_MACHINE EM_AARCH64
#else
#error "accel supports x86-64 and aarch64"
#endif

static const char foreign[] = "it was built for another processor";

static const char *inspect(int fd)
{
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segments[MAX_SEGMENTS];
    } head = {0};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return ax_errno_text(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, &head, sizeof head));
    if (got < 0)
        return ax_errno_text(errno);
    if (got < (ssize_t)sizeof head.file || memcmp(head.file.e_ident, ELFMAG, SELFMAG) != 0)
        return "it is not a shared library";
    if (head.file.e_ident[EI_CLASS] != ELFCLASS64 || head.file.e_machine != OWN_MACHINE)
        return foreign;
    size_t count = head.file.e_phoff == sizeof head.file ? head.file.e_phnum : 0;
    for (size_t i = 0; i < count && i < MAX_SEGMENTS; i++) {
        const Elf64_Phdr *segment = &head.segments[i];
        if (segment->p_type == PT_LOAD &&
            segment->p_offset + segment->p_filesz > (uint64_t)status.st_size)
            return "it is truncated";
    }
    return NULL;
}

/* What is plainly wrong with a file, or NULL. dlopen would block on a FIFO, and die of SIGBUS on a
 * file that is cut short. */
static const char *defect_of(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return ax_errno_text(errno);
    const char *defect = inspect(fd);
    close(fd);
    return defect;
}

bool ax_dynamic_is_foreign(const char *path)
{
    return defect_of(path) == foreign;
}

void *ax_dynamic_load(ax_arena *arena, const char *path, const char **out_error)
{
    errno = 0;
    const char *defect = defect_of(path);
    int error = errno;
    void *handle = defect ? NULL : dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *out_error = handle ? NULL : ax_copy(arena, defect ? defect : dlerror());
    errno = error;
    return handle;
}

ax_function *ax_dynamic_function(void *handle, const char *name)
{
    ax_function *function;
    void *address = dlsym(handle, name);
    memcpy(&function, &address, sizeof function);
    return function;
}

static const char *soname_of(const struct dl_phdr_info *object)
{
    uintptr_t strings = 0;
    uintptr_t offset = 0;
    for (const Elf64_Phdr *s = object->dlpi_phdr; s < object->dlpi_phdr + object->dlpi_phnum; s++) {
        if (s->p_type != PT_DYNAMIC)
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
        for (const Elf64_Dyn *d = (void *)(object->dlpi_addr + s->p_vaddr); d->d_tag; d++) {
            strings = d->d_tag == DT_STRTAB ? d->d_un.d_ptr : strings;
            offset = d->d_tag == DT_SONAME ? d->d_un.d_val : offset;
        }
    }
    /* The loader relocates this address in place, except where the table is read-only. */
    if (strings < object->dlpi_addr)
        strings += object->dlpi_addr;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return offset ? (const char *)(strings + offset) : ax_base_name(object->dlpi_name);
}

typedef struct loaded_search {
    const char *pattern;
    char path[PATH_MAX];
} loaded_search;

static int match_loaded(struct dl_phdr_info *object, size_t size, void *user)
{
    loaded_search *search = user;
    (void)size;
    if (!strchr(object->dlpi_name, '/') || !ax_matches_pattern(soname_of(object), search->pattern))
        return 0;
    return snprintf(search->path, sizeof search->path, "%s", object->dlpi_name) < PATH_MAX;
}

/* A relative name was found from the working directory of that time, which only the loader knows.
 */
static const char *path_of_loaded(ax_arena *arena, const char *name)
{
    if (*name == '/')
        return ax_copy(arena, name);
    char directory[PATH_MAX];
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    bool is_known = handle && dlinfo(handle, RTLD_DI_ORIGIN, directory) == 0;
    if (handle)
        dlclose(handle);
    return is_known ? ax_format(arena, "%s/%s", directory, ax_base_name(name)) : NULL;
}

const char *ax_dynamic_loaded_path(ax_arena *arena, const char *soname)
{
    loaded_search search = {.pattern = soname};
    if (!dl_iterate_phdr(match_loaded, &search))
        return NULL;
    return path_of_loaded(arena, search.path);
}

const char *ax_dynamic_own_directory(ax_arena *arena)
{
    Dl_info info;
    if (!dladdr(foreign, &info) || !ax_starts_with(ax_base_name(info.dli_fname), "libaccel.so"))
        return NULL;
    const char *path = path_of_loaded(arena, info.dli_fname);
    path = path ? ax_absolute_path(arena, path) : NULL;
    return path && *path ? ax_copy_n(arena, path, (size_t)(ax_base_name(path) - path - 1)) : NULL;
}
