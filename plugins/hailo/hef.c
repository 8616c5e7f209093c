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
    PADDING_AT = 28, /* in version 3: how much of the weights' part comes before the first */

    NET_FLOW = 13,      /* the extension under which a group is a list of operations */
    SHARED_CONFIG = 32, /* the one for weights that the chip reads in place */
    MAX_NESTING = 16,
};

/* For each version: its header's size, and where that gives the sizes of the parts after the
 * description. */
static const struct {
    uint32_t bytes;
    uint32_t sizes_at[2];
} headers[] = {{32, {0}}, {28, {16}}, {44, {20}}, {HAILO_HEF_MAX_HEADER_BYTES, {20, 32}}};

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
    uint64_t padding = version == 3 ? big_endian(head + PADDING_AT, 4) : 0;
    if (padding && padding > big_endian(head + headers[version].sizes_at[0], 8))
        return refuse(out_hef, PADDING_AT, "its header gives an impossible size");
    out_hef->data_bytes = total - out_hef->header_bytes - out_hef->description_bytes - padding;
    if (total == file_bytes)
        return true;
    return refuse(out_hef, total < file_bytes ? total : file_bytes,
                  "it is %s: it has %" PRIu64 " bytes, and its header says %" PRIu64,
                  total < file_bytes ? "too long" : "cut short", file_bytes, total);
}

/* The messages of hef.proto that lead to a chip, an extension, or a place in the file. */
typedef enum message {
    OTHER,
    ROOT,
    HEADER,
    EXTENSION,
    RESOURCE,
    GROUP,
    PARTIAL_GROUP,
    OP,
    CORE_OP,
    PARTIAL_CORE_OP,
    PRELIMINARY,
    CONTEXT,
    OPERATION,
    ACTION,
    WEIGHTS_HERE,
    WEIGHTS_AT,
    MESSAGE_COUNT,
} message;

/* What each of their fields holds, by number. */
static const uint8_t schema[MESSAGE_COUNT][17] = {
    [ROOT] = {[1] = HEADER, [2] = GROUP, [5] = EXTENSION, [7] = RESOURCE},
    [GROUP] = {[2] = PRELIMINARY, [3] = CONTEXT, [7] = PARTIAL_GROUP, [8] = OP},
    [PARTIAL_GROUP] = {[1] = GROUP},
    [OP] = {[4] = CORE_OP},
    [CORE_OP] = {[2] = PRELIMINARY, [3] = CONTEXT, [7] = PARTIAL_CORE_OP},
    [PARTIAL_CORE_OP] = {[1] = CORE_OP},
    [PRELIMINARY] = {[1] = OPERATION},
    [CONTEXT] = {[2] = OPERATION},
    [OPERATION] = {[2] = ACTION},
    [ACTION] = {[3] = WEIGHTS_HERE, [16] = WEIGHTS_AT},
};

typedef struct walk {
    hailo_hef *hef;
    const uint8_t *description;
    size_t counts[MESSAGE_COUNT];
    uint64_t extensions;
    bool lists_extensions; /* before its header had a version, a file had flags in their place */
    bool lacks_core_op;    /* some group does */
} walk;

/* Takes in one message. numbers has its numeric fields, by their number. HailoRT copies from a
 * place that the description gives without a look at the file's size. */
static const char *note(walk *w, message kind, const uint64_t *numbers)
{
    w->counts[kind]++;
    if (kind == HEADER) {
        w->hef->arch = hailo_hef_chip(numbers[1]);
        w->lists_extensions = numbers[4] > 0;
    }
    if (kind == EXTENSION)
        w->extensions |= UINT64_C(1) << (numbers[1] < 63 ? numbers[1] : 63);
    if ((kind == WEIGHTS_HERE && w->hef->version) || (kind == WEIGHTS_AT && !w->hef->version))
        return "its weights are not where a file of its version has them";
    if ((kind == WEIGHTS_AT || kind == RESOURCE) &&
        !accel_lies_within(numbers[1], numbers[2], w->hef->data_bytes))
        return "its description points past its end";
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static bool walk_message(walk *w, accel_bytes rest, message kind, int depth)
{
    uint64_t offset = w->hef->header_bytes + (uint64_t)(rest.start - w->description);
    uint64_t numbers[5] = {0};
    for (accel_wire_field field; depth < MAX_NESTING && accel_take_field(&rest, &field);) {
        if (field.number < ACCEL_LENGTH_OF(numbers))
            numbers[field.number] = field.value;
        message inner = field.number < sizeof *schema ? schema[kind][field.number] : OTHER;
        size_t core_ops = w->counts[CORE_OP];
        if (inner == OTHER || field.type != ACCEL_WIRE_BYTES)
            continue;
        if (!walk_message(w, field.content, inner, depth + 1))
            return false;
        if (kind == ROOT && inner == GROUP) {
            w->hef->group_count++;
            w->lacks_core_op |= w->counts[CORE_OP] == core_ops;
        }
    }
    const char *problem = !rest.start || rest.size ? "its description of the network is damaged"
                                                   : note(w, kind, numbers);
    return !problem || refuse(w->hef, offset, "%s", problem);
}

bool hailo_hef_read_description(const uint8_t *description, hailo_hef *hef)
{
    walk w = {.hef = hef, .description = description};
    if (!walk_message(&w, (accel_bytes){description, hef->description_bytes}, ROOT, 0))
        return false;
    uint64_t features = w.lists_extensions ? w.extensions : 0;
    hef->needs = hailo_hef_needs(hef->version, features);
    if (!w.counts[HEADER])
        return refuse(hef, hef->header_bytes, "it does not say which chip it is for");
    if (!hef->group_count || (w.lacks_core_op && features >> NET_FLOW & 1))
        return refuse(hef, hef->header_bytes, "it has no network for the chip");
    if (hef->version != 3 && features >> SHARED_CONFIG & 1)
        return refuse(hef, VERSION_AT, "its weights are not where a file of its version has them");
    return true;
}
