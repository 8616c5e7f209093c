/* Fails each of the static library's allocations in turn. */
#include "../../unit/unit.h"

#include <stdlib.h>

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

/* Enough to fill an arena's block many times. Under AddressSanitizer every allocation from an arena
 * is a block, and the time grows with the square of this. */
#ifdef __SANITIZE_ADDRESS__
#define CARDS "20"
#else
#define CARDS "300"
#endif

static accel_status diagnose_a_bad_mask(void)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.environment = (const char *[]){("ACME_COUNT=" CARDS), "ACCEL_VISIBLE_DEVICES=0", NULL};
    options.lock_dir = BUILD_DIR "/tests/no/such/directory";
    options.module_dir = BUILD_DIR "/tests/plugins/acme";
    accel_context *context = NULL;
    accel_inventory *inventory = NULL;
    accel_status status = accel_context_create(&options, &context);
    if (status == ACCEL_OK)
        status = accel_inventory_create(context, ACCEL_INVENTORY_DIAGNOSE, &inventory);
    if (status == ACCEL_OK) {
        assert_string_equal(accel_inventory_finding(inventory, 0)->code, "mask-invalid");
        assert_string_equal(accel_inventory_finding(inventory, 1)->code, "lock-dir-missing");
        assert_true(accel_inventory_finding_count(inventory) >= strtoul(CARDS, NULL, 10) + 2);
    }
    accel_inventory_release(inventory);
    accel_context_release(context);
    return status;
}

static accel_status check_a_directory(void)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.environment = (const char *[]){NULL};
    options.module_dir = BUILD_DIR "/lib/accel";
    accel_contents_options how = ACCEL_CONTENTS_OPTIONS_INIT;
    how.thread_count = 1;
    static const char ptx[] = ".version 8.0\n.target sm_80\n";
    const char *path = BUILD_DIR "/bin";
    accel_context *context = NULL;
    accel_contents *programs = NULL;
    accel_contents *code = NULL;
    accel_check *check = NULL;
    accel_status status = accel_context_create(&options, &context);
    if (status == ACCEL_OK)
        status = accel_contents_read(context, &path, 1, &how, &programs);
    if (status == ACCEL_OK)
        status = accel_contents_read_memory(context, ptx, sizeof ptx, NULL, &code);
    if (status == ACCEL_OK)
        status = accel_check_arch(code, "sm_90", NULL, &check);
    if (status == ACCEL_OK) {
        assert_null(accel_contents_file(programs, 0)->problem);
        assert_int_equal(accel_check_verdict(check), ACCEL_VERDICT_JIT);
    }
    accel_check_release(check);
    accel_contents_release(code);
    accel_contents_release(programs);
    accel_context_release(context);
    return status;
}

static void fail_each_allocation(accel_status (*call)(void))
{
    until_failure = 0;
    long failures = 0;
    for (long nth = 1; until_failure <= 0; nth++) {
        until_failure = nth;
        accel_status status = call();
        if (status != ACCEL_OK && status != ACCEL_ERROR_OUT_OF_MEMORY)
            fail_msg("allocation %ld: %s", nth, accel_last_error());
        failures += status != ACCEL_OK;
    }
    until_failure = 0;
    assert_true(failures > 5);
}

static void a_call_fails_cleanly_or_gives_the_right_answer(void **state)
{
    (void)state;
    fail_each_allocation(acquire_two);
    fail_each_allocation(diagnose_a_bad_mask);
    fail_each_allocation(check_a_directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_fails_cleanly_or_gives_the_right_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
