/* Loading a model and running its frames. The runtime reads and writes the host's buffers in place,
 * except for an output whose size varies or that is itself an input. */
#include "backend.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_THREADS = 1024
};

/* The CPU is never lost: an error fails only its frame. */
static accel_status check(const ort_model *model, OrtStatus *result)
{
    return ort_check(model->host, model->ort, result, ACCEL_ERROR_INVALID_ARGUMENT);
}

static void drop_value(const ort_model *model, ort_ports *ports, size_t at)
{
    if (ports->values[at])
        model->ort->ReleaseValue(ports->values[at]);
    ports->values[at] = NULL;
    ports->items[at].wrapped = NULL;
}

void ort_drop_values(const ort_model *model, ort_ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        drop_value(model, ports, i);
}

/* A value is kept from frame to frame for as long as its buffer stays the same. */
static accel_status wrap(const ort_model *model, ort_ports *ports, size_t at, const void *buffer)
{
    ort_port *port = &ports->items[at];
    if (port->wrapped == buffer)
        return ACCEL_OK;
    drop_value(model, ports, at);
    OrtStatus *result = model->ort->CreateTensorWithDataAsOrtValue(
        model->ort->memory, (void *)buffer, port->tensor.bytes, port->tensor.shape,
        port->tensor.rank, port->onnx_type, &ports->values[at]);
    port->wrapped = result ? NULL : buffer;
    return check(model, result);
}

accel_status ort_run_values(ort_model *model, const void *const *inputs)
{
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < model->inputs.count; i++)
        status = wrap(model, &model->inputs, i, inputs[i]);
    if (status != ACCEL_OK)
        return status;
    return check(model, model->ort->Run(model->session, NULL, model->inputs.names,
                                        (const OrtValue *const *)model->inputs.values,
                                        model->inputs.count, model->outputs.names,
                                        model->outputs.count, model->outputs.values));
}

/* Copies an output that the runtime put in memory of its own. */
static accel_status copy_out(const ort_model *model, size_t at, const accel_model_frame *frame)
{
    const ort_port *port = &model->outputs.items[at];
    accel_tensor actual = {.name = port->tensor.name};
    void *data = NULL;
    accel_status status = ort_read_shape(model, model->outputs.values[at], &actual);
    if (status == ACCEL_OK)
        status = check(model, model->ort->GetTensorMutableData(model->outputs.values[at], &data));
    if (status != ACCEL_OK)
        return status;
    size_t count = ort_element_count(&actual);
    if (count > port->tensor.count)
        return model->host->fail(model->host, ACCEL_ERROR_UNSUPPORTED,
                                 "the output \"%s\" has %zu elements, and room for %zu; raise the "
                                 "setting onnxruntime.max_length",
                                 actual.name, count, port->tensor.count);
    if (count)
        memcpy(frame->outputs[at], data, count * port->element_bytes);
    frame->output_counts[at] = count;
    return ACCEL_OK;
}

static accel_status run(void *loaded, const accel_model_frame *frame)
{
    ort_model *model = loaded;
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < model->outputs.count; i++)
        if (!model->outputs.items[i].copied)
            status = wrap(model, &model->outputs, i, frame->outputs[i]);
    if (status == ACCEL_OK)
        status = ort_run_values(model, frame->inputs);
    for (size_t i = 0; i < model->outputs.count; i++) {
        if (!model->outputs.items[i].copied)
            continue;
        if (status == ACCEL_OK)
            status = copy_out(model, i, frame);
        drop_value(model, &model->outputs, i);
    }
    return status;
}

accel_status ort_read_number(const accel_host *host, const accel_model_loader *loader, int setting,
                             int64_t limit, int64_t *value)
{
    const char *text = loader->settings[setting];
    if (!text)
        return ACCEL_OK;
    *value = host->parse_number(text, 10);
    if (*value >= 1 && *value <= limit)
        return ACCEL_OK;
    return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                      "onnxruntime.%s is \"%.32s\", but must be a number from 1 to %" PRId64,
                      ort_model_table.settings[setting], text, limit);
}

static OrtStatus *create_session(ort_model *model, const accel_model_file *file, int threads)
{
    const ort_runtime *ort = model->ort;
    OrtSessionOptions *options = NULL;
    OrtStatus *result = ort->CreateSessionOptions(&options);
    if (result)
        return result;
    result = ort->SetIntraOpNumThreads(options, threads);
    /* Only by its path can the runtime find weights that are kept in files beside the model. */
    if (!result && file->path)
        result = ort->CreateSession(ort->environment, file->path, options, &model->session);
    else if (!result)
        result = ort->CreateSessionFromArray(ort->environment, file->data, file->bytes, options,
                                             &model->session);
    ort->ReleaseSessionOptions(options);
    return result;
}

static void unload(void *loaded)
{
    ort_model *model = loaded;
    ort_drop_values(model, &model->inputs);
    ort_drop_values(model, &model->outputs);
    if (model->session)
        model->ort->ReleaseSession(model->session);
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    ort_model *model = host->alloc(host, 1, sizeof *model);
    if (!model)
        return accel_fail_memory(host);
    *model = (ort_model){.host = host, .ort = loader->device};
    int64_t threads = 0; /* the runtime's choice */
    accel_status status = ort_read_number(host, loader, SETTING_THREADS, MAX_THREADS, &threads);
    if (status == ACCEL_OK)
        status = ort_check(host, model->ort, create_session(model, loader->file, (int)threads),
                           ACCEL_ERROR_BAD_FORMAT);
    if (status == ACCEL_OK)
        status = ort_describe(model, loader);
    if (status == ACCEL_OK)
        *out_model = model;
    else
        unload(model);
    return status;
}

const accel_model_table ort_model_table = {
    .struct_size = sizeof(accel_model_table),
    .format = "ONNX",
    .extension = ".onnx",
    .settings = (const char *const[]){"threads", "shape", "layout", "max_length", NULL},
    .recognize = ort_recognize,
    .check = ort_check_file,
    .load = load,
    .unload = unload,
    .run = run,
};
