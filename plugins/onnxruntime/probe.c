/* Which providers are installed, by their files; and which of those load, as a helper finds. */
#include "backend.h"

#define NOTE_PROVIDER "note_provider"

const accel_entry *ort_note_of(const accel_host *host, const ort_provider *provider)
{
    return accel_find_entry(host, NOTE_PROVIDER, provider->name);
}

void ort_scan(const accel_host *host)
{
    const accel_library *runtime = ort_locate(host);
    if (!runtime) {
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE,
                               "libonnxruntime.so.1 was not found; install ONNX Runtime, or run "
                               "`pip install onnxruntime` in an active virtual environment");
        return;
    }
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_LIBRARY, runtime->path);
    for (size_t i = 0; i < PROVIDER_COUNT; i++)
        if (ort_locate_provider_of(host, runtime->path, &ort_providers[i]))
            host->set_property(host->add_entry(host, ACCEL_UNKNOWN, NULL), NOTE_PROVIDER,
                               ort_providers[i].name);
}

/* CUDA's provider alone is 280 MB, which a listing should not load for a card that is not there. */
static bool is_worth_asking(const accel_host *host, const ort_provider *provider)
{
    if (!provider->library || !ort_note_of(host, provider))
        return false;
    if (provider == &ort_providers[PROVIDER_WEBGPU])
        return host->find_library(host, "libvulkan.so.1", NULL) != NULL;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(provider->nodes); i++)
        if (host->exists(host, "%s", provider->nodes[i]))
            return true;
    return false;
}

static bool is_wanted(const accel_host *host)
{
    for (size_t i = 0; i < PROVIDER_COUNT; i++)
        if (is_worth_asking(host, &ort_providers[i]))
            return true;
    return false;
}

static void probe(const accel_host *host)
{
    /* A copy that only the caller has loaded cannot be asked here. */
    if (!ort_locate(host))
        return;
    const char *runtime_error = ort_start(host);
    for (size_t i = 0; i < PROVIDER_COUNT; i++) {
        const ort_provider *provider = &ort_providers[i];
        const accel_entry *note = ort_note_of(host, provider);
        if (!is_worth_asking(host, provider) || !accel_ask_about(host, note))
            continue;
        const char *error = runtime_error ? runtime_error : ort_start_provider(host, provider);
        if (error)
            host->add_fault(note, ACCEL_STATE_NO_RUNTIME, "provider-failed", error,
                            provider->remedy);
    }
}

const accel_probe_table ort_probe_table = {
    .struct_size = sizeof(accel_probe_table),
    .wanted = is_wanted,
    .probe = probe,
};
