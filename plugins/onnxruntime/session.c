/* Makes a model's session on one provider, and learns how much of the graph that provider took. */
#include "backend.h"

#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool runs_on(const ort_model *model, int provider)
{
    return model->provider == &ort_providers[provider];
}

/* Left to choose, the runtime pins a thread to each of the machine's cores, even to those that
 * taskset or a batch system has denied to the process. */
static int thread_count(const ort_request *request)
{
    cpu_set_t allowed;
    if (request->settings.threads || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return request->settings.threads;
    return CPU_COUNT(&allowed) < sysconf(_SC_NPROCESSORS_ONLN) ? CPU_COUNT(&allowed) : 0;
}

/* The caller releases *out_options, even after a failure. */
static accel_status make_options(const ort_request *request, const ort_model *model,
                                 const char *cache, OrtSessionOptions **out_options)
{
    OrtStatus *result = ort->CreateSessionOptions(out_options);
    if (!result)
        result = ort->SetIntraOpNumThreads(*out_options, thread_count(request));
    if (!result)
        result = ort_fix_dimensions(request, *out_options);
    if (!result && ort->is_recent)
        result = ort->AddSessionConfigEntry(*out_options, "session.record_ep_graph_assignment_info",
                                            "1");
    accel_status status = ort_check(request->host, result, ACCEL_ERROR_UNSUPPORTED);
    return status == ACCEL_OK ? ort_append_provider(request, model->provider, cache, *out_options)
                              : status;
}

static OrtStatus *count_nodes(ort_model *model)
{
    const OrtEpAssignedSubgraph *const *parts = NULL;
    size_t part_count = 0;
    OrtStatus *result = ort->Session_GetEpGraphAssignmentInfo(model->session, &parts, &part_count);
    model->placing.node_count = model->placing.cpu_node_count = 0;
    for (size_t i = 0; !result && i < part_count; i++) {
        const char *name = NULL;
        const OrtEpAssignedNode *const *nodes = NULL;
        size_t count = 0;
        result = ort->EpAssignedSubgraph_GetEpName(parts[i], &name);
        if (!result)
            result = ort->EpAssignedSubgraph_GetNodes(parts[i], &nodes, &count);
        model->placing.node_count += (int32_t)count;
        if (accel_same_text(name, "CPUExecutionProvider"))
            model->placing.cpu_node_count += (int32_t)count;
    }
    return result;
}

static OrtStatus *ask_for_draft(OrtSessionOptions *options, const char *draft)
{
    OrtStatus *result = ort->AddSessionConfigEntry(options, "ep.context_enable", "1");
    if (!result)
        result = ort->AddSessionConfigEntry(options, "ep.context_embed_mode", "1");
    return result ? result : ort->AddSessionConfigEntry(options, "ep.context_file_path", draft);
}

/* cache is a directory for the provider, and draft a file for the compiled model; or NULL. */
static accel_status compile(const ort_request *request, ort_model *model, const char *cache,
                            const char *draft)
{
    const accel_model_file *file = request->loader->file;
    OrtSessionOptions *options = NULL;
    accel_status status = make_options(request, model, cache, &options);
    OrtStatus *result = status == ACCEL_OK && draft ? ask_for_draft(options, draft) : NULL;
    /* Only by its path can the runtime find weights that are kept in files beside the model. */
    if (status == ACCEL_OK && !result)
        result = file->path
                     ? ort->CreateSession(ort->environment, file->path, options, &model->session)
                     : ort->CreateSessionFromArray(ort->environment, file->data, file->bytes,
                                                   options, &model->session);
    if (status == ACCEL_OK && !result && ort->is_recent)
        result = count_nodes(model);
    ort->ReleaseSessionOptions(options);
    /* When an accelerator refuses a model, another device may still take it. */
    accel_status refusal =
        runs_on(model, PROVIDER_CPU) ? ACCEL_ERROR_BAD_FORMAT : ACCEL_ERROR_UNSUPPORTED;
    if (status == ACCEL_OK)
        status = ort_check(request->host, result, refusal);
    const accel_model_placing *placing = &model->placing;
    if (status == ACCEL_OK && !runs_on(model, PROVIDER_CPU) && placing->node_count > 0 &&
        placing->node_count == placing->cpu_node_count)
        status = request->host->fail(
            request->host, ACCEL_ERROR_UNSUPPORTED,
            "the %s provider left all of the model to the CPU%s", model->provider->name,
            runs_on(model, PROVIDER_QNN) ? "; it needs fixed sizes (onnxruntime.shape)" : "");
    if (status != ACCEL_OK && model->session) {
        ort->ReleaseSession(model->session);
        model->session = NULL;
    }
    return status;
}

/* The runtime writes the compiled model as one file, which is then loaded in the model's place. */
static accel_status compile_into_file(const ort_request *request, ort_model *model)
{
    const accel_host *host = request->host;
    const char *entry = ort_cache_entry(request, model->provider);
    if (!entry)
        return compile(request, model, NULL, NULL);
    OrtSessionOptions *options = NULL;
    accel_status status = make_options(request, model, NULL, &options);
    bool is_cached = status == ACCEL_OK && ort_cache_load(entry, options, model);
    ort->ReleaseSessionOptions(options);
    if (is_cached || status != ACCEL_OK)
        return status;
    const char *draft =
        host->format(host, "%s.%d.%lld.onnx", entry, getpid(), (long long)accel_now_ns());
    if (compile(request, model, NULL, draft) == ACCEL_OK) {
        ort_cache_store(draft, entry, &model->placing);
        return ACCEL_OK;
    }
    /* It may only be that the disk is full. */
    unlink(draft);
    return compile(request, model, NULL, NULL);
}

/* The provider keeps files of its own, and does not tell whether it used them. */
static accel_status compile_into_directory(const ort_request *request, ort_model *model)
{
    const char *entry = ort_cache_entry(request, model->provider);
    if (entry) {
        mkdir(entry, S_IRWXU);
        model->placing.from_cache = ACCEL_UNKNOWN;
    }
    if (entry && access(entry, W_OK) != 0)
        entry = NULL;
    accel_status status = compile(request, model, entry, NULL);
    if (status != ACCEL_OK && entry && accel_cache_clear(entry))
        status = compile(request, model, entry, NULL);
    if (entry)
        accel_cache_prune(entry);
    return status;
}

static accel_status compile_for_webgpu(const ort_request *request, ort_model *model)
{
    ort_webgpu_lock();
    accel_status status = compile(request, model, NULL, NULL);
    if (status == ACCEL_OK)
        status = ort_webgpu_confirm(request->host);
    ort_webgpu_unlock();
    return status;
}

accel_status ort_create_session(const ort_request *request, ort_model *model)
{
    bool reduces = request->loader->precision == ACCEL_PRECISION_REDUCED;
    model->placing = (accel_model_placing){.struct_size = sizeof model->placing,
                                           .node_count = ACCEL_UNKNOWN,
                                           .cpu_node_count = ACCEL_UNKNOWN,
                                           .provider = model->provider->name,
                                           .precision = reduces ? model->provider->reduced : NULL};
    if (runs_on(model, PROVIDER_QNN))
        return compile_into_file(request, model);
    if (runs_on(model, PROVIDER_TENSORRT) || runs_on(model, PROVIDER_MIGRAPHX))
        return compile_into_directory(request, model);
    return runs_on(model, PROVIDER_WEBGPU) ? compile_for_webgpu(request, model)
                                           : compile(request, model, NULL, NULL);
}

void ort_release_session(ort_model *model)
{
    if (runs_on(model, PROVIDER_WEBGPU))
        ort_webgpu_lock();
    if (model->session)
        ort->ReleaseSession(model->session);
    model->session = NULL;
    if (runs_on(model, PROVIDER_WEBGPU))
        ort_webgpu_unlock();
}
