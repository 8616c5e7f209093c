/* Modules and kernels. SPIR-V is read for its kernels' parameters. A native binary must name the
 * card's product in its note, and holds the kernels that have a .text section, which must be among
 * the test kernels. The build option -Dfail fails, and -Dwarn only leaves a log. */
#include "compute.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_KERNELS = 16
};

typedef struct module {
    part part;
    signature kernels[MAX_KERNELS];
    int count;
} module;

typedef struct build_log {
    part part;
    const char *text;
} build_log;

static const signature test_kernels[] = {
    {"accel_test_empty", 0, {0}, {0}},
    {"accel_test_saxpy", 4, {4, 4, GLOBAL_POINTER, GLOBAL_POINTER}, {0}},
    {"accel_test_index", 1, {GLOBAL_POINTER}, {0}},
    {"accel_test_reverse", 3, {GLOBAL_POINTER, 4, LOCAL_POINTER}, {0}},
};

/* The numbers are those of the SPIR-V specification's tables. */
static void read_spirv(module *self, const uint32_t *words, size_t count)
{
    int *sizes = calloc(words[3], sizeof *sizes);
    signature **entries = calloc(words[3], sizeof(signature *));
    signature *current = NULL;
    int unfinished = 0;
    const uint32_t *op = words + 5;
    for (; op < words + count && *op >> 16 && op + (*op >> 16) <= words + count; op += *op >> 16) {
        uint32_t code = *op & 0xffff;
        if (code == 15 && self->count < MAX_KERNELS) { /* OpEntryPoint */
            signature *entry = entries[op[2]] = &self->kernels[self->count++];
            snprintf(entry->name, sizeof entry->name, "%s", (const char *)&op[3]);
            unfinished++;
        } else if (code == 16 && op[2] == 17) { /* OpExecutionMode LocalSize */
            memcpy(entries[op[1]]->required_block, &op[3], sizeof(uint32_t[3]));
        } else if (code == 21 || code == 22) { /* OpTypeInt, OpTypeFloat */
            sizes[op[1]] = (int)op[2] / 8;
        } else if (code == 32 && op[2] != 7) { /* OpTypePointer, but for a struct by value */
            sizes[op[1]] = op[2] == 4 ? LOCAL_POINTER : GLOBAL_POINTER;
        } else if (code == 54) { /* OpFunction */
            current = entries[op[2]];
        } else if (code == 55 && current && current->count < MAX_PARAMETERS) {
            current->parameters[current->count++] = sizes[op[1]];
        } else if (code == 56) { /* OpFunctionEnd */
            unfinished -= current != NULL;
        }
    }
    if (op != words + count || unfinished || !self->count)
        sim_violation("damaged SPIR-V reached the compiler, which may end the process");
    free(sizes);
    free((void *)entries);
}

static bool read_native(module *self, const uint8_t *bytes)
{
    if (memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return false;
    Elf64_Ehdr header;
    Elf64_Shdr names;
    Elf64_Shdr section;
    uint32_t product = 0;
    memcpy(&header, bytes, sizeof header);
    memcpy(&names, bytes + header.e_shoff + header.e_shstrndx * sizeof names, sizeof names);
    for (size_t i = 0; i < header.e_shnum; i++) {
        memcpy(&section, bytes + header.e_shoff + i * sizeof section, sizeof section);
        const char *name = (const char *)bytes + names.sh_offset + section.sh_name;
        if (strcmp(name, ".note.intelgt.compat") == 0)
            memcpy(&product, bytes + section.sh_offset + sizeof(Elf64_Nhdr) + sizeof "IntelGT", 4);
        for (size_t k = 0; k < sizeof test_kernels / sizeof *test_kernels; k++) {
            if (strncmp(name, ".text.", 6) == 0 && strcmp(name + 6, test_kernels[k].name) == 0)
                self->kernels[self->count++] = test_kernels[k];
        }
    }
    return product == card_number(self->part.device->card, "product", -1);
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t hDevice,
                                        ze_device_module_properties_t *pModuleProperties)
{
    ENTER(hDevice, OBJECT_DEVICE);
    CHECK_STRUCTURE(pModuleProperties, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
    pModuleProperties->spirvVersionSupported = ZE_MAKE_VERSION(1, 2);
    pModuleProperties->flags = ZE_DEVICE_MODULE_FLAG_FP16;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                           const ze_module_desc_t *desc, ze_module_handle_t *phModule,
                           ze_module_build_log_handle_t *phBuildLog)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(desc, ZE_STRUCTURE_TYPE_MODULE_DESC);
    const object *device = object_of(hDevice, OBJECT_DEVICE, __func__);
    bool is_spirv = desc->inputSize > 20 && memcmp(desc->pInputModule, "\3\2\43\7", 4) == 0;
    if (!context_includes(self, device) || is_spirv != (desc->format == ZE_MODULE_FORMAT_IL_SPIRV))
        return MISUSE("a module needs a device of its context, and its true format");
    module *made = make_part("module", sizeof *made, self, device);
    const char *options = desc->pBuildFlags ? desc->pBuildFlags : "";
    bool builds = !strstr(options, "-Dfail");
    if (phBuildLog) {
        build_log *log = make_part("log", sizeof *log, NULL, device);
        log->text = !builds                     ? "error: as asked\n"
                    : strstr(options, "-Dwarn") ? "warning: as asked\n"
                                                : "";
        *phBuildLog = (ze_module_build_log_handle_t)log;
    }
    if (is_spirv)
        read_spirv(made, (const void *)desc->pInputModule, desc->inputSize / 4);
    if (!builds || (!is_spirv && !read_native(made, desc->pInputModule))) {
        destroy_part(&made->part);
        return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    }
    *phModule = (ze_module_handle_t)made;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleDestroy(ze_module_handle_t hModule)
{
    ENTER_PART(part, hModule, "module");
    return destroy_part(self);
}

ze_result_t zeModuleBuildLogGetString(ze_module_build_log_handle_t hModuleBuildLog, size_t *pSize,
                                      char *pBuildLog)
{
    ENTER_PART(build_log, hModuleBuildLog, "log");
    size_t size = strlen(self->text) + 1;
    if (pBuildLog && *pSize < size)
        return ZE_RESULT_ERROR_INVALID_SIZE;
    if (pBuildLog)
        memcpy(pBuildLog, self->text, size);
    *pSize = size;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeModuleBuildLogDestroy(ze_module_build_log_handle_t hModuleBuildLog)
{
    ENTER_PART(part, hModuleBuildLog, "log");
    return destroy_part(self);
}

ze_result_t zeKernelCreate(ze_module_handle_t hModule, const ze_kernel_desc_t *desc,
                           ze_kernel_handle_t *phKernel)
{
    ENTER_PART(module, hModule, "module");
    CHECK_STRUCTURE(desc, ZE_STRUCTURE_TYPE_KERNEL_DESC);
    for (const signature *entry = self->kernels; entry < self->kernels + self->count; entry++) {
        if (strcmp(entry->name, desc->pKernelName) != 0)
            continue;
        kernel *made = make_part("kernel", sizeof *made, &self->part, self->part.device);
        made->signature = entry;
        *phKernel = (ze_kernel_handle_t)made;
        return ZE_RESULT_SUCCESS;
    }
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t hKernel)
{
    ENTER_PART(part, hKernel, "kernel");
    return destroy_part(self);
}

ze_result_t zeKernelGetProperties(ze_kernel_handle_t hKernel,
                                  ze_kernel_properties_t *pKernelProperties)
{
    ENTER_PART(kernel, hKernel, "kernel");
    CHECK_STRUCTURE(pKernelProperties, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
    const uint32_t *required = self->signature->required_block;
    *pKernelProperties = (ze_kernel_properties_t){
        .stype = pKernelProperties->stype,
        .numKernelArgs = (uint32_t)self->signature->count,
        .requiredGroupSizeX = required[0],
        .requiredGroupSizeY = required[1],
        .requiredGroupSizeZ = required[2],
        .localMemSize = (uint32_t)driver_number("own_local_bytes", 0),
        .maxSubgroupSize = 16,
        .maxNumSubgroups = MAX_GROUP_SIZE / 2 / 16,
    };
    return ZE_RESULT_SUCCESS;
}

/* Intel's driver keeps a size that it refuses, and so accepts it the second time. */
ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t hKernel, uint32_t groupSizeX,
                                 uint32_t groupSizeY, uint32_t groupSizeZ)
{
    ENTER_PART(kernel, hKernel, "kernel");
    const uint32_t block[] = {groupSizeX, groupSizeY, groupSizeZ};
    const uint32_t *required = self->signature->required_block;
    bool is_new = memcmp(self->block, block, sizeof block) != 0;
    if ((uint64_t)groupSizeX * groupSizeY * groupSizeZ - 1 >= MAX_GROUP_SIZE / 2)
        return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
    memcpy(self->block, block, sizeof block);
    self->setters[MAX_PARAMETERS] = pthread_self();
    return is_new && required[0] && memcmp(required, block, sizeof block) != 0
               ? ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION
               : ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t hKernel, uint32_t argIndex, size_t argSize,
                                     const void *pArgValue)
{
    ENTER_PART(kernel, hKernel, "kernel");
    if (argIndex >= (uint32_t)self->signature->count)
        return MISUSE("%s has no argument %u", self->signature->name, argIndex);
    int takes = self->signature->parameters[argIndex];
    size_t size = takes == GLOBAL_POINTER ? sizeof(void *) : (size_t)takes;
    if (takes == LOCAL_POINTER ? pArgValue || argSize - 1 >= MAX_LOCAL_BYTES
                               : !pArgValue || (size && argSize != size))
        return MISUSE("argument %u of %s does not fit", argIndex, self->signature->name);
    if (takes == LOCAL_POINTER)
        self->local_bytes = argSize;
    else if (size)
        memcpy(&self->values[argIndex], pArgValue, size);
    self->setters[argIndex] = pthread_self();
    return ZE_RESULT_SUCCESS;
}
