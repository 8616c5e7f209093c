// Prints SYCL's GPUs, a line each: backend, number of the platform, whether integrated, and UUID.
// Exits with 3 if the runtime refuses its settings.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <unistd.h>

static void print(const sycl::device &device, int platform)
{
    bool is_level_zero = device.get_backend() == sycl::backend::ext_oneapi_level_zero;
    std::printf("gpu %s %d %d ", is_level_zero ? "level_zero" : "opencl", platform,
                device.has(sycl::aspect::ext_oneapi_is_integrated_gpu));
    for (unsigned char byte : device.get_info<sycl::ext::intel::info::device::uuid>())
        std::printf("%02x", byte);
    std::puts("");
}

int main()
{
    int status = 0;
    try {
        int number = 0;
        for (const sycl::platform &platform : sycl::platform::get_platforms()) {
            for (const sycl::device &device : platform.get_devices())
                if (device.is_gpu())
                    print(device, number);
            number++;
        }
    } catch (const sycl::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        status = 3;
    }
    std::fflush(stdout);
    _exit(status);
}
