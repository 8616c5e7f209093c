/* HEF files for accel-check. The fixed header gives only sizes. The chip is the first field of the
 * protobuf message after it, and HailoRT's device_internal.cpp says which chips take which. */
#include "images.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MAGIC "\001HEF"

enum {
    HAILO8 = 1 << 0,
    HAILO8L = 1 << 1,
    HAILO10H = 1 << 2,
    HAILO15H = 1 << 3,
    HAILO15M = 1 << 4,
    HAILO15L = 1 << 5,
    HAILO12L = 1 << 6,

    COMMON_HEADER_BYTES = 12,
    PROTO_START_BYTES = 8,
    TAG_HEADER = 0x0a,
    TAG_HW_ARCH = 0x08,
};

/* A chip, and the chips that run what is compiled for it. */
typedef struct chip {
    const char *arch;
    uint32_t bit;
    uint32_t runs_on;
    int hw_arch; /* its number in a HEF */
} chip;

static const chip chips[] = {
    {"hailo8", HAILO8, HAILO8, 0},
    {"hailo8p", HAILO8, HAILO8, 1},
    {"hailo8r", HAILO8, HAILO8, 2},
    {"hailo8l", HAILO8L, HAILO8L | HAILO8, 3},
    {"hailo10h", HAILO10H, HAILO10H | HAILO15H, 103},
    {"hailo15h", HAILO15H, HAILO10H | HAILO15H, 103},
    {"hailo15m", HAILO15M, HAILO15M | HAILO10H | HAILO15H, 4},
    {"hailo15l", HAILO15L, HAILO15L, 6},
    {"hailo12l", HAILO12L, HAILO12L, 108},
};

static bool recognises(const uint8_t *head, size_t head_bytes, const char *name)
{
    return (head_bytes >= strlen(MAGIC) && memcmp(head, MAGIC, strlen(MAGIC)) == 0) ||
           accel_has_suffix(name, ".hef");
}

static uint64_t big_endian(const uint8_t *bytes, size_t size_bytes)
{
    uint64_t value = 0;
    while (size_bytes--)
        value = value << 8 | *bytes++;
    return value;
}

/* NULL unless the message starts as Hailo's compiler writes it. A field that is 0 is left out. */
static const chip *chip_in(const uint8_t start[PROTO_START_BYTES])
{
    size_t at = start[1] & 0x80 ? 3 : 2;
    if (start[0] != TAG_HEADER || !start[1] || start[at - 1] & 0x80)
        return NULL;
    int hw_arch = start[at] == TAG_HW_ARCH ? start[at + 1] : 0;
    for (size_t i = 0; i < COUNT(chips); i++)
        if (chips[i].hw_arch == hw_arch)
            return &chips[i];
    return NULL;
}

/* The size of the header, if the file is as long as that says; else 0. */
static size_t check_header(const accel_reader *reader, uint64_t version, uint64_t proto_bytes)
{
    static const uint8_t header_sizes[] = {32, 28, 44, 56};
    if (version >= COUNT(header_sizes))
        return reader->give_up(reader, "It is a HEF of a version that accel does not know.");
    const uint8_t *header = reader->view(reader, 0, header_sizes[version]);
    if (!header)
        return 0;
    uint64_t start = header_sizes[version] + proto_bytes;
    uint64_t weights = version ? big_endian(header + (version == 1 ? 16 : 20), 8) : 0;
    uint64_t extra = version == 3 ? big_endian(header + 32, 8) : 0;
    if (!accel_lies_within(start, weights, reader->size_bytes) ||
        extra != reader->size_bytes - start - weights)
        return reader->damaged(reader, reader->size_bytes, "the HEF's header gives another length");
    return header_sizes[version];
}

static void read_hef(const accel_reader *reader)
{
    const uint8_t *bytes =
        reader->section_count ? NULL : reader->view(reader, 0, COMMON_HEADER_BYTES);
    if (!bytes)
        return;
    if (memcmp(bytes, MAGIC, strlen(MAGIC)) != 0) {
        reader->damaged(reader, 0, "it does not start as a HEF does");
        return;
    }
    uint64_t version = big_endian(bytes + 4, 4);
    uint64_t proto_bytes = big_endian(bytes + 8, 4);
    size_t header_bytes = check_header(reader, version, proto_bytes);
    if (!header_bytes)
        return;
    bytes = proto_bytes >= PROTO_START_BYTES ? reader->view(reader, header_bytes, PROTO_START_BYTES)
                                             : NULL;
    const chip *built = bytes ? chip_in(bytes) : NULL;
    reader->add_image(reader, &(accel_image){.struct_size = sizeof(accel_image),
                                             .format = "hef",
                                             .arch = built ? built->arch : NULL,
                                             .version = (char[]){(char)('0' + version), '\0'},
                                             .size_bytes = reader->size_bytes,
                                             .traits = built ? built->runs_on : 0});
}

/* The rules are the chips that the target may be. */
static accel_status aim(const accel_host *host, accel_target *target)
{
    const char *arch = target->device ? target->device->arch : target->arch;
    uint32_t *candidates = host->alloc(host, 1, sizeof *candidates);
    if (!candidates)
        return ACCEL_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; arch && i < COUNT(chips); i++)
        *candidates |= strcmp(chips[i].arch, arch) == 0 ? chips[i].bit : 0;
    if (!target->device && !*candidates)
        return ACCEL_ERROR_UNSUPPORTED;
    target->rules = candidates;
    target->label = arch ? arch : "an unknown chip";
    if (!arch && target->device && target->device->pci_device_id == 0x2864) {
        *candidates = HAILO8 | HAILO8L; /* only the firmware tells which */
        target->label = "hailo8 or hailo8l";
    }
    return ACCEL_OK;
}

static accel_verdict fit(const accel_target *target, const accel_container *container)
{
    uint32_t candidates = *(const uint32_t *)target->rules;
    uint32_t runs_on = container->images[0]->traits;
    if (!candidates || !runs_on)
        return ACCEL_VERDICT_UNKNOWN;
    if (!(candidates & runs_on))
        return ACCEL_VERDICT_NO;
    return candidates & ~runs_on ? ACCEL_VERDICT_UNKNOWN : ACCEL_VERDICT_NATIVE;
}

static void conclude(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement)
{
    const char *built = example->images[0]->arch;
    if (!built) {
        judgement->reason = "Its header does not tell which chip it was compiled for.";
        judgement->remedy = "Ask HailoRT: hailortcli parse-hef FILE";
    } else if (judgement->verdict == ACCEL_VERDICT_UNKNOWN) {
        judgement->reason = host->format(
            host, "It is compiled for %s, and only the module's firmware tells its chip.", built);
        judgement->remedy =
            "Ask it with hailortcli fw-control identify, and give accel-check --arch.";
    } else if (judgement->verdict == ACCEL_VERDICT_NO) {
        judgement->reason =
            host->format(host, "It is compiled for %s, which %s cannot run.", built, target->label);
        judgement->remedy = host->format(host, "Get or compile the model for %s.", target->label);
    } else {
        judgement->reason = host->format(host, "It is compiled for %s.", built);
        judgement->note = "HailoRT can still refuse a file from a compiler of another release.";
    }
}

const accel_image_table hailo_images = {
    .struct_size = sizeof hailo_images,
    .kind = ACCEL_KIND_NPU,
    .recognises = recognises,
    .read = read_hef,
    .aim = aim,
    .fit = fit,
    .conclude = conclude,
};
