/* Who has a module. The driver gives it to one open file and does not say whose that is; the only
 * way to ask is to claim it. So the processes that have its node open are taken for its holders.
 * /proc is read directly: this never runs on a capture, and none of it belongs in a snapshot. */
#include "backend.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_HOLDERS = 16
};

typedef struct holders {
    size_t count;
    bool saw_all;
    int32_t pids[MAX_HOLDERS];
} holders;

/* Links are read and not followed, since stat can hang on another process's network file. */
static bool has_open(int32_t pid, const char *node, bool *saw_all)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *files = opendir(path);
    if (!files) {
        *saw_all &= errno == ENOENT;
        return false;
    }
    bool found = false;
    for (struct dirent *file; !found && (file = readdir(files));) {
        ssize_t length = readlinkat(dirfd(files), file->d_name, path, sizeof path);
        *saw_all &= length >= 0 || errno != EACCES;
        found = length == (ssize_t)strlen(node) && memcmp(path, node, (size_t)length) == 0;
    }
    closedir(files);
    return found;
}

static const char *name_of(const accel_host *host, int32_t pid)
{
    const char *name = host->read_text(host, "/proc/%d/comm", pid);
    return name ? name : "";
}

static holders find_holders(const accel_host *host, const accel_device_info *info)
{
    const char *node = host->property(info, "node");
    DIR *processes = node ? opendir("/proc") : NULL;
    if (!processes)
        return (holders){0};
    /* Under hidepid, other users' processes are not even listed. */
    holders found = {.saw_all = !host->in_container(host) && access("/proc/1", F_OK) == 0};
    for (struct dirent *process; found.count < MAX_HOLDERS && (process = readdir(processes));) {
        int32_t pid = (int32_t)host->parse_number(process->d_name, 10);
        /* A helper that is probing has the node open for a moment, and claims nothing. */
        if (pid > 0 && has_open(pid, node, &found.saw_all) &&
            strcmp(name_of(host, pid), "accel-probe") != 0)
            found.pids[found.count++] = pid;
    }
    closedir(processes);
    return found;
}

static const char *describe(const accel_host *host, const holders *found)
{
    const char *text = "";
    for (size_t i = 0; i < found->count; i++)
        text = host->format(host, "%s%spid %d (%s)", text, i ? " or " : "", found->pids[i],
                            name_of(host, found->pids[i]));
    return text;
}

void hailo_show_holders(const accel_host *host, const accel_entry *entry)
{
    holders found = find_holders(host, entry);
    if (found.count || found.saw_all)
        host->set_number(entry, ACCEL_FIELD_PROCESS_COUNT, 0);
    holders others = {0};
    for (size_t i = 0; i < found.count; i++) {
        if (found.pids[i] == getppid()) /* the helper's parent is the caller */
            continue;
        others.pids[others.count++] = found.pids[i];
        host->add_holder(entry, found.pids[i], ACCEL_UNKNOWN);
    }
    /* The chips that run a system of their own serve several processes at once. */
    if (others.count && !host->property(entry, HAILO_NO_MODELS))
        host->add_fault(entry, ACCEL_STATE_BUSY, "in-use",
                        host->format(host, "%s has it open", describe(host, &others)),
                        "A module serves one process at a time: stop that one, or choose another.");
}

accel_status hailo_fail_in_use(const accel_host *host, const accel_device_info *info)
{
    holders found = find_holders(host, info);
    if (found.count)
        return host->fail(host, ACCEL_ERROR_BUSY, "it is in use by %s", describe(host, &found));
    return host->fail(host, ACCEL_ERROR_BUSY,
                      "it is in use by a process that cannot be seen from here; on the host, `sudo "
                      "fuser -v %s` names it",
                      host->property(info, "node"));
}
