/* The formats of kernel images that accel's own backends take. A format is a name, so that any
 * plugin can add one: compare with strcmp, or ask accel_device_takes_format. */
#ifndef ACCEL_FORMATS_H
#define ACCEL_FORMATS_H

#define ACCEL_FORMAT_CPU "cpu-object" /* a shared object written with cpu_kernel.h */

#define ACCEL_FORMAT_CUBIN "cubin"
#define ACCEL_FORMAT_FATBIN "fatbin"
#define ACCEL_FORMAT_PTX "ptx"
#define ACCEL_FORMAT_CUDA_SOURCE "cuda-c++" /* cuda and hip each compile both of these */
#define ACCEL_FORMAT_HIP_SOURCE "hip-c++"
#define ACCEL_FORMAT_CODE_OBJECT "code-object"
#define ACCEL_FORMAT_OFFLOAD_BUNDLE "offload-bundle"

#define ACCEL_FORMAT_ZEBIN "zebin"
#define ACCEL_FORMAT_KERNEL_SPIRV "kernel-spirv" /* for Level Zero and OpenCL */
#define ACCEL_FORMAT_OPENCL_BINARY "opencl-binary"
#define ACCEL_FORMAT_OPENCL_C "opencl-c"
#define ACCEL_FORMAT_VULKAN_SPIRV "vulkan-spirv"

#endif
