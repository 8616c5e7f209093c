/* The openvino plugin: a route of the CPU, and of Intel's GPUs and NPUs, that runs models. */
#include "backend.h"

/* It declares no variables: those that it reads hold paths, which a snapshot must not show. It is
 * secondary because its probe loads every vendor's OpenCL driver, which would wake their cards. */
static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "openvino",
    .description = "ONNX, TensorFlow Lite and IR models on the CPU and Intel's devices",
    .role = ACCEL_ROLE_SECONDARY,
    .scan = vino_scan,
    .probe = &vino_probe_table,
    .attach = vino_attach,
    .device = &vino_device_table,
    .model = &vino_model_table,
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
