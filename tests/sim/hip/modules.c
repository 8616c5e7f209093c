/* Modules and launches. What a code object holds is read by llvm-readelf, not by any code of ours.
 */
#include "hip_sim.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_KERNELS = 32,
};

struct ihipModuleSymbol_t {
    hipModule_t module;
    char name[256];
    int max_threads;
    int shared_bytes;
};

/* It is never freed, so that a use after its unloading is seen. */
struct ihipModule_t {
    hipModule_t next;
    int device;
    bool is_loaded;
    char target[256];
    int kernel_count;
    struct ihipModuleSymbol_t kernels[MOST_KERNELS];
};

static hipModule_t modules;

/* As HIP does, believing the header. */
static size_t size_of(const char *image)
{
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    size_t bytes = header->e_shoff + header->e_shnum * sizeof *sections;
    for (int i = 0; i < header->e_shnum; i++) {
        size_t end =
            sections[i].sh_offset + (sections[i].sh_type == SHT_NOBITS ? 0 : sections[i].sh_size);
        bytes = end > bytes ? end : bytes;
    }
    return bytes;
}

/* One line of the YAML, whose keys are sorted. A kernel's are in column 4. */
static void read_line(hipModule_t module, const char *line)
{
    sscanf(line, "amdhsa.target: %*[^g]gcn-amd-amdhsa--%255[^'\n]", module->target);
    if (strncmp(line, "  - .", 5) == 0 && module->kernel_count < MOST_KERNELS)
        module->kernel_count++;
    size_t column = strspn(line, " -");
    if (module->kernel_count == 0)
        return;
    hipFunction_t kernel = &module->kernels[module->kernel_count - 1];
    kernel->module = module;
    if (column == 4) {
        sscanf(line + column, ".name: %255s", kernel->name);
        sscanf(line + column, ".max_flat_workgroup_size: %d", &kernel->max_threads);
        sscanf(line + column, ".group_segment_fixed_size: %d", &kernel->shared_bytes);
    }
}

static bool describe(hipModule_t module, const char *image)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/module-XXXXXX", getenv("SIM_DIR"));
    FILE *file = fdopen(mkstemp(path), "w");
    size_t bytes = size_of(image);
    bool written = fwrite(image, 1, bytes, file) == bytes;
    fclose(file);
    char command[4200];
    snprintf(command, sizeof command, "llvm-readelf --notes '%s' 2>&1", path);
    FILE *output = popen(command, "re"); /* NOLINT(cert-env33-c): the path is the test's own */
    for (char line[1024]; fgets(line, sizeof line, output);)
        read_line(module, line);
    bool described = pclose(output) == 0;
    unlink(path);
    return written && described && *module->target;
}

/* The processor must be the same, and each feature that the code names. */
static bool fits(char *built, const char *device)
{
    const char *processor = strsep(&built, ":");
    if (strcspn(device, ":") != strlen(processor) || strstr(device, processor) != device)
        return false;
    while (built) {
        if (!strstr(device, strsep(&built, ":")))
            return false;
    }
    return true;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    HIP_ENTER();
    char target[256];
    write_target_id(use_current_gpu(__func__), target);
    if (memcmp(image, ELFMAG, SELFMAG) != 0 || (uintptr_t)image % 8)
        return MISUSE("hipModuleLoadData: only aligned code objects are simulated");
    hipModule_t made = calloc(1, sizeof *made);
    hipError_t error = !describe(made, image)        ? hipErrorInvalidImage
                       : !fits(made->target, target) ? hipErrorNoBinaryForGpu
                                                     : hipSuccess;
    if (error != hipSuccess) {
        free(made);
        return finish(error);
    }
    made->device = current();
    made->is_loaded = true;
    sim_lock();
    made->next = modules;
    *module = modules = made;
    sim_unlock();
    sim_count_live("modules", 1);
    return finish(hipSuccess);
}

#define CHECK_MODULE(module)                                                                       \
    if (!(module)->is_loaded || (module)->device != current())                                     \
    return MISUSE("%s: the module is unloaded, or its device is not current", __func__)

const char *name_of(hipFunction_t function)
{
    return function->module->is_loaded && function->module->device == current() ? function->name
                                                                                : NULL;
}

hipError_t hipModuleUnload(hipModule_t module)
{
    HIP_ENTER();
    CHECK_MODULE(module);
    module->is_loaded = false;
    sim_count_live("modules", -1);
    return finish(hipSuccess);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *kname)
{
    HIP_ENTER();
    CHECK_MODULE(module);
    for (int i = 0; i < module->kernel_count; i++) {
        if (strcmp(module->kernels[i].name, kname) == 0) {
            *function = &module->kernels[i];
            return finish(hipSuccess);
        }
    }
    return finish(hipErrorNotFound);
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attrib, hipFunction_t hfunc)
{
    HIP_ENTER();
    CHECK_MODULE(hfunc->module);
    if (attrib == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = hfunc->max_threads;
    else if (attrib == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = hfunc->shared_bytes;
    else
        return MISUSE("hipFuncGetAttribute: attribute %d is not simulated", (int)attrib);
    return finish(hipSuccess);
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned int gridDimX, unsigned int gridDimY,
                                 unsigned int gridDimZ, unsigned int blockDimX,
                                 unsigned int blockDimY, unsigned int blockDimZ,
                                 unsigned int sharedMemBytes, hipStream_t stream,
                                 void **kernelParams, void **extra)
{
    HIP_ENTER();
    CHECK_MODULE(f->module);
    const uint32_t grid[] = {gridDimX, gridDimY, gridDimZ};
    const uint32_t block[] = {blockDimX, blockDimY, blockDimZ};
    if (extra)
        return MISUSE("hipModuleLaunchKernel: extra is not simulated");
    hipError_t error;
    if (begin_work(__func__, stream, &error))
        sim_launch(stream->work, f->name, grid, block, sharedMemBytes, kernelParams);
    return finish(error);
}
