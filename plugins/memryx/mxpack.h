/* Bounds-checked reading of MXPack, the tagged format of DFP 6. */
#ifndef MEMRYX_MXPACK_H
#define MEMRYX_MXPACK_H

#include <accel/sdk/bytes.h>

/* A length of length_bytes, and then that many bytes. */
accel_bytes memryx_take_counted(accel_bytes *span, size_t length_bytes);

/* The types of unsigned integers that libmemx takes in a list. */
enum {
    MXPACK_UINT8 = 0x10,
    MXPACK_UINT16 = 0x20,
    MXPACK_UINT32 = 0x30,
};

/* A value and all that follows it. One that is absent or damaged has data.start == NULL, and every
 * function here takes that. */
typedef struct mxpack_value {
    uint8_t type;
    accel_bytes data;
} mxpack_value;

/* The dictionary at the start of data, if all that it contains is whole and of known types. */
mxpack_value mxpack_open(accel_bytes data);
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
accel_bytes mxpack_bytes(mxpack_value value);
bool mxpack_is_text(mxpack_value value, const char *text);

#endif
