#include "os/fence.h"

#include "os/locks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static int error_of(long result)
{
    return result < 0 ? errno : 0;
}

static bool is_listed(const ax_paths *paths, const char *path)
{
    for (size_t i = 0; i < paths->count; i++)
        if (strcmp(paths->items[i], path) == 0)
            return true;
    return false;
}

/* Gives take each name in a directory, with its path, until it fails. The top one is "". */
typedef int name_taker(const void *user, int directory, const char *name, const char *path);

static int list(DIR *stream, const char *directory, name_taker *take, const void *user)
{
    int error = 0;
    while (!error) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            error = errno;
            break;
        }
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", directory, entry->d_name) >= (int)sizeof path)
            error = ENAMETOOLONG;
        else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            error = take(user, dirfd(stream), entry->d_name, path);
    }
    closedir(stream);
    return error;
}

/* ---- Landlock. Its ABI is spelled out, since the build may have older kernel headers. ---- */

enum {
    CALL_CREATE_RULESET = 444,
    CALL_ADD_RULE = 445,
    CALL_RESTRICT_SELF = 446,
    ASK_FOR_VERSION = 1,
    RULE_PATH_BENEATH = 1,
    ACCESS_OPEN = 1 << 1 | 1 << 2,
    ACCESS_MAKE_CHAR = 1 << 6,
    ACCESS_REFER = 1 << 13,
    /* Before it, no file could be renamed or linked into another directory. */
    FIRST_WITH_REFER = 2,
};

typedef struct __attribute__((packed)) path_rule {
    uint64_t allowed;
    int32_t fd;
} path_rule;

typedef struct ruleset {
    const ax_paths *refused;
    int fd;
} ruleset;

static bool is_above_any(const ax_paths *paths, const char *directory)
{
    size_t length = strlen(directory);
    for (size_t i = 0; i < paths->count; i++)
        if (strncmp(paths->items[i], directory, length) == 0 && paths->items[i][length] == '/')
            return true;
    return false;
}

/* A rule holds for the file, by whichever name it is opened. */
static bool is_any_of(const ax_paths *paths, const struct stat *file)
{
    struct stat other;
    for (size_t i = 0; i < paths->count; i++)
        if (stat(paths->items[i], &other) == 0 && other.st_ino == file->st_ino &&
            other.st_dev == file->st_dev)
            return true;
    return false;
}

static int allow_within(const ruleset *rules, const char *directory);

static int allow(const void *user, int directory, const char *name, const char *path)
{
    const ruleset *rules = user;
    if (is_listed(rules->refused, path))
        return 0;
    if (is_above_any(rules->refused, path))
        return allow_within(rules, path);
    int fd = TEMP_FAILURE_RETRY(openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (fd < 0)
        return errno == ENOENT || errno == EACCES ? 0 : errno;
    struct stat status;
    int error = 0;
    /* What cannot even be looked at, such as another user's FUSE mount, cannot be opened. */
    if (fstat(fd, &status) == 0 && !S_ISLNK(status.st_mode)) {
        bool is_directory = S_ISDIR(status.st_mode);
        path_rule rule = {ACCESS_OPEN | (is_directory ? ACCESS_REFER : 0), fd};
        error = !is_directory && is_any_of(rules->refused, &status)
                    ? EEXIST
                    : error_of(syscall(CALL_ADD_RULE, rules->fd, RULE_PATH_BENEATH, &rule, 0));
    }
    ax_close(fd);
    return error == EBADFD ? 0 : error; /* of a filesystem that Landlock never restricts */
}

static int allow_within(const ruleset *rules, const char *directory)
{
    DIR *stream = opendir(*directory ? directory : "/");
    return stream ? list(stream, directory, allow, rules) : errno;
}

int ax_fence_by_landlock(const ax_paths *paths)
{
    long version = syscall(CALL_CREATE_RULESET, NULL, 0, ASK_FOR_VERSION);
    if (version < FIRST_WITH_REFER)
        return version < 0 ? errno : ENOSYS;
    /* A new node with the same numbers would be a way round. */
    uint64_t handled = ACCESS_OPEN | ACCESS_REFER | ACCESS_MAKE_CHAR;
    ruleset rules = {paths, (int)syscall(CALL_CREATE_RULESET, &handled, sizeof handled, 0)};
    if (rules.fd < 0)
        return errno;
    int error = allow_within(&rules, "");
    if (!error)
        error = error_of(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (!error)
        error = error_of(syscall(CALL_RESTRICT_SELF, rules.fd, 0));
    ax_close(rules.fd);
    return error;
}

/* ---- A mount namespace ---- */

static int write_setting(const char *path, const char *text)
{
    int fd = TEMP_FAILURE_RETRY(open(path, O_WRONLY | O_CLOEXEC));
    int error = fd < 0 ? errno : error_of(TEMP_FAILURE_RETRY(write(fd, text, strlen(text))));
    ax_close(fd);
    return error;
}

/* The user and the group keep their numbers. */
static int enter_user_namespace(void)
{
    char user[32];
    char group[32];
    snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
    int error = error_of(unshare(CLONE_NEWUSER | CLONE_NEWNS));
    if (!error)
        error = write_setting("/proc/self/setgroups", "deny");
    if (!error)
        error = write_setting("/proc/self/uid_map", user);
    return error ? error : write_setting("/proc/self/gid_map", group);
}

/* A node on a nodev mount opens for nobody. The other flags may be locked, so they are repeated. */
static int cover(const char *path)
{
    struct statvfs status;
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return 0;
    if (mount("/dev/null", path, NULL, MS_BIND, NULL) != 0 || statvfs(path, &status) != 0)
        return errno;
    unsigned long kept = status.f_flag & (ST_RDONLY | ST_NOSUID | ST_NOEXEC);
    return error_of(mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_NODEV | kept, NULL));
}

/* Brings one name back from under the tmpfs that now hides its directory. */
static int restore(const void *user, int directory, const char *name, const char *path)
{
    struct stat status;
    char source[PATH_MAX] = "";
    if (is_listed(user, path))
        return 0;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? 0 : errno;
    if (S_ISLNK(status.st_mode))
        return readlinkat(directory, name, source, sizeof source - 1) < 0
                   ? errno
                   : error_of(symlink(source, path));
    if ((S_ISDIR(status.st_mode) ? mkdir(path, 0) : mknod(path, S_IFREG, 0)) != 0)
        return errno;
    snprintf(source, sizeof source, "/proc/self/fd/%d/%s", directory, name);
    return error_of(mount(source, path, NULL, MS_BIND | MS_REC, NULL));
}

/* /dev itself cannot be rebuilt so: a bound ptmx no longer finds its pts. */
static int remove_from(const char *directory, const ax_paths *paths)
{
    const unsigned long flags = MS_NODEV | MS_NOSUID | MS_NOEXEC;
    DIR *stream = opendir(directory);
    if (!stream)
        return errno == ENOENT ? 0 : errno;
    int error = error_of(mount("accel-fence", directory, "tmpfs", flags, "mode=755"));
    if (error) {
        closedir(stream);
        return error;
    }
    error = list(stream, directory, restore, paths);
    return error ? error
                 : error_of(mount(NULL, directory, NULL, MS_REMOUNT | MS_RDONLY | flags, NULL));
}

static size_t directory_length(const char *path)
{
    return (size_t)(strrchr(path, '/') - path);
}

static bool is_first_in_directory(const ax_paths *paths, size_t position)
{
    size_t length = directory_length(paths->items[position]);
    for (size_t i = 0; i < position; i++)
        if (directory_length(paths->items[i]) == length &&
            strncmp(paths->items[i], paths->items[position], length) == 0)
            return false;
    return true;
}

int ax_fence_by_namespace(const ax_paths *paths, bool may_change_user)
{
    int error = error_of(unshare(CLONE_NEWNS));
    if (error == EPERM && may_change_user)
        error = enter_user_namespace();
    /* Mounts still arrive from outside, as an automounter's do, but ours must not leave. */
    if (!error)
        error = error_of(mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL));
    for (size_t i = 0; i < paths->count && !error; i++) {
        char directory[PATH_MAX];
        const char *path = paths->items[i];
        snprintf(directory, sizeof directory, "%.*s", (int)directory_length(path), path);
        if (strncmp(directory, "/dev/", strlen("/dev/")) != 0)
            error = cover(path);
        else if (is_first_in_directory(paths, i))
            error = remove_from(directory, paths);
    }
    return error;
}

bool ax_can_write_top_directory(void)
{
    return access("/", W_OK) == 0;
}
