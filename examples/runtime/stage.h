/* One device's share of the network. */
#ifndef STAGE_H
#define STAGE_H

#include <accel/accel.h>

enum {
    WIDTH = 128,
    ROWS = 16, /* in one batch */
    LAYERS_PER_STAGE = 2,
    SLOTS = 2, /* batches under way: a stage works on one while the next stage takes the other */
};

typedef struct layer {
    float weights[WIDTH][WIDTH]; /* by input, then by unit */
    float biases[WIDTH];
} layer;

typedef float batch[ROWS][WIDTH];

typedef struct stage {
    accel_device *device;
    accel_queue *queue;
    accel_kernel *dense;
    accel_buffer *layers[LAYERS_PER_STAGE];
    accel_buffer *values[SLOTS][LAYERS_PER_STAGE + 1]; /* the input first, the output last */
} stage;

/* Ends the program, with the library's message, unless status is OK. */
void check(accel_status status);

/* Takes over device. The kernel is the file KERNELS.BACKEND. layers must outlive the stage. */
stage stage_create(accel_device *device, const char *kernels, const layer *layers);
void stage_release(stage *s);

/* Queues a copy of one batch from any device's buffer, and then the layers. */
void stage_run(const stage *s, int slot, accel_buffer *from, size_t offset);

#endif
