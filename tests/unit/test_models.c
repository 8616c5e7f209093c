/* Streams as programs use them: threads, timeouts, lifetimes and forks, on tests/plugins/sleepy. */
#include "acme.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FRAMES = 2000,
    THREADS = 4,
};

static const char text[] = "SLEEPY layout=0 shape=1 END";

static accel_selection *acquire(const char *periods, const char *depth, const char *deaths)
{
    const char *environment[] = {periods, depth, deaths, NULL};
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.environment = environment;
    options.module_dir = BUILD_DIR "/tests/plugins/sleepy";
    accel_acquire_options how = ACCEL_ACQUIRE_OPTIONS_INIT;
    how.lease = ACCEL_LEASE_NONE;
    accel_context *context = NULL;
    accel_selection *set = NULL;
    assert_ok(accel_context_create(&options, &context));
    assert_ok(accel_acquire_set(context, "npu", ACCEL_COUNT_ALL, &how, &set));
    accel_context_release(context);
    return set;
}

static accel_model *load(accel_selection *set)
{
    accel_model *model = NULL;
    assert_ok(accel_model_load_memory(accel_selection_devices(set), accel_selection_count(set),
                                      text, sizeof text, NULL, &model));
    accel_selection_release(set);
    return model;
}

static accel_stream *open_stream(accel_model *model, uint32_t capacity)
{
    accel_stream *stream = NULL;
    assert_ok(accel_stream_create(
        model, &(accel_stream_options){sizeof(accel_stream_options), capacity}, &stream));
    accel_stream_release(accel_stream_retain(stream));
    return stream;
}

#define INPUT(value) &(accel_input){&(float){(float)(value)}, .bytes = sizeof(float)}, 1
#define OUTPUTS(pointer)                                                                           \
    (accel_output[]){                                                                              \
        {(pointer), .bytes = sizeof(float)},                                                       \
        {(accel_detection[3]){{0}}, 3 * sizeof(accel_detection), .type = ACCEL_TYPE_DETECTION}},   \
        2

typedef struct user {
    accel_model *model;
    accel_stream *stream;
    atomic_int *seen;
    int first;
    int mistakes;
} user;

static void *submit_all(void *argument)
{
    user *u = argument;
    for (int i = u->first; i < u->first + FRAMES; i++)
        u->mistakes +=
            accel_stream_submit(u->stream, INPUT(i), (uint64_t)i, ACCEL_FOREVER) != ACCEL_OK;
    return NULL;
}

/* Each submitter's frames must reach each receiver in their order. */
static void *receive_all(void *argument)
{
    user *u = argument;
    uint64_t next[THREADS] = {0};
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    float value = 0;
    accel_status status;
    while (!(status = accel_stream_receive(u->stream, OUTPUTS(&value), ACCEL_FOREVER, &result))) {
        u->mistakes += value != (float)result.tag || result.tag < next[result.tag / FRAMES];
        next[result.tag / FRAMES] = result.tag + 1;
        u->seen[result.tag]++;
    }
    u->mistakes += status != ACCEL_ERROR_FINISHED;
    return NULL;
}

static void *run_all(void *argument)
{
    user *u = argument;
    float value = 0;
    for (int i = u->first; i < u->first + FRAMES; i++)
        u->mistakes += accel_model_run(u->model, INPUT(i), OUTPUTS(&value), ACCEL_FOREVER) ||
                       value != (float)i;
    return NULL;
}

/* Two streams, each with two submitters and two receivers, and two more threads that run single
 * frames, while one of three devices dies. */
static void threads_share_streams_and_streams_share_a_model(void **state)
{
    accel_model *model = load(acquire("SLEEPY_US=0,0,0", *state, "SLEEPY_DIE=20"));
    accel_stream *streams[] = {open_stream(model, 0), open_stream(model, 3)};
    atomic_int *seen = calloc((size_t)THREADS * FRAMES, sizeof *seen);
    user users[2 * THREADS + 2];
    pthread_t threads[2 * THREADS + 2];
    for (int i = 0; i < 2 * THREADS + 2; i++) {
        users[i] = (user){model, streams[i % 2], seen, i * FRAMES, 0};
        void *(*work)(void *) = i < THREADS ? submit_all : i < 2 * THREADS ? receive_all : run_all;
        assert_int_equal(pthread_create(&threads[i], NULL, work, &users[i]), 0);
    }
    for (int i = 0; i < 2 * THREADS + 2; i++) {
        for (int j = 0; i == THREADS && j < 2; j++)
            accel_stream_finish(streams[j]);
        pthread_join(threads[i], NULL);
        assert_int_equal(users[i].mistakes, 0);
    }
    for (int i = 0; i < THREADS * FRAMES; i++)
        assert_int_equal(seen[i], 1);
    uint64_t total = 0;
    for (size_t i = 0; i < 3; i++)
        total += accel_model_device_frame_count(model, i);
    assert_int_equal(total, (THREADS + 2) * FRAMES);
    free(seen);
    accel_model_release(model);
    accel_stream_release(streams[0]);
    accel_stream_release(streams[1]);
}

static void a_timeout_loses_nothing(void **state)
{
    (void)state;
    accel_model *model = load(acquire("SLEEPY_US=0", NULL, NULL));
    accel_stream *stream = open_stream(model, 2);
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    float value = 0;
    assert_fails(accel_stream_receive(stream, OUTPUTS(&value), 1, &result), ACCEL_ERROR_TIMEOUT,
                 "no frame is pending");
    assert_ok(accel_stream_submit(stream, INPUT(1), 11, 0));
    assert_ok(accel_stream_submit(stream, INPUT(2), 12, 0));
    assert_fails(accel_stream_submit(stream, INPUT(3), 13, 5), ACCEL_ERROR_TIMEOUT, "is full");
    accel_stream_finish(stream);
    assert_fails(accel_stream_submit(stream, INPUT(3), 13, ACCEL_FOREVER), ACCEL_ERROR_FINISHED,
                 "finished");
    assert_fails(accel_stream_receive(stream, NULL, 0, 0, NULL), ACCEL_ERROR_INVALID_ARGUMENT,
                 "has 2 outputs, but the frame has 0");
    assert_fails(accel_stream_receive(stream, OUTPUTS(NULL), 0, NULL), ACCEL_ERROR_INVALID_ARGUMENT,
                 "NULL buffer");
    assert_fails(accel_stream_receive(stream, OUTPUTS(&value), 0, &(accel_frame_result){0}),
                 ACCEL_ERROR_INVALID_ARGUMENT, "ACCEL_FRAME_RESULT_INIT");
    for (int i = 1; i <= 2; i++) {
        assert_ok(accel_stream_receive(stream, OUTPUTS(&value), INT64_MAX, &result));
        assert_true(value == (float)i && result.tag == 10U + (unsigned)i);
        assert_true(result.latency_us >= result.device_us && result.device_us >= 0);
    }
    assert_fails(accel_stream_receive(stream, OUTPUTS(&value), ACCEL_FOREVER, NULL),
                 ACCEL_ERROR_FINISHED, "no frame left");
    accel_stream_release(stream);
    accel_model_release(model);
}

/* The stream holds a hundred seconds of work, which its release must not wait for. */
static void waiting_frames_can_be_withdrawn(void **state)
{
    accel_model *model = load(acquire("SLEEPY_US=100000", *state, NULL));
    accel_stream *stream = open_stream(model, 1000);
    float value = 0;
    for (int i = 0; i < 1000; i++)
        assert_ok(accel_stream_submit(stream, INPUT(i), 0, 0));
    assert_fails(accel_model_run(model, INPUT(1), OUTPUTS(&value), 2), ACCEL_ERROR_TIMEOUT,
                 "no device was free");
    accel_stream_release(stream);
    assert_in_range(accel_model_device_frame_count(model, 0), 1, 500);
    assert_ok(accel_model_run(model, INPUT(5), OUTPUTS(&value), 0));
    assert_true(value == 5);
    accel_model_release(model);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    accel_selection *set = acquire("SLEEPY_US=0", NULL, NULL);
    accel_device *device = accel_selection_device(set, 0);
    accel_model *model = NULL;
    accel_stream *stream = NULL;
    assert_string_equal(accel_device_model_extension(device), ".sleepy");
    assert_fails(accel_model_load_memory((accel_device *[]){device, device}, 2, text, sizeof text,
                                         NULL, &model),
                 ACCEL_ERROR_INVALID_ARGUMENT, "sleepy:0 is given twice");
    assert_fails(accel_model_load_memory((accel_device *[]){device, NULL}, 2, text, sizeof text,
                                         NULL, &model),
                 ACCEL_ERROR_INVALID_ARGUMENT, "device 1 is NULL");
    assert_fails(accel_model_load(&device, 0, "x", NULL, &model), ACCEL_ERROR_INVALID_ARGUMENT,
                 "at least one");
    model = load(set);
    assert_string_equal(accel_model_backend(model), "sleepy");
    assert_fails(accel_stream_create(
                     model, &(accel_stream_options){sizeof(accel_stream_options), 65537}, &stream),
                 ACCEL_ERROR_INVALID_ARGUMENT, "at most 65536");
    float values[2] = {0};
    assert_fails(accel_model_run(model, INPUT(0), OUTPUTS((char *)values + 1), 0),
                 ACCEL_ERROR_INVALID_ARGUMENT, "aligned to 4");
    assert_null(accel_model_input(model, 1));
    assert_null(accel_model_device(NULL, 0));
    accel_model_release(model);
}

static void a_forked_child_is_refused_and_does_not_hang(void **state)
{
    (void)state;
    accel_model *model = load(acquire("SLEEPY_US=0", "SLEEPY_DEPTH=2", NULL));
    accel_stream *stream = open_stream(model, 0);
    float value = 0;
    pid_t child = fork();
    if (child == 0) {
        bool refused = accel_model_run(model, INPUT(1), OUTPUTS(&value), 0) == ACCEL_ERROR_FORKED &&
                       accel_stream_submit(stream, INPUT(1), 0, 0) == ACCEL_ERROR_FORKED;
        accel_device *device = accel_model_device(model, 0);
        accel_model *other = NULL;
        refused &= accel_model_load_memory(&device, 1, text, sizeof text, NULL, &other) ==
                   ACCEL_ERROR_FORKED;
        accel_stream_release(stream);
        accel_model_release(model);
        _exit(!refused);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(accel_model_run(model, INPUT(1), OUTPUTS(&value), ACCEL_FOREVER));
    accel_stream_release(stream);
    accel_model_release(model);
}

#define BOTH_KINDS(test)                                                                           \
    cmocka_unit_test_prestate(test, "SLEEPY_DEPTH=0"),                                             \
        cmocka_unit_test_prestate(test, "SLEEPY_DEPTH=2")

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_KINDS(threads_share_streams_and_streams_share_a_model),
        BOTH_KINDS(waiting_frames_can_be_withdrawn),
        cmocka_unit_test(a_timeout_loses_nothing),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(a_forked_child_is_refused_and_does_not_hang),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
