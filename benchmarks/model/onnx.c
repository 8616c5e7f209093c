/* Runs a model of one float input and output in turn through ONNX Runtime, accel_model_run and a
 * stream, each with one thread, and prints the median seconds a frame of the three: by the clock,
 * then in CPU time.
 *
 * Usage: onnx MODEL ROUNDS FRAMES_A_ROUND */
#include "common.h"

#if __has_include(<onnxruntime_c_api.h>)
#include <onnxruntime_c_api.h>
#include <string.h>

enum {
    DIRECT,
    RUN,
    STREAM,
    WAYS,
    MAX_ROUNDS = 1000,
};

static const OrtApi *ort;
static OrtSession *session;
static OrtValue *values[2];
static const char *names[2];
static accel_model *model;
static accel_stream *stream;
static accel_input input;
static accel_output output;

static void ort_must(OrtStatus *status)
{
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

/* Returns the output's buffer. It is bound beforehand, which is the runtime's fastest way. */
static void *set_up_direct(const char *path)
{
    OrtEnv *environment = NULL;
    OrtSessionOptions *options = NULL;
    OrtMemoryInfo *memory = NULL;
    void *buffers[] = {(void *)input.data, malloc(output.bytes)};
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    ort_must(ort->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "direct", &environment));
    ort_must(ort->CreateSessionOptions(&options));
    ort_must(ort->SetIntraOpNumThreads(options, 1));
    ort_must(ort->CreateSession(environment, path, options, &session));
    ort_must(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    for (size_t i = 0; i < 2; i++) {
        const accel_tensor *t = (i ? accel_model_output : accel_model_input)(model, 0);
        names[i] = t->name;
        ort_must(ort->CreateTensorWithDataAsOrtValue(memory, buffers[i], t->bytes, t->shape,
                                                     t->rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                                     &values[i]));
    }
    return buffers[1];
}

static void run_frames(int way, long frames)
{
    for (long i = 0; i < frames; i++) {
        if (way == DIRECT)
            ort_must(ort->Run(session, NULL, names, (const OrtValue *const *)values, 1, names + 1,
                              1, values + 1));
        if (way == RUN)
            must(accel_model_run(model, &input, 1, &output, 1, ACCEL_FOREVER));
        if (accel_stream_pending(stream) == accel_stream_capacity(stream))
            must(accel_stream_receive(stream, &output, 1, ACCEL_FOREVER, NULL));
        if (way == STREAM)
            must(accel_stream_submit(stream, &input, 1, 0, ACCEL_FOREVER));
    }
    while (accel_stream_pending(stream))
        must(accel_stream_receive(stream, &output, 1, ACCEL_FOREVER, NULL));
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
    long rounds = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (rounds < 1 || rounds > MAX_ROUNDS)
        return 2;
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    options.settings = (const char *[]){"onnxruntime.threads=1", NULL};
    must(accel_model_load(accel_selection_devices(acquire_all("cpu")), 1, argv[1], &options,
                          &model));
    must(accel_stream_create(model, NULL, &stream));
    input.bytes = accel_model_input(model, 0)->bytes;
    float *pixels = malloc(input.bytes);
    for (size_t i = 0; i < input.bytes / sizeof *pixels; i++)
        pixels[i] = (float)(i % 251) / 251;
    input.data = pixels;
    output.bytes = accel_model_output(model, 0)->bytes;
    output.data = malloc(output.bytes);
    const void *direct_output = set_up_direct(argv[1]);

    static double times[2 * WAYS][MAX_ROUNDS];
    long frames = strtol(argv[3], NULL, 10);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0, way = round % WAYS; i < WAYS; i++, way = (way + 1) % WAYS) {
            double clock = seconds_on(CLOCK_MONOTONIC);
            double cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
            run_frames(way, frames);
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
        double usual = median(direct, rounds) / (double)frames;
        for (int i = first; i < first + WAYS; i++)
            printf("%.12f\n", i == first ? usual : usual * median(times[i], rounds));
    }
    return memcmp(direct_output, output.data, output.bytes) != 0;
}
#endif
