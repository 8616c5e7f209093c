/* A bounded walk of an untrusted 64-bit little-endian ELF file in memory, for a plugin whose driver
 * believes every offset in one. Nothing here allocates: results point into the caller's bytes. */
#ifndef ACCEL_SDK_ELF_H
#define ACCEL_SDK_ELF_H

#include <accel/sdk/bytes.h>
#include <elf.h>

ACCEL_BEGIN_C

typedef struct accel_elf {
    accel_bytes bytes;
    Elf64_Ehdr header;
    size_t section_count;
    accel_bytes names;           /* of the sections; empty if they have none */
    const uint32_t *empty_types; /* as given */
} accel_elf;

typedef struct accel_elf_section {
    Elf64_Shdr header;
    const char *name;    /* "" if it has none */
    accel_bytes content; /* empty for a type that has no bytes in the file */
} accel_elf_section;

typedef struct accel_elf_note {
    uint32_t type;
    const char *owner; /* "" if it has none, or one with no NUL */
    accel_bytes content;
} accel_elf_note;

/* Whether bytes start as an ELF file of any kind does. */
bool accel_is_elf(accel_bytes bytes);

/* The e_machine of a little-endian one, which nothing has checked; else 0. */
unsigned accel_elf_machine(accel_bytes bytes);

/* Checks that the tables, and every section, name and segment, lie within bytes.
 *   empty_types  NULL, or ends with 0: the vendor's types of section that, like SHT_NOBITS, have a
 *                size and no bytes. It must last as long as out_elf.
 *   out_elf      its header is set, if the file has one, even when the rest is damaged; so a caller
 *                can first say that it is for another machine
 * Returns NULL, or a static phrase such as "a section reaches past its end". */
const char *accel_elf_open(accel_bytes bytes, const uint32_t *empty_types, accel_elf *out_elf);

/* A section of a file that opened. position is below section_count. */
accel_elf_section accel_elf_section_at(const accel_elf *elf, size_t position);

/* Takes the next note from the content of a SHT_NOTE section. False at its end, and at a note that
 * is not whole, after which notes->start is NULL. */
bool accel_take_note(accel_bytes *notes, accel_elf_note *out_note);

ACCEL_END_C

#endif
