/* Tells SPIR-V from native binaries, and a whole binary from part of one: the driver gives the same
 * error for a damaged binary as for another GPU's. */
#include "image.h"

#include <accel/sdk/elf.h>
#include <accel/sdk/spirv.h>
#include <ar.h>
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

static accel_status inspect_spirv(accel_bytes image, accel_spirv *out_spirv, const char **out_why)
{
    size_t damage_at;
    accel_status status =
        accel_spirv_open(image.start, image.size, LZ_MAX_SPIRV_IDS, out_spirv, &damage_at);
    *out_why = status == ACCEL_ERROR_OUT_OF_MEMORY ? "out of memory"
                                                   : "the SPIR-V is cut short or damaged";
    if (status != ACCEL_OK)
        return status;
    accel_spirv_entry entry;
    *out_why = "it is SPIR-V for Vulkan or OpenGL, with shaders and not kernels";
    for (accel_spirv_op op = accel_spirv_start(out_spirv); accel_spirv_next_entry(&op, &entry);) {
        if (entry.model != ACCEL_SPIRV_KERNEL)
            return ACCEL_ERROR_INCOMPATIBLE;
    }
    *out_why = "it is SPIR-V without 64-bit addresses; compile it for spir64";
    return accel_spirv_address_bits(out_spirv) == 64 ? ACCEL_OK : ACCEL_ERROR_INCOMPATIBLE;
}

static bool is_for_intel(const Elf64_Ehdr *header)
{
    return header->e_ident[EI_CLASS] == ELFCLASS64 &&
           (header->e_machine == MACHINE_INTEL_GPU ||
            (header->e_type >= TYPE_OPENCL_FIRST && header->e_type <= TYPE_ZEBIN));
}

static accel_status inspect_elf(accel_bytes image, accel_spirv *out_spirv, const char **out_why)
{
    accel_elf elf;
    const char *damage = accel_elf_open(image, NULL, &elf);
    if (image.size >= sizeof elf.header && !is_for_intel(&elf.header))
        return refuse("it is an ELF file, but not a 64-bit one for an Intel GPU", out_why);
    if (damage || !elf.section_count)
        return refuse("the native binary is cut short or damaged", out_why);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < elf.section_count; i++) {
        accel_elf_section section = accel_elf_section_at(&elf, i);
        /* The driver compiles this if the native code does not suit it. */
        if (section.header.sh_type == SECTION_SPIRV && section.content.size > 0)
            status = inspect_spirv(section.content, out_spirv, out_why);
    }
    return status;
}

/* A binary for several GPUs. Its members are all built from one source. */
static accel_status inspect_archive(accel_bytes rest, accel_spirv *out_spirv, const char **out_why)
{
    accel_status status = ACCEL_OK;
    accel_take(&rest, SARMAG);
    do {
        const struct ar_hdr *header = (const void *)accel_take(&rest, sizeof *header).start;
        uint64_t length = 0;
        for (size_t i = 0; header && i < sizeof header->ar_size && header->ar_size[i] >= '0' &&
                           header->ar_size[i] <= '9';
             i++)
            length = length * 10 + (uint64_t)(header->ar_size[i] - '0');
        accel_bytes member = accel_take(&rest, length);
        if (!header || !member.start ||
            memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0)
            return refuse("the archive of native binaries is cut short or damaged", out_why);
        if (length > EI_CLASS && accel_is_elf(member) && member.start[EI_CLASS] == ELFCLASS64)
            status = inspect_elf(member, out_spirv, out_why);
        accel_take(&rest, length % 2);
    } while (status == ACCEL_OK && rest.size > 0);
    return status;
}

accel_status lz_inspect_image(const uint8_t *bytes, size_t size, lz_image *out_image,
                              const char **out_why)
{
    accel_bytes image = {bytes, size};
    *out_image = (lz_image){.is_native = !accel_is_spirv(bytes, size)};
    if (!out_image->is_native)
        return inspect_spirv(image, &out_image->spirv, out_why);
    if (accel_is_elf(image))
        return inspect_elf(image, &out_image->spirv, out_why);
    if (size >= SARMAG && memcmp(bytes, ARMAG, SARMAG) == 0)
        return inspect_archive(image, &out_image->spirv, out_why);
    return refuse("it is neither SPIR-V nor a native binary for an Intel GPU", out_why);
}

/* An archive is a static library unless it has a zebin, or a member that ocloc has named "64.IP".
 */
static const char *identify(const accel_module_file *file)
{
    accel_bytes image = {file->data, file->bytes};
    if (accel_is_spirv(image.start, image.size))
        return accel_spirv_starts_as_shader(image.start, image.size) ? NULL
                                                                     : ACCEL_FORMAT_KERNEL_SPIRV;
    bool is_native = accel_is_elf(image)
                         ? image.size >= sizeof(Elf64_Ehdr) && is_for_intel(file->data)
                         : image.size > SARMAG && memcmp(image.start, ARMAG, SARMAG) == 0 &&
                               (memmem(image.start, image.size, "\n64.", strlen("\n64.")) ||
                                memmem(image.start, image.size, ".ze_info", strlen(".ze_info")));
    return is_native ? ACCEL_FORMAT_ZEBIN : NULL;
}

static const char *rule_out(const accel_entry *entry, const char *format)
{
    (void)format;
    return entry->kind == ACCEL_KIND_GPU ? NULL : "an NPU runs no kernels";
}

const accel_module_table lz_module_table = {
    .struct_size = sizeof lz_module_table,
    .formats = (const char *const[]){ACCEL_FORMAT_ZEBIN, ACCEL_FORMAT_KERNEL_SPIRV, NULL},
    .identify = identify,
    .rule_out = rule_out,
};
