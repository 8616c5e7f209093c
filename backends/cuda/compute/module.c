/* Modules, kernels and launches. A kernel's handle is its CUfunction. */
#include "compute.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NOTES_BYTES = 8192,
    /* A kernel has at most 32,764 bytes of parameters, so at most as many of them. */
    MAX_PARAMETERS = 32764,
};

typedef struct cuda_module {
    const cuda_device *device;
    CUmodule module;
    accel_bytes image;
} cuda_module;

/* The log is the compiler's errors, and then its warnings. */
static CUresult compile(cuda_module *loaded, char *log, size_t log_bytes)
{
    char notes[NOTES_BYTES] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                              CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a size goes in place of a pointer */
    void *values[] = {log, (void *)(log_bytes - 1), notes, (void *)(sizeof notes - 1)};
    log[0] = log[log_bytes - 1] = '\0';
    cuda_scope scope = cuda_enter(loaded->device);
    CALL(&scope, load_module, &loaded->module, loaded->image.start, ACCEL_LENGTH_OF(options),
         options, values);
    size_t used = strlen(log);
    snprintf(log + used, log_bytes - used, "%s%s", used && *notes ? "\n" : "", notes);
    return cuda_leave_quietly(&scope);
}

accel_status cuda_load_module(void *opened, const void *image, size_t bytes,
                              const char *build_options, char *log, size_t log_bytes,
                              void **out_module)
{
    (void)build_options; /* the driver's compiler takes no command line */
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const cuda_device *device = opened;
    size_t skipped = accel_starts_with(image, byte_order_mark) ? strlen(byte_order_mark) : 0;
    cuda_module made = {device, NULL, {(const uint8_t *)image + skipped, bytes - skipped}};
    const char *defect = cuda_image_defect(made.image);
    if (defect)
        return cuda_fail(device, ACCEL_ERROR_BAD_FORMAT, "%s", defect);
    cuda_module *loaded = malloc(sizeof *loaded);
    CUresult result = loaded ? compile(&made, log, log_bytes) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS) {
        *loaded = made;
        *out_module = loaded;
        return ACCEL_OK;
    }
    free(loaded);
    accel_status status = cuda_check(device, result);
    /* Drivers call PTX for a later card invalid, and some do so with a cubin for another. */
    return status == ACCEL_ERROR_BAD_FORMAT && cuda_is_for_others(made.image, device->capability)
               ? ACCEL_ERROR_INCOMPATIBLE
               : status;
}

void cuda_destroy_module(void *handle)
{
    cuda_module *loaded = handle;
    cuda_scope scope = cuda_enter(loaded->device);
    CALL(&scope, unload_module, loaded->module);
    cuda_leave_quietly(&scope);
    free(loaded);
}

/* From CUDA 12.4. It has no count: the first position that it refuses is the end. */
static bool ask_for_parameters(const driver_api *api, CUfunction function,
                               accel_compute_kernel *kernel)
{
    uint32_t sizes[ACCEL_MAX_ARGUMENTS] = {0};
    CUresult result = CUDA_SUCCESS;
    size_t count = 0;
    for (size_t offset, size; count <= MAX_PARAMETERS; count++) {
        result = DRIVER_CALL(api, get_parameter, function, count, &offset, &size);
        if (result != CUDA_SUCCESS)
            break;
        if (count < ACCEL_MAX_ARGUMENTS)
            sizes[count] = (uint32_t)size;
    }
    if (result != CUDA_ERROR_INVALID_VALUE)
        return false;
    kernel->argument_count = (int32_t)count;
    memcpy(kernel->argument_bytes, sizes, sizeof sizes);
    return true;
}

/* A kernel gets more than 48 KiB of shared memory only if it has asked. Asking for all that there
 * is, now, keeps that off the launch path; each launch still takes only what it names. */
static void find_limits(cuda_scope *scope, CUfunction function, accel_compute_kernel *kernel)
{
    int threads = 0;
    int own_bytes = 0;
    int dynamic_bytes = 0;
    CALL(scope, get_function_attribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
         function);
    CALL(scope, get_function_attribute, &own_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    if (CALL(scope, get_function_attribute, &dynamic_bytes,
             CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function) != CUDA_SUCCESS)
        return;
    int most_bytes = (int)kernel->max_shared_bytes - own_bytes;
    if (most_bytes > dynamic_bytes &&
        DRIVER_CALL(&scope->device->api, set_function_attribute, function,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most_bytes) == CUDA_SUCCESS)
        dynamic_bytes = most_bytes;
    kernel->max_block_threads = (uint32_t)threads;
    kernel->max_shared_bytes = (uint32_t)dynamic_bytes;
}

accel_status cuda_create_kernel(void *handle, const char *name, accel_compute_kernel *kernel)
{
    const cuda_module *loaded = handle;
    CUfunction function = NULL;
    cuda_scope scope = cuda_enter(loaded->device);
    CUresult result = CALL(&scope, get_function, &function, loaded->module, name);
    if (result == CUDA_ERROR_NOT_FOUND || result == CUDA_ERROR_INVALID_VALUE) {
        cuda_leave_quietly(&scope);
        return cuda_fail(loaded->device, ACCEL_ERROR_NOT_FOUND,
                         "the image has no such kernel; C++ changes the name of one that is not "
                         "extern \"C\"");
    }
    find_limits(&scope, function, kernel);
    if (scope.result == CUDA_SUCCESS && !ask_for_parameters(&loaded->device->api, function, kernel))
        cuda_read_parameters(loaded->image, name, kernel);
    kernel->handle = function;
    return cuda_leave(&scope);
}

static inline CUresult start(const cuda_queue *queue, CUfunction function,
                             const accel_launch *launch, void **values)
{
    return queue->launch(function, launch->grid[0], launch->grid[1], launch->grid[2],
                         launch->block[0], launch->block[1], launch->block[2], launch->shared_bytes,
                         queue->stream, values, NULL);
}

static __attribute__((cold, noinline)) accel_status fail_launch(const cuda_queue *queue,
                                                                CUresult result, bool is_pushed)
{
    return cuda_leave(
        &(cuda_scope){.device = queue->device, .result = result, .is_pushed = is_pushed});
}

/* The hot path, so it does without a scope. */
accel_status cuda_launch(void *handle, void *function, const accel_launch *launch, void **values,
                         const accel_argument *arguments, size_t argument_count)
{
    (void)arguments;
    (void)argument_count;
    /* Volatile, since memory costs less across these calls than saving registers does. */
    void *volatile kept_function = function;
    void **volatile kept_values = values;
    const accel_launch *volatile kept_launch = launch;
    const cuda_queue *queue = handle;
    CUcontext current = NULL;
    CUresult result;
    queue->get_context(&current);
    if (current == queue->context) {
        result = start(queue, kept_function, kept_launch, kept_values);
        return result == CUDA_SUCCESS ? ACCEL_OK : fail_launch(queue, result, false);
    }
    if ((result = queue->push_context(queue->context)) != CUDA_SUCCESS)
        return fail_launch(queue, result, false);
    if ((result = start(queue, kept_function, kept_launch, kept_values)) != CUDA_SUCCESS)
        return fail_launch(queue, result, true);
    queue->pop_context(NULL);
    return ACCEL_OK;
}
