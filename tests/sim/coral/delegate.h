/* A simulated libedgetpu, written from its source.
 *
 * coral.profile has a [device] for each: type (0 PCIe, 1 USB), path, frame_us, die_after (the
 * frames that it finishes), and taken_by (the pid of a process that gets to it first: on USB, as
 * soon as the devices have been listed). The first may have runtime, the library's version.
 *
 * Byte i of what the Edge TPU gives, counted through all of its outputs, is byte i of its first
 * input (wrapping round) plus the model's id, which tests/support/tflite.py puts in the program.
 * The first byte of each variable tensor is added too, and then goes up by one. */
#ifndef SIM_CORAL_DELEGATE_H
#define SIM_CORAL_DELEGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct context;

/* A TfLiteDelegate, and then libedgetpu's own. */
typedef struct delegate {
    void *data;
    int (*prepare)(struct context *context, struct delegate *self);
    void *buffer_handle_calls[3];
    int64_t flags;
    void *opaque_builder;

    int device;
    int users; /* nodes */
} delegate;

int take_nodes(struct context *context, delegate *self);

/* Takes a frame's time. False if the device has died. */
bool execute(int device);

#endif
