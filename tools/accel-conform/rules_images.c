/* The rules for formats, sets of images and the cache. */
#include "conform.h"

enum {
    JUNK_BYTES = 4096,
    THREAD_COUNT = 8,
};

static accel_image_set *new_junk_set(void)
{
    accel_image_set *set = NULL;
    must(accel_image_set_create(&set));
    must(accel_image_set_add_memory(set, "junk", new_pattern(JUNK_BYTES, 5), JUNK_BYTES, NULL));
    return set;
}

static void add_test_image(const subject *s, accel_image_set *set)
{
    const void *image = NULL;
    size_t bytes = 0;
    must(accel_device_test_image(s->device, &image, &bytes));
    must(accel_image_set_add_memory(set, "test", image, bytes, NULL));
}

/* Releases the module. */
static void expect_it_works(accel_device *device, accel_module *loaded, const char *what)
{
    uint32_t expected[THREAD_COUNT] = {0};
    accel_kernel *kernel = NULL;
    must(accel_kernel_create(loaded, "accel_test_index", &kernel));
    accel_queue *queue = new_queue(device, 0);
    accel_buffer *out = new_filled_buffer(queue, ACCEL_MEMORY_DEVICE,
                                          new_pattern(sizeof expected, 1), sizeof expected);
    for (uint32_t i = 0; i < THREAD_COUNT; i++)
        expected[i] = i;
    must(accel_queue_launch(queue, kernel, &(accel_launch)ACCEL_LAUNCH_1D(THREAD_COUNT, 1),
                            &(accel_argument)ACCEL_ARGUMENT_BUFFER(out), 1));
    expect_contents(queue, out, expected, what);
    accel_kernel_release(kernel);
    accel_module_release(loaded);
}

static void the_image_is_picked(const subject *s)
{
    if (!computes(s))
        return;
    accel_image_set *set = new_junk_set();
    accel_module *loaded = NULL;
    add_test_image(s, set);
    must(accel_module_load_set(s->device, set, NULL, &loaded));
    const char *format = accel_module_get_info(loaded)->format;
    expect(!*s->can->formats || accel_device_takes_format(s->device, format),
           "its test image is said to be %s, which is not among the device's formats",
           format ? format : "of no format");
    accel_image_set_release(set);
    expect_it_works(s->device, loaded, "the result of a kernel from a set");
}

static void acquiring_goes_by_the_set(const subject *s)
{
    if (!computes(s))
        return;
    accel_image_set *set = new_junk_set();
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    options.route = s->target->backend;
    options.images = set;
    accel_device *device = NULL;
    accel_status status = accel_acquire(s->context, s->target->id, &options, &device);
    /* A plugin that names no format is offered every image. */
    expect(status == ACCEL_ERROR_NO_MATCH ||
               (status == ACCEL_ERROR_BAD_FORMAT && !*s->can->formats),
           "acquiring it for an image of random bytes gave %s", accel_status_name(status));
    add_test_image(s, set);
    must(accel_acquire(s->context, s->target->id, &options, &device));
    accel_module *loaded = NULL;
    must(accel_module_load_set(keep_device(device), set, NULL, &loaded));
    accel_image_set_release(set);
    expect_it_works(device, loaded, "the result of a kernel that the device was acquired for");
}

static void the_cache_changes_nothing(const subject *s)
{
    if (!computes(s))
        return;
    const void *image = NULL;
    size_t bytes = 0;
    must(accel_device_test_image(s->device, &image, &bytes));
    for (int round = 0; round < 3; round++) {
        accel_module_options options = ACCEL_MODULE_OPTIONS_INIT;
        options.flags = round == 2 ? ACCEL_MODULE_NO_CACHE : 0;
        accel_module *loaded = NULL;
        must(accel_module_load_memory(s->device, image, bytes, &options, &loaded));
        expect(!options.flags || !accel_module_get_info(loaded)->from_cache,
               "a module came from the cache in spite of ACCEL_MODULE_NO_CACHE");
        expect_it_works(s->device, loaded, "the result of a kernel that was loaded again");
    }
}

const rule image_rules[] = {
    {"I1", "the image that fits is picked from a set, by its format", the_image_is_picked},
    {"I2", "it is acquired only for a set that it can load", acquiring_goes_by_the_set},
    {"I3", "the cache changes no result, and can be turned off", the_cache_changes_nothing},
    {0},
};
