/* What can be told of a .tflite file without TensorFlow Lite. Nothing here allocates. */
#ifndef CORAL_TFLITE_H
#define CORAL_TFLITE_H

#include <accel/plugin.h>

typedef struct coral_file {
    bool is_for_edge_tpu;
    const char *problem; /* static; NULL if the file is whole */
    uint64_t problem_offset;
} coral_file;

bool coral_file_recognize(const uint8_t *head, size_t head_bytes);

/* Checks that each table, name and block of weights lies within the file. The options of built-in
 * operators are left to TensorFlow Lite, which verifies the whole again. */
coral_file coral_file_read(const uint8_t *data, size_t bytes);

#endif
