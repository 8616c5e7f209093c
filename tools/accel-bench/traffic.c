/* Streaming one model through its devices for a while. */
#include "bench.h"
#include "frame.h"

/* Times under this many microseconds are kept exactly, and longer ones to one part in half as many,
 * so that memory does not grow with the run. */
enum {
    EXACT_US = 1024,
    HALF = EXACT_US / 2,
    MAX_SHIFT = 30,
    BUCKETS = EXACT_US + MAX_SHIFT * HALF,
};

/* How long a device may give no result. A slow one is left idle for some 32 of its frames. */
enum {
    PATIENCE_MS = 3000,
    PATIENCE_FRAMES = 64,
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
    const model_inputs *inputs;
    accel_value *results;
    accel_input *frame_inputs; /* these two are NULL if the model has open dimensions */
    accel_output *frame_outputs;
    model_run *run;
} traffic;

static bool is_fixed(const accel_tensor *tensor)
{
    for (size_t i = 0; i < tensor->rank; i++)
        if (tensor->open_dimensions[i])
            return false;
    return !(tensor->flags & ACCEL_TENSOR_ANY_RANK);
}

/* Fixed frames allocate nothing, so a program would use them where it can. */
static void use_frames_if_fixed(traffic *t)
{
    for (size_t i = 0; i < accel_model_input_count(t->model); i++)
        if (!is_fixed(accel_model_input(t->model, i)))
            return;
    for (size_t i = 0; i < accel_model_output_count(t->model); i++)
        if (!is_fixed(accel_model_output(t->model, i)))
            return;
    t->frame_outputs = tool_outputs(t->model, false, 0);
    t->frame_inputs = tool_alloc(t->inputs->count, sizeof *t->frame_inputs);
    for (size_t i = 0; i < t->inputs->count; i++) {
        const accel_value *value = &t->inputs->values[i];
        t->frame_inputs[i] = (accel_input){value->data, value->bytes, value->type, value->layout};
    }
}

static void keep_results(const traffic *t, device_figures *device)
{
    device->output_count = accel_model_output_count(t->model);
    device->outputs = tool_alloc(device->output_count, sizeof *device->outputs);
    for (size_t i = 0; i < device->output_count; i++)
        device->outputs[i] = take_sample(accel_model_output(t->model, i), &t->results[i]);
}

void note_losses(const accel_model *model, model_run *run)
{
    for (size_t i = 0; i < run->device_count; i++) {
        const char *failure = accel_model_device_failure(model, i);
        if (failure && !run->devices[i].error)
            run->devices[i].error = tool_format("%s", failure);
    }
}

/* The frames that do not count are those whose results are compared. */
static void receive(const traffic *t, bool counts)
{
    model_run *run = t->run;
    size_t count = accel_model_output_count(t->model);
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    bool as_frame = counts && t->frame_outputs;
    accel_status status =
        as_frame
            ? accel_stream_receive(t->stream, t->frame_outputs, count, ACCEL_FOREVER, &result)
            : accel_stream_receive_values(t->stream, t->results, count, ACCEL_FOREVER, &result);
    note_losses(t->model, run);
    if (status != ACCEL_OK) {
        if (!run->failed_frames++)
            run->error = tool_format("%s", accel_last_error());
        return;
    }
    device_figures *device = &run->devices[result.device_position];
    if (counts) {
        add_time(&device->times, result.device_us);
        add_time(&run->on_all, result.device_us);
        add_time(&run->from_submission, result.latency_us);
    } else if (!device->outputs) {
        keep_results(t, device);
    }
    if (!as_frame)
        accel_value_release(t->results, count);
}

static accel_status submit(const traffic *t)
{
    size_t count = t->inputs->count;
    return t->frame_inputs
               ? accel_stream_submit(t->stream, t->frame_inputs, count, 0, ACCEL_FOREVER)
               : accel_stream_submit_values(t->stream, t->inputs->values, count, 0, ACCEL_FOREVER);
}

static void feed(const traffic *t, bool counts)
{
    if (accel_stream_pending(t->stream) == accel_stream_capacity(t->stream))
        receive(t, counts);
    if (submit(t) != ACCEL_OK)
        t->run->error = tool_format("%s", accel_last_error());
}

/* Submits until it has sent so many frames and the time is up, or until a frame fails. */
static void stream_for(const traffic *t, int64_t frames, double seconds, bool counts)
{
    int64_t start_ns = tool_now_ns();
    int64_t shown_s = -1;
    for (int64_t sent = 0; !t->run->error; sent++) {
        double elapsed = (double)(tool_now_ns() - start_ns) / 1e9;
        if (sent >= frames && elapsed >= seconds)
            break;
        if ((int64_t)elapsed != shown_s)
            tool_progress("%s %s: %lld frames", counts ? "measuring" : "warming up",
                          t->run->runtime, (long long)sent);
        shown_s = (int64_t)elapsed;
        feed(t, counts);
    }
    while (accel_stream_pending(t->stream))
        receive(t, counts);
    t->run->seconds = (double)(tool_now_ns() - start_ns) / 1e9;
    tool_progress_end();
}

/* A stalled device's frames go to the others, and it is lost only much later. So frames go on,
 * uncounted, until each device has given one more result. */
static void call_roll(const traffic *t)
{
    model_run *run = t->run;
    uint64_t before[MAX_MODEL_DEVICES];
    int64_t slowest_us = 0;
    for (size_t i = 0; i < run->device_count; i++) {
        before[i] = accel_model_device_frame_count(t->model, i);
        int64_t usual_us = percentile_us(&run->devices[i].times, 50);
        slowest_us = usual_us > slowest_us ? usual_us : slowest_us;
    }
    int64_t patience_ms = PATIENCE_MS + PATIENCE_FRAMES * slowest_us / 1000;
    int64_t end_ns = tool_now_ns() + patience_ms * 1000000;
    size_t sent = 0;
    for (size_t i = 0; i < run->device_count; i++) {
        device_figures *device = &run->devices[i];
        while (!run->error && !device->error &&
               accel_model_device_frame_count(t->model, i) == before[i]) {
            if (sent++ > PATIENCE_FRAMES * run->device_count && tool_now_ns() > end_ns)
                device->error = tool_format("%s has stalled: it gave no result for %lld ms",
                                            device->info->id, (long long)patience_ms);
            else
                feed(t, false);
        }
    }
    while (accel_stream_pending(t->stream))
        receive(t, false);
}

accel_status measure_model(accel_model *model, const bench_options *options,
                           const model_inputs *inputs, model_run *run)
{
    accel_stream_options how = ACCEL_STREAM_OPTIONS_INIT;
    how.capacity = options->in_flight;
    traffic t = {model, .inputs = inputs, .run = run};
    accel_status status = accel_stream_create(model, &how, &t.stream);
    if (status != ACCEL_OK)
        return status;
    t.results = tool_alloc(accel_model_output_count(model), sizeof *t.results);
    use_frames_if_fixed(&t);
    run->in_flight = accel_stream_capacity(t.stream);
    stream_for(&t, 2 * (int64_t)run->device_count, 0, false);
    stream_for(&t, options->frames ? options->frames : 1, options->frames ? 0 : options->seconds,
               true);
    if (run->device_count > 1)
        call_roll(&t);
    accel_stream_release(t.stream);
    return ACCEL_OK;
}
