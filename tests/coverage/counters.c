/* Linked into every program and library of a coverage build. gcov writes its counters at exit(),
 * and these calls are the ways in which our processes end without that. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are gcov's and the linker's */
void __gcov_dump(void);
void __gcov_reset(void);
__typeof__(_exit) __real__exit, __wrap__exit;
__typeof__(execvpe) __real_execvpe, __wrap_execvpe;
__typeof__(send) __real_send, __wrap_send;

/* Each library has a copy of libgcov, which can only save that library's counters. */
typedef struct saver {
    void (*save)(void);
    struct saver *next;
} saver;

/* The program's definition serves the whole process. */
__attribute__((visibility("default"))) saver *coverage_savers;

static void save_own(void)
{
    __gcov_dump();
    __gcov_reset();
}

static saver own = {.save = save_own};

static __attribute__((constructor)) void join(void)
{
    own.next = coverage_savers;
    coverage_savers = &own;
}

static __attribute__((destructor)) void leave(void)
{
    saver **link = &coverage_savers;
    while (*link != &own)
        link = &(*link)->next;
    *link = own.next;
}

static void save_counters(void)
{
    for (const saver *at = coverage_savers; at; at = at->next)
        at->save();
}

void __wrap__exit(int status)
{
    save_counters();
    __real__exit(status);
}

int __wrap_execvpe(const char *file, char *const *arguments, char *const *environment)
{
    save_counters();
    return __real_execvpe(file, arguments, environment);
}

/* The helper is killed as soon as its reply has arrived. */
ssize_t __wrap_send(int socket, const void *data, size_t bytes, int flags)
{
    if (strcmp(program_invocation_short_name, "accel-probe") == 0)
        save_counters();
    return __real_send(socket, data, bytes, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */
