#include "os/launch.h"

#include "os/locks.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIRST_INHERITED_FD = 10, /* shell scripts use those below by number */
    KEEPER_POLL_MS = 10,     /* before Linux 5.3, which has nothing to wait on */
    MAX_CPUS = 8192,
    MAX_NODES = 1024,
};

static void close_between(int first, int last)
{
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
    for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd <= last && fd < limit; fd++)
        close((int)fd);
}

static int lowest_from(int first, const int *fds, size_t count, int lowest)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= first && fds[i] < lowest)
            lowest = fds[i];
    return lowest;
}

/* It must keep no pipe, terminal or mount busy. It may be a copy of a program with threads, so it
 * makes nothing but system calls. */
static _Noreturn void keep(const ax_keeper *keeper, pid_t parent, int parent_fd)
{
    for (int first = 0;;) {
        int kept = lowest_from(first, &parent_fd, 1, INT_MAX);
        kept = lowest_from(first, keeper->locked, keeper->count, kept);
        kept = lowest_from(first, keeper->others, keeper->count, kept);
        close_between(first, kept - 1);
        if (kept == INT_MAX)
            break;
        first = kept + 1;
    }
    setsid();
    prctl(PR_SET_NAME, "accel-lease");
    int status = chdir("/") != 0;
    while (getppid() == parent)
        poll(&(struct pollfd){.fd = parent_fd, .events = POLLIN}, 1,
             parent_fd < 0 ? KEEPER_POLL_MS : -1);
    /* What the command left running may still have the inherited copies. */
    for (size_t i = 0; i < keeper->count; i++) {
        ax_unlock_all(keeper->locked[i]);
        ax_close(keeper->locked[i]);
    }
    _exit(status);
}

int ax_keeper_start(ax_keeper *keeper)
{
    pid_t parent = getpid();
    int parent_fd = (int)syscall(SYS_pidfd_open, parent, 0);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* Unlike fork, this runs no fork handler, which would close the files; and with no exit signal
     * the child stays out of the command's wait(). */
    keeper->pid = (int)syscall(SYS_clone, 0L, NULL, NULL, NULL, NULL);
    if (keeper->pid == 0)
        keep(keeper, parent, parent_fd);
    int error = keeper->pid < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    ax_close(parent_fd);
    for (size_t i = 0; !error && i < keeper->count; i++)
        keeper->locked[i] = fcntl(keeper->locked[i], F_DUPFD, FIRST_INHERITED_FD);
    return error;
}

void ax_keeper_stop(ax_keeper *keeper)
{
    kill(keeper->pid, SIGKILL);
    while (waitpid(keeper->pid, NULL, __WALL) < 0 && errno == EINTR)
        continue;
    for (size_t i = 0; i < keeper->count; i++)
        ax_close(keeper->locked[i]);
}

int ax_exec(char *const *arguments, char *const *environment)
{
    execvpe(arguments[0], arguments, environment);
    return errno;
}

int ax_set_variable(const char *name, const char *value)
{
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0 ? 0 : errno;
}

int ax_bind_to_cpus(const char *list)
{
    cpu_set_t listed[MAX_CPUS / CPU_SETSIZE] = {0};
    cpu_set_t both[MAX_CPUS / CPU_SETSIZE] = {0};
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        unsigned long cpu = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : cpu;
        for (; cpu <= last && cpu < MAX_CPUS; cpu++)
            CPU_SET_S(cpu, sizeof listed, listed);
    }
    if (sched_getaffinity(0, sizeof both, both) != 0)
        return errno;
    CPU_AND_S(sizeof both, both, both, listed);
    const cpu_set_t *wanted = CPU_COUNT_S(sizeof both, both) ? both : listed;
    return sched_setaffinity(0, sizeof both, wanted) == 0 ? 0 : errno;
}

/* Containers commonly refuse this. Memory is then still local to the CPU that first touches it. */
void ax_prefer_memory_node(int32_t node)
{
    enum {
        WORD_BITS = sizeof(unsigned long) * CHAR_BIT
    };
    unsigned long nodes[MAX_NODES / WORD_BITS] = {0};
    if (node >= MAX_NODES)
        return;
    nodes[node / WORD_BITS] = 1UL << node % WORD_BITS;
    syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes, MAX_NODES + 1);
}
