/* Modules, kernels and launches. A kernel's handle is its CUfunction. */
#include "../images/images.h"
#include "compute.h"

#include <accel/sdk/elf.h>
#include <accel/sdk/source.h>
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
    char *compiled; /* that image, if it was made from source */
} cuda_module;

typedef struct loading {
    cuda_module *module;
    const accel_module_loader *loader;
} loading;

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

static accel_bytes without_byte_order_mark(const accel_module_file *file)
{
    static const char mark[] = "\xef\xbb\xbf";
    accel_bytes image = {file->data, file->bytes};
    if (image.size >= strlen(mark) && memcmp(image.start, mark, strlen(mark)) == 0)
        accel_take(&image, strlen(mark));
    return image;
}

static const char *identify(const accel_module_file *file)
{
    accel_bytes image = without_byte_order_mark(file);
    if (accel_elf_machine(image) == CUDA_MACHINE)
        return ACCEL_FORMAT_CUBIN;
    if (cuda_is_fatbin(image.start, image.size))
        return ACCEL_FORMAT_FATBIN;
    if (cuda_is_ptx(image.start, image.size))
        return ACCEL_FORMAT_PTX;
    const char *format = accel_source_format(file);
    return accel_is_cuda_like(format) ? format : NULL;
}

static accel_status load_code(cuda_module *loaded, accel_bytes image, char *log, size_t log_bytes)
{
    const cuda_device *device = loaded->device;
    const char *defect = cuda_image_defect(image);
    if (defect)
        return cuda_fail(device, ACCEL_ERROR_BAD_FORMAT, "%s", defect);
    loaded->image = image;
    accel_status status = cuda_check(device, compile(loaded, log, log_bytes));
    /* Drivers call PTX for a later card invalid, and some do so with a cubin for another. */
    return status == ACCEL_ERROR_BAD_FORMAT && cuda_is_for_others(image, device->capability)
               ? ACCEL_ERROR_INCOMPATIBLE
               : status;
}

/* NVRTC's log stands unless the driver refuses the code. */
static accel_status load_compiled(void *user, char *code, size_t bytes)
{
    const loading *l = user;
    char log[NOTES_BYTES] = "";
    free(l->module->compiled);
    l->module->compiled = code;
    accel_status status =
        load_code(l->module, (accel_bytes){(const uint8_t *)code, bytes}, log, sizeof log);
    if (status != ACCEL_OK)
        snprintf(l->loader->log, l->loader->log_bytes, "%s", log);
    return status;
}

static accel_status build(void *user, accel_bytes *out_code)
{
    const loading *l = user;
    char *code = NULL;
    size_t bytes = 0;
    accel_status status = cuda_compile(l->module->device, l->loader, &code, &bytes);
    if (status == ACCEL_OK && out_code)
        *out_code = (accel_bytes){(const uint8_t *)code, bytes};
    return status == ACCEL_OK ? load_compiled(user, code, bytes) : status;
}

/* Only source takes build options: the driver's own compiler has no command line. */
static accel_status load(void *opened, accel_module_loader *loader, void **out_module)
{
    const cuda_device *device = opened;
    cuda_module *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return accel_fail_memory(device->host);
    loaded->device = device;
    accel_compiler compiler = {device->compilers.identity, NULL, load_compiled, build};
    accel_status status = accel_is_cuda_like(loader->format)
                              ? accel_load_source(loader, &compiler, &(loading){loaded, loader})
                              : load_code(loaded, without_byte_order_mark(loader->file),
                                          loader->log, loader->log_bytes);
    if (status == ACCEL_OK) {
        *out_module = loaded;
    } else {
        free(loaded->compiled);
        free(loaded);
    }
    return status;
}

const accel_module_table cuda_module_table = {
    .struct_size = sizeof cuda_module_table,
    .formats = (const char *const[]){ACCEL_FORMAT_CUBIN, ACCEL_FORMAT_FATBIN, ACCEL_FORMAT_PTX,
                                     ACCEL_FORMAT_CUDA_SOURCE, ACCEL_FORMAT_HIP_SOURCE, NULL},
    .identify = identify,
    .load = load,
};

void cuda_destroy_module(void *handle)
{
    cuda_module *loaded = handle;
    cuda_scope scope = cuda_enter(loaded->device);
    CALL(&scope, unload_module, loaded->module);
    cuda_leave_quietly(&scope);
    free(loaded->compiled);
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
