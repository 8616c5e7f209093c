/* Modules are shared objects, which the dynamic loader is given as files in memory. */
#include "compute.h"

#include <accel/plugin/modules.h>
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SYMBOL_PREFIX "accel_cpu_kernel_"

/* The linker's name for the header of the object that this code is in. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

__asm__(".pushsection .rodata\n"
        ".hidden ax_cpu_test_start, ax_cpu_test_end\n"
        ".globl ax_cpu_test_start, ax_cpu_test_end\n"
        "ax_cpu_test_start: .incbin \"" TEST_IMAGE_PATH "\"\n"
        "ax_cpu_test_end:\n"
        ".popsection");
extern const char ax_cpu_test_start[];
extern const char ax_cpu_test_end[];

typedef struct cpu_module {
    const cpu_device *device;
    void *handle;
    int file;
} cpu_module;

accel_status ax_cpu_test_image(void *device, const void **out_image, size_t *out_bytes)
{
    (void)device;
    *out_image = ax_cpu_test_start;
    *out_bytes = (uintptr_t)ax_cpu_test_end - (uintptr_t)ax_cpu_test_start;
    return ACCEL_OK;
}

static bool fits(uint64_t offset, uint64_t length, size_t bytes)
{
    return offset <= bytes && length <= bytes - offset;
}

/* The loader maps segments without looking at the file's length, and dies on a short one. */
static accel_status check_image(const cpu_device *device, const char *image, size_t bytes)
{
    const ElfW(Ehdr) *header = (const void *)image;
    if (bytes < sizeof *header || memcmp(image, ELFMAG, SELFMAG) != 0)
        return cpu_fail(device, ACCEL_ERROR_BAD_FORMAT, "it is not a whole shared object");
    if (header->e_machine != __ehdr_start.e_machine ||
        memcmp(header->e_ident, __ehdr_start.e_ident, EI_VERSION) != 0)
        return cpu_fail(device, ACCEL_ERROR_INCOMPATIBLE, "it is for ELF machine %u",
                        header->e_machine);
    bool is_whole = fits(header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr)), bytes) &&
                    fits(header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)), bytes);
    for (size_t i = 0; is_whole && i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        memcpy(&segment, image + header->e_phoff + i * sizeof segment, sizeof segment);
        is_whole = fits(segment.p_offset, segment.p_filesz, bytes);
    }
    return is_whole
               ? ACCEL_OK
               : cpu_fail(device, ACCEL_ERROR_BAD_FORMAT, "it is cut short at %zu bytes", bytes);
}

/* A shared object that exports a kernel. One that has no sections to look in is searched whole. */
static const char *identify(const accel_module_file *file)
{
    const char *image = file->data;
    const ElfW(Ehdr) *header = file->data;
    if (file->bytes < sizeof *header || memcmp(image, __ehdr_start.e_ident, EI_VERSION) != 0 ||
        header->e_machine != __ehdr_start.e_machine)
        return NULL;
    ElfW(Shdr) names = {.sh_size = file->bytes};
    bool has_table = fits(header->e_shoff, header->e_shnum * sizeof names, file->bytes);
    for (size_t i = 0; has_table && i < header->e_shnum; i++) {
        ElfW(Shdr) section;
        memcpy(&section, image + header->e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type == SHT_STRTAB && (section.sh_flags & SHF_ALLOC) &&
            fits(section.sh_offset, section.sh_size, file->bytes))
            names = section;
    }
    return header->e_type == ET_DYN && memmem(image + names.sh_offset, names.sh_size, SYMBOL_PREFIX,
                                              strlen(SYMBOL_PREFIX))
               ? ACCEL_FORMAT_CPU
               : NULL;
}

const accel_module_table ax_cpu_module_table = {
    .struct_size = sizeof ax_cpu_module_table,
    .formats = (const char *const[]){ACCEL_FORMAT_CPU, NULL},
    .identify = identify,
};

static bool write_all(int file, const char *data, size_t bytes)
{
    for (ssize_t written; bytes; data += written, bytes -= (size_t)written)
        if ((written = TEMP_FAILURE_RETRY(write(file, data, bytes))) <= 0)
            return false;
    return true;
}

/* The loader knows objects by path, and one that it could not unload keeps its path for good, so
 * this moves the file to a descriptor whose path is free. */
static bool find_fresh_path(int *file, char path[static 32])
{
    for (;;) {
        snprintf(path, 32, "/proc/self/fd/%d", *file);
        void *earlier = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
        if (!earlier)
            return true;
        dlclose(earlier);
        int higher = fcntl(*file, F_DUPFD_CLOEXEC, *file + 1);
        if (higher < 0)
            return false;
        close(*file);
        *file = higher;
    }
}

accel_status ax_cpu_load_module(void *device, const void *image, size_t bytes,
                                const char *build_options, char *log, size_t log_bytes,
                                void **out_module)
{
    (void)build_options;
    const cpu_device *cpu = device;
    accel_status status = check_image(cpu, image, bytes);
    if (status != ACCEL_OK)
        return status;
    cpu_module *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return cpu_fail_memory(cpu);
    char path[32];
    loaded->device = cpu;
    loaded->file = memfd_create("accel-module", MFD_CLOEXEC);
    if (loaded->file < 0 || !write_all(loaded->file, image, bytes) ||
        !find_fresh_path(&loaded->file, path)) {
        status = cpu_fail(cpu, ACCEL_ERROR_IO, "no file can be made for it (errno %d)", errno);
    } else if (!(loaded->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL))) {
        snprintf(log, log_bytes, "%s", dlerror());
        status = cpu_fail(cpu, ACCEL_ERROR_BAD_FORMAT, "the dynamic loader refused it");
    }
    if (status == ACCEL_OK)
        *out_module = loaded;
    else
        ax_cpu_destroy_module(loaded);
    return status;
}

void ax_cpu_destroy_module(void *loaded)
{
    cpu_module *m = loaded;
    if (m->handle)
        dlclose(m->handle);
    if (m->file >= 0)
        close(m->file);
    free(m);
}

/* By how a size was written, without its blanks. A type of another name may be either. */
static uint8_t kind_of(const char *size)
{
    static const char *const numbers[] = {"sizeof(double)", "sizeof(int64_t)", "sizeof(uint64_t)",
                                          "sizeof(size_t)", "sizeof(long)"};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(numbers); i++)
        if (strcmp(size, numbers[i]) == 0)
            return ACCEL_PARAMETER_VALUE;
    return strncmp(size, "sizeof(", strlen("sizeof(")) == 0 && accel_has_suffix(size, "*)")
               ? ACCEL_PARAMETER_BUFFER
               : ACCEL_PARAMETER_ANY;
}

static void read_kinds(const char *parameters, accel_compute_kernel *kernel)
{
    uint8_t kinds[ACCEL_MAX_ARGUMENTS] = {0};
    int32_t count = 0;
    for (const char *at = parameters; *at && count < ACCEL_MAX_ARGUMENTS; at += *at == ',') {
        char size[128] = "";
        for (size_t length = 0; *at && *at != ','; at++)
            if (!isspace((unsigned char)*at) && length + 1 < sizeof size)
                size[length++] = *at;
        kinds[count] = kernel->argument_bytes[count] == sizeof(void *) ? kind_of(size) : 0;
        count++;
    }
    /* A macro may stand for several sizes. */
    if (count == kernel->argument_count)
        memcpy(kernel->argument_kinds, kinds, sizeof kinds);
}

accel_status ax_cpu_create_kernel(void *loaded, const char *name, accel_compute_kernel *kernel)
{
    const cpu_module *m = loaded;
    char *symbol;
    if (asprintf(&symbol, SYMBOL_PREFIX "%s", name) < 0)
        return cpu_fail_memory(m->device);
    accel_cpu_kernel *found = dlsym(m->handle, symbol);
    free(symbol);
    if (!found)
        return cpu_fail(m->device, ACCEL_ERROR_NOT_FOUND,
                        "the module has no ACCEL_CPU_KERNEL of that name");
    int32_t count = 0;
    for (; found->argument_bytes[count]; count++)
        if (count < ACCEL_MAX_ARGUMENTS)
            kernel->argument_bytes[count] = found->argument_bytes[count];
    kernel->argument_count = count;
    if (ACCEL_HAS_FIELD(accel_cpu_kernel, found, parameters) && found->parameters)
        read_kinds(found->parameters, kernel);
    kernel->handle = found;
    return ACCEL_OK;
}
