/* A simulated libedgetpu, written from its source, for the real TensorFlow Lite or a simulated one.
 *
 * coral.profile has a [device] for each: type (0 PCIe, 1 USB), path, frame_us, die_after (the
 * frames that it finishes), and taken_by (the pid of a process that gets to it first: on USB, as
 * soon as the devices have been listed).
 *
 * Models come from tests/support/tflite.py. Byte i of what the Edge TPU gives is byte i of what it
 * was given (wrapping round) plus the model's id. */
#ifndef SIM_CORAL_DELEGATE_H
#define SIM_CORAL_DELEGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DELEGATE_NAME "EdgeTpuDelegateForCustomOp"

typedef struct delegate delegate;
struct delegate {
    int device;
    int users; /* interpreters */
    bool (*execute)(delegate *self, int model_id, const uint8_t *input, size_t input_bytes,
                    uint8_t *output, size_t output_bytes);
};

/* A delegate that the real TensorFlow Lite takes, if that is the one which is loaded; else own. */
void *wrap_delegate(delegate *own);
/* Undoes that. */
delegate *unwrap_delegate(void *wrapped);

#endif
