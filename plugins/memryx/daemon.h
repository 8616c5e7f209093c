/* A client of mxa_manager, MemryX's daemon, that asks only for the lock of a module. While the lock
 * is held, the daemon runs nothing there and grants it to no other client. */
#ifndef MEMRYX_DAEMON_H
#define MEMRYX_DAEMON_H

#include <accel/plugin.h>

#define MEMRYX_DAEMON_DIRECTORY "/run/mxa_manager"
#define MEMRYX_DAEMON_PROCESSES "/sys/fs/cgroup/system.slice/mxa-manager.service/cgroup.procs"
#define MEMRYX_DAEMON_SETTINGS "/etc/memryx/mxa_manager.conf"
#define MEMRYX_DAEMON_REMEDY                                                                       \
    "Restart it with `sudo systemctl restart mxa-manager`, or stop it with `sudo systemctl stop "  \
    "mxa-manager`. If none of its clients will use this module, set ACCEL_IGNORE_DAEMON=1."

typedef enum memryx_daemon_answer {
    MEMRYX_DAEMON_ABSENT,
    MEMRYX_DAEMON_GRANTS, /* or it does not know the module */
    MEMRYX_DAEMON_REFUSES,
    MEMRYX_DAEMON_NOT_UNDERSTOOD,
} memryx_daemon_answer;

/* All zeros if nothing is held. The daemon frees the lock when the connection ends. */
typedef struct memryx_daemon_lock {
    bool is_connected;
    int socket;
    uint32_t client_id;
    uint32_t module_id; /* by the daemon's count */
} memryx_daemon_lock;

/* Asks for a module's lock, and waits at most a few seconds for the answer.
 *   out_lock     for memryx_daemon_unlock, if the answer is GRANTS
 *   out_problem  set for NOT_UNDERSTOOD: a sentence, less its full stop */
memryx_daemon_answer memryx_daemon_try_lock(const accel_host *host, const accel_device_info *info,
                                            memryx_daemon_lock *out_lock, const char **out_problem);
void memryx_daemon_unlock(memryx_daemon_lock *lock);

#endif
