#include <accel/sdk/elf.h>
#include <string.h>

bool accel_is_elf(accel_bytes bytes)
{
    return bytes.size >= SELFMAG && memcmp(bytes.start, ELFMAG, SELFMAG) == 0;
}

static bool table_fits(const accel_elf *elf, uint64_t offset, uint64_t count, size_t claimed_bytes,
                       size_t item_bytes)
{
    return !count || (claimed_bytes == item_bytes && count <= elf->bytes.size / item_bytes &&
                      accel_lies_within(offset, count * item_bytes, elf->bytes.size));
}

/* Its name or content is NULL if that lies outside. */
accel_elf_section accel_elf_section_at(const accel_elf *elf, size_t position)
{
    accel_elf_section section = {.name = ""};
    const Elf64_Shdr *header = &section.header;
    memcpy(&section.header, elf->bytes.start + elf->header.e_shoff + position * sizeof *header,
           sizeof *header);
    bool is_empty = !position || header->sh_type == SHT_NULL || header->sh_type == SHT_NOBITS;
    for (const uint32_t *type = elf->empty_types; type && *type; type++)
        is_empty |= header->sh_type == *type;
    section.content = is_empty ? accel_slice(elf->bytes, 0, 0)
                               : accel_slice(elf->bytes, header->sh_offset, header->sh_size);
    if (elf->names.size)
        section.name = (const char *)accel_slice(elf->names, header->sh_name, 1).start;
    return section;
}

static const char *check_sections(accel_elf *elf)
{
    static const char cut[] = "its table of sections is cut short";
    const Elf64_Ehdr *header = &elf->header;
    if (!header->e_shoff ||
        !table_fits(elf, header->e_shoff, 1, header->e_shentsize, sizeof(Elf64_Shdr)))
        return cut;
    /* Numbers that are too large for the header are kept in the first section's. */
    Elf64_Shdr first = accel_elf_section_at(elf, 0).header;
    elf->section_count = header->e_shnum ? header->e_shnum : first.sh_size;
    size_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    if (names >= elf->section_count ||
        !table_fits(elf, header->e_shoff, elf->section_count, header->e_shentsize, sizeof first))
        return cut;
    elf->names = accel_elf_section_at(elf, names).content;
    if (elf->names.size && elf->names.start[elf->names.size - 1])
        return "the names of its sections have no end";
    for (size_t i = 0; i < elf->section_count; i++) {
        accel_elf_section section = accel_elf_section_at(elf, i);
        if (!section.content.start || !section.name)
            return "a section reaches past its end";
    }
    return NULL;
}

const char *accel_elf_open(accel_bytes bytes, const uint32_t *empty_types, accel_elf *out_elf)
{
    *out_elf = (accel_elf){.bytes = bytes, .empty_types = empty_types};
    const Elf64_Ehdr *header = &out_elf->header;
    if (bytes.size < sizeof *header)
        return "its header is cut short";
    memcpy(&out_elf->header, bytes.start, sizeof *header);
    if (!accel_is_elf(bytes) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB)
        return "it is not 64-bit and little-endian";
    Elf64_Phdr segment;
    if (!table_fits(out_elf, header->e_phoff, header->e_phnum, header->e_phentsize, sizeof segment))
        return "its table of segments is cut short";
    for (size_t i = 0; i < header->e_phnum; i++) {
        memcpy(&segment, bytes.start + header->e_phoff + i * sizeof segment, sizeof segment);
        if (!accel_lies_within(segment.p_offset, segment.p_filesz, bytes.size))
            return "a segment reaches past its end";
    }
    return check_sections(out_elf);
}

bool accel_take_note(accel_bytes *notes, accel_elf_note *out_note)
{
    if (notes->size < sizeof(Elf64_Nhdr))
        return false;
    uint64_t owner_bytes = accel_take_little(notes, 4);
    uint64_t content_bytes = accel_take_little(notes, 4);
    out_note->type = (uint32_t)accel_take_little(notes, 4);
    accel_bytes owner = accel_take(notes, owner_bytes);
    out_note->owner = owner.size && !owner.start[owner.size - 1] ? (const char *)owner.start : "";
    accel_take(notes, -owner_bytes % 4);
    out_note->content = accel_take(notes, content_bytes);
    uint64_t padding = -content_bytes % 4; /* which the last note may lack */
    accel_take(notes, padding < notes->size ? padding : notes->size);
    return notes->start != NULL;
}

unsigned accel_elf_machine(accel_bytes bytes)
{
    accel_bytes field = accel_slice(bytes, offsetof(Elf64_Ehdr, e_machine), sizeof(Elf64_Half));
    return accel_is_elf(bytes) ? (unsigned)accel_little_endian(field.start, field.size) : 0;
}
