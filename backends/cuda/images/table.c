#include "images.h"

static const char *const driver_libraries[] = {"libcuda.so", "libnvidia-", NULL};
static const char *const kernel_libraries[] = {
    "libcublas", "libcudnn", "libcufft",   "libcurand", "libcusolver", "libcusparse", "libcutensor",
    "libnccl",   "libnpp",   "libnvinfer", "libnvjpeg", "libnvshmem",  NULL,
};

const accel_image_table cuda_images = {
    .struct_size = sizeof cuda_images,
    .kind = ACCEL_KIND_GPU,
    .driver_libraries = driver_libraries,
    .kernel_libraries = kernel_libraries,
    .recognize = cuda_recognize,
    .read = cuda_read_images,
    .aim = cuda_aim,
    .fit = cuda_fit,
    .conclude = cuda_conclude,
};
