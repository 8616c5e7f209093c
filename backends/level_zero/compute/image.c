/* Tells SPIR-V from native binaries, and a whole binary from part of one: the driver gives the same
 * error for a damaged binary as for another GPU's. */
#include "image.h"

#include <accel/plugin/images.h>
#include <ar.h>
#include <elf.h>
#include <string.h>

#define SECTION_SPIRV 0xff000009u

enum {
    MACHINE_INTEL_GPU = 205,
    TYPE_OPENCL_FIRST = 0xff01, /* the containers of older drivers, which name no machine */
    TYPE_ZEBIN = 0xff12,
};

static accel_status refuse(const char *why, const char **out_why)
{
    *out_why = why;
    return ACCEL_ERROR_BAD_FORMAT;
}

static accel_status inspect_elf(const uint8_t *bytes, size_t size, accel_spirv *out_spirv,
                                const char **out_why)
{
    static const char cut[] = "the native binary is cut short or damaged";
    Elf64_Ehdr header;
    if (size < sizeof header)
        return refuse(cut, out_why);
    memcpy(&header, bytes, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 ||
        (header.e_machine != MACHINE_INTEL_GPU &&
         (header.e_type < TYPE_OPENCL_FIRST || header.e_type > TYPE_ZEBIN)))
        return refuse("it is an ELF file, but not a 64-bit one for an Intel GPU", out_why);
    Elf64_Shdr section;
    if (!header.e_shnum || header.e_shentsize != sizeof section ||
        !accel_lies_within(header.e_shoff, header.e_shnum * sizeof section, size))
        return refuse(cut, out_why);
    for (size_t i = 0; i < header.e_shnum; i++) {
        memcpy(&section, bytes + header.e_shoff + i * sizeof section, sizeof section);
        if (section.sh_type != SHT_NOBITS &&
            !accel_lies_within(section.sh_offset, section.sh_size, size))
            return refuse(cut, out_why);
        /* The driver compiles this if the native code does not suit it. */
        if (section.sh_type == SECTION_SPIRV && section.sh_size > 0) {
            accel_status status =
                lz_inspect_spirv(bytes + section.sh_offset, section.sh_size, out_spirv, out_why);
            if (status != ACCEL_OK)
                return status;
        }
    }
    return ACCEL_OK;
}

/* A binary for several GPUs. Its members are all built from one source. */
static accel_status inspect_archive(const uint8_t *bytes, size_t size, accel_spirv *out_spirv,
                                    const char **out_why)
{
    static const char cut[] = "the archive of native binaries is cut short or damaged";
    accel_status status = ACCEL_OK;
    size_t at = SARMAG;
    do {
        struct ar_hdr header;
        if (!accel_lies_within(at, sizeof header, size))
            return refuse(cut, out_why);
        memcpy(&header, bytes + at, sizeof header);
        at += sizeof header;
        uint64_t length = 0;
        for (size_t i = 0;
             i < sizeof header.ar_size && header.ar_size[i] >= '0' && header.ar_size[i] <= '9'; i++)
            length = length * 10 + (uint64_t)(header.ar_size[i] - '0');
        if (memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0 ||
            !accel_lies_within(at, length, size))
            return refuse(cut, out_why);
        if (length > EI_CLASS && memcmp(bytes + at, ELFMAG, SELFMAG) == 0 &&
            bytes[at + EI_CLASS] == ELFCLASS64)
            status = inspect_elf(bytes + at, length, out_spirv, out_why);
        at += length + length % 2;
    } while (status == ACCEL_OK && at < size);
    return status;
}

accel_status lz_inspect_image(const uint8_t *bytes, size_t size, lz_image *out_image,
                              const char **out_why)
{
    *out_image = (lz_image){.is_native = !accel_is_spirv(bytes, size)};
    if (!out_image->is_native)
        return lz_inspect_spirv(bytes, size, &out_image->spirv, out_why);
    if (size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0)
        return inspect_elf(bytes, size, &out_image->spirv, out_why);
    if (size >= SARMAG && memcmp(bytes, ARMAG, SARMAG) == 0)
        return inspect_archive(bytes, size, &out_image->spirv, out_why);
    return refuse("it is neither SPIR-V nor a native binary for an Intel GPU", out_why);
}
