#include "os/root.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int ax_root_create(const ax_root *root, const char *path, ax_file_type type,
                   const char *link_target)
{
    int result = type == AX_FILE_LINK ? symlinkat(link_target, root->fd, path + 1)
                                      : mkdirat(root->fd, path + 1, 0777);
    return result == 0 ? 0 : errno;
}

static int make_parents(const char *path)
{
    char parent[PATH_MAX];
    if (snprintf(parent, sizeof parent, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
        *slash = '\0';
        mkdir(parent, 0777); /* any failure shows when the path is used */
        *slash = '/';
    }
    return 0;
}

static int write_and_close(int fd, const char *data, size_t length)
{
    int error = 0;
    while (length && !error) {
        ssize_t written = write(fd, data, length);
        if (written >= 0) {
            data += written;
            length -= (size_t)written;
        } else if (errno != EINTR) {
            error = errno;
        }
    }
    return close(fd) != 0 && !error ? errno : error;
}

int ax_root_write(const ax_root *root, const char *path, const char *data, size_t length)
{
    int fd =
        openat(root->fd, path + 1, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    return fd < 0 ? errno : write_and_close(fd, data, length);
}

int ax_write_new_file(const char *path, const char *data, size_t length)
{
    int error = make_parents(path);
    if (error)
        return error;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    error = write_and_close(fd, data, length);
    if (error)
        unlink(path);
    return error;
}

static bool note_any(void *found, const char *name)
{
    (void)name;
    *(bool *)found = true;
    return false;
}

int ax_root_open_empty(const char *directory, ax_root *out_root, bool *out_made)
{
    int error = make_parents(directory);
    if (error)
        return error;
    *out_made = mkdir(directory, 0777) == 0;
    if (!*out_made && errno != EEXIST)
        return errno;
    bool found = false;
    error = ax_root_open(directory, out_root);
    if (!error)
        error = ax_root_list(out_root, "/", note_any, &found);
    if (error || found)
        ax_root_close(out_root);
    if (error && *out_made)
        rmdir(directory);
    return found ? ENOTEMPTY : error;
}

static bool append_name(void *path, const char *name)
{
    size_t length = strlen(path);
    if (length + 1 + strlen(name) < PATH_MAX)
        stpcpy(stpcpy((char *)path + length, "/"), name);
    return false;
}

/* This has one directory open at a time, since a lack of descriptors may be what failed. */
void ax_root_discard(const ax_root *root, const char *directory, bool made)
{
    char path[PATH_MAX] = "";
    for (;;) {
        size_t length = strlen(path);
        if (ax_root_list(root, length ? path : "/", append_name, path))
            return;
        bool is_empty = !path[length];
        if (is_empty && !length)
            break;
        if (unlinkat(root->fd, path + 1, is_empty ? AT_REMOVEDIR : 0) == 0)
            *strrchr(path, '/') = '\0';
        else if (errno != EISDIR)
            return;
    }
    if (made)
        rmdir(directory);
}
