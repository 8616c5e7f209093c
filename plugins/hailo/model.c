/* The model table. */
#include "backend.h"
#include "hef.h"
#include "module.h"
#include "streams.h"

#include <accel/plugin/model.h>
#include <locale.h>
#include <stdlib.h>

enum {
    DEFAULT_DEPTH = 4,
    MAX_DEPTH = 32,
};

enum {
    SETTING_DEPTH,
    SETTING_SCORE,
    SETTING_IOU,
};

static const char *const settings[] = {"depth", "score_threshold", "iou_threshold", NULL};

typedef struct loaded_model {
    hailo_library library;
    uint32_t depth;
    float thresholds[SETTING_IOU + 1]; /* by setting, for those that were given */
    hailo_network network;
    hailo_side inputs;
    hailo_side outputs;
} loaded_model;

static bool recognize(const accel_model_file *file)
{
    return hailo_hef_recognize(file->data, file->bytes);
}

/* chip is NULL for an 8 or 8L that has not been asked, on which all that fits an 8 may yet run.
 * release is HailoRT's, or 0. */
static accel_status check_for(const accel_host *host, const char *chip, uint32_t release,
                              const accel_model_file *file)
{
    hailo_hef hef;
    if (!hailo_hef_read_header(file->data, file->bytes, &hef) ||
        !hailo_hef_read_description(file->data + hef.header_bytes, &hef))
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "%s", hef.problem);
    if (!hef.arch || !hailo_hef_runs_on(hef.arch, chip ? chip : "hailo8"))
        return host->fail(
            host, ACCEL_ERROR_INCOMPATIBLE,
            "it was compiled for %s, and the chip is %s; compile it with --hw-arch %s",
            hef.arch ? hef.arch : "an unknown chip", chip ? chip : "hailo8 or hailo8l",
            chip ? chip : "hailo8l");
    if (hailo_hef_is_refused(hef.needs, release)) {
        const char *remedy;
        const char *clause = hailo_hef_explain(host, hef.needs, release, &remedy);
        return host->fail(host, ACCEL_ERROR_INCOMPATIBLE, "it %s. %s", clause, remedy);
    }
    if (hef.group_count > 1)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "it has %zu network groups; compile each into a file of its own",
                          hef.group_count);
    return ACCEL_OK;
}

static accel_status check(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file)
{
    const char *why = host->property(info, HAILO_NO_MODELS);
    return why ? host->fail(host, ACCEL_ERROR_UNSUPPORTED, "%s", why)
               : check_for(host, info->arch, accel_parse_release(info->runtime_version), file);
}

/* The same in every locale. */
static bool parse_fraction(const char *text, float *out_value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end = NULL;
    *out_value = strtof_l(text, &end, plain);
    freelocale(plain);
    return end != text && !*end && *out_value >= 0 && *out_value <= 1;
}

static accel_status read_settings(const accel_host *host, const char *const *values,
                                  loaded_model *model)
{
    const char *text = values[SETTING_DEPTH];
    int64_t depth = text ? host->parse_number(text, 10) : DEFAULT_DEPTH;
    if (depth < 1 || depth > MAX_DEPTH)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "hailo.depth is \"%s\", and must be from 1 to %d", text, MAX_DEPTH);
    model->depth = (uint32_t)depth;
    for (int i = SETTING_SCORE; i <= SETTING_IOU; i++)
        if (values[i] && !parse_fraction(values[i], &model->thresholds[i]))
            return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                              "hailo.%s is \"%s\", and must be from 0 to 1", settings[i],
                              values[i]);
    return ACCEL_OK;
}

/* All that can be refused without claiming the module. */
static accel_status prepare(const accel_host *host, const accel_model_loader *loader,
                            loaded_model *model)
{
    hailo_library *library = &model->library;
    const accel_model_file *file = loader->file;
    const char *error = hailo_load_library(host, loader->info, library);
    if (error)
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s", error);
    hailo_identity identity = {0};
    accel_status status =
        hailo_check(library, "hailo_identify", hailo_ask(library, loader->info, &identity, NULL));
    if (status == ACCEL_OK)
        status = check_for(host, hailo_arch_of(&identity),
                           HAILO_RELEASE(library->release.major, library->release.minor), file);
    if (status == ACCEL_OK)
        status = hailo_network_read(library, file->data, file->bytes, &model->network);
    if (status == ACCEL_OK)
        status = hailo_describe_streams(library, model->network.file->hef, &model->inputs,
                                        &model->outputs);
    return status;
}

static accel_status set_threshold(const loaded_model *model, int setting)
{
    const hailo_library *library = &model->library;
    hailo_status (*set)(void *, float) = setting == SETTING_SCORE
                                             ? library->vstream_set_nms_score_threshold
                                             : library->vstream_set_nms_iou_threshold;
    bool is_set = false;
    for (size_t i = 0; i < model->outputs.count; i++)
        if (model->outputs.at[i].boxes)
            is_set |= set(model->outputs.at[i].handle, model->thresholds[setting]) == HAILO_SUCCESS;
    return is_set ? ACCEL_OK
                  : library->host->fail(library->host, ACCEL_ERROR_INVALID_ARGUMENT,
                                        "it has no detection list for which HailoRT takes hailo.%s",
                                        settings[setting]);
}

static void unload(void *loaded)
{
    loaded_model *model = loaded;
    hailo_close_streams(&model->inputs);
    hailo_close_streams(&model->outputs);
    hailo_network_release(&model->library, &model->network);
}

static accel_status load(const accel_host *host, const accel_model_loader *loader, void **out_model)
{
    loaded_model *model = host->alloc(host, 1, sizeof *model);
    if (!model)
        return accel_fail_memory(host);
    accel_status status = read_settings(host, loader->settings, model);
    if (status == ACCEL_OK)
        status = prepare(host, loader, model);
    if (status == ACCEL_OK)
        status = hailo_network_configure(&model->library, loader->info, &model->network);
    hailo_side *sides[] = {&model->inputs, &model->outputs};
    for (size_t i = 0; status == ACCEL_OK && i < ACCEL_LENGTH_OF(sides); i++)
        status = hailo_open_streams(&model->library, model->network.group, loader->frame_timeout_ms,
                                    model->depth, sides[i]);
    for (int i = SETTING_SCORE; status == ACCEL_OK && i <= SETTING_IOU; i++)
        status = loader->settings[i] ? set_threshold(model, i) : ACCEL_OK;
    if (status != ACCEL_OK) {
        unload(model);
        return status;
    }
    for (size_t i = 0; i < model->inputs.count; i++)
        loader->add_input(loader, &model->inputs.at[i].tensor);
    for (size_t i = 0; i < model->outputs.count; i++)
        loader->add_output(loader, &model->outputs.at[i].tensor);
    loader->set_depth(loader, model->depth);
    *out_model = model;
    return ACCEL_OK;
}

/* Any failure loses the module: frames carry no tag, and its streams are no longer in step. */
static accel_status lose(const loaded_model *model, const char *verb, const hailo_stream *stream,
                         hailo_status result)
{
    const accel_host *host = model->library.host;
    return host->fail(host, result == HAILO_TIMEOUT ? ACCEL_ERROR_TIMEOUT : ACCEL_ERROR_DEVICE,
                      "%s \"%s\" failed with %s", verb, stream->tensor.name,
                      hailo_status_name(&model->library, result));
}

static accel_status send_frame(void *loaded, const accel_model_frame *frame)
{
    const loaded_model *model = loaded;
    for (size_t i = 0; i < model->inputs.count; i++) {
        const hailo_stream *stream = &model->inputs.at[i];
        hailo_status result = model->library.vstream_write_raw_buffer(
            stream->handle, frame->inputs[i], stream->bytes);
        if (result != HAILO_SUCCESS)
            return lose(model, "writing", stream, result);
    }
    return ACCEL_OK;
}

static accel_status collect_frame(void *loaded, const accel_model_frame *frame)
{
    const loaded_model *model = loaded;
    const accel_host *host = model->library.host;
    for (size_t i = 0; i < model->outputs.count; i++) {
        const hailo_stream *stream = &model->outputs.at[i];
        void *buffer = stream->boxes ? stream->boxes : frame->outputs[i];
        hailo_status result =
            model->library.vstream_read_raw_buffer(stream->handle, buffer, stream->bytes);
        if (result != HAILO_SUCCESS)
            return lose(model, "reading", stream, result);
        if (stream->boxes &&
            !hailo_unpack_detections(stream, frame->outputs[i], &frame->output_counts[i]))
            return host->fail(host, ACCEL_ERROR_DEVICE, "\"%s\" has more boxes than fit in it",
                              stream->tensor.name);
    }
    return ACCEL_OK;
}

static void interrupt(void *loaded)
{
    const loaded_model *model = loaded;
    model->library.shutdown_network_group(model->network.group);
}

const accel_model_table hailo_model_table = {
    .struct_size = sizeof hailo_model_table,
    .format = "Hailo HEF",
    .extension = ".hef",
    .settings = settings,
    .recognize = recognize,
    .check = check,
    .load = load,
    .unload = unload,
    .send = send_frame,
    .collect = collect_frame,
    .interrupt = interrupt,
};
