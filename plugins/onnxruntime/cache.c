/* Compiled models in the user's cache. An entry's name is a hash of all that went into it, since
 * some are directories that a provider fills, and have no seal. */
#include "backend.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* It follows the compiled model, which no longer shows what the graph was. */
typedef struct trailer {
    int32_t node_count;
    int32_t cpu_node_count;
} trailer;

const char *ort_cache_entry(const ort_request *request, const ort_provider *provider)
{
    const accel_host *host = request->host;
    const accel_model_loader *loader = request->loader;
    const accel_device_info *info = loader->info;
    const char *directory = loader->file->path ? loader->cache_directory(loader) : NULL;
    uint64_t hash = 0;
    if (!directory || !ort_stamp_file(host, loader->file, &hash) ||
        accel_hash_file(&hash, ort_locate_provider(host, provider)) < 0)
        return NULL;
    const char *texts[] = {ort->version, info->name, info->arch, info->driver_version,
                           loader->settings[ACCEL_SETTING_SHAPE]};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(texts); i++)
        hash = accel_hash_text(hash, texts[i]);
    hash = accel_hash(hash, &loader->precision, sizeof loader->precision);
    return host->format(host, "%s/%s-%016" PRIx64, directory, provider->name, hash);
}

bool ort_cache_load(const char *entry, const OrtSessionOptions *options, ort_model *model)
{
    accel_bytes content = accel_cache_map(entry, 0);
    trailer end = {0};
    if (content.size > sizeof end) {
        size_t bytes = content.size - sizeof end;
        memcpy(&end, content.start + bytes, sizeof end);
        ort->ReleaseStatus(ort->CreateSessionFromArray(ort->environment, content.start, bytes,
                                                       options, &model->session));
    }
    accel_cache_unmap(content);
    if (!model->session)
        return false;
    model->placing.node_count = end.node_count;
    model->placing.cpu_node_count = end.cpu_node_count;
    model->placing.from_cache = 1;
    return true;
}

void ort_cache_store(const char *draft, const char *entry, const accel_model_placing *placing)
{
    trailer end = {placing->node_count, placing->cpu_node_count};
    int fd = open(draft, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool is_whole = fd >= 0 && write(fd, &end, sizeof end) == sizeof end;
    if (fd >= 0 && close(fd) == 0 && is_whole)
        accel_cache_store(draft, entry, 0);
    else
        unlink(draft);
}
