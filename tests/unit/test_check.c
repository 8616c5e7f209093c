/* The check API's own promises. tests/check has the formats and the rules. */
#include "acme.h"

#include <string.h>

static const char ptx[] = "// kernels\n.version 8.4\n.target sm_80\n.entry k() { ret; }\n";

static accel_context *new_context(void)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    options.environment = (const char *[]){NULL};
    accel_context *context = NULL;
    assert_ok(accel_context_create(&options, &context));
    return context;
}

static void bytes_are_judged_and_parents_outlive_their_release(void **state)
{
    (void)state;
    accel_context *context = new_context();
    accel_contents *contents = NULL;
    accel_check *old = NULL;
    accel_check *check = NULL;
    char bytes[sizeof ptx];
    memcpy(bytes, ptx, sizeof ptx); /* with its NUL, as programs hold PTX */
    assert_ok(accel_contents_read_memory(context, bytes, sizeof bytes, NULL, &contents));
    memset(bytes, 0, sizeof bytes);
    accel_context_release(context);
    assert_ok(accel_check_arch(contents, "sm_90", "12.2", &old));
    assert_ok(accel_check_arch(contents, "sm_90", NULL, &check));
    accel_contents_release(accel_contents_retain(contents));
    accel_contents_release(contents);

    assert_int_equal(accel_check_verdict(old), ACCEL_VERDICT_NO);
    assert_string_equal(accel_verdict_name(accel_check_verdict(check)), "jit");
    assert_int_equal(accel_check_judgement_count(check), 1);
    assert_null(accel_check_judgement(check, 1));
    const accel_judgement *judgement = accel_check_judgement(check, 0);
    assert_string_equal(judgement->file->built_for, "compute_80");
    assert_string_equal(judgement->file->images[0]->version, "8.4");
    accel_check_release(accel_check_retain(check));
    accel_check_release(check);
    accel_check_release(old);
}

typedef struct progress {
    uint64_t done_bytes;
    int calls;
} progress;

static void note_progress(void *user, uint64_t done_bytes, uint64_t total_bytes)
{
    progress *p = user;
    assert_in_range(done_bytes, p->done_bytes + 1, total_bytes);
    p->done_bytes = done_bytes;
    p->calls++;
}

static void progress_only_grows(void **state)
{
    (void)state;
    accel_context *context = new_context();
    accel_contents *contents = NULL;
    progress p = {0};
    accel_contents_options options = ACCEL_CONTENTS_OPTIONS_INIT;
    options.progress = note_progress;
    options.progress_user = &p;
    options.thread_count = 1;
    const char *path = BUILD_DIR "/bin";
    assert_ok(accel_contents_read(context, &path, 1, &options, &contents));
    assert_true(p.calls > 1);
    assert_string_equal(accel_contents_file(contents, 0)->path, path);
    assert_null(accel_contents_file(contents, 1));
    accel_contents_release(contents);
    accel_context_release(context);
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    const accel_status invalid = ACCEL_ERROR_INVALID_ARGUMENT;
    accel_context *context = new_context();
    accel_contents *contents = NULL;
    accel_check *check = NULL;
    accel_contents_options options = ACCEL_CONTENTS_OPTIONS_INIT;
    options.flags = 1U << 30;
    const char *paths[] = {"/no/such/file", NULL};
    assert_fails(accel_contents_read(context, paths, 1, NULL, &contents), ACCEL_ERROR_IO,
                 "/no/such");
    assert_fails(accel_contents_read(context, paths + 1, 1, NULL, &contents), invalid, "NULL");
    assert_fails(accel_contents_read(context, paths, 0, &options, &contents), invalid, "flag");
    assert_fails(accel_contents_read(NULL, paths, 1, NULL, &contents), invalid, "context");
    assert_fails(accel_contents_read_memory(context, NULL, 1, NULL, &contents), invalid, "data");
    assert_fails(accel_check_arch(NULL, "sm_80", NULL, &check), invalid, "contents");
    assert_int_equal(accel_check_verdict(check), ACCEL_VERDICT_UNKNOWN);

    assert_ok(accel_contents_read_memory(context, ptx, strlen(ptx), "k.ptx", &contents));
    assert_fails(accel_check_arch(contents, "", NULL, &check), invalid, "no backend knows");
    assert_fails(accel_check_devices(contents, &(const accel_device_info *){NULL}, 1, 0, &check),
                 invalid, "NULL");
    assert_ok(accel_check_devices(contents, NULL, 0, 0, &check));
    assert_int_equal(accel_check_verdict(check), ACCEL_VERDICT_NO);
    accel_check_release(check);
    accel_contents_release(contents);
    accel_context_release(context);
}

static void a_failed_load_says_what_the_image_was_built_for(void **state)
{
    (void)state;
    accel_context *context = new_context();
    accel_device *device = NULL;
    accel_module *module = NULL;
    assert_ok(accel_acquire(context, "cpu", NULL, &device));
    assert_int_not_equal(accel_module_load_memory(device, ptx, strlen(ptx), NULL, &module),
                         ACCEL_OK);
    assert_contains(accel_last_error(),
                    "It was built for compute_80. Its code is for cuda devices");
    accel_device_release(device);
    accel_context_release(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_are_judged_and_parents_outlive_their_release),
        cmocka_unit_test(progress_only_grows),
        cmocka_unit_test(mistakes_are_refused),
        cmocka_unit_test(a_failed_load_says_what_the_image_was_built_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
