/* An image in memory that is about to be loaded. cuModuleLoadDataEx takes no size and believes the
 * image's own headers, so all that those point to is first shown to lie within it. */
#include "../images/images.h"
#include "compute.h"

#include <elf.h>
#include <string.h>

/* Sections of a relocatable cubin that, like SHT_NOBITS, have a size and no bytes. */
enum {
    SECTION_GLOBAL = SHT_LOPROC + 0x7,
    SECTION_LOCAL = SHT_LOPROC + 0x9,
    SECTION_SHARED = SHT_LOPROC + 0xa,
    SECTION_RESERVED_SHARED = SHT_LOPROC + 0x15,
};

static bool is_elf(cuda_bytes image)
{
    return image.size >= SELFMAG && memcmp(image.start, ELFMAG, SELFMAG) == 0;
}

/* ---- Cubins ---- */

typedef struct cubin {
    cuda_bytes bytes;
    Elf64_Ehdr header;
    size_t section_count;
    Elf64_Shdr names;
} cubin;

static Elf64_Shdr section_at(const cubin *c, size_t position)
{
    Elf64_Shdr section;
    memcpy(&section, c->bytes.start + c->header.e_shoff + position * sizeof section,
           sizeof section);
    bool is_empty = section.sh_type == SHT_NULL || section.sh_type == SHT_NOBITS ||
                    section.sh_type == SECTION_GLOBAL || section.sh_type == SECTION_LOCAL ||
                    section.sh_type == SECTION_SHARED || section.sh_type == SECTION_RESERVED_SHARED;
    if (is_empty && position)
        section.sh_offset = section.sh_size = 0;
    return section;
}

static bool table_fits(const cubin *c, uint64_t offset, uint64_t count, size_t claimed, size_t real)
{
    return !count || (claimed == real && count <= c->bytes.size / real &&
                      accel_lies_within(offset, count * real, c->bytes.size));
}

static const char *open_cubin(cuda_bytes bytes, cubin *c)
{
    static const char cut[] = "the cubin is truncated or damaged: part of it lies past its end";
    const Elf64_Ehdr *header = &c->header;
    *c = (cubin){.bytes = bytes};
    if (bytes.size < sizeof *header)
        return cut;
    memcpy(&c->header, bytes.start, sizeof *header);
    if (header->e_machine != CUDA_MACHINE || header->e_ident[EI_CLASS] != ELFCLASS64)
        return "it is an ELF file, but not a 64-bit cubin";
    if (!table_fits(c, header->e_shoff, 1, header->e_shentsize, sizeof(Elf64_Shdr)))
        return cut;
    /* Numbers that are too large for the header are kept in the first section's. */
    c->section_count = header->e_shnum ? header->e_shnum : section_at(c, 0).sh_size;
    size_t names = header->e_shstrndx == SHN_XINDEX ? section_at(c, 0).sh_link : header->e_shstrndx;
    if (!table_fits(c, header->e_shoff, c->section_count, header->e_shentsize, sizeof c->names) ||
        !table_fits(c, header->e_phoff, header->e_phnum, header->e_phentsize, sizeof(Elf64_Phdr)))
        return cut;
    if (!names || names >= c->section_count)
        return "the cubin is damaged: its sections have no names";
    c->names = section_at(c, names);
    for (size_t i = 1; i < c->section_count; i++) {
        Elf64_Shdr section = section_at(c, i);
        if (!accel_lies_within(section.sh_offset, section.sh_size, bytes.size) ||
            section.sh_name >= c->names.sh_size)
            return cut;
    }
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        memcpy(&segment, bytes.start + header->e_phoff + i * sizeof segment, sizeof segment);
        if (!accel_lies_within(segment.p_offset, segment.p_filesz, bytes.size))
            return cut;
    }
    return NULL;
}

/* A name that lacks its NUL ends at the image's. */
static bool find_info(cuda_bytes bytes, const char *kernel, cuda_bytes *out_info)
{
    static const char prefix[] = ".nv.info.";
    cubin c;
    if (open_cubin(bytes, &c))
        return false;
    for (size_t i = 1; i < c.section_count; i++) {
        Elf64_Shdr section = section_at(&c, i);
        const char *name = (const char *)bytes.start + c.names.sh_offset + section.sh_name;
        *out_info = (cuda_bytes){bytes.start + section.sh_offset, section.sh_size};
        if (cuda_starts_with(name, prefix) && strcmp(name + strlen(prefix), kernel) == 0)
            return true;
    }
    return false;
}

/* ---- Fatbins, of which the driver reads the first container ---- */

typedef struct fatbin {
    cuda_bytes bytes;
    uint64_t next;
    const char *defect;
} fatbin;

static fatbin open_fatbin(cuda_bytes image)
{
    fatbin f = {.next = FATBIN_HEADER_BYTES};
    if (image.size >= FATBIN_HEADER_BYTES)
        f.bytes = (cuda_bytes){image.start, cuda_fatbin_end(image.start, 0, image.size)};
    if (f.bytes.size <= FATBIN_HEADER_BYTES)
        f.defect = "the fatbin is truncated, damaged or empty";
    return f;
}

/* Gives the next cubin or PTX that is not compressed. The driver unpacks others by their sizes. */
static bool next_code(fatbin *f, cuda_bytes *out_code)
{
    for (cuda_fatbin_entry entry; !f->defect && f->next < f->bytes.size;) {
        bool has_header = accel_lies_within(f->next, FATBIN_ENTRY_BYTES, f->bytes.size);
        f->defect = cuda_parse_fatbin_entry(has_header ? f->bytes.start + f->next : NULL, f->next,
                                            f->bytes.size, &entry);
        if (f->defect)
            break;
        f->next = entry.next;
        *out_code = (cuda_bytes){f->bytes.start + entry.payload.offset, entry.payload.size_bytes};
        if (entry.payload.codec == ACCEL_CODEC_STORED &&
            (entry.kind == FATBIN_PTX || is_elf(*out_code)))
            return true;
    }
    return false;
}

/* ---- Any image ---- */

const char *cuda_image_defect(cuda_bytes image)
{
    if (is_elf(image))
        return open_cubin(image, &(cubin){0});
    /* Bytes of any other kind could be taken for a form that holds pointers. */
    if (!cuda_is_fatbin(image.start, image.size))
        return cuda_is_ptx(image.start, image.size)
                   ? NULL
                   : "it is not a cubin, a fatbin, or PTX, which starts with .version and .target";
    fatbin f = open_fatbin(image);
    for (cuda_bytes code; next_code(&f, &code);)
        f.defect = is_elf(code) ? open_cubin(code, &(cubin){0}) : NULL;
    return f.defect;
}

bool cuda_is_for_others(cuda_bytes image, int capability)
{
    cuda_traits traits;
    if (is_elf(image))
        traits = cuda_cubin_traits(image.start);
    else if (!cuda_ptx_traits(image.start, image.size, &traits))
        return false;
    return capability &&
           cuda_obstacle_to(&(cuda_rules){.capability = capability}, traits) != NO_OBSTACLE;
}

static bool read_code(cuda_bytes code, const char *name, accel_compute_kernel *kernel)
{
    cuda_bytes info;
    bool is_read = is_elf(code)
                       ? find_info(code, name, &info) && cuda_read_cubin_parameters(info, kernel)
                       : cuda_read_ptx_parameters(code, name, kernel);
    if (!is_read)
        memset(kernel->argument_bytes, 0, ACCEL_MAX_ARGUMENTS * sizeof *kernel->argument_bytes);
    return is_read;
}

void cuda_read_parameters(cuda_bytes image, const char *name, accel_compute_kernel *kernel)
{
    if (!cuda_is_fatbin(image.start, image.size)) {
        read_code(image, name, kernel);
        return;
    }
    fatbin f = open_fatbin(image);
    for (cuda_bytes code; next_code(&f, &code);)
        if (read_code(code, name, kernel))
            return;
}
