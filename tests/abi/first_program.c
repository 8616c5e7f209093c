/* Uses only what the first release had. Prints 2 * 3 + 4, as the kernel in argv[1] works it out. */
#include <accel/accel.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    uint32_t n = 1;
    float a = 2, x = 3, y = 4;
    accel_context *context;
    accel_device *device;
    accel_module *module;
    accel_kernel *kernel;
    accel_queue *queue;
    accel_buffer *on_x, *on_y;
    accel_acquire_options acquiring = ACCEL_ACQUIRE_OPTIONS_INIT;
    accel_module_options loading = ACCEL_MODULE_OPTIONS_INIT;
    if (argc != 2 || accel_context_create(NULL, &context) ||
        accel_acquire(context, "cpu", &acquiring, &device) ||
        accel_module_load(device, argv[1], &loading, &module) ||
        accel_kernel_create(module, "saxpy", &kernel) || accel_queue_create(device, NULL, &queue) ||
        accel_buffer_pin(device, &x, sizeof x, 0, &on_x) ||
        accel_buffer_pin(device, &y, sizeof y, 0, &on_y))
        return 1;
    accel_launch launch = ACCEL_LAUNCH_1D(1, 1);
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(a),
                                  ACCEL_ARGUMENT_BUFFER(on_x), ACCEL_ARGUMENT_BUFFER(on_y)};
    if (accel_queue_launch(queue, kernel, &launch, arguments, 4) ||
        accel_queue_wait(queue, ACCEL_FOREVER))
        return 1;
    printf("%g\n", (double)y);
    return 0;
}
