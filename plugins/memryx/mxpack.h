/* Bounds-checked reading of little-endian bytes, and of MXPack, the tagged format of DFP 6. */
#ifndef MEMRYX_MXPACK_H
#define MEMRYX_MXPACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes that are still to be read. Once a read fails, at is NULL and all later reads fail. */
typedef struct memryx_span {
    const uint8_t *at;
    size_t left;
} memryx_span;

memryx_span memryx_take(memryx_span *span, uint64_t bytes);
/* An unsigned number of up to 8 bytes; zero on failure. */
uint64_t memryx_take_number(memryx_span *span, size_t bytes);
/* A length of length_bytes, and then that many bytes. */
memryx_span memryx_take_counted(memryx_span *span, size_t length_bytes);

/* The types of unsigned integers that libmemx takes in a list. */
enum {
    MXPACK_UINT8 = 0x10,
    MXPACK_UINT16 = 0x20,
    MXPACK_UINT32 = 0x30,
};

/* A value and all that follows it. One that is absent or damaged has data.at == NULL, and every
 * function here takes that. */
typedef struct mxpack_value {
    uint8_t type;
    memryx_span data;
} mxpack_value;

/* The dictionary at the start of data, if all that it contains is whole and of known types. */
mxpack_value mxpack_open(memryx_span data);
mxpack_value mxpack_get(mxpack_value dictionary, const char *key);

typedef struct mxpack_list {
    int64_t count; /* of the items left; -1 if the value is no list */
    mxpack_value next;
} mxpack_list;

mxpack_list mxpack_items(mxpack_value list);
mxpack_value mxpack_next(mxpack_list *list);

/* An integer or a boolean of any width. False if it is something else. */
bool mxpack_integer(mxpack_value value, int64_t *out_number);
/* The same, or -1 if it is something else or negative. */
int64_t mxpack_number(mxpack_value value);
/* The contents of a text or a binary value. */
memryx_span mxpack_bytes(mxpack_value value);
bool mxpack_is_text(mxpack_value value, const char *text);

#endif
