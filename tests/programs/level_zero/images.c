/* Modules, kernels and launches. */
#include "cases.h"

static void reverse(const rig *r, accel_module *loaded)
{
    accel_kernel *kernel;
    uint32_t data[WORDS] = {77};
    uint32_t count = WORDS;
    accel_launch launch = ACCEL_LAUNCH_1D(1, 8);
    accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(r->buffer), ACCEL_ARGUMENT_VALUE(count)};
    launch.shared_bytes = BYTES;
    OK(accel_kernel_create(loaded, "accel_test_reverse", &kernel));
    FAILS(INVALID_ARGUMENT, "arguments, not 1",
          accel_queue_launch(r->queue, kernel, &launch, arguments, 1));
    OK(accel_queue_write(r->queue, r->buffer, 0, data, BYTES));
    OK(accel_queue_launch(r->queue, kernel, &launch, arguments, 2));
    CHECK(last_word(r) == 77);
    printf("it ran, and takes %d arguments", accel_kernel_get_info(kernel)->argument_count);
    accel_kernel_release(kernel);
}

/* The words are build options and files. Prints "STATUS<tab>message<tab>log" for each file. */
void load(rig *rigs, char **words)
{
    char log[256];
    accel_module_options options = {sizeof options, 0, *words, log, sizeof log, 0, 0};
    while (*++words) {
        accel_module *loaded;
        accel_status status = accel_module_load(rigs->device, *words, &options, &loaded);
        printf("%s\t", accel_status_name(status));
        if (status == ACCEL_OK)
            reverse(rigs, loaded);
        else
            printf("%.*s", (int)strcspn(accel_last_error(), "\n"), accel_last_error());
        printf("\t%.*s\n", (int)strcspn(log, "\n"), log);
        accel_module_release(loaded);
    }
}

/* Every start of each file is refused. */
void cuts(rig *rigs, char **words)
{
    static char image[1 << 16];
    for (; *words; words++) {
        FILE *file = fopen(*words, "rb");
        CHECK(file != NULL);
        size_t size = fread(image, 1, sizeof image, file);
        CHECK(fclose(file) == 0 && size > 0 && size < sizeof image);
        for (size_t bytes = 1; bytes < size; bytes++) {
            accel_module *loaded;
            FAILS(BAD_FORMAT, "",
                  accel_module_load_memory(rigs->device, image, bytes, NULL, &loaded));
        }
    }
}

/* Writes the test image into the file named. */
void carried(rig *rigs, char **words)
{
    const void *image;
    size_t bytes;
    FILE *file = fopen(*words, "wb");
    OK(accel_device_test_image(rigs->device, &image, &bytes));
    CHECK(file && fwrite(image, 1, bytes, file) == bytes && fclose(file) == 0);
}

void bad_launches(rig *rigs, char **words)
{
    (void)words;
    accel_kernel *kernel = test_kernel(rigs, "accel_test_reverse");
    uint64_t wide = 0;
    uint32_t none = 0;
    accel_launch launch = ACCEL_LAUNCH_1D(1, 1);
    accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(rigs->buffer), ACCEL_ARGUMENT_VALUE(wide)};
    FAILS(INVALID_ARGUMENT, "8 bytes, and must have 4",
          accel_queue_launch(rigs->queue, kernel, &launch, arguments, 2));
    arguments[1] = arguments[0];
    FAILS(INVALID_ARGUMENT, "not a buffer",
          accel_queue_launch(rigs->queue, kernel, &launch, arguments, 2));
    arguments[1] = (accel_argument)ACCEL_ARGUMENT_VALUE(none);
    OK(accel_queue_launch(rigs->queue, kernel, &launch, arguments, 2)); /* with no shared memory */
    launch.block[0] = 513;                                              /* the device allows 1024 */
    FAILS(INVALID_ARGUMENT, "the limit is 512",
          accel_queue_launch(rigs->queue, kernel, &launch, arguments, 2));
    accel_kernel_release(kernel);
}

/* For the kernels that test_images.py writes into the file named. */
void odd_kernels(rig *rigs, char **words)
{
    accel_module *loaded;
    accel_kernel *kernel;
    OK(accel_module_load(rigs->device, *words, NULL, &loaded));
    FAILS(NOT_FOUND, "fixe", accel_kernel_create(loaded, "fixe", &kernel));
    FAILS(UNSUPPORTED, "last parameter", accel_kernel_create(loaded, "local_first", &kernel));
    OK(accel_kernel_create(loaded, "fixed", &kernel));

    float triple[4] = {0};
    char record[24] = {0};
    void *nothing = NULL;
    accel_launch launch = ACCEL_LAUNCH_1D(1, 4);
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(triple), ACCEL_ARGUMENT_VALUE(record),
                                  ACCEL_ARGUMENT_VALUE(nothing)};
    for (int i = 0; i < 2; i++)
        FAILS(INVALID_ARGUMENT, "8 x 1 x 1",
              accel_queue_launch(rigs->queue, kernel, &launch, arguments, 3));
    launch.block[0] = 8;
    OK(accel_queue_launch(rigs->queue, kernel, &launch, arguments, 3));
    arguments[0].bytes = 12;
    FAILS(INVALID_ARGUMENT, "must have 16",
          accel_queue_launch(rigs->queue, kernel, &launch, arguments, 3));
    accel_kernel_release(kernel);
    accel_module_release(loaded);
}
