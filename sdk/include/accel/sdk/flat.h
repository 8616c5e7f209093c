/* A bounded reader of an untrusted FlatBuffer, such as a TensorFlow Lite model. What is absent, or
 * does not lie within the bytes, reads as empty or 0. Nothing here allocates. */
#ifndef ACCEL_SDK_FLAT_H
#define ACCEL_SDK_FLAT_H

#include <accel/sdk/bytes.h>

ACCEL_BEGIN_C

/* A table, whose fields go by their position in the schema. */
typedef struct accel_flat {
    accel_bytes file; /* empty if there is no such table */
    uint64_t at;
} accel_flat;

accel_flat accel_flat_root(accel_bytes file);
uint64_t accel_flat_number(accel_flat table, size_t field, size_t size_bytes);
/* The items of a vector, or with item_bytes 1 the letters of a text. */
accel_bytes accel_flat_vector(accel_flat table, size_t field, size_t item_bytes);
/* Of a vector of tables, or of other items of four bytes. */
size_t accel_flat_length(accel_flat table, size_t field);
/* A field that is one table, and an item of one that is a vector of them. */
accel_flat accel_flat_child(accel_flat table, size_t field);
accel_flat accel_flat_item(accel_flat table, size_t field, uint64_t position);

ACCEL_END_C

#endif
