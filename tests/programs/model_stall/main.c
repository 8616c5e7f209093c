/* Gives each device a frame, and releases the stream and the model without waiting for results.
 * Then prints what loading the model again gives on each device: at once, or with "patient" when it
 * is no longer BUSY. Usage: model_stall MODEL [patient] */
#include <accel/accel.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    accel_context *context = NULL;
    accel_selection *set = NULL;
    accel_model *model = NULL;
    accel_stream *stream = NULL;
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    options.frame_timeout_ms = 1;
    if (argc < 2 || accel_context_create(NULL, &context) != ACCEL_OK ||
        accel_acquire_set(context, "npu", ACCEL_COUNT_ALL, NULL, &set) != ACCEL_OK)
        return 1;
    accel_device *const *devices = accel_selection_devices(set);
    size_t count = accel_selection_count(set);
    if (accel_model_load(devices, count, argv[1], &options, &model) != ACCEL_OK ||
        accel_stream_create(model, NULL, &stream) != ACCEL_OK)
        return 1;
    static const float values[12];
    accel_input input = {values, sizeof values, ACCEL_TYPE_FLOAT32, ACCEL_LAYOUT_PLAIN};
    for (size_t i = 0; i < count; i++)
        if (accel_stream_submit(stream, &input, 1, i, 0) != ACCEL_OK)
            return 1;
    accel_stream_release(stream);
    accel_model_release(model);

    for (size_t i = 0; i < count; i++) {
        accel_status status;
        while ((status = accel_model_load(&devices[i], 1, argv[1], NULL, &model)) ==
                   ACCEL_ERROR_BUSY &&
               argc > 2)
            usleep(10000);
        puts(accel_status_name(status));
        accel_model_release(model);
    }
    accel_selection_release(set);
    accel_context_release(context);
    return 0;
}
