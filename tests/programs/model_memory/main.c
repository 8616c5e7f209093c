/* Counts the static library's allocations while it runs a model, and fails each in turn. */
#include "../../unit/unit.h"

#include <stdatomic.h>

static atomic_long allocations;
static long failing;

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return ++allocations == failing ? NULL : __real_##name arguments;                          \
    }
WRAP(malloc, (size_t bytes), (bytes))
WRAP(calloc, (size_t count, size_t bytes), (count, bytes))
WRAP(realloc, (void *old, size_t bytes), (old, bytes))
WRAP(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))

static int acquire(void **state)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.environment = (const char *[]){"SLEEPY_US=0,0", "SLEEPY_DEPTH=2", NULL};
    options.module_dir = BUILD_DIR "/tests/plugins/sleepy";
    accel_acquire_options how = ACCEL_ACQUIRE_OPTIONS_INIT;
    how.lease = ACCEL_LEASE_NONE;
    accel_context *context = NULL;
    accel_selection *set = NULL;
    bool failed = accel_context_create(&options, &context) ||
                  accel_acquire_set(context, "npu", 2, &how, &set);
    accel_context_release(context);
    *state = set;
    return failed;
}

static int release(void **state)
{
    accel_selection_release(*state);
    return 0;
}

static accel_status load_and_run(const accel_selection *set, int frames)
{
    static const char text[] = "SLEEPY shape=1x1x2 END";
    float echo[2];
    accel_detection boxes[3];
    accel_input input = {(uint8_t[]){3, 4}, 2, .type = ACCEL_TYPE_UINT8};
    accel_output outputs[] = {{echo, .bytes = sizeof echo},
                              {boxes, sizeof boxes, .type = ACCEL_TYPE_DETECTION}};
    accel_model *model = NULL;
    accel_stream *stream = NULL;
    accel_status status =
        accel_model_load_memory(accel_selection_devices(set), 2, text, sizeof text, NULL, &model);
    status = status ? status : accel_stream_create(model, NULL, &stream);
    for (int i = 0; status == ACCEL_OK && i < frames; i++) {
        status = accel_stream_submit(stream, &input, 1, 0, ACCEL_FOREVER);
        status = status ? status : accel_model_run(model, &input, 1, outputs, 2, ACCEL_FOREVER);
        status = status ? status : accel_stream_receive(stream, outputs, 2, ACCEL_FOREVER, NULL);
        assert_true(status != ACCEL_OK || (echo[0] == 3 && echo[1] == 4));
    }
    accel_stream_release(stream);
    accel_model_release(model);
    return status;
}

static long allocations_for(const accel_selection *set, int frames)
{
    allocations = 0;
    assert_int_equal(load_and_run(set, frames), ACCEL_OK);
    return allocations;
}

static void a_frame_allocates_nothing(void **state)
{
    assert_int_equal(allocations_for(*state, 500), allocations_for(*state, 1));
}

static void a_load_that_runs_out_of_memory_leaves_the_devices_usable(void **state)
{
    long count = allocations_for(*state, 1);
    assert_true(count > 10);
    for (failing = 1; failing <= count; failing++) {
        allocations = 0;
        if (load_and_run(*state, 1) != ACCEL_ERROR_OUT_OF_MEMORY)
            fail_msg("allocation %ld: %s", failing, accel_last_error());
    }
    failing = 0;
    assert_int_equal(allocations_for(*state, 1), count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_allocates_nothing),
        cmocka_unit_test(a_load_that_runs_out_of_memory_leaves_the_devices_usable),
    };
    return cmocka_run_group_tests(tests, acquire, release);
}
