/* The model table. Each loaded copy is an interpreter with a delegate of its own, and libedgetpu
 * lets the delegates of one process share a device. */
#include "backend.h"
#include "library.h"
#include "tflite.h"

#include <accel/plugin/model.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct side {
    int32_t count;
    size_t *bytes; /* of each tensor, as it was described */
} side;

typedef struct loaded_model {
    const accel_host *host;
    coral_edgetpu edgetpu;
    coral_tflite tflite;
    void *model;
    void *delegate;
    void *interpreter;
    side inputs;
    side outputs;
    char report[512]; /* what TensorFlow Lite has said during this call */
    coral_user user;
} loaded_model;

static bool recognize(const accel_model_file *file)
{
    return coral_file_recognize(file->data, file->bytes);
}

static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    (void)info;
    coral_file found = coral_file_read(file->data, file->bytes);
    if (found.problem)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "%s (byte %ju)", found.problem,
                          (uintmax_t)found.problem_offset);
    if (!found.is_for_edge_tpu)
        return host->fail(
            host, ACCEL_ERROR_INCOMPATIBLE,
            "it was not compiled for the Edge TPU, and would run on the CPU alone; "
            "give it to edgetpu_compiler and load the _edgetpu.tflite that it writes");
    return ACCEL_OK;
}

__attribute__((format(printf, 2, 0))) static void note_report(void *user, const char *format,
                                                              va_list arguments)
{
    loaded_model *model = user;
    size_t used = strlen(model->report);
    if (used && used + 1 < sizeof model->report)
        model->report[used++] = ' ';
    vsnprintf(model->report + used, sizeof model->report - used, format, arguments);
    for (char *end = model->report; (end = strchr(end, '\n'));)
        *end = ' ';
}

static accel_status fail_with_report(const loaded_model *model, accel_status status,
                                     const char *verb)
{
    return model->host->fail(model->host, status, "TensorFlow Lite could not %s it%s%s", verb,
                             *model->report ? ": " : "", model->report);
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
static accel_status open_delegate(loaded_model *model, const accel_device_info *info,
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

static accel_status start_interpreter(loaded_model *model)
{
    const coral_tflite *tflite = &model->tflite;
    void *options = tflite->InterpreterOptionsCreate();
    if (!options)
        return accel_fail_memory(model->host);
    tflite->InterpreterOptionsSetErrorReporter(options, note_report, model);
    tflite->InterpreterOptionsAddDelegate(options, model->delegate);
    model->interpreter = tflite->InterpreterCreate(model->model, options);
    tflite->InterpreterOptionsDelete(options);
    if (model->interpreter && tflite->InterpreterAllocateTensors(model->interpreter) == TFLITE_OK)
        return ACCEL_OK;
    bool lacks_operator =
        strstr(model->report, "unresolved custom op") || strstr(model->report, "Didn't find op");
    return fail_with_report(
        model, lacks_operator ? ACCEL_ERROR_UNSUPPORTED : ACCEL_ERROR_BAD_FORMAT, "prepare");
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

static accel_tensor describe(const coral_tflite *tflite, const void *tensor)
{
    const char *name = tflite->TensorName(tensor);
    int32_t rank = tflite->TensorNumDims(tensor);
    tflite_quantization quantization = tflite->TensorQuantizationParams(tensor);
    accel_tensor described = {
        .struct_size = sizeof described,
        .name = name && *name ? name : NULL,
        .type = type_of(tflite->TensorType(tensor)),
        .layout = rank == 4 ? ACCEL_LAYOUT_NHWC : ACCEL_LAYOUT_PLAIN,
        .rank = (uint32_t)rank,
    };
    if (described.type != ACCEL_TYPE_FLOAT32 && described.type != ACCEL_TYPE_FLOAT16) {
        described.scale = quantization.scale;
        described.zero_point = quantization.zero_point;
    }
    for (int32_t i = 0; i < rank && i < ACCEL_MAX_RANK; i++)
        described.shape[i] = tflite->TensorDim(tensor, i);
    return described;
}

static accel_status describe_side(loaded_model *model, const accel_model_loader *loader,
                                  bool is_input)
{
    const coral_tflite *tflite = &model->tflite;
    side *out = is_input ? &model->inputs : &model->outputs;
    out->count = is_input ? tflite->InterpreterGetInputTensorCount(model->interpreter)
                          : tflite->InterpreterGetOutputTensorCount(model->interpreter);
    out->bytes = model->host->alloc(model->host, (size_t)out->count + 1, sizeof *out->bytes);
    if (!out->bytes)
        return accel_fail_memory(model->host);
    for (int32_t i = 0; i < out->count; i++) {
        const void *tensor = is_input ? tflite->InterpreterGetInputTensor(model->interpreter, i)
                                      : tflite->InterpreterGetOutputTensor(model->interpreter, i);
        if (!tensor)
            return model->host->fail(model->host, ACCEL_ERROR_BAD_FORMAT,
                                     "one of its inputs or outputs is no tensor");
        accel_tensor described = describe(tflite, tensor);
        (is_input ? loader->add_input : loader->add_output)(loader, &described);
        out->bytes[i] = tflite->TensorByteSize(tensor);
    }
    return ACCEL_OK;
}

/* The interpreter uses the other two to the last. */
static void unload(void *loaded)
{
    loaded_model *model = loaded;
    if (model->interpreter)
        model->tflite.InterpreterDelete(model->interpreter);
    if (model->delegate)
        model->edgetpu.free_delegate(model->delegate);
    coral_leave_users(&model->user);
    model->tflite.ModelDelete(model->model);
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    edgetpu_option performance;
    accel_status status = read_performance(host, loader->settings[0], &performance);
    if (status != ACCEL_OK)
        return status;
    loaded_model *model = host->alloc(host, 1, sizeof *model);
    if (!model)
        return accel_fail_memory(host);
    model->host = host;
    const char *error = coral_load_tflite(host, &model->tflite);
    if (error || (error = coral_load_edgetpu(host, &model->edgetpu)))
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "%s", error);
    model->model = model->tflite.ModelCreate(loader->file->data, loader->file->bytes);
    if (!model->model)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "TensorFlow Lite found it damaged");

    status = open_delegate(model, loader->info, &performance);
    if (status == ACCEL_OK)
        status = start_interpreter(model);
    if (status == ACCEL_OK)
        status = describe_side(model, loader, true);
    if (status == ACCEL_OK)
        status = describe_side(model, loader, false);
    if (status == ACCEL_OK)
        *out_model = model;
    else
        unload(model);
    return status;
}

/* The report ends "Node number 1 (GATHER) failed to invoke", which tells whether it was one of the
 * operators that are left to the CPU. Those fail on a frame's values, and the device is fine.
 * The device's own node is called "EdgeTpuDelegateForCustomOp" or just "DELEGATE". */
static bool failed_on_cpu(const char *report)
{
    return strstr(report, "Node number") && !strcasestr(report, "delegate");
}

static accel_status run(void *loaded, const accel_model_frame *frame)
{
    loaded_model *model = loaded;
    const coral_tflite *tflite = &model->tflite;
    bool fits = true;
    model->report[0] = '\0';
    for (int32_t i = 0; i < model->inputs.count; i++)
        fits &=
            tflite->TensorCopyFromBuffer(tflite->InterpreterGetInputTensor(model->interpreter, i),
                                         frame->inputs[i], model->inputs.bytes[i]) == TFLITE_OK;
    if (fits && tflite->InterpreterInvoke(model->interpreter) != TFLITE_OK)
        return fail_with_report(
            model, failed_on_cpu(model->report) ? ACCEL_ERROR_INVALID_ARGUMENT : ACCEL_ERROR_DEVICE,
            "run");
    for (int32_t i = 0; fits && i < model->outputs.count; i++)
        fits = tflite->TensorCopyToBuffer(tflite->InterpreterGetOutputTensor(model->interpreter, i),
                                          frame->outputs[i], model->outputs.bytes[i]) == TFLITE_OK;
    return fits ? ACCEL_OK
                : model->host->fail(model->host, ACCEL_ERROR_UNSUPPORTED,
                                    "one of its tensors changed size with this frame");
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
