/* Modules and kernels. */
#include "compute.h"
#include "image.h"

#include <stdlib.h>
#include <string.h>

typedef struct lz_module {
    lz_gpu *gpu;
    ze_module_handle_t handle;
    accel_spirv spirv;
} lz_module;

static accel_status explain_build(lz_gpu *gpu, bool is_native, ze_result_t result)
{
    if (is_native && (result == ZE_RESULT_ERROR_INVALID_NATIVE_BINARY ||
                      result == ZE_RESULT_ERROR_MODULE_BUILD_FAILURE))
        return LZ_FAIL(gpu, ACCEL_ERROR_INCOMPATIBLE,
                       "the native binary is for another GPU or driver (%s)",
                       lz_result_name(result));
    if (result == ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE)
        return LZ_FAIL(gpu, ACCEL_ERROR_UNSUPPORTED,
                       "the driver has no compiler; install the Intel Graphics Compiler (libigc)");
    return lz_check(gpu, "zeModuleCreate", result);
}

accel_status lz_load_module(void *device, const void *image, size_t bytes,
                            const char *build_options, char *log, size_t log_bytes,
                            void **out_module)
{
    lz_gpu *gpu = device;
    lz_image found;
    const char *why = NULL;
    accel_status status = lz_inspect_image(image, bytes, &found, &why);
    if (status != ACCEL_OK)
        return LZ_FAIL(gpu, status, "%s", why);
    lz_module *loaded = malloc(sizeof *loaded);
    if (!loaded)
        return accel_fail_memory(gpu->host);
    *loaded = (lz_module){.gpu = gpu, .spirv = found.spirv};

    ze_module_desc_t description = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
        .format = found.is_native ? ZE_MODULE_FORMAT_NATIVE : ZE_MODULE_FORMAT_IL_SPIRV,
        .inputSize = bytes,
        .pInputModule = image,
        .pBuildFlags = build_options,
    };
    ze_module_build_log_handle_t build_log = NULL;
    ze_result_t result = LZ_CALL(&gpu->api, zeModuleCreate, gpu->context, gpu->handle, &description,
                                 &loaded->handle, &build_log);
    if (build_log)
        lz_take_log(gpu, build_log, result != ZE_RESULT_SUCCESS, log, log_bytes);
    if (result != ZE_RESULT_SUCCESS) {
        free(loaded);
        return explain_build(gpu, found.is_native, result);
    }
    *out_module = loaded;
    return ACCEL_OK;
}

static void destroy_module(lz_gpu *gpu, void *handle)
{
    LZ_CALL(&gpu->api, zeModuleDestroy, handle);
}

void lz_destroy_module(void *loaded)
{
    lz_module *ours = loaded;
    lz_release(ours->gpu, destroy_module, ours->handle);
    free(ours);
}

static accel_status describe_parameters(const lz_module *loaded, const char *name,
                                        lz_kernel *kernel, accel_compute_kernel *made)
{
    accel_spirv_signature signature;
    if (kernel->parameter_count > ACCEL_MAX_ARGUMENTS + 1) {
        made->argument_count = (int32_t)kernel->parameter_count; /* which the host refuses */
        return ACCEL_OK;
    }
    kernel->has_signature = accel_spirv_read_signature(&loaded->spirv, name, &signature) &&
                            signature.count == kernel->parameter_count;
    if (!kernel->has_signature) {
        made->argument_count = kernel->parameter_count ? ACCEL_UNKNOWN : 0;
        return ACCEL_OK;
    }
    if (signature.local_count > signature.ends_in_local)
        return LZ_FAIL(kernel->gpu, ACCEL_ERROR_UNSUPPORTED,
                       "only a kernel's last parameter can be a local pointer");
    made->argument_count = (int32_t)(signature.count - signature.ends_in_local);
    memcpy(made->argument_bytes, signature.bytes, sizeof signature.bytes);
    memcpy(made->argument_kinds, signature.kinds, sizeof signature.kinds);
    return ACCEL_OK;
}

static accel_status read_limits(lz_kernel *kernel, accel_compute_kernel *made)
{
    ze_kernel_properties_t facts = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    accel_status status = LZ_TRY(kernel->gpu, zeKernelGetProperties, kernel->handle, &facts);
    kernel->parameter_count = facts.numKernelArgs;
    kernel->required_block[0] = facts.requiredGroupSizeX;
    kernel->required_block[1] = facts.requiredGroupSizeY;
    kernel->required_block[2] = facts.requiredGroupSizeZ;
    memcpy(made->fixed_block, kernel->required_block, sizeof made->fixed_block);
    uint64_t threads = (uint64_t)facts.maxNumSubgroups * facts.maxSubgroupSize;
    if (threads > 0 && threads < made->max_block_threads)
        made->max_block_threads = (uint32_t)threads;
    /* The driver rounds a launch's share up to whole KiB before it adds the kernel's own. */
    uint32_t own = (facts.localMemSize + 1023) / 1024 * 1024;
    made->max_shared_bytes -= own < made->max_shared_bytes ? own : made->max_shared_bytes;
    return status;
}

accel_status lz_create_kernel(void *loaded, const char *name, accel_compute_kernel *made)
{
    const lz_module *ours = loaded;
    lz_gpu *gpu = ours->gpu;
    lz_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return accel_fail_memory(gpu->host);
    ze_kernel_desc_t description = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    accel_status status = LZ_TRY(gpu, zeKernelCreate, ours->handle, &description, &kernel->handle);
    if (status != ACCEL_OK) {
        free(kernel);
        return status;
    }
    kernel->gpu = gpu;
    pthread_mutex_init(&kernel->lock, NULL);
    status = read_limits(kernel, made);
    if (status == ACCEL_OK)
        status = describe_parameters(ours, name, kernel, made);
    if (status == ACCEL_OK)
        made->handle = kernel;
    else
        lz_destroy_kernel(kernel);
    return status;
}

static void destroy_kernel(lz_gpu *gpu, void *object)
{
    lz_kernel *kernel = object;
    LZ_CALL(&gpu->api, zeKernelDestroy, kernel->handle);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

void lz_destroy_kernel(void *handle)
{
    lz_release(((lz_kernel *)handle)->gpu, destroy_kernel, handle);
}
