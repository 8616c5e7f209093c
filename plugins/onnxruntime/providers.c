/* The providers, and how each is told its device, its precision and its cache. */
#include "backend.h"

#include <string.h>
#include <strings.h>

/* Under WSL2 a GPU has no node but dxg. */
const ort_provider ort_providers[PROVIDER_COUNT] = {
    [PROVIDER_CPU] = {.name = "CPU", .backend = "cpu", .remedy = "Install ONNX Runtime."},
    [PROVIDER_CUDA] = {.name = "CUDA",
                       .library = "libonnxruntime_providers_cuda.so",
                       .backend = "cuda",
                       .nodes = {"/dev/nvidiactl", "/dev/dxg"},
                       .reduced = "tf32",
                       .remedy = "Run `pip install -U 'onnxruntime-gpu[cuda,cudnn]'`, and use a "
                                 "driver for the CUDA release that it brings."},
    [PROVIDER_TENSORRT] = {.name = "TensorRT",
                           .library = "libonnxruntime_providers_tensorrt.so",
                           .backend = "cuda",
                           .nodes = {"/dev/nvidiactl", "/dev/dxg"},
                           .reduced = "float16",
                           .always_reduced = true, /* no option turns its TF32 off */
                           .remedy = "Run `pip install -U 'onnxruntime-gpu[cuda,cudnn]'`, and "
                                     "install the TensorRT release that it was built for."},
    [PROVIDER_MIGRAPHX] = {.name = "MIGraphX",
                           .library = "libonnxruntime_providers_migraphx.so",
                           .backend = "hip",
                           .nodes = {"/dev/kfd", "/dev/dxg"},
                           .reduced = "float16",
                           .remedy = "Install ROCm's migraphx package, and the release of "
                                     "onnxruntime-migraphx that was built for that ROCm."},
    [PROVIDER_QNN] = {.name = "QNN",
                      .library = "libonnxruntime_providers_qnn.so",
                      .package = "onnxruntime_qnn",
                      .own_name = "QNNExecutionProvider",
                      .nodes = {"/dev/fastrpc-cdsp", "/dev/fastrpc-cdsp-secure"},
                      .reduced = "float16",
                      .always_reduced = true, /* the NPU has no float32 */
                      .remedy = "Run `pip install -U onnxruntime onnxruntime-qnn`."},
    [PROVIDER_WEBGPU] = {.name = "WebGPU",
                         .library = "libonnxruntime_providers_webgpu.so",
                         .package = "onnxruntime_ep_webgpu",
                         .own_name = "WebGpuExecutionProvider",
                         .backend = "vulkan",
                         .remedy = "Run `pip install -U onnxruntime onnxruntime-ep-webgpu`."},
};

static void add(ort_options *options, const char *key, const char *value)
{
    options->keys[options->count] = key;
    options->values[options->count++] = value;
}

static OrtStatus *append_cuda(OrtSessionOptions *session, const ort_options *options)
{
    OrtCUDAProviderOptionsV2 *cuda = NULL;
    OrtStatus *result = ort->CreateCUDAProviderOptions(&cuda);
    if (result)
        return result;
    if (options->count)
        result =
            ort->UpdateCUDAProviderOptions(cuda, options->keys, options->values, options->count);
    if (!result)
        result = ort->SessionOptionsAppendExecutionProvider_CUDA_V2(session, cuda);
    ort->ReleaseCUDAProviderOptions(cuda);
    return result;
}

static OrtStatus *append_tensorrt(OrtSessionOptions *session, const ort_options *options)
{
    OrtTensorRTProviderOptionsV2 *tensorrt = NULL;
    OrtStatus *result = ort->CreateTensorRTProviderOptions(&tensorrt);
    if (result)
        return result;
    if (options->count)
        result = ort->UpdateTensorRTProviderOptions(tensorrt, options->keys, options->values,
                                                    options->count);
    if (!result)
        result = ort->SessionOptionsAppendExecutionProvider_TensorRT_V2(session, tensorrt);
    ort->ReleaseTensorRTProviderOptions(tensorrt);
    return result;
}

OrtStatus *ort_append_with(const ort_provider *provider, OrtSessionOptions *session,
                           const ort_options *options)
{
    if (provider == &ort_providers[PROVIDER_CUDA])
        return append_cuda(session, options);
    if (provider == &ort_providers[PROVIDER_TENSORRT])
        return append_tensorrt(session, options);
    return ort->SessionOptionsAppendExecutionProvider(session, provider->name, options->keys,
                                                      options->values, options->count);
}

const OrtEpDevice *ort_find_offer(const ort_provider *provider, OrtHardwareDeviceType type)
{
    const OrtEpDevice *const *offers = NULL;
    size_t count = 0;
    ort->ReleaseStatus(ort->GetEpDevices(ort->environment, &offers, &count));
    for (size_t i = 0; i < count; i++)
        if (strcmp(ort->EpDevice_EpName(offers[i]), provider->own_name) == 0 &&
            (type < 0 || ort->HardwareDevice_Type(ort->EpDevice_Device(offers[i])) == type))
            return offers[i];
    return NULL;
}

/* These providers take a number. A driver reads its mask once, so in a program that has changed the
 * mask since, the number would be another card's. */
static accel_status confirm_number(const accel_host *host, const ort_provider *provider,
                                   const accel_device_info *info, int32_t index)
{
    bool is_cuda = strcmp(provider->backend, "cuda") == 0;
    const char *name = is_cuda ? "libcuda.so.1" : "libamdhip64.so.*";
    void *library = host->load_library(host, name, NULL, NULL);
    int (*init)(unsigned);
    int (*get_address)(char *, int, int);
    char address[32] = "";
    if (index < 0 || !library ||
        !accel_bind_symbol(library, is_cuda ? "cuInit" : "hipInit", &init) ||
        !accel_bind_symbol(library, is_cuda ? "cuDeviceGetPCIBusId" : "hipDeviceGetPCIBusId",
                           &get_address) ||
        init(0) != 0 || get_address(address, sizeof address, index) != 0)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "%s does not count it in this process",
                          provider->backend);
    /* Partitions differ in their function, and a domain can be written with more digits. */
    const char *theirs = strchr(address, ':');
    const char *ours = info->pci ? strchr(info->pci, ':') : NULL;
    if (ours && (!theirs || strncasecmp(theirs, ours, strcspn(ours, ".")) != 0))
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "%s's device %d is %s in this process; was a mask changed after it "
                          "started?",
                          provider->backend, index, address);
    return ACCEL_OK;
}

static accel_status append_numbered(const ort_request *request, const ort_provider *provider,
                                    const char *cache, OrtSessionOptions *session)
{
    const accel_host *host = request->host;
    const char *reduces = request->loader->precision == ACCEL_PRECISION_REDUCED ? "1" : "0";
    int32_t index;
    ort_reaches(provider, request->loader->info, &index);
    accel_status status = confirm_number(host, provider, request->loader->info, index);
    if (status != ACCEL_OK)
        return status;
    ort_options options = {0};
    add(&options, "device_id", host->format(host, "%d", index));
    if (provider == &ort_providers[PROVIDER_CUDA]) {
        add(&options, "use_tf32", reduces);
    } else if (provider == &ort_providers[PROVIDER_TENSORRT]) {
        add(&options, "trt_fp16_enable", reduces);
        add(&options, "trt_engine_cache_enable", cache ? "1" : "0");
        if (cache)
            add(&options, "trt_engine_cache_path", cache);
    } else {
        add(&options, "migraphx_fp16_enable", reduces);
        if (cache)
            add(&options, "migraphx_model_cache_dir", cache);
    }
    return ort_check(host, ort_append_with(provider, session, &options), ACCEL_ERROR_UNSUPPORTED);
}

static accel_status append_plugin(const ort_request *request, const ort_provider *provider,
                                  OrtSessionOptions *session)
{
    const accel_host *host = request->host;
    const accel_device_info *info = request->loader->info;
    ort_options options = {0};
    OrtHardwareDeviceType type = -1;
    if (provider == &ort_providers[PROVIDER_WEBGPU]) {
        add(&options, "dawnBackendType", "Vulkan");
        accel_status status = ort_webgpu_choose(host, info);
        if (status != ACCEL_OK)
            return status;
    } else {
        const char *path = ort_locate_provider(host, provider);
        int length = (int)(strrchr(path, '/') - path);
        add(&options, "backend_path", host->format(host, "%.*s/libQnnHtp.so", length, path));
        type = info->kind == ACCEL_KIND_CPU ? OrtHardwareDeviceType_CPU : OrtHardwareDeviceType_NPU;
    }
    const OrtEpDevice *offer = ort_find_offer(provider, type);
    if (!offer)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "the %s provider does not offer it",
                          provider->name);
    OrtStatus *result = ort->SessionOptionsAppendExecutionProvider_V2(
        session, ort->environment, &offer, 1, options.keys, options.values, options.count);
    return ort_check(host, result, ACCEL_ERROR_UNSUPPORTED);
}

accel_status ort_append_provider(const ort_request *request, const ort_provider *provider,
                                 const char *cache, OrtSessionOptions *session)
{
    if (!provider->library)
        return ACCEL_OK;
    if (provider->package)
        return append_plugin(request, provider, session);
    accel_status status = append_numbered(request, provider, cache, session);
    /* What TensorRT leaves then stays on the card. */
    if (status == ACCEL_OK && provider == &ort_providers[PROVIDER_TENSORRT])
        status = append_numbered(request, &ort_providers[PROVIDER_CUDA], NULL, session);
    return status;
}
