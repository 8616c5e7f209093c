/* opencl_steps SELECTOR STEP...: does each step on one device, and prints a line
 * for it, "STATUS<tab>message". Opening the device counts as the first.
 *
 *     NAME=VALUE   before SELECTOR: changes a variable between the listing and the opening
 *     fill, wait, poll, shared
 *     host         fills host memory and writes into it, and prints what is read back
 *     pin          copies through the device from pinned memory to itself, and prints that
 *     PATH         loads an image, and checks its accel_test_reverse */
#include <accel/accel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static accel_device *device;
static accel_queue *queue;
static accel_buffer *buffer;

static void report(accel_status status, const char *success)
{
    const char *text = status == ACCEL_OK ? success : accel_last_error();
    printf("%s\t", accel_status_name(status));
    for (; *text; text++)
        putchar(*text == '\n' ? ' ' : *text);
    putchar('\n');
}

static void reverse(const char *path)
{
    uint32_t data[6] = {1, 2, 3, 4, 5, 6};
    uint32_t words = 3;
    accel_launch launch = ACCEL_LAUNCH_1D(2, 2);
    launch.shared_bytes = 4 * words;
    accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(buffer), ACCEL_ARGUMENT_VALUE(words)};
    accel_module *loaded = NULL;
    accel_kernel *kernel = NULL;
    accel_status status = accel_module_load(device, path, NULL, &loaded);
    if (status == ACCEL_OK)
        status = accel_kernel_create(loaded, "accel_test_reverse", &kernel);
    if (status == ACCEL_OK)
        status = accel_queue_write(queue, buffer, 0, data, sizeof data);
    if (status == ACCEL_OK)
        status = accel_queue_launch(queue, kernel, &launch, arguments, 2);
    if (status == ACCEL_OK)
        status = accel_queue_read(queue, data, buffer, 0, sizeof data);
    if (status == ACCEL_OK)
        status = accel_queue_wait(queue, ACCEL_FOREVER);
    char text[80];
    snprintf(text, sizeof text, "%u%u%u%u%u%u", data[0], data[1], data[2], data[3], data[4],
             data[5]);
    report(status, text);
    accel_kernel_release(kernel);
    accel_module_release(loaded);
}

static void use_host_memory(void)
{
    char text[9] = "";
    accel_buffer *host = NULL;
    accel_status status = accel_buffer_create(device, ACCEL_MEMORY_HOST, 10, &host);
    if (status == ACCEL_OK)
        status = accel_queue_fill(queue, host, 2, 8, "ab", 2);
    if (status == ACCEL_OK)
        status = accel_queue_write(queue, host, 5, "XY", 2);
    if (status == ACCEL_OK)
        status = accel_queue_read(queue, text, host, 2, 8);
    if (status == ACCEL_OK)
        status = accel_queue_wait(queue, ACCEL_FOREVER);
    report(status, text);
    accel_buffer_release(host);
}

static void use_pinned_memory(void)
{
    static char mine[200] = "???pinned";
    accel_buffer *pinned = NULL;
    accel_status status = accel_buffer_pin(device, mine + 3, 150, 0, &pinned);
    if (status == ACCEL_OK)
        status = accel_queue_copy(queue, buffer, 0, pinned, 0, 8);
    if (status == ACCEL_OK)
        status = accel_queue_copy(queue, pinned, 100, buffer, 0, 8);
    accel_buffer_release(pinned);
    char text[32];
    snprintf(text, sizeof text, "%s: %.8s",
             accel_device_capabilities(device)->features & ACCEL_FEATURE_PINNING ? "locked"
                                                                                 : "loose",
             mine + 103);
    report(status, text);
}

static void step(const char *word)
{
    accel_buffer *shared = NULL;
    if (strcmp(word, "fill") == 0)
        report(accel_queue_fill(queue, buffer, 0, 4, "x", 1), "");
    else if (strcmp(word, "wait") == 0)
        report(accel_queue_wait(queue, ACCEL_FOREVER), "");
    else if (strcmp(word, "poll") == 0)
        report(accel_queue_wait(queue, 30000), "");
    else if (strcmp(word, "shared") == 0)
        report(accel_buffer_create(device, ACCEL_MEMORY_SHARED, 4, &shared), "");
    else if (strcmp(word, "host") == 0)
        use_host_memory();
    else if (strcmp(word, "pin") == 0)
        use_pinned_memory();
    else
        reverse(word);
    accel_buffer_release(shared);
}

int main(int argc, char **argv)
{
    accel_context *context = NULL;
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    if (argc < 2 || accel_context_create(NULL, &context) != ACCEL_OK ||
        accel_inventory_create(context, ACCEL_INVENTORY_PROBE, &options.inventory) != ACCEL_OK)
        return 2;
    char **word = argv + 1;
    for (; word[1] && strchr(*word, '='); word++)
        putenv(*word);
    accel_status status = accel_acquire(context, *word, &options, &device);
    if (status == ACCEL_OK)
        status = accel_queue_create(device, NULL, &queue);
    if (status == ACCEL_OK)
        status = accel_buffer_create(device, ACCEL_MEMORY_DEVICE, 64, &buffer);
    report(status, device ? accel_device_get_info(device)->id : "");
    while (status == ACCEL_OK && *++word)
        step(*word);
    accel_buffer_release(buffer);
    accel_queue_release(queue);
    accel_device_release(device);
    accel_inventory_release(options.inventory);
    accel_context_release(context);
    return 0;
}
