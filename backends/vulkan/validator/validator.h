/* Khronos's validator of SPIR-V. It is large, and needs the C++ library, so it is an optional
 * module that the first image loads. */
#ifndef VULKAN_VALIDATOR_H
#define VULKAN_VALIDATOR_H

#include <accel/sdk/spirv.h>

#define VULKAN_VALIDATOR "optional/accel-spirv.so"

/* ACCEL_OK; BAD_FORMAT, with the fault in message; UNSUPPORTED if the module is newer than the
 * validator; or OUT_OF_MEMORY. */
typedef accel_status vulkan_validator(const accel_spirv *spirv, char *message,
                                      size_t message_bytes);
__attribute__((visibility("default"))) vulkan_validator accel_spirv_validate;

#endif
