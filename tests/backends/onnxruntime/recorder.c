/* Stands before the real ONNX Runtime. It prints the options that the CUDA, TensorRT and MIGraphX
 * providers are given, and adds none of them: so the runtime falls back to the CPU with no error,
 * as it does when a provider takes no node. */
#if __has_include(<onnxruntime_c_api.h>)
#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <string.h>

static const OrtApiBase *real;
static OrtApi api;

static OrtStatus *record(const char *provider, const char *const *keys, const char *const *values,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf("%s %s %s\n", provider, keys[i], values[i]);
    fflush(stdout);
    return NULL;
}

static OrtStatus *append_named(OrtSessionOptions *session, const char *provider,
                               const char *const *keys, const char *const *values, size_t count)
{
    (void)session;
    return record(provider, keys, values, count);
}

#define STAND_IN(Name)                                                                             \
    static OrtStatus *create_##Name(Ort##Name##ProviderOptionsV2 **out)                            \
    {                                                                                              \
        *out = NULL;                                                                               \
        return NULL;                                                                               \
    }                                                                                              \
    static OrtStatus *update_##Name(Ort##Name##ProviderOptionsV2 *options,                         \
                                    const char *const *keys, const char *const *values, size_t n)  \
    {                                                                                              \
        (void)options;                                                                             \
        return record(#Name, keys, values, n);                                                     \
    }                                                                                              \
    static OrtStatus *append_##Name(OrtSessionOptions *session,                                    \
                                    const Ort##Name##ProviderOptionsV2 *options)                   \
    {                                                                                              \
        (void)session;                                                                             \
        (void)options;                                                                             \
        return NULL;                                                                               \
    }                                                                                              \
    static void release_##Name(Ort##Name##ProviderOptionsV2 *options)                              \
    {                                                                                              \
        (void)options;                                                                             \
    }                                                                                              \
    static void install_##Name(void)                                                               \
    {                                                                                              \
        api.Create##Name##ProviderOptions = create_##Name;                                         \
        api.Update##Name##ProviderOptions = update_##Name;                                         \
        api.SessionOptionsAppendExecutionProvider_##Name##_V2 = append_##Name;                     \
        api.Release##Name##ProviderOptions = release_##Name;                                       \
    }

STAND_IN(CUDA)
STAND_IN(TensorRT)

static const OrtApi *get_api(uint32_t version)
{
    api = *real->GetApi(version);
    api.SessionOptionsAppendExecutionProvider = append_named;
    install_CUDA();
    install_TensorRT();
    return &api;
}

const OrtApiBase *OrtGetApiBase(void)
{
    static OrtApiBase base = {.GetApi = get_api};
    const OrtApiBase *(*get_base)(void);
    void *address = dlsym(dlopen(getenv("REAL_RUNTIME"), RTLD_NOW), "OrtGetApiBase");
    memcpy((void *)&get_base, (void *)&address, sizeof address);
    real = get_base();
    base.GetVersionString = real->GetVersionString;
    return &base;
}
#endif
