/* ONNX Runtime takes some choices only from the environment, which belongs to the program and is
 * not safe to change while it has threads. So one entry of the runtime's own table of imports is
 * pointed here instead. No other library in the process, and no child, sees a difference. */
#include "backend.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers */

/* The pages that the loader made read-only once it had filled them in. */
typedef struct sealed_pages {
    const struct link_map *map;
    uintptr_t page_mask;
    uintptr_t start;
    uintptr_t end;
} sealed_pages;

static int find_sealed(struct dl_phdr_info *object, size_t size, void *user)
{
    sealed_pages *pages = user;
    (void)size;
    if (object->dlpi_addr != pages->map->l_addr)
        return 0;
    for (const Elf64_Phdr *s = object->dlpi_phdr; s < object->dlpi_phdr + object->dlpi_phnum; s++) {
        if (s->p_type == PT_GNU_RELRO) {
            pages->start = (object->dlpi_addr + s->p_vaddr) & pages->page_mask;
            pages->end = (object->dlpi_addr + s->p_vaddr + s->p_memsz) & pages->page_mask;
        }
    }
    return 1;
}

static bool store(const struct link_map *map, uintptr_t slot, void (*function)(void))
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    sealed_pages sealed = {.map = map, .page_mask = ~(uintptr_t)(page_bytes - 1)};
    dl_iterate_phdr(find_sealed, &sealed);
    bool is_sealed = slot >= sealed.start && slot < sealed.end;
    void *page = (void *)(slot & sealed.page_mask);
    if (is_sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    __atomic_store_n((uintptr_t *)slot, (uintptr_t)function, __ATOMIC_RELEASE);
    return !is_sealed || mprotect(page, page_bytes, PROT_READ) == 0;
}

static uintptr_t dynamic_value(const struct link_map *map, int64_t tag)
{
    for (const Elf64_Dyn *d = map->l_ld; d->d_tag; d++)
        if (d->d_tag == tag)
            return d->d_un.d_val;
    return 0;
}

/* The loader relocates these addresses in place, except where the table is read-only. */
static const void *dynamic_table(const struct link_map *map, int64_t tag)
{
    uintptr_t address = dynamic_value(map, tag);
    return (const void *)(address < map->l_addr ? address + map->l_addr : address);
}

/* NOLINTEND(performance-no-int-to-ptr) */

bool ort_redirect(void *library, const char *name, void (*replacement)(void))
{
    static const int64_t lists[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0)
        return false;
    const Elf64_Sym *symbols = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    for (size_t i = 0; i < ACCEL_LENGTH_OF(lists); i++) {
        const Elf64_Rela *list = dynamic_table(map, lists[i][0]);
        size_t count = dynamic_value(map, lists[i][1]) / sizeof *list;
        for (const Elf64_Rela *r = list; r < list + count; r++) {
            size_t symbol = ELF64_R_SYM(r->r_info);
            if (symbol && strcmp(names + symbols[symbol].st_name, name) == 0 &&
                !store(map, map->l_addr + r->r_offset, replacement))
                return false;
        }
    }
    return true;
}

/* Without the first, the runtime stores an identifier and starts its uploader before any call could
 * forbid that. Without the second, WebGPU offers no device unless it finds a GPU on PCI. */
static char *answer_getenv(const char *name)
{
    static char yes[] = "1";
    bool is_ours = strcmp(name, "ORT_DISABLE_TELEMETRY") == 0 ||
                   strcmp(name, "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER") == 0;
    return is_ours ? yes : getenv(name);
}

bool ort_redirect_getenv(void *library)
{
    return ort_redirect(library, "getenv", (void (*)(void))answer_getenv);
}
