/* SPIR-V modules, zebin files, and the sections in which SYCL programs keep both. */
#include "images.h"

#include <accel/sdk/spirv.h>
#include <stdio.h>
#include <string.h>

#define SYCL_SECTION "__CLANG_OFFLOAD_BUNDLE__sycl-spir"

enum {
    MEMORY_MODEL_OPENCL = 2,
};

bool lz_recognize(const uint8_t *head, size_t head_bytes, const char *name)
{
    return (accel_is_spirv(head, head_bytes) || accel_has_suffix(name, ".spv")) &&
           !accel_spirv_starts_as_shader(head, head_bytes);
}

static bool add_spirv(const accel_reader *reader, const accel_section *section, const char *version)
{
    return reader->add_image(reader, &(accel_image){.struct_size = sizeof(accel_image),
                                                    .flags = ACCEL_IMAGE_INTERMEDIATE,
                                                    .format = "spirv",
                                                    .arch = "spir64",
                                                    .version = version,
                                                    .place = section->name,
                                                    .offset = section->offset,
                                                    .size_bytes = section->size_bytes});
}

static void read_spirv(const accel_reader *reader)
{
    const uint8_t *bytes = reader->view(reader, 0, reader->size_bytes);
    if (!bytes)
        return;
    accel_spirv spirv;
    size_t damage_at;
    accel_status status =
        accel_spirv_open(bytes, reader->size_bytes, LZ_MAX_SPIRV_IDS, &spirv, &damage_at);
    accel_spirv_op op = accel_spirv_start(&spirv);
    if (status == ACCEL_ERROR_OUT_OF_MEMORY) {
        reader->give_up(reader, "There is not enough memory to read it.");
    } else if (status != ACCEL_OK) {
        reader->damaged(reader, damage_at,
                        accel_is_spirv(bytes, reader->size_bytes)
                            ? "the SPIR-V is cut short or damaged"
                            : "it does not start as little-endian SPIR-V does");
    } else if (!accel_spirv_seek(&op, ACCEL_SPIRV_OP_MEMORY_MODEL, 2, MEMORY_MODEL_OPENCL)) {
        reader->give_up(reader, "It is SPIR-V whose start does not tell which API it is for.");
    } else {
        char version[8];
        snprintf(version, sizeof version, "%u.%u", bytes[6], bytes[5]);
        add_spirv(reader, &(accel_section){.size_bytes = reader->size_bytes}, version);
    }
}

static bool add_native(const accel_reader *reader, const accel_section *section, uint32_t ip)
{
    char number[16] = "";
    if (ip)
        snprintf(number, sizeof number, "%u.%u.%u", LZ_IP_PARTS(ip));
    return reader->add_image(reader,
                             &(accel_image){.struct_size = sizeof(accel_image),
                                            .format = "zebin",
                                            .arch = lz_name_of_ip(ip) ? lz_name_of_ip(ip) : number,
                                            .version = number,
                                            .place = section->name,
                                            .offset = section->offset,
                                            .size_bytes = section->size_bytes,
                                            .traits = ip});
}

/* Each zebin has one note that gives its IP version, so finding the notes finds the images, however
 * they are packed together. Compressed and older binaries have none, but as members of a fat binary
 * they are named "64.IP". */
static void read_native(const accel_reader *reader, const accel_section *section)
{
    static const char note[] = "\10\0\0\0\4\0\0\0\6\0\0\0IntelGT";
    uint64_t end = section->offset + section->size_bytes;
    bool found = false;
    for (uint64_t at = section->offset;
         (at = reader->find(reader, at, end, note, sizeof note, 1)) < end; found = true) {
        const uint8_t *ip = reader->view(reader, at += sizeof note, 4);
        if (!ip || !add_native(reader, section, (uint32_t)accel_little_endian(ip, 4)))
            return;
    }
    if (!found)
        add_native(reader, section,
                   strncmp(reader->name, "64.", 3) == 0 ? lz_ip_of(reader->host, reader->name + 3)
                                                        : 0);
}

void lz_read_images(const accel_reader *reader)
{
    if (!reader->section_count)
        read_spirv(reader);
    for (size_t i = 0; i < reader->section_count; i++) {
        const accel_section *section = reader->sections[i];
        const char *name = section->name;
        if (strcmp(name, ".ze_info") == 0) {
            read_native(reader, &(accel_section){.size_bytes = reader->size_bytes});
            return;
        }
        if (strncmp(name, SYCL_SECTION, strlen(SYCL_SECTION)) != 0 || !section->size_bytes)
            continue;
        if (strstr(name, "64_gen"))
            read_native(reader, section);
        else if (!strstr(name, "64_")) /* not for a CPU or an FPGA */
            add_spirv(reader, section, NULL);
    }
}
