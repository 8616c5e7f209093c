#include "library.h"

#include "backend.h"

#include <dlfcn.h>
#include <string.h>

#define EDGETPU(member)                                                                            \
    {                                                                                              \
        "edgetpu_" #member, offsetof(coral_edgetpu, member)                                        \
    }
#define TFLITE(member)                                                                             \
    {                                                                                              \
        "TfLite" #member, offsetof(coral_tflite, member)                                           \
    }

typedef struct symbol {
    const char *name;
    size_t offset;
} symbol;

static const symbol edgetpu_symbols[] = {
    EDGETPU(list_devices),  EDGETPU(free_devices), EDGETPU(create_delegate),
    EDGETPU(free_delegate), EDGETPU(version),      {0},
};

static const symbol tflite_symbols[] = {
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

static const char *load(const accel_host *host, const char *name, const symbol *symbols, void *out)
{
    const char *error = NULL;
    void *handle = host->load_library(host, name, NULL, &error);
    if (!handle)
        return host->format(host, "%s would not load: %s", name, error);
    for (; symbols->name; symbols++) {
        void *address = dlsym(handle, symbols->name);
        if (!address)
            return host->format(host, "%s has no %s", name, symbols->name);
        memcpy((char *)out + symbols->offset, &address, sizeof address);
    }
    return NULL;
}

const char *coral_load_edgetpu(const accel_host *host, coral_edgetpu *out_library)
{
    return load(host, CORAL_LIBRARY, edgetpu_symbols, out_library);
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
    return name ? load(host, name, tflite_symbols, out_library) : CORAL_NO_TFLITE;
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
