/* What an untrusted ONNX file shows without a runtime. Weights are stepped over, so that little of
 * a mapped file is read. Nothing here allocates: results point into the caller's bytes. */
#ifndef ACCEL_SDK_ONNX_H
#define ACCEL_SDK_ONNX_H

#include <accel/sdk/bytes.h>
#include <accel/tensor.h>

ACCEL_BEGIN_C

/* Whether bytes start as a model does, even if they are cut short later on. */
bool accel_is_onnx(accel_bytes file);

/* host->fail() with BAD_FORMAT unless the model's outer fields are whole. */
accel_status accel_onnx_check(const accel_host *host, accel_bytes file);

/* An input or output of the graph. A name is empty if there is none. */
typedef struct accel_onnx_port {
    accel_bytes name;
    accel_bytes dimension_names[ACCEL_MAX_RANK];
} accel_onnx_port;

/* Fills in up to capacity of the inputs, less those that have a value in the file, or of the
 * outputs. Returns how many it filled in. */
size_t accel_onnx_ports(accel_bytes file, bool are_outputs, accel_onnx_port *out_ports,
                        size_t capacity);

typedef void accel_onnx_visit(void *user, accel_bytes key, accel_bytes value);

/* Gives "producer", "domain" and "description" where the model has them, and then its own keys. */
void accel_onnx_metadata(accel_bytes file, accel_onnx_visit *visit, void *user);

/* Gives each tensor that is kept in another file: its name, and that file's path from the model's
 * directory. Graphs that are nested more than 32 deep are left out. */
void accel_onnx_external_weights(accel_bytes file, accel_onnx_visit *visit, void *user);

ACCEL_END_C

#endif
