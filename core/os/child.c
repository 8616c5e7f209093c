#include "os/child.h"

#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHANNEL = 3, /* the socket's descriptor in the child */
    CALL_CLOSE_RANGE = 436,
    TICK_MS = 20, /* how soon a death is seen when something else holds its socket open */
    KILL_GRACE_US = 1000000,
    MAX_ABANDONED = 32,
};

/* Children that outlived SIGKILL, reaped at a later probe if they have ended by then. */
static atomic_int abandoned[MAX_ABANDONED];

static void reap_abandoned(void)
{
    for (size_t i = 0; i < MAX_ABANDONED; i++) {
        int pid = atomic_load(&abandoned[i]);
        if (pid && waitpid(pid, NULL, WNOHANG) != 0)
            atomic_compare_exchange_strong(&abandoned[i], &pid, 0);
    }
}

static void abandon(ax_child *child)
{
    child->abandoned = true;
    for (size_t i = 0; i < MAX_ABANDONED; i++)
        if (atomic_compare_exchange_strong(&abandoned[i], &(int){0}, child->pid))
            return;
}

/* Moves a descriptor clear of 0 to 3, where it lands in a host that has closed those. */
static int lifted(int fd)
{
    if (fd > CHANNEL)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, CHANNEL + 1);
    close(fd);
    return moved;
}

/* The child gets default signals, /dev/null for its standard descriptors, and a process group of
 * its own, so that whatever a vendor's library starts can be killed with it. */
static int spawn(ax_child *child, int channel, const char *program, const char *const *environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawn_file_actions_adddup2(&actions, channel, CHANNEL);
    if (!error)
        error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && !error; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, fd);
    const char *arguments[] = {program, child->argument, NULL};
    /* Under an emulator, posix_spawn succeeds even if there is no such program. */
    if (!error && access(program, X_OK) != 0)
        error = errno;
    if (!error)
        error = posix_spawn(&child->pid, program, &actions, &attributes, (char *const *)arguments,
                            (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

ax_children ax_children_create(ax_arena *arena, size_t capacity, int64_t timeout_us)
{
    reap_abandoned();
    return (ax_children){.items = ax_alloc(arena, capacity, sizeof(ax_child)),
                         .deadline_us = ax_now_us() + timeout_us,
                         .watches = ax_alloc(arena, capacity, sizeof(struct pollfd))};
}

void ax_child_start(ax_child *child, const char *program, const char *const *environment)
{
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        ends[0] = lifted(ends[0]);
        ends[1] = lifted(ends[1]);
    }
    int error = ends[0] < 0 || ends[1] < 0 ? errno : spawn(child, ends[1], program, environment);
    if (ends[1] >= 0)
        close(ends[1]);
    child->socket = ends[0];
    if (error) {
        child->end = AX_CHILD_NOT_STARTED;
        child->detail = error;
        child->reaped = true;
    }
}

static bool is_complete(const ax_text *message)
{
    size_t tail = strlen("\n" AX_MESSAGE_END);
    return message->length >= tail &&
           memcmp(message->data + message->length - tail, "\n" AX_MESSAGE_END, tail) == 0;
}

static void send_some(ax_child *child)
{
    ssize_t sent = send(child->socket, child->request.data + child->sent,
                        child->request.length - child->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0)
        child->sent += (size_t)sent;
    else if (errno != EAGAIN && errno != EINTR)
        child->sent = child->request.length;
}

static void receive_all(ax_child *child)
{
    char buffer[8192];
    while (child->socket >= 0 && child->end == AX_CHILD_RUNNING) {
        ssize_t got = recv(child->socket, buffer, sizeof buffer, MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (got <= 0) {
            close(child->socket);
            child->socket = -1;
            return;
        }
        ax_text_add(&child->reply, buffer, (size_t)got);
        child->heard_us = ax_now_us();
        if (is_complete(&child->reply))
            child->end = AX_CHILD_REPLIED;
        else if (child->reply.length > AX_MESSAGE_MAX_BYTES || child->reply.failed)
            child->end = AX_CHILD_OVERFLOWED;
    }
}

/* Leaves a dead child unreaped, so that its process group can still be killed safely. */
static void check_alive(ax_child *child)
{
    siginfo_t info = {0};
    bool vanished = waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0;
    if (!vanished && !info.si_pid)
        return;
    receive_all(child);
    if (child->end != AX_CHILD_RUNNING)
        return;
    child->end = vanished                     ? AX_CHILD_VANISHED
                 : info.si_code == CLD_EXITED ? AX_CHILD_EXITED
                                              : AX_CHILD_KILLED;
    child->detail = info.si_status;
}

bool ax_child_has_died(const ax_child *child)
{
    return child->end == AX_CHILD_EXITED || child->end == AX_CHILD_KILLED ||
           child->end == AX_CHILD_VANISHED;
}

void ax_child_stop(ax_child *child)
{
    if (child->end != AX_CHILD_RUNNING)
        return;
    child->end = AX_CHILD_TIMED_OUT;
    kill(-child->pid, SIGKILL);
}

static void advance(ax_child *child, bool late)
{
    if (child->socket >= 0 && child->sent < child->request.length)
        send_some(child);
    receive_all(child);
    if (child->end == AX_CHILD_RUNNING)
        check_alive(child);
    if (child->end != AX_CHILD_RUNNING)
        kill(-child->pid, SIGKILL);
    else if (late)
        ax_child_stop(child);
}

void ax_children_advance(ax_children *children)
{
    int64_t left_ms = (children->deadline_us - ax_now_us() + 999) / 1000;
    int wait_ms = left_ms <= 0 ? 0 : left_ms < TICK_MS ? (int)left_ms : TICK_MS;
    for (size_t i = 0; i < children->count; i++) {
        const ax_child *child = &children->items[i];
        bool runs = child->end == AX_CHILD_RUNNING;
        children->watches[i] = (struct pollfd){
            .fd = runs ? child->socket : -1,
            .events = child->sent < child->request.length ? POLLIN | POLLOUT : POLLIN};
        /* A closed socket nearly always means that the process is on its way out. */
        if (runs && child->socket < 0 && wait_ms > 1)
            wait_ms = 1;
    }
    poll(children->watches, children->count, wait_ms);
    for (size_t i = 0; i < children->count; i++)
        if (children->items[i].end == AX_CHILD_RUNNING)
            advance(&children->items[i], left_ms <= 0);
}

/* A blocking waitpid could not be given up, so this waits for the socket to close, which a dying
 * process does almost last, and then looks often. */
static void reap(ax_child *child, int64_t until_us)
{
    for (int pause_us = 10; !child->reaped;
         pause_us += pause_us < TICK_MS * 1000 ? pause_us / 4 : 0) {
        if (waitpid(child->pid, NULL, WNOHANG) != 0)
            break;
        if (ax_now_us() > until_us) {
            abandon(child);
            break;
        }
        if (child->socket < 0) {
            usleep((useconds_t)pause_us);
            continue;
        }
        poll(&(struct pollfd){.fd = child->socket}, 1, TICK_MS);
        close(child->socket);
        child->socket = -1;
    }
    if (child->socket >= 0)
        close(child->socket);
}

void ax_children_reap(ax_children *children)
{
    /* A healthy driver can take seconds to put its cards away when their last user goes. */
    int64_t grace_us = ax_now_us() + KILL_GRACE_US;
    for (size_t i = 0; i < children->count; i++)
        reap(&children->items[i],
             grace_us > children->deadline_us ? grace_us : children->deadline_us);
}

static void close_inherited(void)
{
    if (syscall(CALL_CLOSE_RANGE, CHANNEL + 1, ~0U, 0) == 0)
        return;
    long limit = sysconf(_SC_OPEN_MAX);
    for (int fd = CHANNEL + 1; fd < limit && fd < 65536; fd++)
        close(fd);
}

bool ax_child_begin(ax_text *out_request)
{
    int type;
    if (getsockopt(CHANNEL, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Writing the core of a vendor's runtime can take longer than the deadline. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
    close_inherited();

    char buffer[8192];
    while (!is_complete(out_request)) {
        ssize_t got = read(CHANNEL, buffer, sizeof buffer);
        if (got <= 0 || out_request->failed || out_request->length > AX_MESSAGE_MAX_BYTES)
            return false;
        ax_text_add(out_request, buffer, (size_t)got);
    }
    /* The parent may have died before the death signal was asked for. */
    return poll(&(struct pollfd){.fd = CHANNEL}, 1, 0) == 0;
}

void ax_child_send(const ax_text *reply)
{
    static size_t sent;
    while (sent < reply->length && !reply->failed) {
        ssize_t now = send(CHANNEL, reply->data + sent, reply->length - sent, MSG_NOSIGNAL);
        if (now < 0 && errno != EINTR)
            _exit(EXIT_FAILURE);
        sent += now > 0 ? (size_t)now : 0;
    }
}

/* Vendors' exit handlers hang and crash too, so they are never run. The child waits to be killed:
 * while it lives, its process id cannot pass to another. */
void ax_child_finish(const ax_text *reply)
{
    ax_child_send(reply);
    while (poll(&(struct pollfd){.fd = CHANNEL}, 1, -1) < 0 && errno == EINTR)
        continue;
    _exit(EXIT_SUCCESS);
}
