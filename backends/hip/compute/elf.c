/* The bounds of a code object, and its metadata note. */
#include "../images/images.h"
#include "image.h"

#include <elf.h>
#include <string.h>

enum {
    METADATA_NOTE = 32 /* NT_AMDGPU_METADATA */
};

static uint64_t padded(uint64_t bytes)
{
    return (bytes + 3) / 4 * 4;
}

static bool read_notes(amd_bytes notes, amd_bytes *out_metadata)
{
    static const char owner[] = "AMDGPU";
    Elf64_Nhdr note;
    for (uint64_t at = 0; accel_lies_within(at, sizeof note, notes.size);) {
        memcpy(&note, notes.start + at, sizeof note);
        uint64_t name_at = at + sizeof note;
        uint64_t content_at = name_at + padded(note.n_namesz);
        if (!accel_lies_within(content_at, note.n_descsz, notes.size))
            return false;
        if (note.n_type == METADATA_NOTE && note.n_namesz == sizeof owner &&
            memcmp(notes.start + name_at, owner, sizeof owner) == 0) {
            /* A linker that joins objects leaves a note for each; HIP has the say then. */
            *out_metadata = out_metadata->start
                                ? (amd_bytes){notes.start, 0}
                                : (amd_bytes){notes.start + content_at, note.n_descsz};
        }
        at = content_at + padded(note.n_descsz);
    }
    return true;
}

static const char *check_segments(amd_bytes object, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    if (header->e_phentsize != sizeof segment ||
        !accel_lies_within(header->e_phoff, header->e_phnum * sizeof segment, object.size))
        return "its table of segments is cut short";
    for (size_t i = 0; i < header->e_phnum; i++) {
        memcpy(&segment, object.start + header->e_phoff + i * sizeof segment, sizeof segment);
        if (!accel_lies_within(segment.p_offset, segment.p_filesz, object.size))
            return "a segment reaches past its end";
    }
    return NULL;
}

static const char *check_sections(amd_bytes object, const Elf64_Ehdr *header,
                                  amd_bytes *out_metadata)
{
    Elf64_Shdr section;
    if (header->e_shentsize != sizeof section || header->e_shstrndx >= header->e_shnum ||
        !accel_lies_within(header->e_shoff, header->e_shnum * sizeof section, object.size))
        return "its table of sections is cut short";
    for (size_t i = 0; i < header->e_shnum; i++) {
        memcpy(&section, object.start + header->e_shoff + i * sizeof section, sizeof section);
        /* HIP takes the greatest offset for the size, even that of a section with no bytes. */
        uint64_t size = section.sh_type == SHT_NOBITS ? 0 : section.sh_size;
        if (!accel_lies_within(section.sh_offset, size, object.size))
            return "a section reaches past its end";
        if (section.sh_type == SHT_NOTE &&
            !read_notes((amd_bytes){object.start + section.sh_offset, size}, out_metadata))
            return "a note reaches past its section's end";
    }
    return NULL;
}

const char *amd_check_elf(amd_bytes object, amd_bytes *out_metadata)
{
    *out_metadata = (amd_bytes){0};
    Elf64_Ehdr header;
    if (object.size < sizeof header)
        return "its header is cut short";
    memcpy(&header, object.start, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_machine != AMD_MACHINE)
        return "it is not for an AMD GPU";
    if (header.e_type != ET_DYN)
        return "it has not been linked; compile it without -c and -fgpu-rdc";
    const char *problem = check_segments(object, &header);
    if (!problem)
        problem = check_sections(object, &header, out_metadata);
    if (!problem && out_metadata->size && !amd_metadata_is_whole(*out_metadata))
        problem = "its metadata is damaged";
    return problem;
}
