/* Fails each of the static library's allocations in turn. */
#include "../../unit/unit.h"

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes);
void *__wrap_malloc(size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes);
void *__wrap_realloc(void *old, size_t bytes);

static long until_failure;

void *__wrap_malloc(size_t bytes)
{
    return --until_failure ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return --until_failure ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *old, size_t bytes)
{
    return --until_failure ? __real_realloc(old, bytes) : NULL;
}

static accel_status acquire_two(void)
{
    static const char *const environment[] = {"ACME_COUNT=3", NULL};
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.flags = ACCEL_CONTEXT_NO_PROBE;
    options.environment = environment;
    options.lock_dir = BUILD_DIR "/tests/locks-out-of-memory";
    options.module_dir = BUILD_DIR "/tests/plugins/acme";
    accel_acquire_options how = ACCEL_ACQUIRE_OPTIONS_INIT;
    how.lease = ACCEL_LEASE_EXCLUSIVE;
    accel_context *context = NULL;
    accel_selection *set = NULL;
    accel_status status = accel_context_create(&options, &context);
    if (status == ACCEL_OK)
        status = accel_acquire_set(context, "mem>=1G else acme !acme:1", 2, &how, &set);
    if (status == ACCEL_OK) {
        assert_string_equal(accel_selection_info(set, 1)->id, "platform:acme2");
        assert_non_null(accel_selection_explanation(set));
    }
    accel_selection_release(set);
    accel_context_release(context);
    return status;
}

static void a_call_fails_cleanly_or_gives_the_right_answer(void **state)
{
    (void)state;
    long failures = 0;
    for (long nth = 1; until_failure <= 0; nth++) {
        until_failure = nth;
        accel_status status = acquire_two();
        if (status != ACCEL_OK && status != ACCEL_ERROR_OUT_OF_MEMORY)
            fail_msg("allocation %ld: %s", nth, accel_last_error());
        failures += status != ACCEL_OK;
    }
    assert_true(failures > 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_fails_cleanly_or_gives_the_right_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
