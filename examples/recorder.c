/* The inner loop of a camera recorder. A detector looks at every frame of every camera, and a
 * second model at the frames in which it finds something. Both run on all the NPUs and the CPU, and
 * go on while modules are lost and come back.
 *
 * Usage: recorder DETECTOR SECOND CAMERA...
 *
 * A model is the files NAME.hef, NAME.dfp, NAME.tflite and NAME.onnx, or as many of them as you
 * have. A camera is a pipe or a file of raw RGB frames in the detector's size, such as
 *
 *     <(ffmpeg -i rtsp://door.local/live -s 640x640 -f rawvideo -pix_fmt rgb24 -) */
#include <accel/accel.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define THRESHOLD 0.5F

/* A frame that a model has. Its tag tells its place among them. */
typedef struct shot {
    int camera;
    uint64_t number;
} shot;

typedef struct stage {
    const char *name;
    accel_model *model;
    accel_stream *stream;
    size_t width, height, bytes;
    accel_output *outputs;
    shot *shots;
    uint8_t *pixels; /* of all the shots */
    uint64_t submitted;
    bool *is_lost; /* for each device */
} stage;

typedef struct camera {
    bool is_live;
    uint64_t frames, dropped;
    size_t filled;
    uint8_t *pixels;
} camera;

static void check(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        exit(1);
    }
}

static void *allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count, bytes);
    if (!memory)
        abort();
    return memory;
}

static accel_model *load(accel_context *context, const char *name)
{
    static const char *const extensions[] = {".hef", ".tflite", ".dfp", ".onnx"};
    char paths[4][4096];
    accel_model_source sources[4] = {{0}};
    for (int i = 0; i < 4; i++) {
        snprintf(paths[i], sizeof paths[i], "%s%s", name, extensions[i]);
        sources[i].path = paths[i];
        /* The first two take a camera's bytes. The others, as YOLO is exported, take 0 to 1. */
        for (int channel = 0; i >= 2 && channel < 3; channel++)
            sources[i].pixel_std[channel] = 255;
    }
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    options.name = name;
    options.frame_timeout_ms = 2000;
    const char *selector = getenv("ACCEL_DEVICES") ? NULL : "npu,cpu";
    accel_model *model = NULL;
    check(accel_model_acquire_mixed(context, sources, 4, selector, ACCEL_COUNT_ALL, NULL, &options,
                                    &model));
    if (accel_model_explanation(model))
        fprintf(stderr, "%s: %s\n", name, accel_model_explanation(model));
    for (size_t i = 0; i < accel_model_device_count(model); i++)
        fprintf(stderr, "%s runs on %s\n", name, accel_model_placement(model, i)->summary);
    return model;
}

static stage open_stage(accel_context *context, const char *name)
{
    stage s = {.name = name, .model = load(context, name)};
    const accel_tensor *image = accel_model_input(s.model, 0);
    int first = image && image->layout == ACCEL_LAYOUT_NCHW ? 2 : 1;
    if (!image || !image->layout || image->rank != 4 ||
        (int64_t)image->count != image->shape[first] * image->shape[first + 1] * 3) {
        fprintf(stderr, "%s does not take one RGB image\n", name);
        exit(1);
    }
    s.height = (size_t)image->shape[first];
    s.width = (size_t)image->shape[first + 1];
    s.bytes = image->count;
    check(accel_stream_create(s.model, NULL, &s.stream));
    s.shots = allocate(accel_stream_capacity(s.stream), sizeof *s.shots);
    s.pixels = allocate(accel_stream_capacity(s.stream), s.bytes);
    s.outputs = allocate(accel_model_output_count(s.model), sizeof *s.outputs);
    for (size_t i = 0; i < accel_model_output_count(s.model); i++) {
        const accel_tensor *tensor = accel_model_output(s.model, i);
        accel_type type = tensor->type == ACCEL_TYPE_DETECTION ? tensor->type : ACCEL_TYPE_FLOAT32;
        size_t bytes = tensor->count * accel_type_bytes(type);
        s.outputs[i] = (accel_output){allocate(1, bytes), bytes, type, 0, 0};
    }
    s.is_lost = allocate(accel_model_device_count(s.model), sizeof *s.is_lost);
    return s;
}

static void close_stage(stage *s)
{
    for (size_t i = 0; i < accel_model_output_count(s->model); i++)
        free(s->outputs[i].data);
    free(s->shots);
    free(s->pixels);
    free(s->outputs);
    free(s->is_lost);
    accel_stream_release(s->stream);
    accel_model_release(s->model);
}

static bool has_room(const stage *s)
{
    return accel_stream_pending(s->stream) < accel_stream_capacity(s->stream);
}

/* Scales a frame of the size that `from` takes, and submits it. False if it must be dropped: the
 * stream is full, or for now every device is lost. */
static bool submit(stage *s, const stage *from, shot frame, const uint8_t *given)
{
    if (!has_room(s))
        return false;
    size_t place = s->submitted % accel_stream_capacity(s->stream);
    uint8_t *own = s->pixels + place * s->bytes;
    s->shots[place] = frame;
    for (size_t y = 0; y < s->height; y++) {
        const uint8_t *row = given + y * from->height / s->height * from->width * 3;
        for (size_t x = 0; x < s->width; x++)
            memcpy(own + (y * s->width + x) * 3, row + x * from->width / s->width * 3, 3);
    }
    accel_input input = {own, s->bytes, ACCEL_TYPE_UINT8, ACCEL_LAYOUT_NHWC};
    accel_status status = accel_stream_submit(s->stream, &input, 1, s->submitted, 0);
    if (status != ACCEL_ERROR_DEVICE_LOST)
        check(status);
    s->submitted += status == ACCEL_OK;
    return status == ACCEL_OK;
}

/* A real recorder decodes its model's boxes here. */
static float best_score(const accel_output *output)
{
    float best = 0;
    for (size_t i = 0; i < output->count; i++) {
        float score = output->type == ACCEL_TYPE_DETECTION
                          ? ((const accel_detection *)output->data)[i].score
                          : ((const float *)output->data)[i];
        best = score > best ? score : best;
    }
    return best;
}

/* Prints the result that is ready. Returns its frame if it shows something. */
static const shot *receive(stage *s)
{
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    accel_status status =
        accel_stream_receive(s->stream, s->outputs, accel_model_output_count(s->model), 0, &result);
    if (status != ACCEL_ERROR_DEVICE)
        check(status);
    const shot *frame = &s->shots[result.tag % accel_stream_capacity(s->stream)];
    printf("camera %d frame %" PRIu64 ": %s ", frame->camera, frame->number, s->name);
    if (status != ACCEL_OK) {
        printf("failed: %s\n", accel_last_error());
        return NULL;
    }
    float score = best_score(s->outputs);
    printf("%.2f on %s\n", score,
           accel_model_placement(s->model, (size_t)result.device_position)->device->id);
    return score >= THRESHOLD ? frame : NULL;
}

static void tell_of_devices(stage *s)
{
    for (size_t i = 0; i < accel_model_device_count(s->model); i++) {
        const char *failure = accel_model_device_failure(s->model, i);
        if (failure && !s->is_lost[i])
            printf("%s: %s\n", s->name, failure);
        if (!failure && s->is_lost[i])
            printf("%s: %s is back\n", s->name, accel_model_placement(s->model, i)->device->id);
        s->is_lost[i] = failure != NULL;
    }
}

/* False at the camera's end. */
static bool read_camera(camera *c, int number, int fd, stage *detector)
{
    if (!c->is_live && !has_room(detector))
        return true; /* a file can wait */
    if (!c->pixels)
        c->pixels = allocate(1, detector->bytes);
    ssize_t got = read(fd, c->pixels + c->filled, detector->bytes - c->filled);
    if (got < 0 && errno == EAGAIN)
        return true;
    if (got <= 0) {
        if (got < 0 || c->filled)
            fprintf(stderr, "camera %d: %s\n", number,
                    got ? strerror(errno) : "it ends in mid-frame");
        fprintf(stderr, "camera %d gave %" PRIu64 " frames, of which %" PRIu64 " were dropped\n",
                number, c->frames, c->dropped);
        return false;
    }
    c->filled = (c->filled + (size_t)got) % detector->bytes;
    if (!c->filled)
        c->dropped += !submit(detector, detector, (shot){number, c->frames++}, c->pixels);
    return true;
}

/* watched has the cameras, and then the two streams. */
static void record(stage *detector, stage *second, camera *cameras, struct pollfd *watched,
                   int count)
{
    for (int open = count;
         open || accel_stream_pending(detector->stream) || accel_stream_pending(second->stream);) {
        for (int i = 0; i < count; i++)
            watched[i].events = cameras[i].is_live || has_room(detector) ? POLLIN : 0;
        /* A result stays in the detector's stream until the second model has room for it. */
        watched[count].events = has_room(second) ? POLLIN : 0;
        if (poll(watched, (nfds_t)count + 2, 500) < 0)
            continue;
        if (watched[count + 1].revents)
            receive(second);
        const shot *found = watched[count].revents ? receive(detector) : NULL;
        if (found)
            submit(second, detector, *found,
                   detector->pixels + (size_t)(found - detector->shots) * detector->bytes);
        for (int i = 0; i < count; i++) {
            if (watched[i].revents && !read_camera(&cameras[i], i, watched[i].fd, detector)) {
                close(watched[i].fd);
                watched[i].fd = -1;
                open--;
            }
        }
        tell_of_devices(detector);
        tell_of_devices(second);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fprintf(stderr, "usage: recorder DETECTOR SECOND CAMERA...\n");
        return 2;
    }
    accel_context *context = NULL;
    check(accel_context_create(NULL, &context));
    stage detector = open_stage(context, argv[1]);
    stage second = open_stage(context, argv[2]);

    int count = argc - 3;
    camera *cameras = allocate((size_t)count, sizeof *cameras);
    struct pollfd *watched = allocate((size_t)count + 2, sizeof *watched);
    for (int i = 0; i < count; i++) {
        struct stat facts;
        watched[i].fd = open(argv[3 + i], O_RDONLY | O_NONBLOCK);
        if (watched[i].fd < 0 || fstat(watched[i].fd, &facts) != 0) {
            perror(argv[3 + i]);
            exit(1);
        }
        cameras[i].is_live = !S_ISREG(facts.st_mode);
    }
    check(accel_stream_descriptor(detector.stream, &watched[count].fd));
    check(accel_stream_descriptor(second.stream, &watched[count + 1].fd));
    watched[count + 1].events = POLLIN;
    record(&detector, &second, cameras, watched, count);

    for (int i = 0; i < count; i++)
        free(cameras[i].pixels);
    free(cameras);
    free(watched);
    close_stage(&second);
    close_stage(&detector);
    accel_context_release(context);
    return 0;
}
