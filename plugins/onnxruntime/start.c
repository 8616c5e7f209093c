/* Loads a provider's library into the runtime, and finds out why when that fails. */
#include "backend.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define BRIDGE "libonnxruntime_providers_shared.so"
#define CUDNN "libcudnn.so.9"
#define OTHER_COPY                                                                                 \
    "another copy of ONNX Runtime in this process, such as Python's onnxruntime module, owns it"

enum {
    MAX_DEPENDENCIES = 32
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *plugins[PROVIDER_COUNT];

/* Loads the libraries that one needs from places that the dynamic loader does not know. Its error
 * starts with the name of the first that it misses. */
static void *open_with_dependencies(const accel_host *host, const char *path,
                                    const char **out_error)
{
    for (int i = 0; i < MAX_DEPENDENCIES; i++) {
        void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
        *out_error = handle ? NULL : host->format(host, "%s", dlerror());
        if (handle)
            return handle;
        const char *name = host->format(host, "%.*s", (int)strcspn(*out_error, ":"), *out_error);
        if (strchr(name, '/') || !ort_open_dependency(host, name))
            break;
    }
    return NULL;
}

/* The copy of the runtime that its own providers call back into, by its address; or NULL. */
static const void *bridged_runtime(void)
{
    void *bridge = dlopen(BRIDGE, RTLD_NOW | RTLD_NOLOAD);
    void *(*get_host)(void);
    Dl_info place = {0};
    if (bridge && accel_bind_symbol(bridge, "Provider_GetHost", &get_host) && get_host())
        dladdr(get_host(), &place);
    if (bridge)
        dlclose(bridge);
    return place.dli_fbase;
}

static const char *try_appending(const accel_host *host, const ort_provider *provider)
{
    OrtSessionOptions *options = NULL;
    OrtStatus *result = ort->CreateSessionOptions(&options);
    if (result)
        return ort_error_text(host, result);
    result = ort_append_with(provider, options, &(ort_options){0});
    ort->ReleaseSessionOptions(options);
    return ort_error_text(host, result);
}

/* Such a library crashes if it is loaded before the runtime has set up the bridge, and the runtime
 * does not say why it could not load one. So the runtime tries first. */
static const char *start_bridged(const accel_host *host, const ort_provider *provider,
                                 const char *path)
{
    Dl_info own = {0};
    dladdr(ort->version, &own);
    if (bridged_runtime() && bridged_runtime() != own.dli_fbase)
        return OTHER_COPY;
    const char *error = try_appending(host, provider);
    if (error && bridged_runtime() && open_with_dependencies(host, path, &error))
        error = try_appending(host, provider);
    /* Recent releases miss cuDNN only when an operator needs it, which is too late to choose. */
    if (!error && provider == &ort_providers[PROVIDER_CUDA] && !ort_open_dependency(host, CUDNN))
        error = CUDNN " was not found, or would not load";
    return error;
}

static const char *start_plugin(const accel_host *host, const ort_provider *provider,
                                const char *path, void **handle)
{
    if (ort_find_offer(provider, -1))
        return NULL;
    void *earlier = *handle ? NULL : dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (earlier) {
        dlclose(earlier);
        return OTHER_COPY;
    }
    const char *error = NULL;
    if (!*handle)
        *handle = host->load_library(host, provider->library, NULL, &error);
    if (!*handle)
        return error;
    if (!ort_redirect_getenv(*handle) ||
        (provider == &ort_providers[PROVIDER_WEBGPU] && !ort_webgpu_confine(*handle)))
        return "it could not be kept to one device";
    error = ort_error_text(
        host, ort->RegisterExecutionProviderLibrary(ort->environment, provider->own_name, path));
    return error || ort_find_offer(provider, -1) ? error : "it offers no device";
}

const char *ort_start_provider(const accel_host *host, const ort_provider *provider)
{
    if (!provider->library)
        return NULL;
    const char *path = ort_locate_provider(host, provider);
    const char *error;
    pthread_mutex_lock(&lock);
    if (!path)
        error = "it is not installed";
    else if (!ort->is_recent)
        error = host->format(host, "it takes release 1.24 or later, and this is %s", ort->version);
    else if (provider->package)
        error = start_plugin(host, provider, path, &plugins[provider - ort_providers]);
    else
        error = start_bridged(host, provider, path);
    pthread_mutex_unlock(&lock);
    return error ? host->format(host, "ONNX Runtime's %s provider cannot be used: %s",
                                provider->name, error)
                 : NULL;
}
