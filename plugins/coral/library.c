#include "library.h"

#include "backend.h"

#include <string.h>

#define EDGETPU(member) ACCEL_REQUIRED(coral_edgetpu, member, "edgetpu_" #member)
#define TFLITE(member) ACCEL_REQUIRED(coral_tflite, member, "TfLite" #member)

static const accel_symbol edgetpu_symbols[] = {
    EDGETPU(list_devices),  EDGETPU(free_devices), EDGETPU(create_delegate),
    EDGETPU(free_delegate), EDGETPU(version),      {0},
};

static const accel_symbol tflite_symbols[] = {
    TFLITE(ModelCreate),
    TFLITE(ModelDelete),
    TFLITE(InterpreterOptionsCreate),
    TFLITE(InterpreterOptionsDelete),
    TFLITE(InterpreterOptionsAddDelegate),
    TFLITE(InterpreterOptionsSetErrorReporter),
    TFLITE(InterpreterCreate),
    TFLITE(InterpreterDelete),
    TFLITE(InterpreterAllocateTensors),
    TFLITE(InterpreterInvoke),
    ACCEL_OPTIONAL(coral_tflite, InterpreterResetVariableTensors,
                   "TfLiteInterpreterResetVariableTensors"),
    TFLITE(InterpreterGetInputTensorCount),
    TFLITE(InterpreterGetOutputTensorCount),
    TFLITE(InterpreterGetInputTensor),
    TFLITE(InterpreterGetOutputTensor),
    TFLITE(TensorType),
    TFLITE(TensorNumDims),
    TFLITE(TensorDim),
    TFLITE(TensorByteSize),
    TFLITE(TensorName),
    TFLITE(TensorQuantizationParams),
    TFLITE(TensorCopyFromBuffer),
    TFLITE(TensorCopyToBuffer),
    {0},
};

const char *coral_load_edgetpu(const accel_host *host, coral_edgetpu *out_library)
{
    return accel_load_symbols(host, CORAL_LIBRARY, edgetpu_symbols, out_library);
}

/* Its name in TensorFlow's own builds, without and with a version. */
const char *coral_find_tflite(const accel_host *host)
{
    if (host->find_library(host, CORAL_TFLITE, NULL))
        return CORAL_TFLITE;
    return host->find_library(host, CORAL_TFLITE ".*", NULL) ? CORAL_TFLITE ".*" : NULL;
}

const char *coral_load_tflite(const accel_host *host, coral_tflite *out_library)
{
    const char *name = coral_find_tflite(host);
    return accel_load_symbols(host, name ? name : CORAL_TFLITE, tflite_symbols, out_library);
}

/* The text is "BuildLabel(...), RuntimeVersion(14)". */
int coral_runtime_version(const coral_edgetpu *library)
{
    char digits[8];
    const char *text = library->version();
    const char *start = text ? strstr(text, "RuntimeVersion(") : NULL;
    bool found = start && sscanf(start, "RuntimeVersion(%7[0-9]", digits) == 1;
    return found ? (int)strtol(digits, NULL, 10) : 0;
}

bool coral_is_listed(const accel_host *host, const coral_edgetpu *library,
                     const accel_device_info *info)
{
    const char *path = host->property(info, "edgetpu_path");
    size_t count = 0;
    edgetpu_device *devices = library->list_devices(&count);
    bool is_listed = false;
    for (size_t i = 0; path && i < count; i++)
        is_listed |= strcmp(devices[i].path, path) == 0;
    library->free_devices(devices);
    return is_listed;
}
