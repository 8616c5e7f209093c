/* Turning one of accel's devices into ONNX Runtime's execution provider for it. */
#ifndef PROVIDER_H
#define PROVIDER_H

#include <accel/accel.h>
#include <onnxruntime_c_api.h>

/* Adds the provider to options, and names it. Returns NULL, or a status that says why not. */
OrtStatus *append_provider(const OrtApi *ort, OrtEnv *env, OrtSessionOptions *options,
                           const accel_device *device, const char **out_name);

#endif
