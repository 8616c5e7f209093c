#include "images.h"

static const char *const driver_libraries[] = {"libamdhip64", "libhsa-runtime", "libamd_comgr",
                                               NULL};
static const char *const kernel_libraries[] = {
    "libMIOpen",  "libhipblaslt", "librccl",      "librocblas", "librocfft",
    "librocrand", "librocsolver", "librocsparse", NULL,
};

const accel_image_table amd_images = {
    .struct_size = sizeof amd_images,
    .kind = ACCEL_KIND_GPU,
    .driver_libraries = driver_libraries,
    .kernel_libraries = kernel_libraries,
    .recognize = amd_recognize,
    .read = amd_read_images,
    .kernel_directory = amd_kernel_directory,
    .aim = amd_aim,
    .fit = amd_fit,
    .conclude = amd_conclude,
};
