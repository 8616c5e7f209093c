/* The model table. Each loaded copy is an interpreter with a delegate of its own, and libedgetpu
 * lets the delegates of one process share a device. */
#include "model.h"
#include "tflite.h"

#include <strings.h>

static bool recognize(const accel_model_file *file)
{
    return coral_file_recognize(file->data, file->bytes);
}

/* runtime is libedgetpu's version, or not positive if that is unknown. */
static accel_status check_for(const accel_host *host, int64_t runtime, const accel_model_file *file)
{
    coral_file found = coral_file_read(file->data, file->bytes);
    if (found.problem)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "%s (byte %ju)", found.problem,
                          (uintmax_t)found.problem_offset);
    if (!found.is_for_edge_tpu)
        return host->fail(
            host, ACCEL_ERROR_INCOMPATIBLE,
            "it was not compiled for the Edge TPU, and would run on the CPU alone; "
            "give it to edgetpu_compiler and load the _edgetpu.tflite that it writes");
    if (runtime > 0 && found.oldest_runtime > runtime)
        return host->fail(host, ACCEL_ERROR_INCOMPATIBLE,
                          "it needs runtime version %d, and libedgetpu's is %d; upgrade that, or "
                          "compile it with --min_runtime_version %d",
                          found.oldest_runtime, (int)runtime, (int)runtime);
    return ACCEL_OK;
}

static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    return check_for(host, host->parse_number(info->runtime_version, 10), file);
}

void coral_note_report(void *loaded, const char *format, va_list arguments)
{
    coral_model *model = loaded;
    size_t used = strlen(model->report);
    if (used && used + 1 < sizeof model->report)
        model->report[used++] = ' ';
    vsnprintf(model->report + used, sizeof model->report - used, format, arguments);
    for (char *end = model->report; (end = strchr(end, '\n'));)
        *end = ' ';
}

accel_status coral_fail_with_report(const coral_model *model, accel_status status,
                                    const char *failure)
{
    return model->host->fail(model->host, status, "%s%s%s", failure, *model->report ? ": " : "",
                             model->report);
}

static accel_status read_performance(const accel_host *host, const char *setting,
                                     edgetpu_option *out_option)
{
    static const char *const levels[] = {"Low", "Medium", "High", "Max"};
    *out_option = (edgetpu_option){"Performance", NULL};
    for (size_t i = 0; setting && i < ACCEL_LENGTH_OF(levels); i++)
        if (strcasecmp(setting, levels[i]) == 0)
            out_option->value = levels[i];
    if (setting && !out_option->value)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "coral.performance is \"%s\", and must be low, medium, high or max",
                          setting);
    return ACCEL_OK;
}

/* libedgetpu gives no reason for a failure. */
static accel_status open_delegate(coral_model *model, const accel_device_info *info,
                                  const edgetpu_option *performance)
{
    const accel_host *host = model->host;
    const char *path = host->property(info, "edgetpu_path");
    /* With no path it would take any device. */
    if (!coral_is_listed(host, &model->edgetpu, info))
        return host->fail(host, ACCEL_ERROR_DEVICE_LOST, CORAL_NOT_LISTED);
    accel_status status = coral_join_users(host, info, &model->user);
    if (status != ACCEL_OK)
        return status;
    model->delegate =
        model->edgetpu.create_delegate(info->pci ? EDGETPU_APEX_PCI : EDGETPU_APEX_USB, path,
                                       performance, performance->value ? 1 : 0);
    if (model->delegate)
        return ACCEL_OK;
    const char *owner = coral_describe_owner(host, info, NULL);
    if (owner)
        return host->fail(host, ACCEL_ERROR_BUSY, "%s", owner);
    return host->fail(host, ACCEL_ERROR_DEVICE, "libedgetpu could not open %s; %s", path,
                      info->pci ? "see `sudo dmesg | grep apex`"
                                : "it takes a new node once it has its firmware, so this process "
                                  "must be allowed all of /dev/bus/usb, and both of its USB ids");
}

/* From TfLiteType. The host refuses a tensor whose type is -1. */
static accel_type type_of(int32_t tflite_type)
{
    static const int32_t types[][2] = {
        {1, ACCEL_TYPE_FLOAT32},  {2, ACCEL_TYPE_INT32},   {3, ACCEL_TYPE_UINT8},
        {4, ACCEL_TYPE_INT64},    {7, ACCEL_TYPE_INT16},   {9, ACCEL_TYPE_INT8},
        {10, ACCEL_TYPE_FLOAT16}, {17, ACCEL_TYPE_UINT16},
    };
    for (size_t i = 0; i < ACCEL_LENGTH_OF(types); i++)
        if (types[i][0] == tflite_type)
            return types[i][1];
    return -1;
}

void coral_describe(const accel_model_loader *loader, bool is_input, const tflite_tensor *tensor)
{
    int32_t rank = tensor->dims->size;
    accel_tensor described = {
        .struct_size = sizeof described,
        .name = tensor->name && *tensor->name ? tensor->name : NULL,
        .type = type_of(tensor->type),
        .layout = rank == 4 ? ACCEL_LAYOUT_NHWC : ACCEL_LAYOUT_PLAIN,
        .rank = (uint32_t)rank,
    };
    if (described.type != ACCEL_TYPE_FLOAT32 && described.type != ACCEL_TYPE_FLOAT16) {
        described.scale = tensor->params.scale;
        described.zero_point = tensor->params.zero_point;
    }
    for (int32_t i = 0; i < rank && i < ACCEL_MAX_RANK; i++)
        described.shape[i] = tensor->dims->data[i];
    (is_input ? loader->add_input : loader->add_output)(loader, &described);
}

/* The interpreter uses the delegate to the last. */
static void unload(void *loaded)
{
    coral_model *model = loaded;
    if (model->state)
        model->interpreter->release(model);
    if (model->delegate)
        model->edgetpu.free_delegate(model->delegate);
    coral_leave_users(&model->user);
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    edgetpu_option performance;
    accel_status status = read_performance(host, loader->settings[0], &performance);
    if (status != ACCEL_OK)
        return status;
    coral_model *model = host->alloc(host, 1, sizeof *model);
    if (!model)
        return accel_fail_memory(host);
    model->host = host;
    const char *error = coral_load_edgetpu(host, &model->edgetpu);
    if (error)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "%s", error);
    model->interpreter =
        coral_find_tflite(host) ? &coral_tflite_interpreter : &coral_own_interpreter;

    status = check_for(host, coral_runtime_version(&model->edgetpu), loader->file);
    if (status == ACCEL_OK)
        status = model->interpreter->read(model, loader->file);
    if (status == ACCEL_OK)
        status = open_delegate(model, loader->info, &performance);
    if (status == ACCEL_OK)
        status = model->interpreter->start(model, loader);
    if (status == ACCEL_OK)
        *out_model = model;
    else
        unload(model);
    return status;
}

/* Frames go to any device, so each starts a recurrent layer's state afresh. */
static accel_status run(void *loaded, const accel_model_frame *frame)
{
    coral_model *model = loaded;
    model->report[0] = '\0';
    return model->interpreter->run(model, frame);
}

const accel_model_table coral_model_table = {
    .struct_size = sizeof coral_model_table,
    .flags = ACCEL_MODEL_KEEPS_FILE,
    .format = "TensorFlow Lite",
    .extension = ".tflite",
    .settings = (const char *const[]){"performance", NULL},
    .recognize = recognize,
    .check = check,
    .load = load,
    .unload = unload,
    .run = run,
};
