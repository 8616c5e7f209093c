/* limits WHAT N: asks the library for N of something, and prints what came of it.
 *
 *     name, value, log        bytes of each, on tests/plugins/flawed
 *     inputs, rank, depth     of a model, on the plugin that is linked in here */
#include <accel/accel.h>
#include <accel/plugin/model.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *what;
static uint32_t amount;
static char text[1 << 17];

static uint32_t amount_of(const char *thing)
{
    return strcmp(what, thing) == 0 ? amount : 1;
}

static void must(accel_status status)
{
    if (status != ACCEL_OK) {
        puts(accel_last_error());
        _Exit(fflush(stdout));
    }
}

static void scan(const accel_host *host)
{
    host->set_number(host->add_entry(host, ACCEL_KIND_NPU, NULL), ACCEL_FIELD_DEVICE_INDEX, 0);
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)host, (void)info, (void)device_index;
    *out_device = malloc(1);
    return ACCEL_OK;
}

static bool recognize(const accel_model_file *file)
{
    return file->bytes > 0;
}

static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    (void)host, (void)info, (void)file;
    return ACCEL_OK;
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    accel_tensor tensor = {.struct_size = sizeof tensor, .name = "out", .rank = amount_of("rank")};
    for (size_t i = 0; i < ACCEL_MAX_RANK; i++)
        tensor.shape[i] = 1;
    loader->add_output(loader, &tensor);
    for (uint32_t i = 0; i < amount_of("inputs"); i++) {
        tensor.name = host->format(host, "in%u", i);
        loader->add_input(loader, &tensor);
    }
    loader->set_depth(loader, amount_of("depth"));
    *out_model = malloc(1);
    return ACCEL_OK;
}

static accel_status pass_frame(void *model, const accel_model_frame *frame)
{
    (void)model, (void)frame;
    return ACCEL_OK;
}

static const accel_plugin *greedy_entry(const accel_host *host)
{
    static const accel_device_table device = {sizeof device, .open = open_device, .close = free};
    static const accel_model_table model = {
        sizeof model, .format = "Any", .extension = ".any", .recognize = recognize, .check = check,
        .load = load, .unload = free,  .send = pass_frame,  .collect = pass_frame};
    static const accel_plugin plugin = {ACCEL_PLUGIN_HEADER, .name = "greedy", .scan = scan,
                                        .device = &device, .model = &model};
    (void)host;
    return &plugin;
}

static void try_model(accel_device *device)
{
    accel_model *model;
    accel_stream *stream;
    must(accel_model_load_memory(&device, 1, "x", 1, NULL, &model));
    must(accel_stream_create(model, NULL, &stream));
    printf("ok: a stream of %zu\n", accel_stream_capacity(stream));
    accel_stream_release(stream);
    accel_model_release(model);
}

static void try_kernel(accel_device *device)
{
    static char log[sizeof text];
    accel_module_options options = ACCEL_MODULE_OPTIONS_INIT;
    options.build_options = text + sizeof text - 1 - amount_of("log");
    options.log = log;
    options.log_bytes = sizeof log;
    const void *image;
    size_t bytes;
    accel_module *loaded;
    accel_kernel *kernel;
    accel_queue *queue;
    must(accel_device_test_image(device, &image, &bytes));
    must(accel_module_load_memory(device, image, bytes, &options, &loaded));
    must(accel_kernel_create(loaded, text + sizeof text - 1 - amount_of("name"), &kernel));
    must(accel_queue_create(device, NULL, &queue));
    must(accel_queue_launch(queue, kernel, &(accel_launch)ACCEL_LAUNCH_1D(1, 1),
                            &(accel_argument){text, amount_of("value")}, 1));
    must(accel_queue_wait(queue, ACCEL_FOREVER));
    printf("ok: a log of %zu\n", strlen(log));
    accel_queue_release(queue);
    accel_kernel_release(kernel);
    accel_module_release(loaded);
}

int main(int argc, char **argv)
{
    if (argc != 3 || (amount = (uint32_t)strtoul(argv[2], NULL, 10)) >= sizeof text)
        return 2;
    what = argv[1];
    memset(text, 'x', sizeof text - 1);
    bool of_kernel = strstr("name value log", what);
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.plugins = (accel_plugin_entry_fn *const[]){greedy_entry, NULL};
    accel_context *context;
    accel_device *device;
    must(accel_context_create(&options, &context));
    must(accel_acquire(context, of_kernel ? "flawed" : "greedy", NULL, &device));
    (of_kernel ? try_kernel : try_model)(device);
    accel_device_release(device);
    accel_context_release(context);
    return 0;
}
