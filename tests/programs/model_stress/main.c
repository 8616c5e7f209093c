/* Streams numbered frames through models that echo them, all from one poll loop, and fails if a
 * result is missing, repeated, out of order or another frame's. Prints a line of JSON for each
 * model.
 *
 * Usage: model_stress SELECTOR FRAMES PERIOD_US MODEL...
 *
 * A model is its files, separated by commas. Each gets a frame every PERIOD_US, or with 0 whenever
 * it has room, until all together have given FRAMES results. */
#include <accel/accel.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST = 16, /* models, files, outputs and devices */
    MARKS = 3, /* the first elements of a frame, which spell its number in bytes */
};

typedef struct user {
    accel_model *model;
    accel_stream *stream;
    accel_input input;
    accel_output outputs[MOST];
    uint64_t submitted, received, losses, returns;
    int64_t longest_latency_us, longest_gap_us, last_us;
    bool is_lost[MOST];
} user;

static void must(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        exit(1);
    }
}

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static float mark(uint64_t number, int position)
{
    return (float)(number >> 8 * position & UINT8_MAX);
}

static void open_user(user *u, accel_context *context, const char *selector, char *files)
{
    accel_model_source sources[MOST] = {{0}};
    size_t count = 0;
    while (files && count < MOST)
        sources[count++].path = strsep(&files, ",");
    must(accel_model_acquire_mixed(context, sources, count, selector, ACCEL_COUNT_ALL, NULL, NULL,
                                   &u->model));
    must(accel_stream_create(u->model, NULL, &u->stream));
    size_t bytes = accel_model_input(u->model, 0)->count * sizeof(float);
    u->input = (accel_input){calloc(1, bytes), bytes, ACCEL_TYPE_FLOAT32, 0};
    for (size_t i = 0; i < accel_model_output_count(u->model) && i < MOST; i++) {
        const accel_tensor *tensor = accel_model_output(u->model, i);
        accel_type type = i ? tensor->type : ACCEL_TYPE_FLOAT32;
        bytes = tensor->count * accel_type_bytes(type);
        u->outputs[i] = (accel_output){malloc(bytes), bytes, type, 0, 0};
    }
}

static void submit(user *u)
{
    for (int i = 0; i < MARKS; i++)
        ((float *)u->input.data)[i] = mark(u->submitted, i);
    must(accel_stream_submit(u->stream, &u->input, 1, u->submitted++, 0));
}

/* The descriptor has said that this will not wait. */
static void receive(user *u)
{
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    must(accel_stream_receive(u->stream, u->outputs, accel_model_output_count(u->model), 0,
                              &result));
    for (int i = 0; i < MARKS; i++) {
        if (result.tag != u->received || ((float *)u->outputs->data)[i] != mark(u->received, i)) {
            fprintf(stderr, "result %" PRIu64 " is another frame's\n", u->received);
            exit(1);
        }
    }
    int64_t now = now_us();
    if (u->received++)
        u->longest_gap_us = larger(u->longest_gap_us, now - u->last_us);
    u->last_us = now;
    u->longest_latency_us = larger(u->longest_latency_us, result.latency_us);
    for (size_t i = 0; i < accel_model_device_count(u->model) && i < MOST; i++) {
        bool is_lost = accel_model_device_failure(u->model, i) != NULL;
        u->losses += is_lost && !u->is_lost[i];
        u->returns += !is_lost && u->is_lost[i];
        u->is_lost[i] = is_lost;
    }
}

static void report(const user *u, int64_t took_us)
{
    printf("{\"frames\": %" PRIu64 ", \"us\": %" PRId64 ", \"latency_us\": %" PRId64
           ", \"gap_us\": %" PRId64 ", \"losses\": %" PRIu64 ", \"returns\": %" PRIu64
           ", \"by_device\": [",
           u->received, took_us, u->longest_latency_us, u->longest_gap_us, u->losses, u->returns);
    for (size_t i = 0; i < accel_model_device_count(u->model); i++)
        printf("%s%" PRIu64, i ? ", " : "", accel_model_device_frame_count(u->model, i));
    puts("]}");
}

static void close_user(user *u)
{
    accel_stream_release(u->stream);
    accel_model_release(u->model);
    free((void *)u->input.data);
    for (int i = 0; i < MOST; i++)
        free(u->outputs[i].data);
}

int main(int argc, char **argv)
{
    static user users[MOST];
    struct pollfd watched[MOST];
    int count = argc - 4;
    if (count < 1 || count > MOST)
        return 2;
    uint64_t frames = strtoull(argv[2], NULL, 10);
    int64_t period_us = strtoll(argv[3], NULL, 10);
    accel_context *context = NULL;
    must(accel_context_create(NULL, &context));
    for (int i = 0; i < count; i++) {
        open_user(&users[i], context, argv[1], argv[4 + i]);
        watched[i].events = POLLIN;
        must(accel_stream_descriptor(users[i].stream, &watched[i].fd));
    }
    int64_t start_us = now_us();
    for (uint64_t received = 0; received < frames;) {
        uint64_t due = period_us ? (uint64_t)((now_us() - start_us) / period_us) + 1 : UINT64_MAX;
        for (user *u = users; u < users + count; u++)
            while (u->submitted < due &&
                   accel_stream_pending(u->stream) < accel_stream_capacity(u->stream))
                submit(u);
        poll(watched, (nfds_t)count, period_us ? 1 : -1);
        for (int i = 0; i < count; i++) {
            if (watched[i].revents) {
                receive(&users[i]);
                received++;
            }
        }
    }
    int64_t took_us = now_us() - start_us;
    for (int i = 0; i < count; i++)
        report(&users[i], took_us);
    for (int i = 0; i < count; i++)
        close_user(&users[i]);
    accel_context_release(context);
    return 0;
}
