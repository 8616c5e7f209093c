/* libedgetpu and TensorFlow Lite's C API, loaded at run time. The first only opens a device, as a
 * delegate for the second. The declarations are those of edgetpu_c.h and c_api.h. */
#ifndef CORAL_LIBRARY_H
#define CORAL_LIBRARY_H

#include "abi.h"

#include <stdarg.h>

enum {
    EDGETPU_APEX_PCI = 0,
    EDGETPU_APEX_USB = 1,
};

typedef struct edgetpu_device {
    int32_t type;
    const char *path;
} edgetpu_device;

typedef struct edgetpu_option {
    const char *name;
    const char *value;
} edgetpu_option;

/* Each has its symbol's name, less "edgetpu_". */
typedef struct coral_edgetpu {
    edgetpu_device *(*list_devices)(size_t *out_count);
    void (*free_devices)(edgetpu_device *devices);
    void *(*create_delegate)(int32_t type, const char *path, const edgetpu_option *options,
                             size_t option_count);
    void (*free_delegate)(void *delegate);
    const char *(*version)(void);
} coral_edgetpu;

typedef void tflite_reporter_fn(void *user, const char *format, va_list arguments);

/* Each has its symbol's name, less "TfLite". */
typedef struct coral_tflite {
    void *(*ModelCreate)(const void *data, size_t bytes); /* which it goes on reading */
    void (*ModelDelete)(void *model);
    void *(*InterpreterOptionsCreate)(void);
    void (*InterpreterOptionsDelete)(void *options);
    void (*InterpreterOptionsAddDelegate)(void *options, void *delegate);
    void (*InterpreterOptionsSetErrorReporter)(void *options, tflite_reporter_fn *reporter,
                                               void *user);
    void *(*InterpreterCreate)(const void *model, const void *options);
    void (*InterpreterDelete)(void *interpreter);
    int32_t (*InterpreterAllocateTensors)(void *interpreter);
    int32_t (*InterpreterInvoke)(void *interpreter);
    int32_t (*InterpreterResetVariableTensors)(void *interpreter); /* may be NULL */
    int32_t (*InterpreterGetInputTensorCount)(const void *interpreter);
    int32_t (*InterpreterGetOutputTensorCount)(const void *interpreter);
    void *(*InterpreterGetInputTensor)(const void *interpreter, int32_t position);
    const void *(*InterpreterGetOutputTensor)(const void *interpreter, int32_t position);
    int32_t (*TensorType)(const void *tensor);
    int32_t (*TensorNumDims)(const void *tensor);
    int32_t (*TensorDim)(const void *tensor, int32_t dimension);
    size_t (*TensorByteSize)(const void *tensor);
    const char *(*TensorName)(const void *tensor);
    tflite_quantization (*TensorQuantizationParams)(const void *tensor);
    int32_t (*TensorCopyFromBuffer)(void *tensor, const void *data, size_t bytes);
    int32_t (*TensorCopyToBuffer)(const void *tensor, void *data, size_t bytes);
} coral_tflite;

/* Each returns NULL, or why the library cannot be used. */
const char *coral_load_edgetpu(const accel_host *host, coral_edgetpu *out_library);
const char *coral_load_tflite(const accel_host *host, coral_tflite *out_library);

/* The name under which TensorFlow Lite would load, or NULL. */
const char *coral_find_tflite(const accel_host *host);

/* Which compiled programs libedgetpu takes, such as 14; 0 if it does not say. */
int coral_runtime_version(const coral_edgetpu *library);

/* Whether libedgetpu sees the device. This opens none. */
bool coral_is_listed(const accel_host *host, const coral_edgetpu *library,
                     const accel_device_info *info);

#endif
