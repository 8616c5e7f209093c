/* Clang's offload bundles, plain and compressed, as its bundler's manual describes them. */
#include "images.h"

#include <elf.h>
#include <string.h>

#define PLAIN_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define PACKED_MAGIC "CCOB"
#define TRIPLE "amd-amdhsa-"

enum {
    PLAIN_MAGIC_BYTES = sizeof PLAIN_MAGIC - 1,
    ENTRY_BYTES = 24,
    MAX_ENTRIES = 4096,
    MAX_ID_BYTES = 255,
    BUNDLE_ALIGNMENT = 4096,
    /* The list of targets is at the start. A larger bundle is unpacked only this far. */
    UNPACKED_BYTES = 128 * 1024,
};

/* A plain bundle: in the file itself, or the start of one that was unpacked. */
typedef struct bundle {
    const accel_reader *file;
    const accel_reader *reader;
    uint64_t start;
    uint64_t limit;   /* that its entries must lie before */
    accel_image like; /* what its images have in common */
    int packed_version;
    int object_version; /* of the last entry that was at hand */
    uint64_t end;
} bundle;

static bool starts_with(const accel_reader *reader, uint64_t offset, uint64_t end, const char *text)
{
    size_t length = strlen(text);
    const uint8_t *bytes =
        accel_lies_within(offset, length, end) ? reader->view(reader, offset, length) : NULL;
    return bytes && memcmp(bytes, text, length) == 0;
}

/* "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"; older compilers leave out the empty environment. */
static const char *arch_in(const char *id)
{
    const char *rest = strstr(id, TRIPLE);
    if (!rest)
        return NULL;
    const char *arch = strstr(rest, "-gfx");
    return arch ? arch + 1 : strstr(id, "spirv") ? HIP_SPIRV : "";
}

static bool add_entry(bundle *b, const char *arch, uint64_t offset, uint64_t size)
{
    const accel_reader *reader = b->reader;
    accel_image image = b->like;
    image.arch = arch;
    if (!b->packed_version) {
        image.offset = offset;
        image.size_bytes = size;
    }
    bool at_hand = accel_lies_within(offset, EI_NIDENT, reader->size_bytes);
    if (strcmp(arch, HIP_SPIRV) != 0 && (at_hand || size < EI_NIDENT)) {
        const uint8_t *bytes = size >= EI_NIDENT ? reader->view(reader, offset, EI_NIDENT) : NULL;
        if (bytes && memcmp(bytes, ELFMAG, SELFMAG) == 0)
            b->object_version = hip_object_version(bytes);
        else if (bytes && memcmp(bytes, "BC\xc0\xde", 4) == 0)
            image.format = "bitcode";
        else
            return reader->damaged(reader, offset, "the bundle's entry for %s is no code object",
                                   arch);
    }
    return hip_add_image(b->file, image, b->object_version, b->packed_version);
}

/* Moves *at past the entry. */
static bool read_entry(bundle *b, uint64_t *at)
{
    const accel_reader *reader = b->reader;
    const uint8_t *bytes = reader->view(reader, *at, ENTRY_BYTES);
    if (!bytes)
        return false;
    uint64_t offset = accel_little_endian(bytes, 8);
    uint64_t size = accel_little_endian(bytes + 8, 8);
    uint64_t id_bytes = accel_little_endian(bytes + 16, 8);
    if (!id_bytes || id_bytes > MAX_ID_BYTES ||
        !accel_lies_within(*at, ENTRY_BYTES + id_bytes, b->limit))
        return reader->damaged(reader, *at, "a bundle entry's name has an impossible length");
    if (!accel_lies_within(offset, size, b->limit - b->start))
        return reader->damaged(reader, *at, "a bundle entry reaches past the end");
    char id[MAX_ID_BYTES + 1] = "";
    if (!(bytes = reader->view(reader, *at + ENTRY_BYTES, id_bytes)))
        return false;
    memcpy(id, bytes, id_bytes);
    const char *arch = arch_in(id);
    if (arch ? !*arch || strlen(arch) >= ACCEL_ARCH_BYTES : size && !strstr(id, "host-"))
        return reader->give_up(reader,
                               reader->host->format(reader->host,
                                                    "Its bundle has an entry, at offset %llu, for "
                                                    "a target that accel does not know: %s.",
                                                    (unsigned long long)*at, id));
    *at += ENTRY_BYTES + id_bytes;
    offset += b->start;
    b->end = offset + size > b->end ? offset + size : b->end;
    b->end = *at > b->end ? *at : b->end;
    return !arch || !size || add_entry(b, arch, offset, size);
}

static bool read_plain(bundle *b)
{
    const accel_reader *reader = b->reader;
    uint64_t at = b->start + PLAIN_MAGIC_BYTES;
    if (!starts_with(reader, b->start, b->limit, PLAIN_MAGIC))
        return reader->damaged(reader, b->start, "an offload bundle should start here");
    const uint8_t *bytes = reader->view(reader, at, 8);
    uint64_t count = bytes ? accel_little_endian(bytes, 8) : 0;
    if (!count || count > MAX_ENTRIES)
        return reader->damaged(reader, at, "a bundle has an impossible number of entries");
    b->file->begin_container(b->file);
    for (at += 8; count--;)
        if (!read_entry(b, &at))
            return false;
    return true;
}

/* Reads a compressed bundle's header. Returns its version, or 0. */
static int find_packed(const accel_reader *reader, uint64_t start, uint64_t limit,
                       accel_part *out_part)
{
    static const uint8_t header_sizes[] = {20, 24, 32};
    const uint8_t *bytes = reader->view(reader, start, header_sizes[0]);
    uint64_t version = bytes ? accel_little_endian(bytes + 4, 2) : 0;
    uint64_t method = bytes ? accel_little_endian(bytes + 6, 2) : 0;
    if (version - 1 >= sizeof header_sizes || method > 1)
        return reader->damaged(reader, start,
                               "a compressed bundle has an unknown version or method");
    size_t header_bytes = header_sizes[version - 1];
    size_t width = version == 3 ? 8 : 4;
    if (!(bytes = reader->view(reader, start, header_bytes)))
        return 0;
    uint64_t unpacked = accel_little_endian(bytes + header_bytes - 8 - width, width);
    uint64_t total = accel_little_endian(bytes + 8, width);
    /* The first version has no size, so only unpacking all of it shows that it is whole. */
    if (version == 1)
        total = reader->find(reader, start + BUNDLE_ALIGNMENT, limit, PACKED_MAGIC,
                             strlen(PACKED_MAGIC), BUNDLE_ALIGNMENT) -
                start;
    if (total <= header_bytes || !accel_lies_within(start, total, limit))
        return reader->damaged(reader, start, "a compressed bundle reaches past the end");
    *out_part = (accel_part){
        .struct_size = sizeof *out_part,
        .codec = method ? ACCEL_CODEC_ZSTD : ACCEL_CODEC_ZLIB,
        .offset = start + header_bytes,
        .size_bytes = total - header_bytes,
        .unpacked_bytes = unpacked,
    };
    return (int)version;
}

/* Returns its end, or 0. */
static uint64_t read_packed(const accel_reader *reader, const accel_section *section,
                            uint64_t start)
{
    accel_part part = {0};
    int version = find_packed(reader, start, section->offset + section->size_bytes, &part);
    if (!version)
        return 0;
    uint64_t end = part.offset + part.size_bytes;
    part.wanted_bytes = version == 1 ? 0 : UNPACKED_BYTES;
    bundle b = {
        .file = reader,
        .reader = reader->open_part(reader, &part),
        .limit = part.unpacked_bytes,
        .like = {.compression = part.codec == ACCEL_CODEC_ZSTD ? "zstd" : "zlib",
                 .place = section->name,
                 .offset = start,
                 .size_bytes = end - start},
        .packed_version = version,
    };
    return b.reader && read_plain(&b) ? end : 0;
}

/* The first byte from offset on that is not zero, or end. */
static uint64_t skip_padding(const accel_reader *reader, uint64_t offset, uint64_t end)
{
    while (offset < end) {
        size_t size = end - offset < BUNDLE_ALIGNMENT ? (size_t)(end - offset) : BUNDLE_ALIGNMENT;
        const uint8_t *bytes = reader->view(reader, offset, size);
        for (size_t i = 0; bytes && i < size; i++)
            if (bytes[i])
                return offset + i;
        offset += size;
    }
    return end;
}

const accel_reader *hip_unpack_bundle(const accel_reader *reader)
{
    accel_part part = {0};
    if (!starts_with(reader, 0, reader->size_bytes, PACKED_MAGIC))
        return reader;
    if (!find_packed(reader, 0, reader->size_bytes, &part))
        return NULL;
    uint64_t next = skip_padding(reader, part.offset + part.size_bytes, reader->size_bytes);
    if (next < reader->size_bytes)
        reader->damaged(reader, next, "it holds several bundles, and a module is one");
    return next < reader->size_bytes ? NULL : reader->open_part(reader, &part);
}

/* A linker lays one bundle for each source file side by side. */
static void read_bundles(const accel_reader *reader, const accel_section *section)
{
    uint64_t limit = section->offset + section->size_bytes;
    uint64_t offset = section->offset;
    do {
        bundle b = {reader, reader, offset, limit, {.place = section->name}, 0, 0, 0};
        offset = starts_with(reader, offset, limit, PACKED_MAGIC)
                     ? read_packed(reader, section, offset)
                 : read_plain(&b) ? b.end
                                  : 0;
    } while (offset && (offset = skip_padding(reader, offset, limit)) < limit);
}

bool hip_recognize(const uint8_t *head, size_t head_bytes, const char *name)
{
    return (head_bytes >= PLAIN_MAGIC_BYTES && memcmp(head, PLAIN_MAGIC, PLAIN_MAGIC_BYTES) == 0) ||
           (head_bytes >= 6 && memcmp(head, PACKED_MAGIC, 4) == 0 && head[5] == 0) ||
           accel_has_suffix(name, ".hsaco") || accel_has_suffix(name, ".hipfb");
}

/* With -fgpu-rdc an object file has a section of bitcode for each target, named by its id. */
static void read_section(const accel_reader *reader, const accel_section *section)
{
    const char *arch =
        strncmp(section->name, PLAIN_MAGIC, PLAIN_MAGIC_BYTES) == 0 ? arch_in(section->name) : NULL;
    if (arch && *arch)
        hip_add_image(reader,
                      (accel_image){.format = "bitcode",
                                    .arch = arch,
                                    .offset = section->offset,
                                    .size_bytes = section->size_bytes},
                      0, 0);
    else if (strcmp(section->name, ".hip_fatbin") == 0 && section->size_bytes)
        read_bundles(reader, section);
}

void hip_read_images(const accel_reader *reader)
{
    if (reader->elf_machine == HIP_ELF_MACHINE)
        hip_read_object(reader);
    else if (!reader->section_count)
        read_bundles(reader, &(accel_section){.name = "", .size_bytes = reader->size_bytes});
    for (size_t i = 0; i < reader->section_count; i++)
        if (strcmp(reader->sections[i]->name, ".rocm_kpack_ref") == 0)
            reader->give_up(reader,
                            "Its AMD code is in separate .kpack files, which accel does not "
                            "read. Look for one that is named after the GPU.");
    for (size_t i = 0; i < reader->section_count; i++)
        read_section(reader, reader->sections[i]);
    hip_add_kernel_directories(reader);
}
