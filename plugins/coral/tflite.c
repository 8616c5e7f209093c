/* The file is a FlatBuffer. A table starts with the distance back to its list of fields, which has
 * its own size, the table's, and each field's place. A field that is not a number holds the
 * distance forward to a table or to a vector, which starts with its length. All is little-endian.
 */
#include "tflite.h"

#include <accel/plugin/images.h>
#include <string.h>

#define IDENTIFIER "TFL3"
#define EDGE_TPU_OPERATOR "edgetpu-custom-op"

enum {
    WORD = 4,
    MAX_FIELDS = 8,
    MAX_TABLES = 1000000, /* as in FlatBuffers' verifier: tables can be shared, and visited often */
};

typedef enum kind {
    SKIP, /* a number, or something that is not followed */
    BYTES,
    WORDS,
    LONGS,
    TEXT,
    CUSTOM_NAME,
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
    [OPERATOR_CODE] = {SKIP, CUSTOM_NAME},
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
        w->file = (coral_file){false, "it has more than the limit of a million tables", at};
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
    bool is_text = what == TEXT || what == CUSTOM_NAME;
    uint64_t item_bytes = is_text || what == BYTES ? 1 : what == LONGS ? 8 : WORD;
    if (!has(w, start, length * item_bytes + is_text))
        return;
    if (what == CUSTOM_NAME && length == strlen(EDGE_TPU_OPERATOR))
        w->file.is_for_edge_tpu |= memcmp(w->data + start, EDGE_TPU_OPERATOR, length) == 0;
    for (uint64_t i = 0; what >= MODEL && i < length && !w->file.problem; i++)
        walk_table(w, follow(w, start + i * WORD), what);
}
// NOLINTEND(misc-no-recursion)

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
    return w.file;
}
