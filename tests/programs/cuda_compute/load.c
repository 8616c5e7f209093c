/* cuda-load probe|scan SELECTOR [IMAGE KERNEL]...: opens a device and loads each image, or with "-"
 * the test image, which it also writes to test.ptx. Prints a line of tab-separated fields for each:
 *
 *     ok  ID  CUDA'S NUMBER  EXPLANATION                  for the device
 *     ok  THREADS  SHARED BYTES  ARGUMENTS  SIZES...      for a kernel
 *     STATUS  MESSAGE                                     for a failure */
#include <accel/accel.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    LARGEST_BYTES = 8192
};

static void print_line(const char *text)
{
    for (; text && *text; text++)
        putchar(*text == '\n' ? ' ' : *text);
    putchar('\n');
}

static bool succeeds(accel_status status)
{
    if (status != ACCEL_OK) {
        printf("%s\t", accel_status_name(status));
        print_line(accel_last_error());
    }
    return status == ACCEL_OK;
}

/* Finds each size by trying them in turn, until the launch objects to a later argument. */
static void print_sizes(accel_queue *queue, accel_kernel *kernel, int32_t count)
{
    static const char zeros[LARGEST_BYTES];
    accel_argument arguments[ACCEL_MAX_ARGUMENTS + 1] = {{0}};
    for (int32_t i = 0; i < count; i++) {
        char objection[32];
        snprintf(objection, sizeof objection, "argument %d has", i);
        arguments[i] = (accel_argument){zeros, 1};
        while (accel_queue_launch(queue, kernel, &(accel_launch)ACCEL_LAUNCH_1D(1, 1), arguments,
                                  (size_t)count) != ACCEL_OK &&
               strstr(accel_last_error(), objection) && arguments[i].bytes < LARGEST_BYTES)
            arguments[i].bytes++;
        printf("\t%zu", arguments[i].bytes);
    }
}

static accel_status load(accel_device *device, const char *path, accel_module **out_module)
{
    const void *image;
    size_t bytes;
    if (strcmp(path, "-") != 0)
        return accel_module_load(device, path, NULL, out_module);
    accel_status status = accel_device_test_image(device, &image, &bytes);
    FILE *file = status == ACCEL_OK ? fopen("test.ptx", "w") : NULL;
    if (file) {
        fwrite(image, 1, bytes, file);
        fclose(file);
    }
    return status == ACCEL_OK ? accel_module_load_memory(device, image, bytes, NULL, out_module)
                              : status;
}

static void describe(accel_device *device, const char *path, const char *name)
{
    accel_module *loaded = NULL;
    accel_kernel *kernel = NULL;
    accel_queue *queue = NULL;
    if (succeeds(load(device, path, &loaded)) &&
        succeeds(accel_kernel_create(loaded, name, &kernel)) &&
        succeeds(accel_queue_create(device, NULL, &queue))) {
        const accel_kernel_info *info = accel_kernel_get_info(kernel);
        printf("ok\t%u\t%u\t%d", info->max_block_threads, info->max_shared_bytes,
               info->argument_count);
        print_sizes(queue, kernel, info->argument_count);
        putchar('\n');
        succeeds(accel_queue_wait(queue, ACCEL_FOREVER));
    }
    accel_queue_release(queue);
    accel_kernel_release(kernel);
    accel_module_release(loaded);
}

int main(int argc, char **argv)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    accel_context *context;
    accel_device *device;
    if (argc < 3)
        return 2;
    options.flags = strcmp(argv[1], "scan") == 0 ? ACCEL_CONTEXT_NO_PROBE : 0;
    if (!succeeds(accel_context_create(&options, &context)))
        return 1;
    if (succeeds(accel_acquire(context, argv[2], NULL, &device))) {
        printf("ok\t%s\t%d\t", accel_device_get_info(device)->id,
               (int)accel_device_native_device(device));
        print_line(accel_device_explanation(device));
        for (int i = 3; i + 1 < argc; i += 2)
            describe(device, argv[i], argv[i + 1]);
        accel_device_release(device);
    }
    accel_context_release(context);
    return 0;
}
