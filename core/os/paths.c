#include "os/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int ax_file_look(const char *path, bool follow, ax_file_facts *out_facts)
{
    struct stat status;
    *out_facts = (ax_file_facts){0};
    if (fstatat(AT_FDCWD, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return errno;
    *out_facts = (ax_file_facts){
        .device = status.st_dev,
        .inode = status.st_ino,
        .size_bytes = (uint64_t)status.st_size,
        .is_regular = S_ISREG(status.st_mode),
        .is_directory = S_ISDIR(status.st_mode),
        .is_link = S_ISLNK(status.st_mode),
    };
    return 0;
}

int ax_file_open(const char *path, int *out_fd)
{
    *out_fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    return *out_fd < 0 ? errno : 0;
}

int ax_file_read(int fd, uint64_t offset, void *out, size_t size_bytes)
{
    for (size_t done = 0; done < size_bytes;) {
        ssize_t got = pread(fd, (char *)out + done, size_bytes - done, (off_t)(offset + done));
        if (got == 0)
            return ENODATA;
        if (got < 0 && errno != EINTR)
            return errno;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

void ax_file_close(int fd)
{
    close(fd);
}
