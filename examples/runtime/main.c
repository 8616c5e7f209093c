/* Continues a sequence of token ids greedily, on the best device that the selector names and that
 * can load one of the kernels' images. */
#include "transformer.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_ID = 4, /* among the arguments */
};

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("runtime: ", stderr);
    vfprintf(stderr, format, values);
    fputs("\nusage: runtime WEIGHTS SELECTOR COUNT ID...\n", stderr);
    va_end(values);
    exit(2);
}

static uint32_t read_number(const char *text, const char *what, uint32_t most)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || number < 0 || number > most)
        refuse("%s must be a whole number from 0 to %u, not '%s'", what, most, text);
    return (uint32_t)number;
}

/* The images are in a folder beside the program. */
static accel_image_set *read_images(void)
{
    char program[PATH_MAX] = "", folder[PATH_MAX + 32];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        refuse("cannot find this program's folder: %s", strerror(errno));
    snprintf(folder, sizeof folder, "%s/runtime-kernels", dirname(program));
    accel_image_set *images = NULL;
    check(accel_image_set_create(&images));
    check(accel_image_set_add(images, folder, NULL));
    return images;
}

static void explain(const char *explanation)
{
    if (explanation)
        fprintf(stderr, "%s\n", explanation);
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The prompt has been fed. Its time is left out of the rate. */
static void generate(transformer *model, uint32_t count)
{
    double start = 0;
    for (uint32_t made = 1; made <= count; made++) {
        uint32_t token = transformer_predict(model);
        if (made == 1)
            start = seconds_now();
        if (made < count)
            transformer_feed(model, token);
        printf(made < count ? "%u " : "%u\n", token);
        if (fflush(stdout) != 0) {
            perror("runtime: cannot write the tokens");
            exit(EXIT_FAILURE);
        }
    }
    if (count > 1)
        fprintf(stderr, "%.1f tokens a second\n", (count - 1) / (seconds_now() - start));
}

int main(int argc, char **argv)
{
    if (argc <= FIRST_ID)
        refuse("it needs at least one token id to continue from");
    weights file;
    const char *problem = weights_open(argv[1], &file);
    if (problem)
        refuse("cannot use %s: %s", argv[1], problem);
    const header h = *file.header;
    uint32_t length = (uint32_t)(argc - FIRST_ID), count = read_number(argv[3], "COUNT", h.context);
    if ((uint64_t)length + count > h.context)
        refuse("%u ids and %u more are past the model's context of %u", length, count, h.context);
    for (int i = FIRST_ID; i < argc; i++)
        read_number(argv[i], "an ID", h.vocabulary - 1);

    accel_image_set *images = read_images();
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    options.images = images;
    accel_context *context = NULL;
    accel_device *device = NULL;
    accel_module *kernels = NULL;
    check(accel_context_create(NULL, &context));
    check(accel_acquire(context, argv[2], &options, &device));
    check(accel_module_load_set(device, images, NULL, &kernels));
    explain(accel_device_explanation(device));
    explain(accel_module_get_info(kernels)->explanation);
    fprintf(stderr, "%s through %s, with %s\n", accel_device_get_info(device)->id,
            accel_device_route(device)->backend, accel_module_get_info(kernels)->name);

    transformer *model = transformer_create(device, kernels, &file, length + count);
    weights_close(&file);
    for (int i = FIRST_ID; count && i < argc; i++)
        transformer_feed(model, read_number(argv[i], "an ID", h.vocabulary - 1));
    generate(model, count);

    transformer_release(model);
    accel_module_release(kernels);
    accel_device_release(device);
    accel_context_release(context);
    accel_image_set_release(images);
    return EXIT_SUCCESS;
}
