/* Streams frames through a model, and prints the frames per second.
 *
 * Usage: model-scaling MODEL SELECTOR FRAMES [round-robin]
 *
 * For round robin each device has a model and a stream of its own. They take frames in strict turn,
 * and results are read in the same turn. */
#include "common.h"

enum {
    MAX_DEVICES = 16,
    MAX_TENSORS = 32,
};

static accel_input inputs[MAX_TENSORS];
static accel_output outputs[MAX_TENSORS];
static size_t input_count;
static size_t output_count;

static void make_buffers(const accel_model *model)
{
    for (const accel_tensor *t;
         (t = accel_model_input(model, input_count)) && input_count < MAX_TENSORS;)
        inputs[input_count++] = (accel_input){calloc(1, t->bytes), t->bytes, .type = t->type};
    for (const accel_tensor *t;
         (t = accel_model_output(model, output_count)) && output_count < MAX_TENSORS;)
        outputs[output_count++] = (accel_output){malloc(t->bytes), t->bytes, .type = t->type};
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    accel_selection *set = acquire_all(argv[2]);
    size_t frames = strtoul(argv[3], NULL, 10);
    size_t devices = accel_selection_count(set);
    size_t turns = argc > 4 ? devices : 1;
    if (!turns || turns > MAX_DEVICES)
        return 2;
    accel_stream *streams[MAX_DEVICES];
    for (size_t i = 0; i < turns; i++) {
        accel_model *model = NULL;
        must(accel_model_load(accel_selection_devices(set) + i, devices / turns, argv[1], NULL,
                              &model));
        must(accel_stream_create(model, NULL, &streams[i]));
        if (i == 0)
            make_buffers(model);
        accel_model_release(model);
    }
    size_t window = turns * accel_stream_capacity(streams[0]);
    double start = seconds_on(CLOCK_MONOTONIC);
    for (size_t i = 0; i < frames + window; i++) {
        accel_stream *stream = streams[i % turns];
        if (i >= window)
            must(accel_stream_receive(stream, outputs, output_count, ACCEL_FOREVER, NULL));
        if (i < frames)
            must(accel_stream_submit(stream, inputs, input_count, i, ACCEL_FOREVER));
    }
    printf("%.1f\n", (double)frames / (seconds_on(CLOCK_MONOTONIC) - start));
    for (size_t i = 0; i < turns; i++)
        accel_stream_release(streams[i]);
    accel_selection_release(set);
    return 0;
}
