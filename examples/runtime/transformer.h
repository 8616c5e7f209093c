/* A transformer of Llama's shape, on one device of any vendor. */
#ifndef TRANSFORMER_H
#define TRANSFORMER_H

#include "weights.h"

#include <accel/accel.h>

typedef struct transformer transformer;

/* Ends the program, with the library's message, unless status is OK. */
void check(accel_status status);

/* Copies the weights to the device, and makes a cache of keys and values for so many positions. */
transformer *transformer_create(accel_device *device, accel_module *kernels, const weights *file,
                                uint32_t positions);
void transformer_release(transformer *t);

/* Queues the work for the next position's token. */
void transformer_feed(transformer *t, uint32_t token);

/* Waits for that work, and gives the likeliest token to follow. */
uint32_t transformer_predict(transformer *t);

#endif
