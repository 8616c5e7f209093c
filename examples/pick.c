/* Opens a GPU that has room, or else the CPU. Usage: pick [SELECTOR] */
#include <accel/accel.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const char *selector = argc > 1 ? argv[1] : "gpu free>=8G else cpu";
    accel_context *context = NULL;
    accel_device *device = NULL;
    if (accel_context_create(NULL, &context) != ACCEL_OK ||
        accel_acquire(context, selector, NULL, &device) != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        accel_context_release(context);
        return 1;
    }
    /* Tell the user why the first choice lost, so that a fall-back is never silent. */
    if (accel_device_explanation(device))
        fprintf(stderr, "%s\n", accel_device_explanation(device));

    const accel_device_info *info = accel_device_get_info(device);
    printf("%s %s: %s\n", accel_device_is_open(device) ? "opened" : "chose", info->id, info->name);
    accel_device_release(device);
    accel_context_release(context);
    return 0;
}
