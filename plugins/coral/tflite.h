/* What can be told of a .tflite file without TensorFlow Lite. Nothing here allocates. */
#ifndef CORAL_TFLITE_H
#define CORAL_TFLITE_H

#include "flat.h"

#define CORAL_EDGE_TPU_OPERATOR "edgetpu-custom-op"

/* Fields of the schema's tables. */
enum {
    CORAL_MODEL_SUBGRAPHS = 2,
    CORAL_SUBGRAPH_OPERATORS = 3,
};

/* The operators that the plugin's own interpreter has. */
typedef enum coral_operator {
    CORAL_OTHER,
    CORAL_EDGE_TPU,
    CORAL_QUANTIZE,
    CORAL_DEQUANTIZE,
    CORAL_DETECT,
} coral_operator;

typedef struct coral_operation {
    coral_operator kind;
    char name[80];
    accel_bytes options; /* of a custom operator */
    bool is_foreign;     /* it is a custom one that is not ours */
    bool is_damaged;     /* it is one of ours, and its options are not whole */
} coral_operation;

typedef struct coral_file {
    bool is_for_edge_tpu;
    bool has_other_operators;
    uint16_t oldest_runtime; /* the runtime version that libedgetpu must have */
    const char *problem;     /* static; NULL if the file is whole */
    uint64_t problem_offset;
} coral_file;

bool coral_file_recognize(const uint8_t *head, size_t head_bytes);

/* Checks that each table, name and block of weights lies within the file, and so each compiled
 * program within its operator. libedgetpu verifies the inside of a program, and TensorFlow Lite the
 * options of the operators that only it has. */
coral_file coral_file_read(const uint8_t *data, size_t bytes);

/* An item of a subgraph's operators. model is the file's root. */
coral_operation coral_read_operation(accel_flat model, accel_flat table);

#endif
