/* Compiled models. OpenVINO's own cache is not used: it runs an entry whose weights are damaged,
 * and does not notice that a model's file of weights has changed.
 *
 * An entry is what OpenVINO exports. It is named after the model's path, the device and the
 * settings, so a model that changes replaces its entry. */
#include "model.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

/* On the CPU such a model is mostly weights, which OpenVINO maps from their own file, but would
 * copy from an entry. */
#define MAX_CPU_MODEL_BYTES ((uint64_t)1 << 30)

typedef struct sources {
    uint64_t stamp;
    uint64_t bytes;
    bool are_known;
} sources;

static void add_source(void *user, const char *path)
{
    sources *s = user;
    int64_t bytes = accel_hash_file(&s->stamp, path);
    s->are_known &= bytes >= 0;
    s->bytes += (uint64_t)bytes;
}

static uint64_t hash_properties(const vino_model *model, uint64_t hash, const char *const *keys)
{
    for (; *keys; keys++)
        hash = accel_hash_text(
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
        hash = accel_hash_text(hash, version.buildNumber);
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
    uint64_t name = file->path ? accel_hash_text(0, path) : accel_hash(0, file->data, file->bytes);
    name = accel_hash(hash_properties(model, name, keys), &loader->precision,
                      sizeof loader->precision);
    name = accel_hash_text(name, model->device->name);
    name = accel_hash_text(name, loader->settings[ACCEL_SETTING_SHAPE]);
    return (vino_cache_key){
        model->host->format(model->host, "%s/%016" PRIx64 ".blob", directory, name),
        accel_hash(s.stamp, &name, sizeof name)};
}

bool vino_cache_load(vino_model *model, const vino_cache_key *key)
{
    accel_bytes entry = key->path ? accel_cache_map(key->path, key->stamp) : (accel_bytes){0};
    if (!entry.start ||
        model->ov->core_import_model(model->core, (const char *)entry.start, entry.size,
                                     model->device->name, &model->compiled) != VINO_OK) {
        accel_cache_unmap(entry);
        return false;
    }
    /* OpenVINO does not promise to have copied it all, so only its pages are given back. */
    madvise((void *)entry.start, entry.size, MADV_DONTNEED);
    model->cached = entry;
    return true;
}

void vino_cache_store(const vino_model *model, const vino_cache_key *key)
{
    char draft[PATH_MAX];
    if (!key->path || snprintf(draft, sizeof draft, "%s.XXXXXX", key->path) >= PATH_MAX)
        return;
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return;
    close(fd);
    if (model->ov->compiled_model_export_model(model->compiled, draft) != VINO_OK ||
        !accel_cache_store(draft, key->path, key->stamp)) {
        model->host->log(model->host, ACCEL_LOG_INFO, "could not write %s", key->path);
        unlink(draft);
    }
}
