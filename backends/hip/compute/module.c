/* Modules, kernels and launches. A kernel's handle is its hipFunction_t. */
#include "../images/images.h"
#include "image.h"

#include <accel/sdk/elf.h>
#include <stdlib.h>
#include <string.h>

typedef struct hip_module {
    const hip_device *device;
    char *compiled; /* NULL unless the image was source text */
    hip_code code;
    hipModule_t native;
} hip_module;

typedef struct loading {
    hip_module *module;
    const accel_module_loader *loader;
} loading;

static const char *identify(const accel_module_file *file)
{
    if (accel_elf_machine((accel_bytes){file->data, file->bytes}) == HIP_ELF_MACHINE)
        return ACCEL_FORMAT_CODE_OBJECT;
    if (hip_recognize(file->data, file->bytes, ""))
        return ACCEL_FORMAT_OFFLOAD_BUNDLE;
    const char *format = accel_source_format(file);
    return accel_is_cuda_like(format) ? format : NULL;
}

static void forget_code(hip_module *module)
{
    free(module->code.owned);
    free(module->compiled);
    *module = (hip_module){.device = module->device};
}

static accel_status load_code(hip_module *module, accel_bytes image)
{
    hipModule_t native = NULL;
    accel_status status = hip_choose_code(module->device, image, &module->code);
    if (status == ACCEL_OK)
        status = HIP_CALL(module->device, hipModuleLoadData, &native, module->code.image);
    if (status == ACCEL_OK)
        module->native = native;
    else
        forget_code(module);
    return status;
}

static accel_status load_compiled(void *user, char *code, size_t bytes)
{
    const loading *l = user;
    l->module->compiled = code;
    return load_code(l->module, (accel_bytes){(const uint8_t *)code, bytes});
}

static accel_status build(void *user, accel_bytes *out_code)
{
    const loading *l = user;
    char *code = NULL;
    size_t bytes = 0;
    accel_status status = hip_compile(l->module->device, l->loader, &code, &bytes);
    if (status == ACCEL_OK && out_code)
        *out_code = (accel_bytes){(const uint8_t *)code, bytes};
    return status == ACCEL_OK ? load_compiled(user, code, bytes) : status;
}

static accel_status load_source(hip_module *module, accel_module_loader *loader)
{
    static const char *const variables[] = {"HIPRTC_COMPILE_OPTIONS_APPEND",
                                            "AMD_COMGR_DRIVER_OPTIONS_APPEND", "CPATH",
                                            "CPLUS_INCLUDE_PATH", NULL};
    accel_compiler compiler = {hip_compiler_identity(module->device), variables, load_compiled,
                               build};
    return accel_load_source(loader, &compiler, &(loading){module, loader});
}

static accel_status load(void *opened, accel_module_loader *loader, void **out_module)
{
    const hip_device *device = opened;
    const accel_module_file *file = loader->file;
    hip_module *module = calloc(1, sizeof *module);
    if (!module)
        return accel_fail_memory(device->host);
    module->device = device;
    accel_status status = accel_is_cuda_like(loader->format)
                              ? load_source(module, loader)
                              : load_code(module, (accel_bytes){file->data, file->bytes});
    if (status == ACCEL_OK)
        *out_module = module;
    else
        free(module);
    return status;
}

const accel_module_table hip_module_table = {
    .struct_size = sizeof hip_module_table,
    .formats = (const char *const[]){ACCEL_FORMAT_CODE_OBJECT, ACCEL_FORMAT_OFFLOAD_BUNDLE,
                                     ACCEL_FORMAT_HIP_SOURCE, ACCEL_FORMAT_CUDA_SOURCE, NULL},
    .identify = identify,
    .load = load,
};

void hip_destroy_module(void *loaded)
{
    hip_module *module = loaded;
    HIP_UNDO(module->device, hipModuleUnload, module->native);
    forget_code(module);
    free(module);
}

accel_status hip_create_kernel(void *loaded, const char *name, accel_compute_kernel *kernel)
{
    const hip_module *module = loaded;
    const hip_device *device = module->device;
    hipFunction_t function = NULL;
    int threads = 0;
    int own_shared_bytes = 0;
    accel_status status = ACCEL_OK;
    if (module->code.metadata.size)
        status = hip_read_arguments(device, module->code.metadata, name, kernel);
    if (status == ACCEL_OK)
        status = HIP_CALL(device, hipModuleGetFunction, &function, module->native, name);
    if (status == ACCEL_OK)
        status = HIP_CALL(device, hipFuncGetAttribute, &threads,
                          HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    if (status == ACCEL_OK)
        status = HIP_CALL(device, hipFuncGetAttribute, &own_shared_bytes,
                          HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    if (status != ACCEL_OK)
        return status;
    if (threads > 0 && (uint32_t)threads < kernel->max_block_threads)
        kernel->max_block_threads = (uint32_t)threads;
    /* HIP checks only the launch's share, and too great a sum takes the process down. */
    uint32_t own = (uint32_t)own_shared_bytes;
    kernel->max_shared_bytes -= own < kernel->max_shared_bytes ? own : kernel->max_shared_bytes;
    kernel->handle = function;
    return ACCEL_OK;
}

/* The GPU is told the threads along each axis, in 32 bits, and not the blocks. */
accel_status hip_check_grid(const hip_device *device, const accel_launch *launch)
{
    for (int i = 0; i < 3; i++) {
        unsigned long long threads = (unsigned long long)launch->grid[i] * launch->block[i];
        if (threads > UINT32_MAX)
            return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                            "grid[%d] times block[%d] is %llu, and HIP's limit is %u", i, i,
                            threads, UINT32_MAX);
    }
    return ACCEL_OK;
}

accel_status hip_launch(void *queue_handle, void *kernel, const accel_launch *launch, void **values,
                        const accel_argument *arguments, size_t argument_count)
{
    (void)arguments, (void)argument_count;
    const hip_queue *queue = queue_handle;
    const uint32_t *grid = launch->grid;
    const uint32_t *block = launch->block;
    accel_status status = hip_check_grid(queue->device, launch);
    if (status != ACCEL_OK)
        return status;
    if (queue->device->release < HIP_RELEASE(5, 4) && hip_is_capturing(queue))
        return hip_fail(queue->device, ACCEL_ERROR_UNSUPPORTED,
                        "the stream is being captured, and HIP before 5.4 would run the kernel "
                        "at once and leave it out of the graph");
    return HIP_CALL(queue->device, hipModuleLaunchKernel, kernel, grid[0], grid[1], grid[2],
                    block[0], block[1], block[2], launch->shared_bytes, queue->stream, values,
                    NULL);
}
