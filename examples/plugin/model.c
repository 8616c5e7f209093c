/* Opening a module and running a model on it, in the user's own process. A model's file is "SKEL",
 * two digits each for the numbers of inputs and outputs, and then the weights. */
#include "backend.h"

enum {
    HEADER_BYTES = 8
};

typedef struct device {
    const accel_host *host;
    api vendor;
    skeleton_module *module;
} device;

static const accel_vendor_error errors[] = {
    ACCEL_MEANS(SKELETON_NO_SUCH_MODULE, DEVICE, "the runtime cannot reach it"),
    ACCEL_MEANS(SKELETON_HAS_MODEL, BUSY, "it has a model already"),
    ACCEL_MAPS(SKELETON_NO_MEMORY, OUT_OF_MEMORY),
    {0},
};

static accel_status status_of(const accel_host *host, const char *call, int result)
{
    return result >= 0 ? ACCEL_OK : accel_fail_call(host, errors, call, result, NULL);
}

static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)device_index;
    device *own = host->alloc(host, 1, sizeof *own); /* lasts until close */
    if (!own)
        return accel_fail_memory(host);
    own->host = host;
    const char *error = load_api(host, &own->vendor);
    if (error)
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s", error);
    *out_device = own;
    return status_of(host, "skeleton_open",
                     own->vendor.open(index_in_runtime(&own->vendor, info), &own->module));
}

static void close_device(void *opened)
{
    device *own = opened;
    own->vendor.close(own->module);
}

static bool recognize(const accel_model_file *file)
{
    return file->bytes >= 4 && memcmp(file->data, "SKEL", 4) == 0;
}

/* 0 unless there are two digits at offset. */
static size_t count_at(const accel_model_file *file, size_t offset)
{
    if (file->bytes < HEADER_BYTES)
        return 0;
    size_t tens = (size_t)file->data[offset] - '0';
    size_t ones = (size_t)file->data[offset + 1] - '0';
    return tens < 10 && ones < 10 ? tens * 10 + ones : 0;
}

/* Every length that the vendor's library will follow is checked here first (M2, M8). */
static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    (void)info;
    size_t weights = count_at(file, 4) * count_at(file, 6);
    if (!weights || file->bytes != HEADER_BYTES + weights)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "its length does not fit its header");
    return ACCEL_OK;
}

static accel_tensor row(const char *name, accel_type type, size_t length)
{
    return (accel_tensor){.struct_size = sizeof(accel_tensor),
                          .name = name,
                          .type = type,
                          .rank = 2,
                          .shape = {1, (int64_t)length}};
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    device *own = loader->device;
    size_t inputs = count_at(loader->file, 4);
    size_t outputs = count_at(loader->file, 6);
    accel_tensor input = row("in", ACCEL_TYPE_UINT8, inputs);
    accel_tensor output = row("out", ACCEL_TYPE_FLOAT32, outputs);
    loader->add_input(loader, &input);
    loader->add_output(loader, &output);
    *out_model = own;
    return status_of(
        host, "skeleton_load",
        own->vendor.load(own->module, inputs, outputs, loader->file->data + HEADER_BYTES));
}

static void unload(void *model)
{
    device *own = model;
    own->vendor.unload(own->module);
}

/* The host has converted the caller's types, and owns the threads and the order of frames. */
static accel_status run(void *model, const accel_model_frame *frame)
{
    device *own = model;
    return status_of(own->host, "skeleton_run",
                     own->vendor.run(own->module, frame->inputs[0], frame->outputs[0]));
}

const accel_device_table device_table = {
    .struct_size = sizeof device_table,
    .open = open_device,
    .close = close_device,
};

const accel_model_table model_table = {
    .struct_size = sizeof model_table,
    .flags = ACCEL_MODEL_ONE_PER_DEVICE,
    .format = "Skeleton net",
    .extension = ".skel",
    .recognize = recognize,
    .check = check,
    .load = load,
    .unload = unload,
    .run = run,
};
