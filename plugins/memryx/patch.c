/* Moving descriptor 1 during a call would also move what the program's other threads print, and
 * would miss the library's own threads. So the library's imports are bound anew. */
#include "patch.h"

#include <accel/plugin/runtime.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* A library in memory. Both supported processors have 64-bit ELF with RELA relocations. */
typedef struct loaded_library {
    uintptr_t inside;
    uintptr_t base;
    const Elf64_Dyn *dynamic;
    uintptr_t read_only_start; /* the whole pages that the loader protected after relocating */
    uintptr_t read_only_end;
} loaded_library;

/* struct transport_cmd and MEMX_ADMIN_DOWNLOAD_DFP of the driver's memx_ioctl.h. */
typedef struct firmware_command {
    uint32_t request[16];
    uint32_t status;
    uint32_t reply[31];
} firmware_command;
#define DOWNLOAD_WEIGHTS _IOWR('u', 25, firmware_command)

static pthread_mutex_t patch_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_download_failed;

static void *pointer(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): ELF gives addresses as numbers */
}

static uintptr_t page_of(uintptr_t address)
{
    return address - address % (uintptr_t)getpagesize();
}

static int match_library(struct dl_phdr_info *info, size_t info_bytes, void *argument)
{
    (void)info_bytes;
    loaded_library *wanted = argument;
    loaded_library found = {.base = info->dlpi_addr};
    bool is_wanted = false;
    for (const Elf64_Phdr *h = info->dlpi_phdr; h < info->dlpi_phdr + info->dlpi_phnum; h++) {
        uintptr_t start = found.base + h->p_vaddr;
        is_wanted |= h->p_type == PT_LOAD && wanted->inside - start < h->p_memsz;
        if (h->p_type == PT_DYNAMIC)
            found.dynamic = pointer(start);
        if (h->p_type == PT_GNU_RELRO) {
            found.read_only_start = page_of(start);
            found.read_only_end = page_of(start + h->p_memsz);
        }
    }
    if (is_wanted)
        *wanted = found;
    return is_wanted;
}

static loaded_library find_library(uintptr_t inside)
{
    loaded_library library = {.inside = inside};
    dl_iterate_phdr(match_library, &library);
    return library;
}

/* Zero if the library has no such entry. */
static uintptr_t dynamic_value(const loaded_library *library, int64_t tag)
{
    for (const Elf64_Dyn *entry = library->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the base to some entries, and not to others. */
static void *dynamic_table(const loaded_library *library, int64_t tag)
{
    uintptr_t address = dynamic_value(library, tag);
    return pointer(address < library->base ? library->base + address : address);
}

static void overwrite(const loaded_library *library, uintptr_t *slot, uintptr_t value)
{
    uintptr_t page = page_of((uintptr_t)slot);
    size_t page_bytes = (size_t)getpagesize();
    bool is_protected = page >= library->read_only_start && page < library->read_only_end;
    pthread_mutex_lock(&patch_mutex);
    if (*slot != value &&
        (!is_protected || mprotect(pointer(page), page_bytes, PROT_READ | PROT_WRITE) == 0)) {
        *slot = value;
        if (is_protected)
            mprotect(pointer(page), page_bytes, PROT_READ);
    }
    pthread_mutex_unlock(&patch_mutex);
}

static ACCEL_PRINTF(1) int printf_to_stderr(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vfprintf(stderr, format, arguments);
    va_end(arguments);
    return length;
}

/* What printf becomes under _FORTIFY_SOURCE. */
static ACCEL_PRINTF(2) int printf_chk_to_stderr(int level, const char *format, ...)
{
    (void)level;
    va_list arguments;
    va_start(arguments, format);
    int length = vfprintf(stderr, format, arguments);
    va_end(arguments);
    return length;
}

static int puts_to_stderr(const char *line)
{
    return fprintf(stderr, "%s\n", line);
}

static int putchar_to_stderr(int character)
{
    return fputc(character, stderr);
}

static int watched_ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    int result = ioctl(fd, request, argument);
    if ((uint32_t)request == DOWNLOAD_WEIGHTS)
        has_download_failed |= result != 0 || ((const firmware_command *)argument)->status != 0;
    return result;
}

bool memryx_take_download_failure(void)
{
    bool has_failed = has_download_failed;
    has_download_failed = false;
    return has_failed;
}

static void rebind_table(const loaded_library *library, int64_t table_tag, int64_t size_tag)
{
    const struct {
        const char *name;
        uintptr_t replacement;
    } imports[] = {
        {"printf", (uintptr_t)printf_to_stderr}, {"__printf_chk", (uintptr_t)printf_chk_to_stderr},
        {"puts", (uintptr_t)puts_to_stderr},     {"putchar", (uintptr_t)putchar_to_stderr},
        {"stdout", (uintptr_t)&stderr},          {"ioctl", (uintptr_t)watched_ioctl},
    };
    const Elf64_Sym *symbols = dynamic_table(library, DT_SYMTAB);
    const char *names = dynamic_table(library, DT_STRTAB);
    const Elf64_Rela *table = dynamic_table(library, table_tag);
    for (size_t i = 0; i < dynamic_value(library, size_tag) / sizeof *table; i++) {
        const char *name = names + symbols[ELF64_R_SYM(table[i].r_info)].st_name;
        for (size_t j = 0; j < ACCEL_LENGTH_OF(imports); j++)
            if (strcmp(name, imports[j].name) == 0)
                overwrite(library, pointer(library->base + table[i].r_offset),
                          imports[j].replacement);
    }
}

void memryx_rebind_imports(uintptr_t inside)
{
    loaded_library library = find_library(inside);
    rebind_table(&library, DT_RELA, DT_RELASZ);
    rebind_table(&library, DT_JMPREL, DT_PLTRELSZ);
}

static void do_nothing(void)
{
}

void memryx_cancel_destructors(uintptr_t inside)
{
    loaded_library library = find_library(inside);
    uintptr_t *destructors = dynamic_table(&library, DT_FINI_ARRAY);
    for (size_t i = 0; i < dynamic_value(&library, DT_FINI_ARRAYSZ) / sizeof *destructors; i++)
        overwrite(&library, &destructors[i], (uintptr_t)do_nothing);
}
