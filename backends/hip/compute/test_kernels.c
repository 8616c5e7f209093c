/* The test kernels that docs/plugins.md describes. A code object fits one processor only, so they
 * are compiled for the device that is open. */
#include "compute.h"

static const char source[] =
    "#define POSITION(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)\n"
    "extern \"C\" __global__ void accel_test_empty() {}\n"
    "extern \"C\" __global__ void accel_test_saxpy(unsigned n, float a, const float *x, float *y)\n"
    "{\n"
    "    unsigned i = POSITION(x);\n"
    "    if (i < n)\n"
    "        y[i] = a * x[i] + y[i];\n"
    "}\n"
    "extern \"C\" __global__ void accel_test_index(unsigned *out)\n"
    "{\n"
    "    unsigned x = POSITION(x), y = POSITION(y), z = POSITION(z);\n"
    "    unsigned long width = gridDim.x * blockDim.x, height = gridDim.y * blockDim.y;\n"
    "    out[(z * height + y) * width + x] = x | y << 10 | z << 20;\n"
    "}\n"
    "extern \"C\" __global__ void accel_test_reverse(unsigned *data, unsigned words)\n"
    "{\n"
    "    extern __shared__ unsigned reversed[];\n"
    "    data += (unsigned long)blockIdx.x * words;\n"
    "    for (unsigned i = threadIdx.x; i < words; i += blockDim.x)\n"
    "        reversed[words - 1 - i] = data[i];\n"
    "    __syncthreads();\n"
    "    for (unsigned i = threadIdx.x; i < words; i += blockDim.x)\n"
    "        data[i] = reversed[i];\n"
    "}\n";

accel_status hip_test_image(void *opened, const void **out_image, size_t *out_bytes)
{
    hip_device *device = opened;
    char log[512] = "";
    accel_module_file file = {sizeof file, false, "test_kernels.hip", source, sizeof source};
    accel_module_loader loader = {
        .file = &file, .build_options = "", .log = log, .log_bytes = sizeof log};
    accel_status status = ACCEL_OK;
    pthread_mutex_lock(&device->test_image_lock);
    if (!device->test_image)
        status = hip_compile(device, &loader, &device->test_image, &device->test_image_bytes);
    pthread_mutex_unlock(&device->test_image_lock);
    if (status == ACCEL_ERROR_BAD_FORMAT)
        return hip_fail(device, ACCEL_ERROR_UNSUPPORTED,
                        "hiprtc cannot compile for %s; install the comgr and ROCm device "
                        "libraries of this HIP's release\n%s",
                        device->properties.target_id, log);
    if (status == ACCEL_OK) {
        *out_image = device->test_image;
        *out_bytes = device->test_image_bytes;
    }
    return status;
}
