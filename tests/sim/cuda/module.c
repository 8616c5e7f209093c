/* Modules and launches. */
#include "driver.h"

#include <stdio.h>
#include <string.h>

struct CUmod_st {
    CUcontext context;
    CUfunction functions;
};

static void drop_functions(CUfunction function)
{
    for (CUfunction next; function; function = next) {
        next = function->next;
        drop_handle(function);
    }
}

/* A log's size goes in as the room, and comes back as what was used. */
static void give_log(const char *log, CUjit_option wanted, CUjit_option size, unsigned count,
                     const CUjit_option *options, void **values)
{
    char *buffer = NULL;
    void **room = NULL;
    for (unsigned i = 0; i < count; i++) {
        buffer = options[i] == wanted ? values[i] : buffer;
        room = options[i] == size ? &values[i] : room;
    }
    if (buffer && room) {
        snprintf(buffer, (unsigned)(uintptr_t)*room, "%s", log);
        *room = (void *)strlen(buffer); /* NOLINT(performance-no-int-to-ptr) */
    }
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    ENTER();
    TRY(check_safe(__func__));
    CUcontext context = current_context();
    CUfunction functions = NULL;
    char log[256] = "";
    int capability = (int)model_number(model_card_of(context->section), "capability");
    CUresult result = read_image(image, capability, &functions, log);
    if (result != CUDA_SUCCESS) {
        give_log(log, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, numOptions,
                 options, optionValues);
        drop_functions(functions);
        return result;
    }
    for (CUfunction function = functions; function; function = function->next) {
        function->context = context;
        function->dynamic_limit = 48 * 1024 - function->static_bytes;
    }
    *module = make_handle(MODULE, sizeof **module);
    **module = (struct CUmod_st){context, functions};
    return CUDA_SUCCESS;
}

static CUresult check_owner(const char *function, CUcontext owner)
{
    return owner == current_context()
               ? CUDA_SUCCESS
               : MISUSE(CUDA_ERROR_INVALID_HANDLE, "%s with another context's code", function);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER_TO_DESTROY();
    TRY(check_handle(__func__, MODULE, hmod));
    TRY(check_owner(__func__, hmod->context));
    TRY(check_safe(__func__));
    drop_functions(hmod->functions);
    drop_handle(hmod);
    return health_of(current_context());
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER();
    TRY(check_handle(__func__, MODULE, hmod));
    TRY(check_owner(__func__, hmod->context));
    for (*hfunc = hmod->functions; *hfunc; *hfunc = (*hfunc)->next)
        if (strcmp((*hfunc)->name, name) == 0)
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

#define ENTER_WITH_FUNCTION(function)                                                              \
    ENTER();                                                                                       \
    TRY(check_handle(__func__, FUNCTION, function));                                               \
    TRY(check_owner(__func__, (function)->context))

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER_WITH_FUNCTION(hfunc);
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *pi = hfunc->max_threads;
    else if (attrib == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *pi = hfunc->static_bytes;
    else if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *pi = hfunc->dynamic_limit;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    ENTER_WITH_FUNCTION(hfunc);
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value + hfunc->static_bytes >
            attribute_of(hfunc->context->dev,
                         CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s of %d to %d", __func__, (int)attrib, value);
    hfunc->dynamic_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    ENTER_WITH_FUNCTION(func);
    if (paramIndex >= func->count)
        return CUDA_ERROR_INVALID_VALUE;
    *paramOffset = 0;
    for (size_t i = 0; i < paramIndex; i++)
        *paramOffset += func->sizes[i];
    if (paramSize)
        *paramSize = func->sizes[paramIndex];
    return CUDA_SUCCESS;
}

static bool has_sound_shape(const operation *launch)
{
    CUfunction f = launch->function;
    for (unsigned axis = 0; axis < 3; axis++)
        if (launch->grid[axis] - 1 >=
                attribute_of(f->context->dev, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis) ||
            launch->block[axis] - 1 >=
                attribute_of(f->context->dev, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis))
            return false;
    return launch->block[0] * launch->block[1] * launch->block[2] <= (unsigned)f->max_threads &&
           launch->bytes <= (size_t)f->dynamic_limit;
}

/* It reads as many arguments as the image has, each of the image's size. */
static CUresult take_arguments(operation *launch, void **values)
{
    CUfunction f = launch->function;
    for (size_t i = 0; i < f->count; i++) {
        char value[32 * 1024];
        void *address;
        sim_memory memory;
        memcpy(value, values[i], f->sizes[i]);
        if (i < COUNT_OF(launch->arguments) && f->sizes[i] <= sizeof *launch->arguments)
            memcpy(&launch->arguments[i], value, f->sizes[i]);
        if (f->sizes[i] == sizeof address && memcpy(&address, value, sizeof address) &&
            sim_find(address, &memory) && memory.kind == SIM_DEVICE &&
            memory.device != f->context->section)
            return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s got another device's memory", f->name);
    }
    return CUDA_SUCCESS;
}

CUresult check_launch(operation *launch, void **values)
{
    CUfunction f = launch->function;
    if ((f->count && !values) || !has_sound_shape(launch))
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "a launch of %s that is past a limit", f->name);
    return take_arguments(launch, values);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    ENTER_WITH_FUNCTION(f);
    TRY(find_stream(__func__, &hStream));
    operation launch = {
        .function = f,
        .grid = {gridDimX, gridDimY, gridDimZ},
        .block = {blockDimX, blockDimY, blockDimZ},
        .bytes = sharedMemBytes,
    };
    TRY(check_launch(&launch, extra ? NULL : kernelParams));
    return submit(hStream, &launch);
}
