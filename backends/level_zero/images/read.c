/* SPIR-V modules, zebin files, and the sections in which SYCL programs keep both. */
#include "images.h"

#include <stdio.h>
#include <string.h>

#define SYCL_SECTION "__CLANG_OFFLOAD_BUNDLE__sycl-spir"

enum {
    SPIRV_MAGIC = 0x07230203,
    SPIRV_HEADER_BYTES = 20,
    OP_MEMORY_MODEL = 14,
    OP_ENTRY_POINT = 15,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    MEMORY_MODEL_OPENCL = 2,
};

bool lz_recognises(const uint8_t *head, size_t head_bytes, const char *name)
{
    return (head_bytes >= 4 && accel_little_endian(head, 4) == SPIRV_MAGIC) ||
           accel_has_suffix(name, ".spv");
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

/* What a walk over a module's instructions has seen. */
typedef struct spirv {
    int64_t memory_model;
    uint64_t last_opcode;
    uint64_t last_entry_point; /* the id of its function, until that is met */
} spirv;

static bool walk_instructions(const accel_reader *reader, spirv *module)
{
    for (uint64_t at = SPIRV_HEADER_BYTES, size; at < reader->size_bytes; at += size) {
        const uint8_t *bytes = reader->view(reader, at, 4);
        if (!bytes)
            return false;
        uint64_t opcode = module->last_opcode = accel_little_endian(bytes, 2);
        size = 4 * accel_little_endian(bytes + 2, 2);
        if (!size || !accel_lies_within(at, size, reader->size_bytes))
            return reader->damaged(reader, at, "a SPIR-V instruction has an impossible length");
        if (size < 12 || !(bytes = reader->view(reader, at + 8, 4)))
            continue;
        uint64_t second_operand = accel_little_endian(bytes, 4);
        if (opcode == OP_MEMORY_MODEL)
            module->memory_model = (int64_t)second_operand;
        else if (opcode == OP_ENTRY_POINT)
            module->last_entry_point = second_operand;
        else if (opcode == OP_FUNCTION && second_operand == module->last_entry_point)
            module->last_entry_point = 0;
    }
    return (module->last_opcode == OP_FUNCTION_END && !module->last_entry_point) ||
           reader->damaged(reader, reader->size_bytes, "the SPIR-V ends before its functions do");
}

static void read_spirv(const accel_reader *reader)
{
    const uint8_t *header = reader->view(reader, 0, SPIRV_HEADER_BYTES);
    if (!header || accel_little_endian(header, 4) != SPIRV_MAGIC) {
        reader->damaged(reader, 0, "it does not start as little-endian SPIR-V does");
        return;
    }
    char version[8];
    snprintf(version, sizeof version, "%u.%u", header[6], header[5]);
    spirv module = {.memory_model = ACCEL_UNKNOWN};
    if (!walk_instructions(reader, &module))
        return;
    if (module.memory_model == MEMORY_MODEL_OPENCL)
        add_spirv(reader, &(accel_section){.size_bytes = reader->size_bytes}, version);
    else
        reader->give_up(reader, "It is SPIR-V for Vulkan or OpenGL, which accel does not judge.");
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
