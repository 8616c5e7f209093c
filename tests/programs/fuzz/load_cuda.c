#include "backends/cuda/compute/compute.h"
#include "fuzz.h"

bool fuzz_load_cuda(fuzz_input input, accel_compute_kernel *kernel)
{
    accel_bytes image = {input.bytes, input.size};
    if (cuda_image_defect(image))
        return false;
    cuda_is_for_others(image, 80);
    cuda_read_parameters(image, "saxpy", kernel);
    return kernel->argument_count > 0;
}
