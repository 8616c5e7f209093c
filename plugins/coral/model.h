/* A loaded copy of a model. libedgetpu only makes a delegate, which takes over the operators that
 * were compiled for the Edge TPU. One of two interpreters gives it tensors and runs the others. */
#ifndef CORAL_MODEL_H
#define CORAL_MODEL_H

#include "backend.h"
#include "library.h"

#include <accel/plugin/model.h>

typedef struct coral_model {
    const accel_host *host;
    coral_edgetpu edgetpu;
    tflite_delegate *delegate;
    const struct coral_interpreter *interpreter;
    void *state;      /* the interpreter's, or NULL */
    char report[512]; /* what the libraries have said during this call */
    coral_user user;
} coral_model;

typedef struct coral_interpreter {
    /* All that needs no device. Sets state, if there is anything for release to undo. */
    accel_status (*read)(coral_model *model, const accel_model_file *file);
    /* With the delegate: gets ready to run, and describes the tensors. */
    accel_status (*start)(coral_model *model, const accel_model_loader *loader);
    accel_status (*run)(coral_model *model, const accel_model_frame *frame);
    void (*release)(coral_model *model);
} coral_interpreter;

extern const coral_interpreter coral_own_interpreter;    /* interpreter/ */
extern const coral_interpreter coral_tflite_interpreter; /* tensorflow.c */

/* Adds to the report of loaded, which is a coral_model. */
__attribute__((format(printf, 2, 0))) void coral_note_report(void *loaded, const char *format,
                                                             va_list arguments);
/* host->fail() with "FAILURE: REPORT". */
accel_status coral_fail_with_report(const coral_model *model, accel_status status,
                                    const char *failure);

/* Adds an input or output, from the type, dims, params and name of tensor. */
void coral_describe(const accel_model_loader *loader, bool is_input, const tflite_tensor *tensor);

#endif
