#include "hef.h"

#include "backend.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAGIC "\x01HEF"

enum {
    VERSION_AT = 4,
    DESCRIPTION_BYTES_AT = 8,
    COMMON_BYTES = 12,

    FIELD_HEADER = 1,  /* of ProtoHEFHef */
    FIELD_HW_ARCH = 1, /* of ProtoHEFHeader */
};

/* For each version: its header's size, and where that gives the sizes of the parts after the
 * description. */
static const struct {
    uint32_t bytes;
    uint32_t sizes_at[2];
} headers[] = {{32, {0}}, {28, {16}}, {44, {20}}, {HAILO_HEF_MAX_HEADER_BYTES, {20, 32}}};

/* ProtoHEFHwArch. Its first value, though named HAILO8, is one that HailoRT runs nowhere. The 10H
 * and the 15H share 103. */
static const struct {
    uint64_t code;
    const char *arch;
} codes[] = {
    {1, "hailo8"},     {2, "hailo8"},     {3, "hailo8l"},    {4, "hailo15m"},
    {5, "hailo10h"},   {6, "hailo15l"},   {103, "hailo10h"}, {104, "hailo15h"},
    {105, "hailo15h"}, {106, "hailo15l"}, {108, "hailo12l"},
};

/* Each chip, and the others whose models it runs too. */
static const char *const chips[][3] = {
    {"hailo8", "hailo8l"},
    {"hailo8l"},
    {"hailo10h", "hailo15h", "hailo15m"},
    {"hailo15h", "hailo10h", "hailo15m"},
    {"hailo15m"},
    {"hailo15l"},
    {"hailo12l"},
};

ACCEL_PRINTF(3) static bool refuse(hailo_hef *hef, uint64_t offset, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(hef->problem, sizeof hef->problem, format, arguments);
    va_end(arguments);
    hef->problem_offset = offset;
    return false;
}

static uint64_t big_endian(const uint8_t *bytes, size_t count)
{
    return accel_take_big(&(accel_bytes){bytes, count}, count);
}

bool hailo_hef_recognize(const uint8_t *head, size_t head_bytes)
{
    return head_bytes >= strlen(MAGIC) && memcmp(head, MAGIC, strlen(MAGIC)) == 0;
}

bool hailo_hef_read_header(const uint8_t *head, uint64_t file_bytes, hailo_hef *out_hef)
{
    *out_hef = (hailo_hef){0};
    if (!hailo_hef_recognize(head, file_bytes))
        return refuse(out_hef, 0, "it does not start as a HEF file does");
    uint32_t version = file_bytes < COMMON_BYTES ? 0 : (uint32_t)big_endian(head + VERSION_AT, 4);
    if (version >= ACCEL_LENGTH_OF(headers))
        return refuse(out_hef, VERSION_AT, "it is of HEF version %u, and only 0 to %zu are known",
                      version, ACCEL_LENGTH_OF(headers) - 1);
    if (file_bytes < headers[version].bytes)
        return refuse(out_hef, file_bytes, "it is cut short, within its header");
    out_hef->version = version;
    out_hef->header_bytes = headers[version].bytes;
    out_hef->description_bytes = (uint32_t)big_endian(head + DESCRIPTION_BYTES_AT, 4);

    uint64_t total = (uint64_t)out_hef->header_bytes + out_hef->description_bytes;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(headers->sizes_at); i++) {
        uint32_t at = headers[version].sizes_at[i];
        if (at && __builtin_add_overflow(total, big_endian(head + at, 8), &total))
            return refuse(out_hef, at, "its header gives an impossible size");
    }
    if (total == file_bytes)
        return true;
    return refuse(out_hef, total < file_bytes ? total : file_bytes,
                  "it is %s: it has %" PRIu64 " bytes, and its header says %" PRIu64,
                  total < file_bytes ? "too long" : "cut short", file_bytes, total);
}

static bool read_arch(accel_bytes header, uint64_t *code)
{
    for (accel_wire_field field; accel_take_field(&header, &field);)
        if (field.number == FIELD_HW_ARCH && field.type == ACCEL_WIRE_VARINT)
            *code = field.value;
    return header.start != NULL;
}

bool hailo_hef_read_description(const uint8_t *description, hailo_hef *hef)
{
    accel_bytes rest = {description, hef->description_bytes};
    bool has_header = false;
    uint64_t code = 0;
    for (accel_wire_field field; rest.size;) {
        uint64_t offset = hef->header_bytes + (uint64_t)(rest.start - description);
        bool is_whole = accel_take_field(&rest, &field);
        bool is_header = is_whole && field.number == FIELD_HEADER && field.content.start;
        if (!is_whole || (is_header && !read_arch(field.content, &code)))
            return refuse(hef, offset, "its description of the network is damaged");
        has_header |= is_header;
    }
    for (size_t i = 0; i < ACCEL_LENGTH_OF(codes); i++)
        if (codes[i].code == code)
            hef->arch = codes[i].arch;
    return has_header || refuse(hef, hef->header_bytes, "it does not say which chip it is for");
}

bool hailo_hef_runs_on(const char *model_arch, const char *chip_arch)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(chips); i++)
        for (size_t n = 0; n < ACCEL_LENGTH_OF(*chips) && strcmp(chips[i][0], chip_arch) == 0; n++)
            if (chips[i][n] && strcmp(chips[i][n], model_arch) == 0)
                return true;
    return false;
}

bool hailo_hef_is_chip(const char *arch)
{
    return hailo_hef_runs_on(arch, arch);
}
