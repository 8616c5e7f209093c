/* Preloaded, this gives a program the file named by TEST_IMAGE in place of a backend's test image.
 */
#include <accel/accel.h>
#include <stdio.h>
#include <stdlib.h>

accel_status accel_device_test_image(accel_device *device, const void **out_image,
                                     size_t *out_bytes)
{
    (void)device;
    static char image[1 << 16];
    const char *path = getenv("TEST_IMAGE");
    FILE *file = path ? fopen(path, "rbe") : NULL;
    if (!file)
        return ACCEL_ERROR_IO;
    *out_image = image;
    *out_bytes = fread(image, 1, sizeof image, file);
    fclose(file);
    return ACCEL_OK;
}
