/* Usage: hip-user SCENARIO, for one that checks itself on the GPUs hip:0 and hip:1
 *        hip-user open SELECTOR [LIBRARY MASK]   first starts HIP under a mask that accel misses
 *        hip-user load FILE KERNEL [OPTIONS]   describes a kernel; FILE "-" is the test image
 *        hip-user damage FILE */
#include "user.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

accel_context *context;

void check(bool holds, const char *what, const char *file, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: not %s (%s)\n", file, line, what, accel_last_error());
    _exit(1);
}

void *hip_function(const char *name)
{
    void *hip = NULL;
    for (char soname[] = "libamdhip64.so.7"; !hip && soname[15] >= '5'; soname[15]--)
        hip = dlopen(soname, RTLD_NOW | RTLD_NOLOAD);
    void *function = hip ? dlsym(hip, name) : NULL;
    CHECK(function != NULL);
    return function;
}

gpu open_gpu(const char *selector)
{
    gpu g;
    OK(accel_acquire(context, selector, NULL, &g.device));
    OK(accel_queue_create(g.device, NULL, &g.queue));
    return g;
}

void close_gpu(gpu g)
{
    accel_queue_release(g.queue);
    accel_device_release(g.device);
}

accel_buffer *new_buffer(gpu g, size_t bytes)
{
    accel_buffer *buffer;
    OK(accel_buffer_create(g.device, ACCEL_MEMORY_DEVICE, bytes, &buffer));
    return buffer;
}

static accel_status load_test_image(accel_device *device, accel_module **out_module)
{
    const void *image;
    size_t bytes;
    accel_status status = accel_device_test_image(device, &image, &bytes);
    return status == ACCEL_OK ? accel_module_load_memory(device, image, bytes, NULL, out_module)
                              : status;
}

accel_kernel *test_kernel(gpu g, const char *name)
{
    accel_module *module = NULL;
    accel_kernel *kernel;
    OK(load_test_image(g.device, &module));
    OK(accel_kernel_create(module, name, &kernel));
    accel_module_release(module);
    return kernel;
}

static bool report(accel_status status)
{
    if (status != ACCEL_OK)
        printf("status=%s\nerror=%s\n", accel_status_name(status), accel_last_error());
    return status == ACCEL_OK;
}

static void start_hip_under(const char *library, const char *mask)
{
    CHECK(dlopen(library, RTLD_NOW) != NULL);
    setenv("HIP_VISIBLE_DEVICES", mask, 1);
    HIP(hipInit, 0);
    unsetenv("HIP_VISIBLE_DEVICES");
}

static void describe_device(const char *selector)
{
    accel_device *device;
    if (report(accel_acquire(context, selector, NULL, &device))) {
        const accel_capabilities *can = accel_device_capabilities(device);
        int index = (int)accel_device_native_device(device);
        int current;
        char pci[32];
        HIP(hipDeviceGetPCIBusId, pci, sizeof pci, index);
        HIP(hipGetDevice, &current);
        printf("pci=%s\nindex=%d\ncurrent=%d\nblock=%u %u\ngrid=%u\nshared=%u\ntypes=%d %d %d\n",
               pci, index, current, can->max_block_threads, can->max_block[2], can->max_grid[0],
               can->max_shared_bytes, can->fp16, can->bf16, can->fp8);
        accel_device_release(device);
    }
}

static void describe_kernel(const char *path, const char *name, const char *build_options)
{
    accel_module_options options = ACCEL_MODULE_OPTIONS_INIT;
    options.build_options = build_options;
    accel_module *module = NULL;
    accel_kernel *kernel = NULL;
    gpu g = open_gpu("hip:0");
    if (report(strcmp(path, "-") == 0 ? load_test_image(g.device, &module)
                                      : accel_module_load(g.device, path, &options, &module)) &&
        report(accel_kernel_create(module, name, &kernel))) {
        const accel_kernel_info *info = accel_kernel_get_info(kernel);
        printf("arguments=%d\nthreads=%u\nshared=%u\n", info->argument_count,
               info->max_block_threads, info->max_shared_bytes);
    }
    accel_kernel_release(kernel);
    accel_module_release(module);
    close_gpu(g);
}

static void time_a_fill(void)
{
    gpu g = open_gpu("hip:0");
    accel_queue_options options = ACCEL_QUEUE_OPTIONS_INIT;
    options.flags = ACCEL_QUEUE_TIMING;
    accel_queue *queue;
    accel_event *marks[2];
    int64_t ns;
    accel_buffer *buffer = new_buffer(g, 16000000);
    OK(accel_queue_create(g.device, &options, &queue));
    OK(accel_queue_record(queue, &marks[0]));
    OK(accel_queue_fill(queue, buffer, 0, 16000000, "time", 4));
    OK(accel_queue_record(queue, &marks[1]));
    OK(accel_event_wait(marks[1], ACCEL_FOREVER));
    OK(accel_event_elapsed(marks[0], marks[1], &ns));
    printf("ns=%lld\n", (long long)ns);
    accel_event_release(marks[0]);
    accel_event_release(marks[1]);
    accel_buffer_release(buffer);
    accel_queue_release(queue);
    close_gpu(g);
}

static void run_scenario(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"manners", keep_manners},
        {"share", share_objects},
        {"capture", capture_graph},
        {"pin-twice", pin_twice},
        {"pin-read-only", pin_read_only},
        {"hang", hang_then_lose},
        {"limits", pass_limits},
        {"memory", tell_memory_apart},
        {"time", time_a_fill},
        {"partly-pinned", copy_partly_pinned},
        {"stall", queue_while_stalled},
        {"stall-beside", release_beside_a_stalled_stream},
    };
    size_t i = 0;
    while (strcmp(scenarios[i].name, name) != 0)
        CHECK(++i < sizeof scenarios / sizeof *scenarios);
    scenarios[i].run();
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    OK(accel_context_create(NULL, &context));
    if (argc == 5 && strcmp(argv[1], "open") == 0)
        start_hip_under(argv[3], argv[4]);
    if (argc >= 3 && strcmp(argv[1], "open") == 0)
        describe_device(argv[2]);
    else if (argc >= 4 && strcmp(argv[1], "load") == 0)
        describe_kernel(argv[2], argv[3], argv[4]);
    else if (argc == 3 && strcmp(argv[1], "damage") == 0)
        damage_image(argv[2]);
    else
        run_scenario(argv[1]);
    accel_context_release(context);
    return 0;
}
