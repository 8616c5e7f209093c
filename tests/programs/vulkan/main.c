/* vulkan_user SELECTOR STORY runs one story, and exits with 1 if it goes wrong.
 *
 * vulkan_user SELECTOR FILE KERNEL BLOCK SHARED_BYTES [ARGUMENT]... launches one block. An argument
 * is a 32-bit number, or "buffer". It prints the status and then its message, or the first words of
 * the buffer, which were 1, 2, 3 and so on. */
#include "user.h"

enum {
    WORDS = 64
};

accel_device *device;
accel_queue *queue;

void check(bool holds, const char *text, int line)
{
    if (holds)
        return;
    printf("line %d: %s: %s\n", line, text, accel_last_error());
    fflush(stdout);
    _Exit(1);
}

accel_kernel *test_kernel(accel_device *on, const char *name)
{
    const void *image;
    size_t bytes;
    accel_module *loaded;
    accel_kernel *kernel;
    MUST(accel_device_test_image(on, &image, &bytes));
    MUST(accel_module_load_memory(on, image, bytes, NULL, &loaded));
    MUST(accel_kernel_create(loaded, name, &kernel));
    accel_module_release(loaded);
    return kernel;
}

accel_buffer *new_buffer(accel_device *on, accel_memory_kind kind, size_t bytes)
{
    accel_buffer *buffer;
    MUST(accel_buffer_create(on, kind, bytes, &buffer));
    return buffer;
}

accel_status saxpy(accel_queue *on, accel_kernel *kernel, uint32_t count, float a, accel_buffer *x,
                   accel_buffer *y)
{
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(count), ACCEL_ARGUMENT_VALUE(a),
                                  ACCEL_ARGUMENT_BUFFER(x), ACCEL_ARGUMENT_BUFFER(y)};
    return accel_queue_launch(on, kernel, &(accel_launch)ACCEL_LAUNCH_1D((count + 63) / 64, 64),
                              arguments, 4);
}

static uint32_t number(const char *word)
{
    return (uint32_t)strtoul(word, NULL, 10);
}

static void launch(char **words, size_t count)
{
    uint32_t data[WORDS];
    uint32_t values[ACCEL_MAX_ARGUMENTS];
    accel_argument arguments[ACCEL_MAX_ARGUMENTS];
    accel_buffer *buffer = new_buffer(device, ACCEL_MEMORY_DEVICE, sizeof data);
    for (uint32_t i = 0; i < WORDS; i++)
        data[i] = i + 1;
    MUST(accel_queue_write(queue, buffer, 0, data, sizeof data));
    for (size_t i = 0; i < count - 4; i++) {
        values[i] = number(words[4 + i]);
        arguments[i] = strcmp(words[4 + i], "buffer") == 0
                           ? (accel_argument)ACCEL_ARGUMENT_BUFFER(buffer)
                           : (accel_argument)ACCEL_ARGUMENT_VALUE(values[i]);
    }
    accel_launch shape = ACCEL_LAUNCH_1D(1, number(words[2]));
    shape.shared_bytes = number(words[3]);
    accel_module *loaded = NULL;
    accel_kernel *kernel = NULL;
    accel_status status = accel_module_load(device, words[0], NULL, &loaded);
    if (status == ACCEL_OK)
        status = accel_kernel_create(loaded, words[1], &kernel);
    if (status == ACCEL_OK)
        status = accel_queue_launch(queue, kernel, &shape, arguments, count - 4);
    if (status != ACCEL_OK)
        printf("%s\t%s\n", accel_status_name(status), accel_last_error());
    MUST(accel_queue_read(queue, data, buffer, 0, sizeof data));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
    if (status == ACCEL_OK)
        printf("%s\t%u %u %u %u\n", accel_status_name(status), data[0], data[1], data[2], data[3]);
    accel_kernel_release(kernel);
    accel_module_release(loaded);
    accel_buffer_release(buffer);
}

static void tell(const char *name)
{
#define STORY(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }
    static const struct {
        const char *name;
        void (*tell)(void);
    } stories[] = {STORY(large_copies), STORY(small_fills),     STORY(backlog),
                   STORY(pinned_order), STORY(until_failure),   STORY(own_context),
                   STORY(shared_queue), STORY(missing_barrier), {0}};
    size_t i = 0;
    while (stories[i].name && strcmp(stories[i].name, name) != 0)
        i++;
    CHECK(stories[i].name);
    stories[i].tell();
}

/* Several may be given, with "+" between them. */
int main(int argc, char **argv)
{
    accel_context *context;
    CHECK(argc > 2);
    MUST(accel_context_create(NULL, &context));
    MUST(accel_acquire(context, argv[1], NULL, &device));
    MUST(accel_queue_create(device, NULL, &queue));
    for (int first = 2, end; first < argc; first = end + 1) {
        for (end = first; end < argc && strcmp(argv[end], "+") != 0;)
            end++;
        if (end - first >= 4)
            launch(argv + first, (size_t)(end - first));
        else
            tell(argv[first]);
    }
    accel_queue_release(queue);
    accel_device_release(device);
    accel_context_release(context);
    return 0;
}
