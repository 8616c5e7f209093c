/* Streaming one model through its devices for a while. */
#include "bench.h"
#include "frame.h"

#include <stdlib.h>

/* Times under this many microseconds are kept exactly, and longer ones to one part in half as many,
 * so that memory does not grow with the run. */
enum {
    EXACT_US = 1024,
    HALF = EXACT_US / 2,
    MAX_SHIFT = 30,
    BUCKETS = EXACT_US + MAX_SHIFT * HALF,
};

static void add_time(latencies *times, int64_t us)
{
    int shift = 0;
    while (us >> shift >= EXACT_US && shift < MAX_SHIFT)
        shift++;
    int64_t bucket = (int64_t)shift * HALF + (us >> shift);
    if (!times->buckets)
        times->buckets = tool_alloc(BUCKETS, sizeof *times->buckets);
    times->buckets[bucket < BUCKETS ? bucket : BUCKETS - 1]++;
    times->count++;
}

int64_t percentile_us(const latencies *times, int percent)
{
    int64_t seen = 0;
    for (int64_t bucket = 0; times->count && bucket < BUCKETS; bucket++) {
        seen += times->buckets[bucket];
        int64_t shift = bucket < EXACT_US ? 0 : bucket / HALF - 1;
        if (seen * 100 >= times->count * percent)
            return (bucket - shift * HALF) << shift;
    }
    return ACCEL_UNKNOWN;
}

typedef struct traffic {
    accel_model *model;
    accel_stream *stream;
    const accel_input *inputs;
    accel_output *outputs;
    model_figures *figures;
} traffic;

static void receive(const traffic *t, bool counts)
{
    model_figures *figures = t->figures;
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    if (accel_stream_receive(t->stream, t->outputs, accel_model_output_count(t->model),
                             ACCEL_FOREVER, &result) != ACCEL_OK) {
        if (!figures->failed_frames++)
            figures->error = tool_format("%s", accel_last_error());
    } else if (counts) {
        add_time(&figures->on_each[result.device_position], result.device_us);
        add_time(&figures->on_all, result.device_us);
        add_time(&figures->from_submission, result.latency_us);
    }
}

/* Submits until it has sent so many frames and the time is up, or until a frame fails. */
static void stream_for(const traffic *t, int64_t frames, double seconds, bool counts)
{
    int64_t start_ns = tool_now_ns();
    int64_t shown_s = -1;
    for (int64_t sent = 0; !t->figures->error; sent++) {
        double elapsed = (double)(tool_now_ns() - start_ns) / 1e9;
        if (sent >= frames && elapsed >= seconds)
            break;
        if ((int64_t)elapsed != shown_s)
            tool_progress("%s: %lld frames", counts ? "measuring" : "warming up", (long long)sent);
        shown_s = (int64_t)elapsed;
        if (accel_stream_pending(t->stream) == accel_stream_capacity(t->stream))
            receive(t, counts);
        if (accel_stream_submit(t->stream, t->inputs, accel_model_input_count(t->model), 0,
                                ACCEL_FOREVER) != ACCEL_OK)
            t->figures->error = tool_format("%s", accel_last_error());
    }
    while (accel_stream_pending(t->stream))
        receive(t, counts);
    t->figures->seconds = (double)(tool_now_ns() - start_ns) / 1e9;
    tool_progress_end();
}

static int measure(accel_model *model, const bench_options *options, model_figures *figures)
{
    accel_stream_options how = ACCEL_STREAM_OPTIONS_INIT;
    how.capacity = options->in_flight;
    traffic t = {model, NULL, tool_noise_inputs(model, 1), tool_outputs(model, false, 0), figures};
    accel_status status = accel_stream_create(model, &how, &t.stream);
    if (status != ACCEL_OK)
        return tool_report(status);
    size_t device_count = accel_model_device_count(model);
    figures->in_flight = accel_stream_capacity(t.stream);
    figures->on_each = tool_alloc(device_count, sizeof *figures->on_each);
    stream_for(&t, 2 * (int64_t)device_count, 0, false);
    stream_for(&t, options->frames ? options->frames : 1, options->frames ? 0 : options->seconds,
               true);
    accel_stream_release(t.stream);

    (options->json ? print_model_json : print_model)(model, options, figures);
    if (figures->error)
        tool_note("%s", figures->error);
    bool lost = false;
    for (size_t i = 0; i < device_count; i++)
        lost |= accel_model_device_failure(model, i) != NULL;
    return figures->error || lost ? EXIT_FAILURE : EXIT_SUCCESS;
}

int bench_model(accel_context *context, const bench_options *options)
{
    model_devices devices = {0};
    int exit_status = acquire_for_model(context, options, &devices);
    if (exit_status == EXIT_SUCCESS) {
        accel_model_options how = ACCEL_MODEL_OPTIONS_INIT;
        how.settings = options->settings;
        accel_model *model = NULL;
        int64_t start_ns = tool_now_ns();
        accel_status status =
            accel_model_load(devices.items, devices.count, options->model, &how, &model);
        model_figures figures = {.load_ns = tool_now_ns() - start_ns};
        exit_status = status == ACCEL_OK ? measure(model, options, &figures) : tool_report(status);
        if (status == ACCEL_ERROR_INCOMPATIBLE)
            exit_status = EXIT_USAGE;
        accel_model_release(model);
    }
    while (devices.count)
        accel_device_release(devices.items[--devices.count]);
    return exit_status;
}
