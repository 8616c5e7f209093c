/* y = a * x + y, on any device for which there is an image.
 * Usage: saxpy [SELECTOR] */
#include <accel/accel.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 1000003,
    BLOCK = 256,
};

static void check(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The build puts an image beside the program for each compiler that it has. */
static accel_image_set *find_images(const char *program)
{
    const char *slash = strrchr(program, '/');
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%.*ssaxpy.*", slash ? (int)(slash + 1 - program) : 0,
             program);
    glob_t found;
    glob(pattern, GLOB_NOCHECK, NULL, &found);
    accel_image_set *images = NULL;
    check(accel_image_set_create(&images));
    for (size_t i = 0; i < found.gl_pathc; i++)
        check(accel_image_set_add(images, found.gl_pathv[i], NULL));
    globfree(&found);
    return images;
}

static accel_kernel *load_kernel(accel_device *device, const accel_image_set *images)
{
    accel_module *module = NULL;
    accel_kernel *kernel = NULL;
    check(accel_module_load_set(device, images, NULL, &module));
    check(accel_kernel_create(module, "saxpy", &kernel));
    accel_module_release(module); /* the kernel keeps it alive */
    return kernel;
}

static void saxpy(accel_device *device, accel_kernel *kernel, float a, const float *x, float *y)
{
    uint32_t n = N;
    size_t bytes = n * sizeof *x;
    accel_queue *queue = NULL;
    accel_buffer *on_x = NULL;
    accel_buffer *on_y = NULL;
    check(accel_queue_create(device, NULL, &queue));
    check(accel_buffer_create(device, ACCEL_MEMORY_DEVICE, bytes, &on_x));
    check(accel_buffer_create(device, ACCEL_MEMORY_DEVICE, bytes, &on_y));

    accel_launch launch = ACCEL_LAUNCH_1D((n + BLOCK - 1) / BLOCK, BLOCK);
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(a),
                                  ACCEL_ARGUMENT_BUFFER(on_x), ACCEL_ARGUMENT_BUFFER(on_y)};
    check(accel_queue_write(queue, on_x, 0, x, bytes));
    check(accel_queue_write(queue, on_y, 0, y, bytes));
    check(accel_queue_launch(queue, kernel, &launch, arguments, 4));
    check(accel_queue_wait(queue, 60000)); /* a hung card gives an error here */
    check(accel_queue_read(queue, y, on_y, 0, bytes));
    check(accel_queue_wait(queue, 60000));

    accel_buffer_release(on_y);
    accel_buffer_release(on_x);
    accel_queue_release(queue);
}

int main(int argc, char **argv)
{
    static float x[N];
    static float y[N];
    for (int i = 0; i < N; i++) {
        x[i] = (float)(i % 1000);
        y[i] = (float)(i % 7);
    }

    accel_context *context = NULL;
    accel_device *device = NULL;
    accel_image_set *images = find_images(argv[0]);
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    options.images = images;
    check(accel_context_create(NULL, &context));
    check(accel_acquire(context, argc > 1 ? argv[1] : "gpu else cpu", &options, &device));
    if (accel_device_explanation(device))
        fprintf(stderr, "%s\n", accel_device_explanation(device));
    accel_kernel *kernel = load_kernel(device, images);
    accel_image_set_release(images);
    saxpy(device, kernel, 2.5F, x, y);

    int right = 0;
    for (int i = 0; i < N; i++)
        right += y[i] == 2.5F * x[i] + (float)(i % 7);
    printf("%s: %d of %d results are right\n", accel_device_get_info(device)->id, right, N);
    accel_kernel_release(kernel);
    accel_device_release(device);
    accel_context_release(context);
    return right == N ? EXIT_SUCCESS : EXIT_FAILURE;
}
