/* Runs two models at once, each on its own NPU module and from its own thread.
 * Usage: two_models MODEL MODEL */
#include <accel/accel.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FRAMES = 50,
    MAX_TENSORS = 256,
};

typedef struct worker {
    const char *path;
    accel_device *device;
    accel_status status;
} worker;

static accel_status run_zeros(accel_model *model)
{
    accel_input inputs[MAX_TENSORS] = {0};
    accel_output outputs[MAX_TENSORS] = {0};
    size_t input_count = accel_model_input_count(model);
    size_t output_count = accel_model_output_count(model);
    for (size_t i = 0; i < input_count; i++) {
        const accel_tensor *t = accel_model_input(model, i);
        inputs[i] = (accel_input){calloc(1, t->bytes), t->bytes, .type = t->type};
    }
    for (size_t i = 0; i < output_count; i++) {
        const accel_tensor *t = accel_model_output(model, i);
        outputs[i] = (accel_output){malloc(t->bytes), t->bytes, .type = t->type};
    }
    accel_status status = ACCEL_OK;
    for (int i = 0; status == ACCEL_OK && i < FRAMES; i++)
        status = accel_model_run(model, inputs, input_count, outputs, output_count, ACCEL_FOREVER);
    for (size_t i = 0; i < MAX_TENSORS; i++) {
        free((void *)inputs[i].data);
        free(outputs[i].data);
    }
    return status;
}

static void *work(void *argument)
{
    worker *w = argument;
    accel_model *model = NULL;
    w->status = accel_model_load(&w->device, 1, w->path, NULL, &model);
    if (w->status == ACCEL_OK)
        w->status = run_zeros(model);
    if (w->status == ACCEL_OK)
        printf("%s ran %d frames on %s\n", w->path, FRAMES, accel_device_get_info(w->device)->id);
    else
        fprintf(stderr, "%s\n", accel_last_error());
    accel_model_release(model);
    return NULL;
}

/* Each file names its backend, so the two modules can be of different makes. */
static accel_status acquire(accel_context *context, worker *w, const accel_device *taken)
{
    const char *backend = NULL;
    accel_status status = accel_model_identify(context, w->path, &backend);
    if (status != ACCEL_OK)
        return status;
    const accel_device_info *other = accel_device_get_info(taken);
    char selector[512];
    if (other && other->kind == ACCEL_KIND_NPU)
        snprintf(selector, sizeof selector, "%s !%s", backend, other->id);
    else
        snprintf(selector, sizeof selector, "%s", backend);
    return accel_acquire(context, selector, NULL, &w->device);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: two_models MODEL MODEL\n");
        return 2;
    }
    accel_context *context = NULL;
    worker first = {.path = argv[1], .status = ACCEL_ERROR_DEVICE};
    worker second = {.path = argv[2], .status = ACCEL_ERROR_DEVICE};
    pthread_t thread;
    if (accel_context_create(NULL, &context) != ACCEL_OK ||
        acquire(context, &first, NULL) != ACCEL_OK ||
        acquire(context, &second, first.device) != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
    } else if (pthread_create(&thread, NULL, work, &second) == 0) {
        work(&first);
        pthread_join(thread, NULL);
    }
    accel_device_release(first.device);
    accel_device_release(second.device);
    accel_context_release(context);
    return first.status != ACCEL_OK || second.status != ACCEL_OK;
}
