/* Modules, kernels and launches. A kernel's handle is its hipFunction_t. */
#include "image.h"

#include <stdlib.h>
#include <string.h>

typedef struct hip_module {
    const hip_device *device;
    char *compiled; /* NULL unless the image was source text */
    hip_code code;
    hipModule_t native;
} hip_module;

/* Text may come with its NUL, as from sizeof. */
static bool is_source(const char *image, size_t bytes)
{
    while (bytes > 0 && !image[bytes - 1])
        bytes--;
    return strlen(image) == bytes && strstr(image, "__global__");
}

accel_status hip_load_module(void *opened, const void *image, size_t bytes,
                             const char *build_options, char *log, size_t log_bytes,
                             void **out_module)
{
    const hip_device *device = opened;
    hip_module *module = calloc(1, sizeof *module);
    if (!module)
        return accel_fail_memory(device->host);
    module->device = device;
    accel_status status = ACCEL_OK;
    if (is_source(image, bytes)) {
        status =
            hip_compile(device, image, build_options, log, log_bytes, &module->compiled, &bytes);
        image = module->compiled;
    }
    if (status == ACCEL_OK)
        status = hip_choose_code(device, (accel_bytes){image, bytes}, &module->code);
    hipModule_t native = NULL;
    if (status == ACCEL_OK)
        status = HIP_CALL(device, hipModuleLoadData, &native, module->code.image);
    if (status != ACCEL_OK) {
        hip_destroy_module(module);
        return status;
    }
    module->native = native;
    *out_module = module;
    return ACCEL_OK;
}

void hip_destroy_module(void *loaded)
{
    hip_module *module = loaded;
    if (module->native)
        HIP_UNDO(module->device, hipModuleUnload, module->native);
    free(module->code.owned);
    free(module->compiled);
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
