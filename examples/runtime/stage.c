#include "stage.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK = 32
};

void check(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        exit(EXIT_FAILURE);
    }
}

stage stage_create(accel_device *device, const char *kernels, const layer *layers)
{
    stage s = {.device = device};
    char path[4096];
    accel_module *module = NULL;
    accel_buffer *all = NULL;
    snprintf(path, sizeof path, "%s.%s", kernels, accel_device_route(device)->backend);
    check(accel_module_load(device, path, NULL, &module));
    check(accel_kernel_create(module, "dense", &s.dense));
    accel_module_release(module);
    check(accel_queue_create(device, NULL, &s.queue));

    for (int i = 0; i < LAYERS_PER_STAGE; i++) {
        check(accel_buffer_create(device, ACCEL_MEMORY_DEVICE, sizeof(layer), &s.layers[i]));
        check(accel_queue_write(s.queue, s.layers[i], 0, &layers[i], sizeof(layer)));
    }
    /* One allocation holds all the values, and lives as long as its views do. */
    check(accel_buffer_create(device, ACCEL_MEMORY_DEVICE,
                              sizeof(batch) * SLOTS * (LAYERS_PER_STAGE + 1), &all));
    size_t offset = 0;
    for (int slot = 0; slot < SLOTS; slot++)
        for (int i = 0; i <= LAYERS_PER_STAGE; i++, offset += sizeof(batch))
            check(accel_buffer_view(all, offset, sizeof(batch), &s.values[slot][i]));
    accel_buffer_release(all);
    return s;
}

void stage_release(stage *s)
{
    for (int i = 0; i < LAYERS_PER_STAGE; i++)
        accel_buffer_release(s->layers[i]);
    for (int slot = 0; slot < SLOTS; slot++)
        for (int i = 0; i <= LAYERS_PER_STAGE; i++)
            accel_buffer_release(s->values[slot][i]);
    accel_kernel_release(s->dense);
    accel_queue_release(s->queue);
    accel_device_release(s->device);
}

void stage_run(const stage *s, int slot, accel_buffer *from, size_t offset)
{
    static const accel_launch launch = {sizeof launch, {WIDTH / BLOCK, ROWS, 1}, {BLOCK, 1, 1}, 0};
    accel_buffer *const *values = s->values[slot];
    check(accel_queue_copy(s->queue, values[0], 0, from, offset, sizeof(batch)));
    for (int i = 0; i < LAYERS_PER_STAGE; i++) {
        accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(s->layers[i]),
                                      ACCEL_ARGUMENT_BUFFER(values[i]),
                                      ACCEL_ARGUMENT_BUFFER(values[i + 1])};
        check(accel_queue_launch(s->queue, s->dense, &launch, arguments, 3));
    }
}
