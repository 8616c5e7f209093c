/* A small inference runtime: four dense layers, pipelined over two devices of any vendors, and
 * checked against plain C. Usage: runtime [FIRST_SELECTOR [SECOND_SELECTOR]] */
#include "stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAYERS = 2 * LAYERS_PER_STAGE,
    BATCHES = 24,
};

static layer layers[LAYERS];
static batch inputs[BATCHES];
static batch outputs[BATCHES];

/* From -1 to 1, and the same in every run. */
static float draw(void)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (float)(state >> 8) / (1 << 23) - 1;
}

static void invent_network(void)
{
    for (int unit = 0; unit < WIDTH; unit++) {
        for (layer *l = layers; l < layers + LAYERS; l++) {
            l->biases[unit] = draw() / 4;
            for (int i = 0; i < WIDTH; i++)
                l->weights[i][unit] = draw() / 4;
        }
        for (int row = 0; row < BATCHES * ROWS; row++)
            inputs[row / ROWS][row % ROWS][unit] = draw();
    }
}

/* Holds a queue back until the event, if there is one, and uses the event up. */
static void order(accel_queue *later, accel_event **event)
{
    if (*event)
        check(accel_queue_after(later, *event));
    accel_event_release(*event);
    *event = NULL;
}

/* The first stage is kept one batch ahead, so it works while the second does. */
static void run_pipeline(const stage *first, const stage *second)
{
    accel_buffer *in = NULL;
    accel_buffer *out = NULL;
    accel_event *produced[SLOTS] = {NULL};
    accel_event *consumed[SLOTS] = {NULL};
    check(accel_buffer_pin(first->device, inputs, sizeof inputs, ACCEL_PIN_READ_ONLY, &in));
    check(accel_buffer_pin(second->device, outputs, sizeof outputs, 0, &out));
    for (size_t step = 0; step <= BATCHES; step++) {
        if (step < BATCHES) {
            int slot = (int)(step % SLOTS);
            order(first->queue, &consumed[slot]);
            stage_run(first, slot, in, step * sizeof(batch));
            check(accel_queue_record(first->queue, &produced[slot]));
        }
        if (step > 0) {
            int slot = (int)((step - 1) % SLOTS);
            order(second->queue, &produced[slot]);
            stage_run(second, slot, first->values[slot][LAYERS_PER_STAGE], 0);
            check(accel_queue_record(second->queue, &consumed[slot]));
            check(accel_queue_copy(second->queue, out, (step - 1) * sizeof(batch),
                                   second->values[slot][LAYERS_PER_STAGE], 0, sizeof(batch)));
        }
    }
    check(accel_queue_wait(second->queue, 60000));
    for (int slot = 0; slot < SLOTS; slot++)
        accel_event_release(consumed[slot]);
    accel_buffer_release(out);
    accel_buffer_release(in);
}

/* Devices round differently, so a row is right if it is within 1e-4 of the reference. */
static int is_right(const float *input, const float *output)
{
    float values[WIDTH];
    memcpy(values, input, sizeof values);
    for (const layer *l = layers; l < layers + LAYERS; l++) {
        double sums[WIDTH];
        for (int unit = 0; unit < WIDTH; unit++) {
            sums[unit] = l->biases[unit];
            for (int i = 0; i < WIDTH; i++)
                sums[unit] += (double)values[i] * l->weights[i][unit];
        }
        for (int unit = 0; unit < WIDTH; unit++)
            values[unit] = sums[unit] > 0 ? (float)sums[unit] : 0;
    }
    for (int unit = 0; unit < WIDTH; unit++)
        if (!(output[unit] > values[unit] - 1e-4F && output[unit] < values[unit] + 1e-4F))
            return 0;
    return 1;
}

int main(int argc, char **argv)
{
    accel_context *context = NULL;
    stage stages[2];
    invent_network();
    check(accel_context_create(NULL, &context));
    for (size_t i = 0; i < 2; i++) {
        /* By default the second stage takes a GPU other than the first's. */
        char selector[512];
        const char *taken = i ? accel_device_get_info(stages[0].device)->id : "cpu";
        snprintf(selector, sizeof selector, "gpu !%s else cpu", taken);
        accel_device *device = NULL;
        check(accel_acquire(context, (size_t)argc > i + 1 ? argv[i + 1] : selector, NULL, &device));
        if (accel_device_explanation(device))
            fprintf(stderr, "%s\n", accel_device_explanation(device));
        stages[i] = stage_create(device, argv[0], layers + i * LAYERS_PER_STAGE);
    }
    run_pipeline(&stages[0], &stages[1]);

    int right = 0;
    for (int row = 0; row < BATCHES * ROWS; row++)
        right += is_right(inputs[row / ROWS][row % ROWS], outputs[row / ROWS][row % ROWS]);
    printf("%s then %s: %d of %d rows are right\n", accel_device_get_info(stages[0].device)->id,
           accel_device_get_info(stages[1].device)->id, right, BATCHES * ROWS);
    stage_release(&stages[0]);
    stage_release(&stages[1]);
    accel_context_release(context);
    return right == BATCHES * ROWS ? EXIT_SUCCESS : EXIT_FAILURE;
}
