/* An imaginary runtime with open shapes, for the CPU and for sleepy's devices. It is built twice,
 * as "shapely" and "rival". Each variable has that name for NAME, and lists devices by group, with
 * c for the CPU:
 *
 *     NAME_ROUTES=01c   those that it reaches        NAME_OWN=0      those whose own runtime it is
 *     NAME_REFUSES=1    those that fail to load      NAME_BROKEN=0   those whose route has a fault
 *     NAME_ON_CPU=0     those that get none of the graph
 *     NAME_SECOND=0     those on which its first provider refuses
 *
 * A model is "SHAPELY" and then "END". Its inputs are x, of float32 [batch, 3], and y, of any type
 * that is the digit or letter after "SHAPELY" in base 36, and of any rank unless "FIXED" follows.
 * Its outputs are twice x; y itself; the positive elements of x; and the scalar sum of x. */
#include <accel/plugin/model.h>
#include <stdlib.h>
#include <string.h>

typedef struct copy {
    const accel_host *host;
    float sum;
} copy;

static bool lists(const accel_host *host, const char *what, const accel_device_info *info)
{
    const char *list = host->getenv(host, host->format(host, "%s_%s", NAME, what));
    return list && strchr(list, info->kind == ACCEL_KIND_CPU ? 'c' : '0' + info->group_id);
}

static void attach(const accel_host *host)
{
    const accel_device_info *device;
    for (size_t i = 0; (device = host->device_at(host, i)); i++) {
        const accel_entry *route =
            lists(host, "ROUTES", device) ? host->add_route(host, device, (int32_t)i) : NULL;
        if (route && lists(host, "BROKEN", device))
            host->add_fault(route, ACCEL_STATE_FAILED, "rusty", "it has rusted", "Oil it.");
    }
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)info;
    (void)device_index;
    *out_device = malloc(1);
    return *out_device ? ACCEL_OK : host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
}

static bool has_word(const accel_model_file *file, const char *word)
{
    return memmem(file->data, file->bytes < 64 ? file->bytes : 64, word, strlen(word));
}

static bool recognize(const accel_model_file *file)
{
    return file->bytes > 7 && memcmp(file->data, "SHAPELY", 7) == 0;
}

static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    (void)info;
    return has_word(file, "END") ? ACCEL_OK
                                 : host->fail(host, ACCEL_ERROR_BAD_FORMAT, "it is cut short");
}

static void describe(const accel_model_loader *loader)
{
    accel_tensor x = {sizeof x, .name = "x", .rank = 2, .shape = {ACCEL_UNKNOWN, 3},
                      .open_dimensions = {"batch"}};
    accel_tensor y = {
        sizeof y,  has_word(loader->file, "FIXED") ? 0 : ACCEL_TENSOR_ANY_RANK,
        "y",       (accel_type)strtol((char[]){(char)loader->file->data[7], 0}, NULL, 36),
        .rank = 1, .shape = {3}};
    loader->add_input(loader, &x);
    loader->add_input(loader, &y);
    x.name = "twice";
    y.name = "same";
    loader->add_output(loader, &x);
    loader->add_output(loader, &y);
    loader->add_output(
        loader, &(accel_tensor){sizeof x, .name = "positive", .rank = 1, .shape = {ACCEL_UNKNOWN}});
    loader->add_output(loader, &(accel_tensor){sizeof x, .name = "sum"});
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    if (loader->settings[0])
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT, "no such mood");
    if (has_word(loader->file, "ROTTEN"))
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "its weights are rotten");
    if (lists(host, "SECOND", loader->info)) {
        host->fail(host, ACCEL_ERROR_UNSUPPORTED, "its gears are stuck");
        loader->pass_over(loader, "Engine");
    }
    if (lists(host, "REFUSES", loader->info))
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "it lacks the operator Frob");
    copy *c = *out_model = host->alloc(host, 1, sizeof *c);
    if (!c)
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    c->host = host;
    describe(loader);
    loader->add_metadata(loader, "names", "cat\ndog");
    loader->add_metadata(loader, "cache", loader->cache_directory(loader));
    loader->set_placing(loader, &(accel_model_placing){sizeof(accel_model_placing), 4,
                                                       lists(host, "ON_CPU", loader->info) ? 4 : 1,
                                                       ACCEL_UNKNOWN, "Abacus",
                                                       loader->precision ? "bfloat16" : NULL});
    return ACCEL_OK;
}

static void unload(void *model)
{
    (void)model;
}

static float *room_for(accel_value *output, size_t count)
{
    if (!output->data) {
        output->data = output->owner = malloc(count * sizeof(float) + 1);
        output->release = free;
    }
    return (float *)output->data;
}

/* Each output comes back in another of the ways that the ABI allows. */
static accel_status run_values(void *model, const accel_value *inputs, accel_value *outputs)
{
    copy *c = model;
    const float *x = inputs[0].data;
    size_t count = inputs[0].bytes / sizeof *x;
    float *twice = room_for(&outputs[0], count);
    outputs[2].data = NULL;
    float *positive = room_for(&outputs[2], count);
    if (!twice || !positive || (count && x[0] != x[0]))
        return c->host->fail(c->host, ACCEL_ERROR_INVALID_ARGUMENT, "it cannot double that");
    outputs[0].shape[0] = inputs[0].shape[0];
    outputs[1] = inputs[1];
    outputs[1].release = unload;
    outputs[2].shape[0] = 0;
    outputs[3].data = &c->sum;
    c->sum = 0;
    for (size_t i = 0; i < count; i++) {
        twice[i] = 2 * x[i];
        c->sum += x[i];
        if (x[i] > 0)
            positive[outputs[2].shape[0]++] = x[i];
    }
    return ACCEL_OK;
}

static bool is_own_runtime(const accel_device_info *info)
{
    const char *list = getenv(NAME "_OWN"); /* NOLINT(concurrency-mt-unsafe) */
    return list && strchr(list, '0' + info->group_id);
}

static const char *advise(const accel_host *host, const accel_device_info *info)
{
    (void)host;
    return info->kind == ACCEL_KIND_NPU ? "install " NAME "-npu" : NULL;
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    static const char *const settings[] = {"mood", NULL};
    static const accel_device_table device = {sizeof device, .open = open_device, .close = free};
    static const accel_model_table model = {
        .struct_size = sizeof model,
        .flags = ACCEL_MODEL_READS_PATH,
        .format = "Shapely text",
        .extension = ".shapely",
        .settings = settings,
        .recognize = recognize,
        .check = check,
        .load = load,
        .unload = unload,
        .run_values = run_values,
        .is_own_runtime = is_own_runtime,
        .advise = advise,
    };
    static const accel_plugin plugin = {
        ACCEL_PLUGIN_HEADER, .name = NAME,    .description = "a simulated runtime",
        .device = &device,   .model = &model, .attach = attach,
    };
    return &plugin;
}
