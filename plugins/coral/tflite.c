/* The file is a FlatBuffer. A table starts with the distance back to its list of fields, which has
 * its own size, the table's, and each field's place. A field that is not a number holds the
 * distance forward to a table or to a vector, which starts with its length. All is little-endian.
 */
#include "tflite.h"

#include <string.h>

#define IDENTIFIER "TFL3"
#define DETECTION_OPERATOR "TFLite_Detection_PostProcess"

enum {
    WORD = 4,
    MAX_FIELDS = 8,
    MAX_TABLES = 1000000, /* as in FlatBuffers' verifier: tables can be shared, and visited often */
    MAX_CUSTOM_OPERATORS = 4096,

    MODEL_OPERATOR_CODES = 1,
    CODE_OLD_BUILTIN = 0,
    CODE_CUSTOM = 1,
    CODE_BUILTIN = 3,
    OPERATOR_CODE_POSITION = 0,
    OPERATOR_CUSTOM_OPTIONS = 5,
    PACKAGE_MIN_RUNTIME = 0, /* in libedgetpu's executable.fbs */

    BUILTIN_DEQUANTIZE = 6,
    BUILTIN_CUSTOM = 32,
    BUILTIN_QUANTIZE = 114,
};

typedef enum kind {
    SKIP, /* a number, or something that is not followed */
    BYTES,
    WORDS,
    LONGS,
    TEXT,
    /* The one table that is not in a vector, and then those that are. */
    QUANTIZATION,
    MODEL,
    OPERATOR_CODE,
    SUBGRAPH,
    TENSOR,
    OPERATOR,
    BUFFER,
    METADATA,
    SIGNATURE,
    TENSOR_MAP,
} kind;

/* The fields of each table in schema.fbs. No kind leads back to itself. */
static const kind schema[][MAX_FIELDS] = {
    [MODEL] = {SKIP, OPERATOR_CODE, SUBGRAPH, TEXT, BUFFER, WORDS, METADATA, SIGNATURE},
    [OPERATOR_CODE] = {SKIP, TEXT},
    [SUBGRAPH] = {TENSOR, WORDS, WORDS, OPERATOR, TEXT},
    [TENSOR] = {WORDS, SKIP, SKIP, TEXT, QUANTIZATION, SKIP, SKIP, WORDS},
    [QUANTIZATION] = {WORDS, WORDS, WORDS, LONGS},
    [OPERATOR] = {SKIP, WORDS, WORDS, SKIP, SKIP, BYTES},
    [BUFFER] = {BYTES},
    [METADATA] = {TEXT},
    [SIGNATURE] = {TENSOR_MAP, TENSOR_MAP, TEXT},
    [TENSOR_MAP] = {TEXT},
};

typedef struct walk {
    const uint8_t *data;
    uint64_t bytes;
    size_t tables;
    coral_file file;
} walk;

static bool has(walk *w, uint64_t at, uint64_t bytes)
{
    if (!w->file.problem && !accel_lies_within(at, bytes, w->bytes)) {
        w->file.problem = "it is cut short or damaged: a part of it lies past its end";
        w->file.problem_offset = at < w->bytes ? at : w->bytes;
    }
    return !w->file.problem;
}

/* Zero once there is a problem. */
static uint64_t number(walk *w, uint64_t at, size_t bytes)
{
    return has(w, at, bytes) ? accel_little_endian(w->data + at, bytes) : 0;
}

static uint64_t follow(walk *w, uint64_t at)
{
    return at + number(w, at, WORD);
}

static void walk_field(walk *w, uint64_t at, kind what);

// NOLINTBEGIN(misc-no-recursion): the schema is five levels deep
static void walk_table(walk *w, uint64_t at, kind what)
{
    if (++w->tables > MAX_TABLES && !w->file.problem)
        w->file = (coral_file){.problem = "it has more than the limit of a million tables",
                               .problem_offset = at};
    uint64_t list = at - (uint64_t)(int64_t)(int32_t)number(w, at, WORD);
    uint64_t list_bytes = number(w, list, 2);
    if (!has(w, list, list_bytes) || !has(w, at, number(w, list + 2, 2)))
        return;
    for (size_t i = 0; i < MAX_FIELDS && WORD + 2 * i + 2 <= list_bytes; i++) {
        uint64_t place = number(w, list + WORD + 2 * i, 2);
        if (place && schema[what][i] != SKIP)
            walk_field(w, follow(w, at + place), schema[what][i]);
    }
}

static void walk_field(walk *w, uint64_t at, kind what)
{
    if (what == QUANTIZATION) {
        walk_table(w, at, what);
        return;
    }
    uint64_t length = number(w, at, WORD);
    uint64_t start = at + WORD;
    bool is_text = what == TEXT;
    uint64_t item_bytes = is_text || what == BYTES ? 1 : what == LONGS ? 8 : WORD;
    if (!has(w, start, length * item_bytes + is_text))
        return;
    for (uint64_t i = 0; what >= MODEL && i < length && !w->file.problem; i++)
        walk_table(w, follow(w, start + i * WORD), what);
}
// NOLINTEND(misc-no-recursion)

static bool is_named(accel_bytes text, const char *name)
{
    return text.size == strlen(name) && memcmp(text.start, name, text.size) == 0;
}

/* The compiled program, a FlatBuffer of its own, is the option "4". */
static accel_bytes package_of(const coral_operation *operation)
{
    return coral_option_text(operation->options, "4");
}

coral_operation coral_read_operation(accel_flat model, accel_flat table)
{
    accel_flat code = accel_flat_item(model, MODEL_OPERATOR_CODES,
                                      accel_flat_number(table, OPERATOR_CODE_POSITION, WORD));
    uint64_t builtin = accel_flat_number(code, CODE_BUILTIN, WORD);
    builtin = builtin ? builtin : accel_flat_number(code, CODE_OLD_BUILTIN, 1);
    coral_operation found = {.kind = builtin == BUILTIN_QUANTIZE     ? CORAL_QUANTIZE
                                     : builtin == BUILTIN_DEQUANTIZE ? CORAL_DEQUANTIZE
                                                                     : CORAL_OTHER};
    accel_bytes name = accel_flat_vector(code, CODE_CUSTOM, 1);
    if (builtin != BUILTIN_CUSTOM || !name.size) {
        snprintf(found.name, sizeof found.name, "number %u", (unsigned)builtin);
        return found;
    }
    memcpy(found.name, name.start,
           name.size < sizeof found.name ? name.size : sizeof found.name - 1);
    found.options = accel_flat_vector(table, OPERATOR_CUSTOM_OPTIONS, 1);
    if (is_named(name, CORAL_EDGE_TPU_OPERATOR)) {
        found.kind = CORAL_EDGE_TPU;
        found.is_damaged =
            !coral_options_are_whole(found.options) || package_of(&found).size < 2 * (size_t)WORD;
    } else if (is_named(name, DETECTION_OPERATOR)) {
        found.is_damaged = !coral_options_are_whole(found.options);
        if (!found.is_damaged && !coral_option_number(found.options, "use_regular_nms") &&
            coral_option_number(found.options, "max_classes_per_detection") == 1)
            found.kind = CORAL_DETECT;
        else
            snprintf(found.name, sizeof found.name, DETECTION_OPERATOR ", with classes apart,");
    } else {
        found.is_foreign = true;
    }
    return found;
}

static void read_operations(accel_flat model, accel_flat subgraph, size_t *custom_count,
                            coral_file *file)
{
    for (size_t i = 0; i < accel_flat_length(subgraph, CORAL_SUBGRAPH_OPERATORS) && !file->problem;
         i++) {
        accel_flat table = accel_flat_item(subgraph, CORAL_SUBGRAPH_OPERATORS, i);
        coral_operation operation = coral_read_operation(model, table);
        file->has_other_operators |= operation.kind == CORAL_OTHER;
        file->is_for_edge_tpu |= operation.kind == CORAL_EDGE_TPU;
        if (operation.is_damaged ||
            (operation.options.size && ++*custom_count > MAX_CUSTOM_OPERATORS)) {
            file->problem = operation.is_damaged
                                ? "it is damaged: an operator's program or options are not whole"
                                : "it has more than the limit of 4,096 custom operators";
            file->problem_offset = table.at;
        } else if (operation.kind == CORAL_EDGE_TPU) {
            uint64_t needs = accel_flat_number(accel_flat_root(package_of(&operation)),
                                               PACKAGE_MIN_RUNTIME, WORD);
            if (needs > file->oldest_runtime)
                file->oldest_runtime = needs < UINT16_MAX ? (uint16_t)needs : UINT16_MAX;
        }
    }
}

bool coral_file_recognize(const uint8_t *head, size_t head_bytes)
{
    return head_bytes >= WORD + strlen(IDENTIFIER) &&
           memcmp(head + WORD, IDENTIFIER, strlen(IDENTIFIER)) == 0;
}

coral_file coral_file_read(const uint8_t *data, size_t bytes)
{
    if (!coral_file_recognize(data, bytes))
        return (coral_file){.problem = "it does not start as a TensorFlow Lite model does"};
    walk w = {.data = data, .bytes = bytes};
    walk_table(&w, follow(&w, 0), MODEL);
    accel_flat model = accel_flat_root((accel_bytes){data, bytes});
    size_t custom_count = 0;
    for (size_t i = 0; i < accel_flat_length(model, CORAL_MODEL_SUBGRAPHS) && !w.file.problem; i++)
        read_operations(model, accel_flat_item(model, CORAL_MODEL_SUBGRAPHS, i), &custom_count,
                        &w.file);
    return w.file;
}
