#include "os/launch.h"

#include "os/locks.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_INHERITED_FD = 10, /* shell scripts use those below by number */
    MAX_CPUS = 8192,
    MAX_NODES = 1024,
};

int ax_copy_for_exec(int fd)
{
    return fcntl(fd, F_DUPFD, FIRST_INHERITED_FD);
}

int ax_reopen_for_exec(int fd)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int opened = open(path, O_RDWR | O_CLOEXEC);
    int copy = opened < 0 ? -1 : ax_copy_for_exec(opened);
    ax_close(opened);
    return copy;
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
