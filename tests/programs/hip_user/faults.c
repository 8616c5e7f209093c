/* Input that is wrong. */
#include "user.h"

#include <stdio.h>
#include <string.h>

void pass_limits(void)
{
    gpu g = open_gpu("hip:0");
    accel_kernel *empty = test_kernel(g, "accel_test_empty");
    accel_kernel *saxpy = test_kernel(g, "accel_test_saxpy");
    accel_launch launch = ACCEL_LAUNCH_1D(1 << 22, 1024);
    FAILS(accel_queue_launch(g.queue, empty, &launch, NULL, 0), INVALID_ARGUMENT, "4294967296");
    launch.grid[0]--;
    OK(accel_queue_launch(g.queue, empty, &launch, NULL, 0));

    uint32_t count = 0;
    double wide = 1;
    accel_buffer *y = new_buffer(g, 4);
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(count), ACCEL_ARGUMENT_VALUE(wide),
                                  ACCEL_ARGUMENT_BUFFER(y), ACCEL_ARGUMENT_BUFFER(y)};
    FAILS(accel_queue_launch(g.queue, saxpy, &launch, arguments, 3), INVALID_ARGUMENT,
          "4 arguments");
    FAILS(accel_queue_launch(g.queue, saxpy, &launch, arguments, 4), INVALID_ARGUMENT,
          "argument 1");
    arguments[1] = arguments[2];
    FAILS(accel_queue_launch(g.queue, saxpy, &launch, arguments, 4), INVALID_ARGUMENT,
          "argument 1");
    OK(accel_queue_wait(g.queue, ACCEL_FOREVER));
    accel_buffer_release(y);
    accel_kernel_release(empty);
    accel_kernel_release(saxpy);
    close_gpu(g);
}

/* The test plants an error in HIP's loader, so a message that names it shows what got that far. */
void damage_image(const char *path)
{
    static unsigned char image[1 << 16];
    FILE *file = fopen(path, "rb");
    size_t bytes = file ? fread(image, 1, sizeof image, file) : 0;
    CHECK(bytes > 0 && bytes < sizeof image && fclose(file) == 0);
    gpu g = open_gpu("hip:0");
    accel_module *module;
    FAILS(accel_module_load_memory(g.device, image, bytes, NULL, &module), BAD_FORMAT,
          "hipModuleLoadData");
    for (size_t cut = 1; cut < bytes; cut++) {
        CHECK(accel_module_load_memory(g.device, image, cut, NULL, &module) ==
              ACCEL_ERROR_BAD_FORMAT);
        CHECK(!strstr(accel_last_error(), "hipModuleLoadData"));
    }
    for (size_t i = 0; i < bytes; i++) {
        image[i] ^= 0xff;
        accel_status status = accel_module_load_memory(g.device, image, bytes, NULL, &module);
        CHECK(status == ACCEL_ERROR_BAD_FORMAT || status == ACCEL_ERROR_INCOMPATIBLE);
        image[i] ^= 0xff;
    }
    close_gpu(g);
}
