/* Compiled models. OpenVINO's own cache is not used: it runs an entry whose weights are damaged,
 * and does not notice that a model's file of weights has changed.
 *
 * An entry is what OpenVINO exports, and then a seal. It is named after the model's path, the
 * device and the settings, so a model that changes replaces its entry. It appears whole, by a
 * rename. */
#include "model.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_CACHE_BYTES ((uint64_t)10 << 30)
/* On the CPU such a model is mostly weights, which OpenVINO maps from their own file, but would
 * copy from an entry. */
#define MAX_CPU_MODEL_BYTES ((uint64_t)1 << 30)

/* OpenVINO does not report a short write. The seal needs a new block, so a full disk refuses it. */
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

/* Against accidents only. Four lanes keep up with the memory. */
static uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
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
    for (size_t i = 0; i < ACCEL_LENGTH_OF(lanes); i++)
        hash = mix(hash, lanes[i]);
    return hash;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}

typedef struct sources {
    uint64_t stamp;
    uint64_t bytes;
    bool are_known;
} sources;

static void add_source(void *user, const char *path)
{
    sources *s = user;
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode)) {
        s->are_known = false;
        return;
    }
    int64_t facts[] = {(int64_t)file.st_ino, file.st_size,        file.st_mtim.tv_sec,
                       file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    s->stamp = hash_bytes(s->stamp, facts, sizeof facts);
    s->bytes += (uint64_t)file.st_size;
}

static uint64_t hash_properties(const vino_model *model, uint64_t hash, const char *const *keys)
{
    for (; *keys; keys++)
        hash = hash_text(
            hash, vino_property(model->host, model->ov, model->core, model->device->name, *keys));
    return hash;
}

static uint64_t hash_software(const vino_model *model)
{
    static const char *const keys[] = {"GPU_DRIVER_VERSION", "NPU_DRIVER_VERSION",
                                       "NPU_COMPILER_VERSION", NULL};
    ov_version_t version = {0};
    uint64_t hash = model->device->kind == ACCEL_KIND_CPU ? 0 : hash_properties(model, 0, keys);
    if (model->ov->get_openvino_version(&version) == VINO_OK) {
        hash = hash_text(hash, version.buildNumber);
        model->ov->version_free(&version);
    }
    return hash;
}

vino_cache_key vino_cache_key_of(const vino_model *model, const accel_model_loader *loader)
{
    static const char *const keys[] = {"FULL_DEVICE_NAME", "DEVICE_ARCHITECTURE",
                                       "OPTIMIZATION_CAPABILITIES", NULL};
    const accel_model_file *file = loader->file;
    const vino_format *format = vino_format_of(file);
    char path[PATH_MAX];
    sources s = {hash_software(model), file->path ? 0 : file->bytes,
                 !file->path || realpath(file->path, path)};
    if (file->path)
        add_source(&s, file->path);
    if (format->visit_weights)
        format->visit_weights(model->host, file, add_source, &s);
    bool is_wanted =
        s.are_known && (model->device->kind != ACCEL_KIND_CPU || s.bytes <= MAX_CPU_MODEL_BYTES);
    const char *directory = is_wanted ? loader->cache_directory(loader) : NULL;
    if (!directory)
        return (vino_cache_key){0};
    uint64_t name = file->path ? hash_text(0, path) : hash_bytes(0, file->data, file->bytes);
    name = mix(hash_properties(model, name, keys), (uint64_t)loader->precision);
    name = hash_text(name, model->device->name);
    name = hash_text(name, loader->settings[SETTING_SHAPE]);
    return (vino_cache_key){
        directory, model->host->format(model->host, "%s/%016" PRIx64 ".blob", directory, name),
        mix(s.stamp, name)};
}

static accel_bytes map(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode))
        return (accel_bytes){0};
    void *start = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return start == MAP_FAILED ? (accel_bytes){0} : (accel_bytes){start, (size_t)file.st_size};
}

void vino_cache_unmap(accel_bytes entry)
{
    if (entry.start)
        munmap((void *)entry.start, entry.size);
}

static bool is_sound(accel_bytes entry, uint64_t stamp)
{
    seal found;
    if (entry.size <= sizeof found)
        return false;
    size_t bytes = entry.size - sizeof found;
    memcpy(&found, entry.start + bytes, sizeof found);
    return found.stamp == stamp && found.sum == hash_bytes(0, entry.start, bytes);
}

bool vino_cache_load(vino_model *model, const vino_cache_key *key)
{
    int fd = key->path ? open(key->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    accel_bytes entry = map(fd);
    futimens(fd, NULL); /* so that it is the last to be pruned */
    close(fd);
    if (!is_sound(entry, key->stamp) ||
        model->ov->core_import_model(model->core, (const char *)entry.start,
                                     entry.size - sizeof(seal), model->device->name,
                                     &model->compiled) != VINO_OK) {
        model->host->log(model->host, ACCEL_LOG_INFO, "%s is out of date or damaged", key->path);
        vino_cache_unmap(entry);
        return false;
    }
    /* OpenVINO does not promise to have copied it all, so only its pages are given back. */
    madvise((void *)entry.start, entry.size, MADV_DONTNEED);
    model->cached = entry;
    return true;
}

/* Removes the file that was used longest ago, if they are too much together. */
static bool prune_one(DIR *directory)
{
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_time = 0;
    uint64_t bytes = 0;
    rewinddir(directory);
    for (const struct dirent *item; (item = readdir(directory));) {
        struct stat file;
        if (!strstr(item->d_name, ".blob") ||
            fstatat(dirfd(directory), item->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bytes += (uint64_t)file.st_size;
        if (!*oldest || file.st_mtime < oldest_time) {
            snprintf(oldest, sizeof oldest, "%s", item->d_name);
            oldest_time = file.st_mtime;
        }
    }
    return bytes > MAX_CACHE_BYTES && unlinkat(dirfd(directory), oldest, 0) == 0;
}

static bool add_seal(int fd, uint64_t stamp)
{
    accel_bytes entry = map(fd);
    if (!entry.start)
        return false;
    seal made = {.stamp = stamp, .sum = hash_bytes(0, entry.start, entry.size)};
    vino_cache_unmap(entry);
    return pwrite(fd, &made, sizeof made, (off_t)entry.size) == (ssize_t)sizeof made;
}

void vino_cache_store(const vino_model *model, const vino_cache_key *key)
{
    char draft[PATH_MAX];
    if (!key->path || snprintf(draft, sizeof draft, "%s.XXXXXX", key->path) >= PATH_MAX)
        return;
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return;
    bool is_written = model->ov->compiled_model_export_model(model->compiled, draft) == VINO_OK &&
                      add_seal(fd, key->stamp);
    if (close(fd) != 0 || !is_written || rename(draft, key->path) != 0) {
        model->host->log(model->host, ACCEL_LOG_INFO, "could not write %s", key->path);
        unlink(draft);
    }
    DIR *directory = opendir(key->directory);
    while (directory && prune_one(directory)) {
    }
    if (directory)
        closedir(directory);
}
