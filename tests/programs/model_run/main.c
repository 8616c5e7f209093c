/* Acquires devices, then loads each model in turn and runs frames through it, printing all that
 * happens as lines of tab-separated words. tests/support/models.py drives it and has the options.
 */
#include <accel/accel.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_TENSORS = 32,
    WAIT_MS = 50000,
};

static char **words;

/* The value of the word "key=value". */
static const char *option(const char *key, const char *fallback)
{
    size_t length = strlen(key);
    for (char **word = words; *word; word++)
        if (strncmp(*word, key, length) == 0 && (*word)[length] == '=')
            return *word + length + 1;
    return fallback;
}

static int32_t number(const char *key, int32_t fallback)
{
    return option(key, NULL) ? (int32_t)strtol(option(key, ""), NULL, 10) : fallback;
}

static bool report(const char *step, accel_status status)
{
    char message[8192];
    if (status != ACCEL_OK)
        printf("error\t%s\t%s\t%s\n", step, accel_status_name(status),
               accel_escape_text(accel_last_error(), message, sizeof message));
    return status == ACCEL_OK;
}

static char *read_file(const char *path, size_t *out_bytes)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0)
        abort();
    *out_bytes = (size_t)ftell(file);
    char *data = malloc(*out_bytes + 1);
    if (!data || fseek(file, 0, SEEK_SET) != 0 || fread(data, 1, *out_bytes, file) != *out_bytes)
        abort();
    fclose(file);
    return data;
}

static void print_tensor(const char *side, const accel_tensor *t)
{
    printf("%s\t%s\t%s\t%s\t%.9g\t%d\t%d\t%s\t%u", side, t->name, accel_type_name(t->type),
           accel_layout_name(t->layout), t->scale, t->zero_point, t->class_count,
           t->packing ? t->packing : "", t->flags);
    for (size_t i = 0; i < t->rank; i++)
        printf("\t%" PRId64, t->shape[i]);
    putchar('\n');
}

typedef struct session {
    accel_model *model;
    accel_input inputs[MAX_TENSORS];
    accel_output outputs[MAX_TENSORS];
    size_t input_count;
    size_t output_count;
    FILE *frames;
} session;

/* Each input in the file is its length, as a size_t, and its bytes. */
static bool read_frame(session *s)
{
    for (accel_input *input = s->inputs; input < s->inputs + s->input_count; input++) {
        if (fread(&input->bytes, sizeof input->bytes, 1, s->frames) != 1)
            return false;
        free((void *)input->data);
        input->data = malloc(input->bytes + 1);
        if (fread((void *)input->data, 1, input->bytes, s->frames) != input->bytes)
            abort();
    }
    return true;
}

static void print_frame(const session *s, accel_status status, uint64_t tag, int32_t device)
{
    report("frame", status);
    printf("frame\t%" PRIu64 "\t%d", tag, device);
    for (size_t i = 0; status == ACCEL_OK && i < s->output_count; i++) {
        const accel_output *output = &s->outputs[i];
        printf("\t%s:", accel_type_name(output->type));
        for (size_t j = 0; j < output->count * accel_type_bytes(output->type); j++)
            printf("%02x", ((const uint8_t *)output->data)[j]);
    }
    putchar('\n');
}

static void receive(session *s, accel_stream *stream)
{
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    accel_status status =
        accel_stream_receive(stream, s->outputs, s->output_count, WAIT_MS, &result);
    print_frame(s, status, result.tag, result.device_position);
    if (status != ACCEL_OK && status != ACCEL_ERROR_DEVICE)
        exit(1);
}

static void stream_frames(session *s)
{
    accel_stream_options options = ACCEL_STREAM_OPTIONS_INIT;
    options.capacity = (uint32_t)number("capacity", 0);
    accel_stream *stream = NULL;
    if (!report("stream", accel_stream_create(s->model, &options, &stream)))
        return;
    for (uint64_t tag = 0; read_frame(s); tag++) {
        if (accel_stream_pending(stream) == accel_stream_capacity(stream))
            receive(s, stream);
        report("submit", accel_stream_submit(stream, s->inputs, s->input_count, tag, WAIT_MS));
    }
    while (accel_stream_pending(stream))
        receive(s, stream);
    accel_stream_release(stream);
}

static void run_frames(session *s)
{
    for (uint64_t tag = 0; read_frame(s); tag++)
        print_frame(s,
                    accel_model_run(s->model, s->inputs, s->input_count, s->outputs,
                                    s->output_count, WAIT_MS),
                    tag, ACCEL_UNKNOWN);
}

static void use(accel_model *model)
{
    session s = {.model = model,
                 .input_count = accel_model_input_count(model),
                 .output_count = accel_model_output_count(model),
                 .frames = fopen(option("frames", "/dev/null"), "rb")};
    if (!s.frames || s.input_count > MAX_TENSORS || s.output_count > MAX_TENSORS)
        abort();
    for (size_t i = 0; i < s.input_count; i++) {
        const accel_tensor *tensor = accel_model_input(model, i);
        print_tensor("input", tensor);
        accel_type type = number("input_type", ACCEL_TYPE_FLOAT32);
        s.inputs[i].type = type < 0 ? tensor->type : type;
        s.inputs[i].layout = number("input_layout", 0);
    }
    for (size_t i = 0; i < s.output_count; i++) {
        const accel_tensor *tensor = accel_model_output(model, i);
        print_tensor("output", tensor);
        bool own = number("raw", 0) || tensor->type == ACCEL_TYPE_DETECTION;
        accel_type type = own ? tensor->type : ACCEL_TYPE_FLOAT32;
        size_t bytes = tensor->count * accel_type_bytes(type);
        s.outputs[i] = (accel_output){malloc(bytes), bytes, type,
                                      tensor->layout ? number("output_layout", 0) : 0, 0};
    }
    (number("single", 0) ? run_frames : stream_frames)(&s);
    while (number("await_loss", 0) && !accel_model_device_failure(model, 0))
        usleep(1000);
    for (size_t i = 0; i < accel_model_device_count(model); i++) {
        const char *failure = accel_model_device_failure(model, i);
        printf("device\t%s\t%" PRIu64 "\t%s\n",
               accel_device_get_info(accel_model_device(model, i))->id,
               accel_model_device_frame_count(model, i), failure ? failure : "");
    }
    for (size_t i = 0; i < MAX_TENSORS; i++) {
        free((void *)s.inputs[i].data);
        free(s.outputs[i].data);
    }
    fclose(s.frames);
}

static accel_model *load(const accel_selection *set, const char *path)
{
    const char *settings[MAX_TENSORS] = {0};
    size_t setting_count = 0;
    for (char **word = words; *word && setting_count + 1 < MAX_TENSORS; word++)
        if (strncmp(*word, "set=", 4) == 0)
            settings[setting_count++] = *word + 4;
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    options.settings = settings;
    options.frame_timeout_ms = (uint32_t)number("frame_timeout_ms", 0);
    char *mean = (char *)option("mean", "");
    char *std = (char *)option("std", "");
    for (size_t i = 0; i < 4; i++) {
        options.pixel_mean[i] = strtof(mean, &mean);
        options.pixel_std[i] = strtof(std, &std);
    }
    accel_device *const *devices = accel_selection_devices(set);
    size_t count = accel_selection_count(set);
    accel_model *model = NULL;
    size_t bytes = 0;
    char *data = number("memory", 0) ? read_file(path, &bytes) : NULL;
    puts("model");
    report("load", data ? accel_model_load_memory(devices, count, data, bytes, &options, &model)
                        : accel_model_load(devices, count, path, &options, &model));
    free(data);
    return model;
}

int main(int argc, char **argv)
{
    words = argv + (argc > 0);
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.flags = number("ignore_daemon", 0) ? ACCEL_CONTEXT_IGNORE_DAEMON : 0;
    accel_context *context = NULL;
    accel_selection *set = NULL;
    accel_acquire_options how = {.struct_size = sizeof how, .wait_ms = number("wait_ms", 0)};
    if (report("context", accel_context_create(&options, &context)))
        report("acquire", accel_acquire_set(context, option("select", "npu"),
                                            number("count", ACCEL_COUNT_ALL), &how, &set));
    accel_model *kept[MAX_TENSORS];
    size_t kept_count = 0;
    for (char **word = words; set && *word; word++) {
        accel_model *model = strncmp(*word, "model=", 6) == 0 ? load(set, *word + 6) : NULL;
        if (model)
            use(model);
        if (number("keep", 0) && kept_count < MAX_TENSORS)
            kept[kept_count++] = model;
        else
            accel_model_release(model);
    }
    fflush(stdout);
    /* NOLINTNEXTLINE(cert-env33-c): the test's own command */
    int status = option("then", NULL) ? system(option("then", "")) : 0;
    accel_selection_release(set);
    accel_context_release(context);
    while (kept_count)
        accel_model_release(kept[--kept_count]);
    return status != 0;
}
