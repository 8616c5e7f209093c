/* Bounded readers of the two forms of FlatBuffers, in which a .tflite file and its operators'
 * options are written. What is absent, or does not lie within the bytes, reads as empty or 0. */
#ifndef CORAL_FLAT_H
#define CORAL_FLAT_H

#include <accel/sdk/bytes.h>

/* A FlatBuffer's table, whose fields go by their position in the schema. */
typedef struct coral_table {
    accel_bytes file; /* empty if there is no such table */
    uint64_t at;
} coral_table;

coral_table coral_root(accel_bytes file);
uint64_t coral_number(coral_table table, size_t field, size_t size_bytes);
/* The items of a vector, or with item_bytes 1 the letters of a text. */
accel_bytes coral_vector(coral_table table, size_t field, size_t item_bytes);
size_t coral_length(coral_table table, size_t field);
/* A field that is one table, and an item of one that is a vector of them. */
coral_table coral_child(coral_table table, size_t field);
coral_table coral_item(coral_table table, size_t field, uint64_t position);

/* Whether options are a FlexBuffer's map of numbers, texts and vectors of them, all within it.
 * libedgetpu and TensorFlow Lite follow its offsets unchecked. */
bool coral_options_are_whole(accel_bytes options);
/* For such a map: a number or truth value, or 0; and a text, or nothing. */
double coral_option_number(accel_bytes options, const char *key);
accel_bytes coral_option_text(accel_bytes options, const char *key);

#endif
