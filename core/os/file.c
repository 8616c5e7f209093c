#include "os/file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define cannot_read(path, cause) ax_fail(ACCEL_ERROR_IO, "cannot read %s: %s", path, cause)

static accel_status measure(int file, const char *path, size_t *out_bytes)
{
    struct stat about;
    if (fstat(file, &about) != 0)
        return cannot_read(path, ax_errno_text(errno));
    if (!S_ISREG(about.st_mode))
        return cannot_read(path, S_ISDIR(about.st_mode) ? "it is a directory"
                                                        : "it is not a regular file");
    *out_bytes = (size_t)about.st_size;
    return ACCEL_OK;
}

static accel_status read_whole(int file, const char *path, size_t max_bytes, char **out_data,
                               size_t *out_bytes)
{
    size_t bytes = 0;
    accel_status status = measure(file, path, &bytes);
    if (status != ACCEL_OK)
        return status;
    if (bytes > max_bytes)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s has %zu bytes, and the limit is %zu MiB",
                       path, bytes, max_bytes >> 20);
    char *data = malloc(bytes + 1);
    if (!data)
        return ax_fail_memory();
    for (size_t done = 0; done < bytes;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(file, data + done, bytes - done));
        if (got <= 0) {
            const char *cause = got ? ax_errno_text(errno) : "it is shorter than its stated size";
            free(data);
            return cannot_read(path, cause);
        }
        done += (size_t)got;
    }
    data[bytes] = '\0';
    *out_data = data;
    *out_bytes = bytes;
    return ACCEL_OK;
}

accel_status ax_read_file(const char *path, size_t max_bytes, char **out_data, size_t *out_bytes)
{
    int file;
    int error = ax_file_open(path, &file);
    if (error)
        return cannot_read(path, ax_errno_text(error));
    accel_status status = read_whole(file, path, max_bytes, out_data, out_bytes);
    close(file);
    return status;
}

accel_status ax_map_file(const char *path, const void **out_data, size_t *out_bytes)
{
    int file;
    int error = ax_file_open(path, &file);
    if (error)
        return cannot_read(path, ax_errno_text(error));
    size_t bytes = 0;
    accel_status status = measure(file, path, &bytes);
    void *data = bytes ? mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
    if (data == MAP_FAILED)
        status = errno == ENOMEM ? ax_fail_memory() : cannot_read(path, ax_errno_text(errno));
    close(file);
    *out_data = status == ACCEL_OK ? data : NULL;
    *out_bytes = status == ACCEL_OK ? bytes : 0;
    return status;
}

void ax_unmap_file(const void *data, size_t bytes)
{
    if (data)
        munmap((void *)data, bytes);
}

int ax_make_own_directory(const char *path)
{
    struct stat about;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || stat(path, &about) != 0)
        return errno;
    if (!S_ISDIR(about.st_mode))
        return ENOTDIR;
    if (about.st_uid != geteuid() || (about.st_mode & S_IWOTH))
        return EACCES;
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? 0 : errno;
}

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
        .modified_ns =
            (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec,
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
