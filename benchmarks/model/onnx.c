/* Runs a model of one output in turn through ONNX Runtime, a single call and a stream, each with
 * one thread, and prints the median seconds a call of the three: by the clock, then in CPU time.
 * With "values", the output is the runtime's to allocate, and the open sizes change in every call.
 *
 * Usage: onnx MODEL frames|values ROUNDS CALLS_A_ROUND */
#include "common.h"

#if __has_include(<onnxruntime_c_api.h>)
#include <onnxruntime_c_api.h>
#include <stdbool.h>
#include <string.h>

enum {
    DIRECT,
    RUN,
    STREAM,
    WAYS,
    MAX_ROUNDS = 1000,
    MAX_INPUTS = 4,
    LENGTHS = 3,
};

static const OrtApi *ort;
static OrtSession *session;
static const char *input_names[MAX_INPUTS];
static const char *output_name;
static OrtValue *direct_inputs[LENGTHS][MAX_INPUTS];
static OrtValue *direct_output;

static accel_model *model;
static accel_stream *stream;
static size_t input_count;
static accel_value values[LENGTHS][MAX_INPUTS];
static accel_value result;
static accel_input input;
static accel_output output;

static void ort_must(OrtStatus *status)
{
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

/* Pixels if it is float32, and otherwise tokens of int64. */
static accel_value make_value(const accel_tensor *tensor, int64_t length)
{
    accel_value value = {.type = tensor->type, .rank = tensor->rank};
    size_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++) {
        value.shape[i] = tensor->shape[i] < 0 ? length : tensor->shape[i];
        count *= (size_t)value.shape[i];
    }
    value.bytes = count * accel_type_bytes(tensor->type);
    void *data = malloc(value.bytes + 1);
    for (size_t i = 0; i < count; i++) {
        if (tensor->type == ACCEL_TYPE_FLOAT32)
            ((float *)data)[i] = (float)(i % 251) / 251;
        else
            ((int64_t *)data)[i] = 1;
    }
    value.data = data;
    return value;
}

static OrtValue *wrap(const accel_value *value)
{
    static OrtMemoryInfo *memory;
    OrtValue *wrapped = NULL;
    if (!memory)
        ort_must(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    ort_must(ort->CreateTensorWithDataAsOrtValue(
        memory, (void *)value->data, value->bytes, value->shape, value->rank,
        value->type == ACCEL_TYPE_FLOAT32 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT
                                          : ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64,
        &wrapped));
    return wrapped;
}

/* All that can be is wrapped beforehand, which is the runtime's fastest way. */
static void set_up(const char *path, bool by_frames)
{
    OrtEnv *environment = NULL;
    OrtSessionOptions *options = NULL;
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    ort_must(ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "direct", &environment));
    ort_must(ort->CreateSessionOptions(&options));
    ort_must(ort->SetIntraOpNumThreads(options, 1));
    ort_must(ort->CreateSession(environment, path, options, &session));
    output_name = accel_model_output(model, 0)->name;
    input_count = accel_model_input_count(model);
    for (size_t i = 0; i < input_count && i < MAX_INPUTS; i++) {
        const accel_tensor *tensor = accel_model_input(model, i);
        input_names[i] = tensor->name;
        for (int n = 0; n < LENGTHS; n++) {
            values[n][i] = n && tensor->count ? values[0][i] : make_value(tensor, 16 << n);
            direct_inputs[n][i] = wrap(&values[n][i]);
        }
    }
    if (!by_frames)
        return;
    accel_value buffer = make_value(accel_model_output(model, 0), 0);
    direct_output = wrap(&buffer);
    input = (accel_input){.data = values[0][0].data, .bytes = values[0][0].bytes};
    output = (accel_output){.data = malloc(buffer.bytes), .bytes = buffer.bytes};
}

static void run_directly(int n)
{
    ort_must(ort->Run(session, NULL, input_names, (const OrtValue *const *)direct_inputs[n],
                      input_count, &output_name, 1, &direct_output));
}

static void run_frames(int way, long calls)
{
    for (long i = 0; way == DIRECT && i < calls; i++)
        run_directly(0);
    for (long i = 0; way == RUN && i < calls; i++)
        must(accel_model_run(model, &input, 1, &output, 1, ACCEL_FOREVER));
    for (long i = 0; way == STREAM && i < calls; i++) {
        if (accel_stream_pending(stream) == accel_stream_capacity(stream))
            must(accel_stream_receive(stream, &output, 1, ACCEL_FOREVER, NULL));
        must(accel_stream_submit(stream, &input, 1, 0, ACCEL_FOREVER));
    }
    while (accel_stream_pending(stream))
        must(accel_stream_receive(stream, &output, 1, ACCEL_FOREVER, NULL));
}

/* Whoever lets the runtime allocate an output must then ask for its shape and its data. */
static void *read_directly(void)
{
    ONNXTensorElementDataType type;
    const int64_t *shape = NULL;
    size_t rank = 0;
    void *data = NULL;
    ort_must(ort->GetTensorElementTypeAndShapeDataReference(direct_output, &type, &shape, &rank));
    ort_must(ort->GetTensorMutableData(direct_output, &data));
    return data;
}

static void receive_value(void)
{
    accel_value_release(&result, 1);
    must(accel_stream_receive_values(stream, &result, 1, ACCEL_FOREVER, NULL));
}

static void run_values(int way, long calls)
{
    for (long i = 0; way == DIRECT && i < calls; i++) {
        ort->ReleaseValue(direct_output);
        direct_output = NULL;
        run_directly((int)(i % LENGTHS));
        read_directly();
    }
    for (long i = 0; way == RUN && i < calls; i++) {
        accel_value_release(&result, 1);
        must(accel_model_run_values(model, values[i % LENGTHS], input_count, &result, 1,
                                    ACCEL_FOREVER));
    }
    for (long i = 0; way == STREAM && i < calls; i++) {
        if (accel_stream_pending(stream) == accel_stream_capacity(stream))
            receive_value();
        must(
            accel_stream_submit_values(stream, values[i % LENGTHS], input_count, 0, ACCEL_FOREVER));
    }
    while (accel_stream_pending(stream))
        receive_value();
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values_of_rounds, long count)
{
    qsort(values_of_rounds, (size_t)count, sizeof(double), compare);
    return values_of_rounds[count / 2];
}

int main(int argc, char **argv)
{
    long rounds = argc == 5 ? strtol(argv[3], NULL, 10) : 0;
    if (rounds < 1 || rounds > MAX_ROUNDS)
        return 2;
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    options.settings = (const char *[]){"onnxruntime.threads=1", NULL};
    must(accel_model_load(accel_selection_devices(acquire_all("cpu")), 1, argv[1], &options,
                          &model));
    must(accel_stream_create(model, NULL, &stream));
    bool by_frames = strcmp(argv[2], "frames") == 0;
    set_up(argv[1], by_frames);

    static double times[2 * WAYS][MAX_ROUNDS];
    long calls = strtol(argv[4], NULL, 10);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0, way = round % WAYS; i < WAYS; i++, way = (way + 1) % WAYS) {
            double clock = seconds_on(CLOCK_MONOTONIC);
            double cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
            (by_frames ? run_frames : run_values)(way, calls);
            times[way][round] = seconds_on(CLOCK_MONOTONIC) - clock;
            times[WAYS + way][round] = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu;
        }
    }
    /* A processor's speed drifts, so each way is set against the direct run of its own round. */
    for (int first = 0; first < 2 * WAYS; first += WAYS) {
        double *direct = times[first + DIRECT];
        for (int i = first + 1; i < first + WAYS; i++)
            for (int round = 0; round < rounds; round++)
                times[i][round] /= direct[round];
        double usual = median(direct, rounds) / (double)calls;
        for (int i = first; i < first + WAYS; i++)
            printf("%.12f\n", i == first ? usual : usual * median(times[i], rounds));
    }
    const void *expected = read_directly();
    return by_frames ? memcmp(expected, output.data, output.bytes) != 0
                     : memcmp(expected, result.data, result.bytes) != 0;
}
#endif
