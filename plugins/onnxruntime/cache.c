/* Compiled models in the user's cache. An entry's name is a hash of all that went into it. One that
 * is a file ends in a checksum, since a provider may crash on damaged code, or run it. */
#include "backend.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct trailer {
    int32_t node_count; /* of the graph before it was compiled */
    int32_t cpu_node_count;
    uint64_t checksum; /* of all that comes before it */
} trailer;

/* It is against accidents. Each step can be undone, so a change to one word always shows. */
uint64_t ort_hash(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)data + at, bytes - at < 8 ? bytes - at : 8);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15) + 1;
        hash ^= hash >> 32;
    }
    return hash;
}

const char *ort_cache_entry(const ort_request *request, const ort_provider *provider)
{
    const accel_host *host = request->host;
    const accel_model_loader *loader = request->loader;
    const accel_device_info *info = loader->info;
    const char *directory = loader->file->path ? loader->cache_directory(loader) : NULL;
    uint64_t hash = 0;
    struct stat library;
    if (!directory || !ort_stamp_file(host, loader->file, &hash) ||
        stat(ort_locate_provider(host, provider), &library) != 0)
        return NULL;
    const char *shapes = loader->settings[SETTING_SHAPE];
    const char *rest = host->format(
        host, "%s|%lld|%lld|%s|%s|%s|%d|%s", ort->version, (long long)library.st_size,
        (long long)library.st_mtime, info->name, info->arch ? info->arch : "",
        info->driver_version ? info->driver_version : "", loader->precision, shapes ? shapes : "");
    return host->format(host, "%s/%s-%016" PRIx64, directory, provider->name,
                        ort_hash(hash, rest, strlen(rest)));
}

/* {NULL, 0} if it cannot be mapped, or is too short to be an entry. */
static accel_bytes map_file(const char *path)
{
    accel_bytes whole = {0};
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return whole;
    if (fstat(fd, &status) == 0 && status.st_size > (off_t)sizeof(trailer)) {
        void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
        if (start != MAP_FAILED)
            whole = (accel_bytes){start, (size_t)status.st_size};
    }
    close(fd);
    return whole;
}

static uint64_t checksum_of(const uint8_t *model, size_t bytes, const trailer *end)
{
    return ort_hash(ort_hash(bytes, model, bytes), end, offsetof(trailer, checksum));
}

bool ort_cache_load(const char *entry, const OrtSessionOptions *options, ort_model *model)
{
    accel_bytes whole = map_file(entry);
    if (!whole.start)
        return false;
    trailer end;
    size_t bytes = whole.size - sizeof end;
    memcpy(&end, whole.start + bytes, sizeof end);
    if (end.checksum == checksum_of(whole.start, bytes, &end))
        ort->ReleaseStatus(ort->CreateSessionFromArray(ort->environment, whole.start, bytes,
                                                       options, &model->session));
    munmap((void *)whole.start, whole.size);
    if (!model->session)
        return false;
    model->placing.node_count = end.node_count;
    model->placing.cpu_node_count = end.cpu_node_count;
    model->placing.from_cache = 1;
    return true;
}

void ort_cache_store(const char *draft, const char *entry, const accel_model_placing *placing)
{
    accel_bytes whole = map_file(draft);
    bool is_whole = false;
    if (whole.start) {
        trailer end = {placing->node_count, placing->cpu_node_count, 0};
        end.checksum = checksum_of(whole.start, whole.size, &end);
        munmap((void *)whole.start, whole.size);
        int fd = open(draft, O_WRONLY | O_APPEND | O_CLOEXEC);
        is_whole = fd >= 0 && write(fd, &end, sizeof end) == sizeof end;
        if (fd >= 0)
            close(fd);
    }
    if (!is_whole || rename(draft, entry) != 0)
        unlink(draft);
}

bool ort_cache_clear(const char *entry)
{
    bool had_files = false;
    DIR *directory = opendir(entry);
    if (!directory)
        return false;
    for (const struct dirent *item; (item = readdir(directory));)
        had_files |= unlinkat(dirfd(directory), item->d_name, 0) == 0;
    closedir(directory);
    return had_files;
}
