/* TensorFlow Lite's C library as the interpreter. It has all of the built-in operators. */
#include "model.h"

typedef struct side {
    int32_t count;
    size_t *bytes; /* of each tensor, as it was described */
} side;

typedef struct state {
    coral_tflite tflite;
    void *file;
    void *interpreter;
    side inputs;
    side outputs;
} state;

static accel_status read_model(coral_model *model, const accel_model_file *file)
{
    const accel_host *host = model->host;
    state *s = host->alloc(host, 1, sizeof *s);
    if (!s)
        return accel_fail_memory(host);
    const char *error = coral_load_tflite(host, &s->tflite);
    if (error)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "%s", error);
    s->file = s->tflite.ModelCreate(file->data, file->bytes);
    if (!s->file)
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "TensorFlow Lite found it damaged");
    model->state = s;
    return ACCEL_OK;
}

static accel_status describe_side(coral_model *model, const accel_model_loader *loader,
                                  bool is_input)
{
    const accel_host *host = model->host;
    state *s = model->state;
    const coral_tflite *tflite = &s->tflite;
    side *out = is_input ? &s->inputs : &s->outputs;
    out->count = is_input ? tflite->InterpreterGetInputTensorCount(s->interpreter)
                          : tflite->InterpreterGetOutputTensorCount(s->interpreter);
    out->bytes = host->alloc(host, (size_t)out->count + 1, sizeof *out->bytes);
    tflite_ints *dims = host->alloc(host, ACCEL_MAX_RANK + 1, sizeof(int32_t));
    if (!out->bytes || !dims)
        return accel_fail_memory(host);
    for (int32_t i = 0; i < out->count; i++) {
        const void *tensor = is_input ? tflite->InterpreterGetInputTensor(s->interpreter, i)
                                      : tflite->InterpreterGetOutputTensor(s->interpreter, i);
        if (!tensor)
            return host->fail(host, ACCEL_ERROR_BAD_FORMAT,
                              "one of its inputs or outputs is no tensor");
        dims->size = tflite->TensorNumDims(tensor);
        for (int32_t n = 0; n < dims->size && n < ACCEL_MAX_RANK; n++)
            dims->data[n] = tflite->TensorDim(tensor, n);
        coral_describe(loader, is_input,
                       &(tflite_tensor){.type = tflite->TensorType(tensor),
                                        .dims = dims,
                                        .params = tflite->TensorQuantizationParams(tensor),
                                        .name = tflite->TensorName(tensor)});
        out->bytes[i] = tflite->TensorByteSize(tensor);
    }
    return ACCEL_OK;
}

static accel_status start(coral_model *model, const accel_model_loader *loader)
{
    state *s = model->state;
    const coral_tflite *tflite = &s->tflite;
    void *options = tflite->InterpreterOptionsCreate();
    if (!options)
        return accel_fail_memory(model->host);
    tflite->InterpreterOptionsSetErrorReporter(options, coral_note_report, model);
    tflite->InterpreterOptionsAddDelegate(options, model->delegate);
    s->interpreter = tflite->InterpreterCreate(s->file, options);
    tflite->InterpreterOptionsDelete(options);
    if (!s->interpreter || tflite->InterpreterAllocateTensors(s->interpreter) != TFLITE_OK) {
        bool lacks_operator = strstr(model->report, "unresolved custom op") ||
                              strstr(model->report, "Didn't find op");
        return coral_fail_with_report(
            model, lacks_operator ? ACCEL_ERROR_UNSUPPORTED : ACCEL_ERROR_BAD_FORMAT,
            "TensorFlow Lite could not prepare it");
    }
    accel_status status = describe_side(model, loader, true);
    return status == ACCEL_OK ? describe_side(model, loader, false) : status;
}

/* The report ends "Node number 1 (GATHER) failed to invoke", which tells whether it was one of the
 * operators that are left to the CPU. Those fail on a frame's values, and the device is fine.
 * The device's own node is called "EdgeTpuDelegateForCustomOp" or just "DELEGATE". */
static bool failed_on_cpu(const char *report)
{
    return strstr(report, "Node number") && !strcasestr(report, "delegate");
}

static accel_status run(coral_model *model, const accel_model_frame *frame)
{
    const state *s = model->state;
    const coral_tflite *tflite = &s->tflite;
    bool fits = true;
    if (tflite->InterpreterResetVariableTensors)
        tflite->InterpreterResetVariableTensors(s->interpreter);
    for (int32_t i = 0; i < s->inputs.count; i++)
        fits &= tflite->TensorCopyFromBuffer(tflite->InterpreterGetInputTensor(s->interpreter, i),
                                             frame->inputs[i], s->inputs.bytes[i]) == TFLITE_OK;
    if (fits && tflite->InterpreterInvoke(s->interpreter) != TFLITE_OK)
        return coral_fail_with_report(
            model, failed_on_cpu(model->report) ? ACCEL_ERROR_INVALID_ARGUMENT : ACCEL_ERROR_DEVICE,
            "TensorFlow Lite could not run it");
    for (int32_t i = 0; fits && i < s->outputs.count; i++)
        fits = tflite->TensorCopyToBuffer(tflite->InterpreterGetOutputTensor(s->interpreter, i),
                                          frame->outputs[i], s->outputs.bytes[i]) == TFLITE_OK;
    return fits ? ACCEL_OK
                : model->host->fail(model->host, ACCEL_ERROR_UNSUPPORTED,
                                    "one of its tensors changed size with this frame");
}

static void release(coral_model *model)
{
    const state *s = model->state;
    if (s->interpreter)
        s->tflite.InterpreterDelete(s->interpreter);
    s->tflite.ModelDelete(s->file);
}

const coral_interpreter coral_tflite_interpreter = {read_model, start, run, release};
