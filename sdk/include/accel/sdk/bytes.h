/* Reading untrusted bytes in memory. Nothing here allocates or copies: results point into the
 * caller's bytes, at any alignment. */
#ifndef ACCEL_SDK_BYTES_H
#define ACCEL_SDK_BYTES_H

#include <accel/plugin/images.h>
#include <accel/plugin/runtime.h>

ACCEL_BEGIN_C

/* Some bytes, and also a cursor: each accel_take* function moves its start on. Taking more than it
 * has makes it {NULL, 0}, and all that is taken from then on {NULL, 0} or 0. So a parser can read a
 * whole record, and then test start once. */
typedef struct accel_bytes {
    const uint8_t *start;
    size_t size;
} accel_bytes;

/* The size_bytes of whole from offset on; {NULL, 0} if they are not all there. */
accel_bytes accel_slice(accel_bytes whole, uint64_t offset, uint64_t size_bytes);

/* The next size_bytes. */
accel_bytes accel_take(accel_bytes *from, uint64_t size_bytes);
/* An unsigned number of 1 to 8 bytes, little-endian or big-endian. */
uint64_t accel_take_little(accel_bytes *from, size_t size_bytes);
uint64_t accel_take_big(accel_bytes *from, size_t size_bytes);
/* A protobuf varint, as in a packed field. */
uint64_t accel_take_varint(accel_bytes *from);

enum {
    ACCEL_WIRE_VARINT = 0,
    ACCEL_WIRE_FIXED64 = 1,
    ACCEL_WIRE_BYTES = 2, /* text, a message, or packed numbers */
    ACCEL_WIRE_FIXED32 = 5,
};

/* One field of a protobuf message. */
typedef struct accel_wire_field {
    uint64_t number;
    int type;            /* ACCEL_WIRE_* */
    uint64_t value;      /* 0 for BYTES */
    accel_bytes content; /* {NULL, 0} but for BYTES */
} accel_wire_field;

/* Takes the next field of message. False at its end, and at a field that is not whole, after which
 * message->start is NULL. */
bool accel_take_field(accel_bytes *message, accel_wire_field *out_field);

ACCEL_END_C

#endif
