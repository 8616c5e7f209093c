/* The onnxruntime plugin: a route that runs ONNX models, on each device that a provider reaches. */
#include "backend.h"

/* It declares no variables: those that it reads hold paths, which a snapshot must not show. */
static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "onnxruntime",
    .description = "ONNX models, through ONNX Runtime and its providers",
    .scan = ort_scan,
    .probe = &ort_probe_table,
    .attach = ort_attach,
    .device = &ort_device_table,
    .model = &ort_model_table,
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
