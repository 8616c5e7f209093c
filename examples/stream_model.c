/* Spreads one image classifier over every NPU module, or else runs it on the CPU.
 *
 * Usage: stream_model STEM [IMAGE.ppm...]
 *
 * The model is STEM.dfp, STEM.hef or STEM.onnx, whichever the chosen devices run; a whole file name
 * will do too. The images have the size of its input. With none, it runs 64 frames of flat grey. */
#include <accel/accel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        exit(1);
    }
}

static accel_model *load(accel_context *context, const char *stem)
{
    accel_selection *set = NULL;
    const char *selector = getenv("ACCEL_DEVICES") ? NULL : "npu else cpu";
    check(accel_acquire_set(context, selector, ACCEL_COUNT_ALL, NULL, &set));
    if (accel_selection_explanation(set))
        fprintf(stderr, "%s\n", accel_selection_explanation(set));

    /* One model file for each backend. */
    const char *extension = accel_device_model_extension(accel_selection_device(set, 0));
    const char *dot = strrchr(stem, '.');
    int whole = extension && dot && strcmp(dot, extension) == 0;
    char path[4096];
    snprintf(path, sizeof path, "%s%s", stem, whole ? "" : extension ? extension : ".onnx");

    /* An NPU's compiler builds the scaling of pixels in; a plain export expects ImageNet's. */
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    if (accel_selection_info(set, 0)->kind == ACCEL_KIND_CPU) {
        memcpy(options.pixel_mean, (float[]){123.675F, 116.28F, 103.53F}, 3 * sizeof(float));
        memcpy(options.pixel_std, (float[]){58.395F, 57.12F, 57.375F}, 3 * sizeof(float));
    }
    accel_model *model = NULL;
    check(accel_model_load(accel_selection_devices(set), accel_selection_count(set), path, &options,
                           &model));
    accel_selection_release(set); /* the model keeps its devices */
    return model;
}

static int read_ppm(const char *path, void *pixels, size_t bytes)
{
    FILE *file = fopen(path, "rb");
    char digits[3][8];
    int good = file &&
               fscanf(file, "P6 %7[0-9] %7[0-9] %7[0-9]", digits[0], digits[1], digits[2]) == 3 &&
               fgetc(file) != EOF && fread(pixels, 1, bytes, file) == bytes && fgetc(file) == EOF;
    if (file)
        fclose(file);
    if (!good)
        fprintf(stderr, "%s is not a binary PPM file of %zu pixels\n", path, bytes / 3);
    return good;
}

static int print_next(accel_model *model, accel_stream *stream, accel_output *outputs, char **names)
{
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    if (accel_stream_receive(stream, outputs, accel_model_output_count(model), ACCEL_FOREVER,
                             &result) != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        return 0;
    }
    accel_device *device = accel_model_device(model, (size_t)result.device_position);
    printf("%s on %s: ", names ? names[result.tag] : "grey", accel_device_get_info(device)->id);
    if (outputs->type == ACCEL_TYPE_DETECTION) {
        printf("%zu detections\n", outputs->count);
        return 1;
    }
    const float *scores = outputs->data;
    size_t best = 0;
    for (size_t i = 1; i < outputs->count; i++)
        best = scores[i] > scores[best] ? i : best;
    printf("class %zu\n", best);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: stream_model STEM [IMAGE.ppm...]\n");
        return 2;
    }
    accel_context *context = NULL;
    accel_stream *stream = NULL;
    check(accel_context_create(NULL, &context));
    accel_model *model = load(context, argv[1]);
    check(accel_stream_create(model, NULL, &stream));

    /* A camera's bytes go in and floats come out, whatever the device works in. */
    const accel_tensor *image = accel_model_input(model, 0);
    void *pixels = malloc(image->count);
    accel_input input = {pixels, image->count, ACCEL_TYPE_UINT8,
                         image->layout ? ACCEL_LAYOUT_NHWC : ACCEL_LAYOUT_PLAIN};
    size_t output_count = accel_model_output_count(model);
    accel_output *outputs = calloc(output_count, sizeof *outputs);
    if (!pixels || !outputs)
        abort();
    for (size_t i = 0; i < output_count; i++) {
        const accel_tensor *tensor = accel_model_output(model, i);
        outputs[i].type = tensor->type == ACCEL_TYPE_DETECTION ? tensor->type : ACCEL_TYPE_FLOAT32;
        outputs[i].bytes = tensor->count * accel_type_bytes(outputs[i].type);
        outputs[i].data = malloc(outputs[i].bytes);
    }

    char **names = argc > 2 ? argv + 2 : NULL;
    int frames = names ? argc - 2 : 64;
    int done = 0;
    for (int i = 0; i < frames; i++) {
        memset(pixels, 4 * i, input.bytes);
        if (names && !read_ppm(names[i], pixels, input.bytes))
            continue;
        if (accel_stream_pending(stream) == accel_stream_capacity(stream))
            done += print_next(model, stream, outputs, names);
        check(accel_stream_submit(stream, &input, 1, (uint64_t)i, ACCEL_FOREVER));
    }
    while (accel_stream_pending(stream))
        done += print_next(model, stream, outputs, names);

    for (size_t i = 0; i < output_count; i++)
        free(outputs[i].data);
    free(outputs);
    free(pixels);
    accel_stream_release(stream);
    accel_model_release(model);
    accel_context_release(context);
    return done != frames;
}
