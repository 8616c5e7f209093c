/* Redirects accel's imports by rewriting its objects' tables of addresses. Unlike LD_PRELOAD, that
 * leaves alone the calls of the vendors' loaders, the simulators and the sanitizers. */
#include "injector.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): arguments and ELF tables hold addresses as numbers */

/* The faults that a call can have, and how it tells of one if not by -1 and errno. */
enum {
    HEAP = 1 << MEMORY,
    SYSTEM = 1 << EXHAUSTED | 1 << BROKEN | 1 << FORK,
    FILES = SYSTEM | 1 << STALE,
    BLOCKS = 1 << INTERRUPTED,
    LOADER = 1 << BROKEN,
    OPENS = 1 << KIND_COUNT,
    STARTS = OPENS << 1,
    GIVES_NULL = OPENS << 2,
    GIVES_ERRNO = OPENS << 3,
    BY_POINTER = OPENS << 4, /* the new memory is stored at the first argument */
};

/* clang-format off */
#define CALLS(X) \
    X(malloc, HEAP | GIVES_NULL) X(calloc, HEAP | GIVES_NULL) X(realloc, HEAP | GIVES_NULL) \
    X(aligned_alloc, HEAP | GIVES_NULL) X(strdup, HEAP | GIVES_NULL) X(free, 0) \
    X(posix_memalign, HEAP | GIVES_ERRNO | BY_POINTER) X(asprintf, HEAP | BY_POINTER) \
    X(open, FILES | OPENS) X(openat, FILES | OPENS) X(opendir, FILES | OPENS | GIVES_NULL) \
    X(fdopendir, FILES | GIVES_NULL) X(readdir, FILES | GIVES_NULL) X(readlinkat, FILES) \
    X(realpath, FILES | GIVES_NULL) X(access, FILES) X(faccessat, FILES) X(stat, FILES) \
    X(fstat, FILES) X(fstatat, FILES) X(statx, FILES) X(fstatvfs, FILES) X(lseek, FILES) \
    X(read, FILES | BLOCKS) X(pread, FILES | BLOCKS) X(write, FILES | BLOCKS) \
    X(pwrite, FILES | BLOCKS) X(fcntl, FILES) X(flock, FILES) X(fchmod, FILES) X(mkdir, FILES) \
    X(mkdirat, FILES) X(mknodat, FILES) X(symlinkat, FILES) X(renameat2, FILES) \
    X(unlinkat, FILES) X(rmdir, FILES) X(memfd_create, SYSTEM | OPENS) \
    X(inotify_init1, SYSTEM | OPENS) X(inotify_add_watch, SYSTEM) X(inotify_rm_watch, SYSTEM) \
    X(socket, SYSTEM | OPENS) X(socketpair, SYSTEM | OPENS) X(connect, SYSTEM) \
    X(send, SYSTEM | BLOCKS) X(recv, SYSTEM | BLOCKS) X(poll, SYSTEM | BLOCKS) \
    X(ppoll, SYSTEM | BLOCKS) X(nanosleep, BLOCKS) X(usleep, BLOCKS) X(waitpid, BLOCKS) \
    X(getrandom, SYSTEM) X(getgroups, SYSTEM) X(getpwuid_r, SYSTEM | GIVES_ERRNO) \
    X(sched_getaffinity, SYSTEM) X(sched_setaffinity, SYSTEM) X(syscall, SYSTEM) \
    X(execvpe, SYSTEM) X(posix_spawn, SYSTEM | STARTS | GIVES_ERRNO) \
    X(pthread_create, SYSTEM | STARTS | GIVES_ERRNO) X(dlopen, LOADER) X(dlsym, LOADER)
/* clang-format on */

#define AS_NUMBER(name, traits) CALL_##name,
enum {
    CALLS(AS_NUMBER) CALL_COUNT
};

/* Every one of them takes at most six integers or pointers. */
typedef intptr_t function(intptr_t a, ...);
typedef intptr_t stand_in(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f);
static intptr_t pass_on(int number, intptr_t *arguments);

#define AS_FUNCTION(name, traits)                                                                  \
    static intptr_t for_##name(intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e,         \
                               intptr_t f)                                                         \
    {                                                                                              \
        return pass_on(CALL_##name, (intptr_t[]){a, b, c, d, e, f});                               \
    }
CALLS(AS_FUNCTION)

#define AS_ROW(name, traits) {#name, traits, for_##name, NULL},
static struct call {
    const char *name;
    int traits;
    stand_in *ours;
    function *real;
} calls[] = {CALLS(AS_ROW)};

static _Atomic(sim_countdown *) countdown;
static fault_kind kind;
static pid_t armed_process;
static atomic_long live;

void arm(fault_kind new_kind, sim_countdown *new_countdown)
{
    kind = new_kind;
    armed_process = getpid();
    countdown = new_countdown;
}

void disarm(void)
{
    countdown = NULL;
}

long live_allocations(void)
{
    return live;
}

static bool is_struck(int number, const intptr_t *arguments)
{
    sim_countdown *armed = countdown;
    if (!armed || !(calls[number].traits & 1 << kind) || getpid() != armed_process ||
        (number == CALL_waitpid && (arguments[2] & WNOHANG)))
        return false;
    return sim_count_down(armed, calls[number].name) || (kind == STALE && *armed->struck);
}

static int errno_for(int traits)
{
    if (kind == EXHAUSTED && (traits & (OPENS | STARTS)))
        return traits & OPENS ? EMFILE : EAGAIN;
    return kind == BROKEN ? EIO : kind == STALE ? ESTALE : kind == INTERRUPTED ? EINTR : ENOMEM;
}

static intptr_t pass_on(int number, intptr_t *a)
{
    int traits = calls[number].traits;
    if (is_struck(number, a)) {
        if (kind == FORK) {
            fork_now();
        } else if (traits == LOADER) { /* so that dlerror has something to say */
            a[number == CALL_dlsym] = (intptr_t) "/absent";
        } else {
            if (number == CALL_nanosleep && a[1])
                memmove((void *)a[1], (void *)a[0], sizeof(struct timespec));
            errno = errno_for(traits);
            return traits & GIVES_NULL ? 0 : traits & GIVES_ERRNO ? errno : -1;
        }
    }
    intptr_t result = calls[number].real(a[0], a[1], a[2], a[3], a[4], a[5]);
    if (number == CALL_free)
        live -= a[0] != 0;
    else if (traits & HEAP)
        live += (traits & BY_POINTER) || (result && !(number == CALL_realloc && a[0]));
    return result;
}

static void redirect(const char *name, stand_in **place)
{
    uintptr_t page = (uintptr_t)getpagesize();
    for (struct call *call = calls; call < calls + CALL_COUNT; call++) {
        if (strcmp(call->name, name) != 0)
            continue;
        *(void **)&call->real = dlsym(RTLD_DEFAULT, name);
        if (mprotect((void *)((uintptr_t)place / page * page), page, PROT_READ | PROT_WRITE) != 0)
            abort();
        *place = call->ours;
    }
}

static int redirect_object(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    (void)user;
    const char *file = strrchr(object->dlpi_name, '/');
    if (!file || (strncmp(file, "/accel-", 7) != 0 && strncmp(file, "/libaccel.", 10) != 0))
        return 0;
    const Elf64_Phdr *segment = object->dlpi_phdr;
    while (segment->p_type != PT_DYNAMIC)
        segment++;
    uintptr_t tags[DT_NUM] = {0};
    for (const Elf64_Dyn *d = (void *)(object->dlpi_addr + segment->p_vaddr); d->d_tag; d++)
        if (d->d_tag < DT_NUM)
            tags[d->d_tag] = d->d_un.d_val;
    static const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    for (int t = 0; t < 2; t++) {
        const Elf64_Rela *entries = (void *)tags[tables[t][0]];
        for (size_t i = 0; i < tags[tables[t][1]] / sizeof *entries; i++) {
            const Elf64_Sym *symbol = (Elf64_Sym *)tags[DT_SYMTAB] + ELF64_R_SYM(entries[i].r_info);
            redirect((char *)tags[DT_STRTAB] + symbol->st_name,
                     (void *)(object->dlpi_addr + entries[i].r_offset));
        }
    }
    return 0;
}

void watch_calls(void)
{
    dl_iterate_phdr(redirect_object, NULL);
}
/* NOLINTEND(performance-no-int-to-ptr) */
