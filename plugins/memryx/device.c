/* Opening a module takes the lock that memx_lock would, and calls no vendor code. libmemx's own
 * functions are avoided: after one failed memx_trylock the module stays "in use" for the life of
 * the process, and memx_unlock can close a descriptor that is not its own.
 *
 * The lock is a POSIX record lock, so that the kernel can name its holder. A process has such a
 * lock only once, and loses it on closing any descriptor of the file: hence one table for the
 * process. */
#include "device.h"

#include "backend.h"
#include "library.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define LOCK_FILE "/var/lock/memx_group%02d_lock"

enum {
    OPEN_FLAGS = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY,
    NOBODY = -1,
};

struct memryx_device {
    pid_t process; /* a forked child inherits this table, but not the locks */
    int openings;
    int lock_fd; /* -1 if the machine has no place for the file */
    atomic_bool has_model;
};

static memryx_device devices[MEMX_MAX_MODULES];
static pthread_mutex_t devices_mutex = PTHREAD_MUTEX_INITIALIZER;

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

/* What shows that mxa_manager is running, or NULL. Set to use TCP, it has no socket files. */
static const char *sign_of_daemon(const accel_host *host)
{
    for (const char *const *name = host->list_dir(host, "", MEMRYX_DAEMON_DIRECTORY); *name; name++)
        if (is_live_socket(*name))
            return "it has sockets in " MEMRYX_DAEMON_DIRECTORY;
    return host->read_text(host, MEMRYX_DAEMON_PROCESSES) ? "its service is active" : NULL;
}

/* Another process with a lock on the file: NOBODY, its pid, or 0 if that cannot be seen. */
static pid_t holder_of(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return NOBODY;
    return lock.l_pid > 0 ? lock.l_pid : 0;
}

static const char *describe_holder(const accel_host *host, pid_t holder)
{
    if (holder <= 0)
        return "a process that cannot be seen from here";
    const char *name = host->read_text(host, "/proc/%d/comm", (int)holder);
    return name ? host->format(host, "pid %d (%s)", (int)holder, name)
                : host->format(host, "pid %d", (int)holder);
}

/* libmemx leaves the file writable only by the first user to make it. And in a sticky directory,
 * fs.protected_regular refuses O_CREAT on another user's file. */
static int open_lock_file(const char *path, short *out_lock_type)
{
    *out_lock_type = F_WRLCK;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | OPEN_FLAGS, 0666);
    if (fd >= 0) {
        fchmod(fd, 0666);
        return fd;
    }
    fd = open(path, O_RDWR | OPEN_FLAGS);
    if (fd >= 0 || errno == ENOENT)
        return fd;
    *out_lock_type = F_RDLCK;
    return open(path, O_RDONLY | OPEN_FLAGS);
}

static accel_status take_lock(const accel_host *host, int32_t group_id, int *out_fd)
{
    const char *path = host->format(host, LOCK_FILE, group_id);
    struct flock lock = {0};
    int fd = *out_fd = open_lock_file(path, &lock.l_type);
    if (fd < 0 && errno == ENOENT) {
        host->log(host, ACCEL_LOG_WARNING, "cannot make %s, so other programs are not kept off",
                  path);
        return ACCEL_OK;
    }
    if (fd < 0)
        return host->fail(host, ACCEL_ERROR_IO, "cannot open MemryX's lock file %s: %s", path,
                          strerror(errno));
    int error = fcntl(fd, F_SETLK, &lock) == 0 ? 0 : errno;
    /* A read lock keeps libmemx out, but not another read lock: of two, the later one gives way. */
    pid_t holder = holder_of(fd);
    if (!error && holder == NOBODY)
        return ACCEL_OK;
    close(fd);
    if (error && error != EAGAIN && error != EACCES)
        return host->fail(host, ACCEL_ERROR_IO, "cannot lock %s: %s", path, strerror(error));
    return host->fail(host, ACCEL_ERROR_BUSY, "it is in use by %s, which has locked %s",
                      describe_holder(host, holder), path);
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    if (device_index < 0 || device_index >= MEMX_MAX_MODULES)
        return host->fail(host, ACCEL_ERROR_DEVICE, "libmemx has no number for %s", info->id);
    const char *sign = host->ignores_daemon(host) ? NULL : sign_of_daemon(host);
    if (sign)
        return host->fail(host, ACCEL_ERROR_DEVICE,
                          "MemryX's daemon is running (%s), and could give the module to another "
                          "program. Stop it with `sudo systemctl stop mxa-manager`, or set "
                          "ACCEL_IGNORE_DAEMON=1 if none of its clients will use this module",
                          sign);
    memryx_device *device = &devices[device_index];
    accel_status status = ACCEL_OK;
    pthread_mutex_lock(&devices_mutex);
    if (device->process != getpid()) {
        if (device->openings && device->lock_fd >= 0)
            close(device->lock_fd);
        *device = (memryx_device){.process = getpid()};
    }
    if (!device->openings)
        status = take_lock(host, device_index, &device->lock_fd);
    device->openings += status == ACCEL_OK;
    pthread_mutex_unlock(&devices_mutex);
    *out_device = status == ACCEL_OK ? device : NULL;
    return status;
}

static void close_device(void *opened)
{
    memryx_device *device = opened;
    pthread_mutex_lock(&devices_mutex);
    if (--device->openings == 0 && device->lock_fd >= 0)
        close(device->lock_fd);
    pthread_mutex_unlock(&devices_mutex);
}

bool memryx_device_occupy(memryx_device *device)
{
    return !atomic_exchange(&device->has_model, true);
}

void memryx_device_vacate(memryx_device *device)
{
    device->has_model = false;
}

void memryx_show_holder(const accel_host *host, const accel_entry *entry)
{
    const char *daemon = sign_of_daemon(host);
    host->set_property(entry, "daemon", daemon ? "running" : "absent");
    int fd = open(host->format(host, LOCK_FILE, entry->group_id), O_RDONLY | OPEN_FLAGS);
    if (fd < 0 && errno != ENOENT)
        return;
    pid_t holder = NOBODY;
    if (fd >= 0) {
        holder = holder_of(fd);
        close(fd);
    }
    /* The daemon's clients take no lock, so with it a free lock proves nothing. */
    if (holder > 0 || (holder == NOBODY && !daemon))
        host->set_number(entry, ACCEL_FIELD_PROCESS_COUNT, 0);
    if (holder == NOBODY || holder == getppid()) /* the helper's parent is the caller */
        return;
    if (holder > 0)
        host->add_holder(entry, holder, ACCEL_UNKNOWN);
    host->add_fault(entry, ACCEL_STATE_BUSY, "in-use", describe_holder(host, holder),
                    "A module serves one process at a time: stop that one, or choose another.");
}

const accel_device_table memryx_device_table = {
    .struct_size = sizeof memryx_device_table,
    .open = open_device,
    .close = close_device,
};
