/* Version 1 of the protocol, which the daemons of SDK 2.0 to 2.2 speak; see MxAccl's messages.h.
 * Every field is a 32-bit word in the machine's byte order. */
#include "daemon.h"

#include <accel/sdk.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#define DEFAULT_PORT "10000"

enum {
    /* A request is the client's id, its type, and then: */
    TYPE_CONNECTION = 0, /* BEGIN or END */
    TYPE_LOCK = 4,       /* the module, and UNLOCK or TRY_LOCK */
    BEGIN = 0,
    END = 1,
    UNLOCK = 0,
    TRY_LOCK = 2,

    /* A reply is 0, this type, a status, and a value. */
    TYPE_STATUS = 6,
    STATUS_OK = 0,
    STATUS_NEW_ID = 1,
    STATUS_NO_SUCH_MODULE = 2,
    STATUS_NO_MODULES = 101,
    STATUS_LOCKED = 202,
    STATUS_NOT_OWNER = 203,
    NO_REPLY = -1,

    REPLY_SECONDS = 2,
    /* A listing holds the lock for a moment, to see whether it is free. */
    TRIES = 3,
    RETRY_US = 10000,
};

/* The socket; or -1, with errno set. */
static int connect_to(const struct sockaddr *address, socklen_t address_bytes)
{
    struct timeval limit = {.tv_sec = REPLY_SECONDS};
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
                   setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
                   TEMP_FAILURE_RETRY(connect(fd, address, address_bytes)) == 0))
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

/* place is how the path of a socket starts, or an IP address. */
static int connect_at(const char *place, const char *port)
{
    if (place[0] == '/') {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        snprintf(address.sun_path, sizeof address.sun_path, "%s%s.sock", place, port);
        return connect_to((void *)&address, sizeof address);
    }
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                             .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    if (getaddrinfo(place, port, &hints, &found) != 0) {
        errno = ENOENT;
        return -1;
    }
    int fd = connect_to(found->ai_addr, found->ai_addrlen);
    int error = errno;
    freeaddrinfo(found);
    errno = error;
    return fd;
}

static bool is_nobody_there(int error)
{
    return error == ENOENT || error == ENOTDIR || error == ECONNREFUSED;
}

/* A container has the daemon's directory, and seldom its settings. */
static int connect_to_daemon(const accel_host *host)
{
    const char *settings = host->read_text(host, MEMRYX_DAEMON_SETTINGS);
    const char *quoted = host->value_of(host, settings, "LISTEN_ADDRESS", '=');
    const char *port = host->value_of(host, settings, "BASE_PORT", '=');
    if (quoted && port) {
        quoted += *quoted == '"';
        int fd = connect_at(host->format(host, "%.*s", (int)strcspn(quoted, "\""), quoted), port);
        if (fd >= 0 || !is_nobody_there(errno))
            return fd;
    }
    return connect_at(MEMRYX_DAEMON_DIRECTORY "/", DEFAULT_PORT);
}

/* A socket's file outlives its daemon. Asking for a datagram connection to a stream socket tells a
 * live one from a dead one without the daemon noticing, even from inside a container. */
static bool is_live_socket(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat about;
    snprintf(address.sun_path, sizeof address.sun_path, MEMRYX_DAEMON_DIRECTORY "/%s", name);
    if (stat(address.sun_path, &about) != 0 || !S_ISSOCK(about.st_mode))
        return false;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return true;
    bool is_dead = connect(fd, (void *)&address, sizeof address) != 0 && errno == ECONNREFUSED;
    close(fd);
    return !is_dead;
}

/* After connecting has failed with error: why a daemon may be there all the same, or NULL. */
static const char *sign_of_daemon(const accel_host *host, int error)
{
    if (!is_nobody_there(error))
        return host->format(host, "it cannot be reached: %s", strerror(error));
    for (const char *const *name = host->list_dir(host, "", MEMRYX_DAEMON_DIRECTORY); *name; name++)
        if (is_live_socket(*name))
            return "its sockets in " MEMRYX_DAEMON_DIRECTORY " have unknown names";
    return host->read_text(host, MEMRYX_DAEMON_PROCESSES)
               ? "its service is active, and does not listen where " MEMRYX_DAEMON_SETTINGS " says"
               : NULL;
}

/* Returns the reply's status, or NO_REPLY. */
static int64_t exchange(memryx_daemon_lock *lock, const uint32_t *request, size_t request_bytes)
{
    if (TEMP_FAILURE_RETRY(send(lock->socket, request, request_bytes, MSG_NOSIGNAL)) < 0)
        return NO_REPLY;
    uint32_t reply[4];
    for (size_t have = 0; have < sizeof reply;) {
        ssize_t got =
            TEMP_FAILURE_RETRY(recv(lock->socket, (char *)reply + have, sizeof reply - have, 0));
        if (got <= 0)
            return NO_REPLY;
        have += (size_t)got;
    }
    if (reply[0] != 0 || reply[1] != TYPE_STATUS)
        return NO_REPLY;
    if (reply[2] == STATUS_NEW_ID)
        lock->client_id = reply[3];
    return reply[2];
}

static int64_t ask_connection(memryx_daemon_lock *lock, uint32_t action)
{
    const uint32_t request[] = {lock->client_id, TYPE_CONNECTION, action};
    return exchange(lock, request, sizeof request);
}

static int64_t ask_lock(memryx_daemon_lock *lock, int64_t module_id, uint32_t action)
{
    const uint32_t request[] = {lock->client_id, TYPE_LOCK, (uint32_t)module_id, action};
    return exchange(lock, request, sizeof request);
}

/* Unlocking what is not ours changes nothing, and the refusal tells whether the module exists. */
static bool counts_exactly(memryx_daemon_lock *lock, int64_t count)
{
    return ask_lock(lock, count - 1, UNLOCK) == STATUS_NOT_OWNER &&
           ask_lock(lock, count, UNLOCK) == STATUS_NO_SUCH_MODULE;
}

/* The daemon counts the modules that it can open. If this process cannot open them all, the daemon
 * is either on the host, or in the same container. ACCEL_UNKNOWN if it is neither. */
static int64_t daemons_number(const accel_host *host, const accel_device_info *info,
                              memryx_daemon_lock *lock)
{
    int64_t on_host = accel_number_property(host, info, "host_module_count");
    int64_t here = accel_number_property(host, info, "module_count");
    if (on_host < 0)
        return info->group_id;
    if (counts_exactly(lock, on_host))
        return accel_number_property(host, info, "host_group_id");
    return counts_exactly(lock, here) ? info->group_id : ACCEL_UNKNOWN;
}

static void disconnect(memryx_daemon_lock *lock, bool is_understood)
{
    if (is_understood)
        ask_connection(lock, END);
    close(lock->socket);
    *lock = (memryx_daemon_lock){0};
}

static memryx_daemon_answer negotiate(const accel_host *host, const accel_device_info *info,
                                      memryx_daemon_lock *lock, const char **out_problem)
{
    int64_t status = ask_connection(lock, BEGIN);
    if (status == STATUS_NEW_ID) {
        int64_t module_id = daemons_number(host, info, lock);
        if (module_id < 0) {
            disconnect(lock, true);
            *out_problem = "its numbers for the modules cannot be told from here";
            return MEMRYX_DAEMON_NOT_UNDERSTOOD;
        }
        lock->module_id = (uint32_t)module_id;
        for (int i = 1;
             (status = ask_lock(lock, module_id, TRY_LOCK)) == STATUS_LOCKED && i < TRIES; i++)
            usleep(RETRY_US);
        if (status == STATUS_OK)
            return MEMRYX_DAEMON_GRANTS;
        if (status == STATUS_LOCKED || status == STATUS_NO_SUCH_MODULE) {
            disconnect(lock, true);
            return status == STATUS_LOCKED ? MEMRYX_DAEMON_REFUSES : MEMRYX_DAEMON_GRANTS;
        }
    }
    disconnect(lock, false);
    if (status == STATUS_NO_MODULES)
        return MEMRYX_DAEMON_GRANTS;
    *out_problem = "it does not answer in the protocol of SDK 2.0 to 2.2";
    return MEMRYX_DAEMON_NOT_UNDERSTOOD;
}

memryx_daemon_answer memryx_daemon_try_lock(const accel_host *host, const accel_device_info *info,
                                            memryx_daemon_lock *out_lock, const char **out_problem)
{
    int fd = connect_to_daemon(host);
    *out_lock = (memryx_daemon_lock){.is_connected = fd >= 0, .socket = fd};
    const char *why = fd < 0 ? sign_of_daemon(host, errno) : NULL;
    memryx_daemon_answer answer =
        fd < 0 ? MEMRYX_DAEMON_ABSENT : negotiate(host, info, out_lock, &why);
    if (!why)
        return answer;
    *out_problem = host->format(host,
                                "MemryX's daemon could give the module to another program, and "
                                "cannot be asked for its lock: %s",
                                why);
    return MEMRYX_DAEMON_NOT_UNDERSTOOD;
}

/* The daemon answers END before it frees a client's locks, so the next to ask could be too early.
 */
void memryx_daemon_unlock(memryx_daemon_lock *lock)
{
    if (lock->is_connected)
        disconnect(lock, ask_lock(lock, lock->module_id, UNLOCK) == STATUS_OK);
}
