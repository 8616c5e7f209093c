#include <accel/sdk/cache.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_CACHE_BYTES ((int64_t)10 << 30)

/* A runtime may not report a short write. The seal needs a new block, so a full disk refuses it. */
typedef struct seal {
    uint64_t stamp;
    uint64_t sum;
    uint8_t padding[4080];
} seal;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

/* Four lanes keep up with the memory. */
uint64_t accel_hash(uint64_t hash, const void *data, size_t bytes)
{
    const uint8_t *at = data;
    uint64_t lanes[] = {1, 2, 3, 4};
    hash = mix(hash, bytes);
    for (uint64_t words[4]; bytes >= sizeof words; at += sizeof words, bytes -= sizeof words) {
        memcpy(words, at, sizeof words);
        lanes[0] = mix(lanes[0], words[0]);
        lanes[1] = mix(lanes[1], words[1]);
        lanes[2] = mix(lanes[2], words[2]);
        lanes[3] = mix(lanes[3], words[3]);
    }
    while (bytes--)
        hash = mix(hash, *at++);
    return mix(mix(mix(mix(hash, lanes[0]), lanes[1]), lanes[2]), lanes[3]);
}

uint64_t accel_hash_text(uint64_t hash, const char *text)
{
    return accel_hash(hash, text, text ? strlen(text) : 0);
}

int64_t accel_hash_file(uint64_t *hash, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return ACCEL_UNKNOWN;
    if (!S_ISREG(file.st_mode)) {
        errno = S_ISDIR(file.st_mode) ? EISDIR : EINVAL;
        return ACCEL_UNKNOWN;
    }
    int64_t facts[] = {(int64_t)file.st_ino, file.st_size,        file.st_mtim.tv_sec,
                       file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    *hash = accel_hash(*hash, facts, sizeof facts);
    return file.st_size;
}

static accel_bytes map(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return (accel_bytes){0};
    void *start = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return start == MAP_FAILED ? (accel_bytes){0} : (accel_bytes){start, (size_t)file.st_size};
}

static bool is_sound(accel_bytes whole, uint64_t stamp)
{
    seal found;
    if (whole.size <= sizeof found)
        return false;
    size_t bytes = whole.size - sizeof found;
    memcpy(&found, whole.start + bytes, sizeof found);
    return found.stamp == stamp && found.sum == accel_hash(0, whole.start, bytes);
}

accel_bytes accel_cache_map(const char *entry, uint64_t stamp)
{
    int fd = open(entry, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return (accel_bytes){0};
    accel_bytes whole = map(fd);
    futimens(fd, NULL); /* so that it is the last to be pruned */
    close(fd);
    if (is_sound(whole, stamp))
        return (accel_bytes){whole.start, whole.size - sizeof(seal)};
    if (whole.start)
        munmap((void *)whole.start, whole.size);
    return (accel_bytes){0};
}

void accel_cache_unmap(accel_bytes content)
{
    if (content.start)
        munmap((void *)content.start, content.size + sizeof(seal));
}

static bool add_seal(int fd, uint64_t stamp)
{
    accel_bytes content = map(fd);
    if (!content.start)
        return false;
    seal made = {.stamp = stamp, .sum = accel_hash(0, content.start, content.size)};
    munmap((void *)content.start, content.size);
    return pwrite(fd, &made, sizeof made, (off_t)content.size) == (ssize_t)sizeof made;
}

bool accel_cache_store(const char *draft, const char *entry, uint64_t stamp)
{
    int fd = open(draft, O_RDWR | O_CLOEXEC);
    bool is_sealed = fd >= 0 && add_seal(fd, stamp);
    if (fd < 0 || close(fd) != 0 || !is_sealed || rename(draft, entry) != 0) {
        unlink(draft);
        return false;
    }
    accel_cache_prune(entry);
    return true;
}

/* The size of the files in a directory, which are removed if that is asked; or -1 with none. */
static int64_t go_through(int parent, const char *name, bool removes)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        if (fd >= 0)
            close(fd);
        return -1;
    }
    int64_t bytes = -1;
    for (const struct dirent *item; (item = readdir(directory));) {
        struct stat file;
        if (fstatat(fd, item->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISDIR(file.st_mode) &&
            (!removes || unlinkat(fd, item->d_name, 0) == 0))
            bytes = (bytes < 0 ? 0 : bytes) + file.st_size;
    }
    closedir(directory);
    return bytes;
}

bool accel_cache_clear(const char *entry)
{
    return go_through(AT_FDCWD, entry, true) >= 0;
}

static bool prune_one(DIR *directory, const char *kept)
{
    int fd = dirfd(directory);
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_time = 0;
    int64_t bytes = 0;
    rewinddir(directory);
    for (const struct dirent *item; (item = readdir(directory));) {
        struct stat file;
        if (*item->d_name == '.' || fstatat(fd, item->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bytes += S_ISDIR(file.st_mode) ? go_through(fd, item->d_name, false) : file.st_size;
        if (strcmp(item->d_name, kept) != 0 && (!*oldest || file.st_mtime < oldest_time)) {
            snprintf(oldest, sizeof oldest, "%s", item->d_name);
            oldest_time = file.st_mtime;
        }
    }
    if (bytes <= MAX_CACHE_BYTES || !*oldest)
        return false;
    go_through(fd, oldest, true);
    return unlinkat(fd, oldest, 0) == 0 || unlinkat(fd, oldest, AT_REMOVEDIR) == 0;
}

void accel_cache_prune(const char *entry)
{
    char path[PATH_MAX];
    const char *slash = strrchr(entry, '/');
    if (!slash || snprintf(path, sizeof path, "%.*s", (int)(slash - entry), entry) >= PATH_MAX)
        return;
    utimensat(AT_FDCWD, entry, NULL, 0);
    DIR *directory = opendir(path);
    while (directory && prune_one(directory, slash + 1)) {
    }
    if (directory)
        closedir(directory);
}
