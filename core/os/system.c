#include "os/system.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

int64_t ax_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int32_t ax_process_id(void)
{
    return getpid();
}

bool ax_is_privileged(void)
{
    return getauxval(AT_SECURE) != 0;
}

const char *const *ax_process_environment(void)
{
    return (const char *const *)environ;
}

const char *ax_absolute_path(ax_arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return ax_copy(arena, realpath(path, resolved));
}

static const char *user_name(ax_arena *arena, uid_t uid)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char buffer[4096];
    if (getpwuid_r(uid, &entry, buffer, sizeof buffer, &found) == 0 && found)
        return ax_copy(arena, found->pw_name);
    return NULL;
}

const char *ax_own_user_name(ax_arena *arena)
{
    return user_name(arena, getuid());
}

const char *ax_process_user_name(ax_arena *arena, int32_t pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", pid);
    if (stat(path, &status) != 0)
        return NULL;
    const char *name = user_name(arena, status.st_uid);
    return name ? name : ax_format(arena, "%u", status.st_uid);
}
