/* Probing never hurts the caller. */
#include "acme.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_FD = 256,
    STRAY_FD = 100,
    THREADS = 6,
    BOLT = 2, /* its device's position, after acme's two */
};

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < MAX_FD; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static int descriptors_at_start;

static int left_nothing(void **state)
{
    (void)state;
    bool no_child = waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD;
    return no_child && open_descriptors() == descriptors_at_start ? 0 : -1;
}

static accel_inventory *probed(const char *behaviour)
{
    return acme_inventory(ACME_CONTEXT(NULL, "ACME_COUNT=2", "BOLT_COUNT=1", behaviour),
                          ACCEL_INVENTORY_PROBE);
}

static bool has_answers(const accel_inventory *inventory, size_t position)
{
    const accel_device_info *info = accel_inventory_device(inventory, position);
    return info && info->state == ACCEL_STATE_READY && info->compute_units == 42;
}

static long number_in(const accel_inventory *inventory, size_t position, const char *key)
{
    const char *text = accel_device_info_property(accel_inventory_device(inventory, position), key);
    return text ? strtol(text, NULL, 10) : 0;
}

static void assert_acme_failed(const accel_inventory *inventory, const char *code, const char *part)
{
    for (size_t i = 0; i < BOLT; i++) {
        const accel_device_info *info = accel_inventory_device(inventory, i);
        assert_int_equal(info->state, ACCEL_STATE_FAILED);
        assert_string_equal(info->reason->code, code);
        assert_contains(info->reason->message, part);
        assert_int_equal(info->compute_units, ACCEL_UNKNOWN);
    }
}

static void each_backend_has_a_process_of_its_own(void **state)
{
    (void)state;
    assert_int_equal(dup2(STDERR_FILENO, STRAY_FD), STRAY_FD);
    accel_inventory *inventory = probed("ACME_PROBE=");
    close(STRAY_FD);
    assert_true(has_answers(inventory, 0) && has_answers(inventory, BOLT));
    assert_int_not_equal(number_in(inventory, 0, "probed_by"), getpid());
    assert_int_not_equal(number_in(inventory, 0, "probed_by"),
                         number_in(inventory, BOLT, "probed_by"));
    assert_null(accel_device_info_property(accel_inventory_device(inventory, 0), "stray_fd"));
    accel_inventory_release(inventory);
}

static void backends_are_asked_at_the_same_time(void **state)
{
    (void)state;
    char directory[] = "/tmp/accel-meet-XXXXXX";
    char text[2][64];
    assert_non_null(mkdtemp(directory));
    snprintf(text[0], sizeof *text, "ACME_PROBE=meet %s", directory);
    snprintf(text[1], sizeof *text, "BOLT_PROBE=meet %s", directory);
    accel_inventory *inventory =
        acme_inventory(ACME_CONTEXT(NULL, "ACME_COUNT=2", "BOLT_COUNT=1", text[0], text[1]),
                       ACCEL_INVENTORY_PROBE);
    for (size_t i = 0; i < 2; i++) {
        snprintf(text[i], sizeof *text, "%s/%s", directory, i ? "bolt" : "acme");
        unlink(text[i]);
    }
    rmdir(directory);
    assert_true(has_answers(inventory, 0) && has_answers(inventory, BOLT));
    accel_inventory_release(inventory);
}

static void a_bad_end_costs_only_that_backend(void **state)
{
    static const char *const cases[][2] = {
        {"ACME_PROBE=crash", "signal 11"},
        {"ACME_PROBE=exit", "exited with status 0"},
        {"ACME_PROBE=flood", "more than 16 MiB"},
        {"ACME_PROBE=nul", "garbled"},
        {"ACME_PROBE=reply probe\nentry\tplatform:acme0\nset\tcompute_units\t7\n", "exited"},
        {"ACME_PROBE=reply probe\nentry\tplatform:acme0\nset\tcompute_units\t7\n\xff?\nend\n",
         "garbled"},
        {"ACME_PROBE=reply hello\nend\n", "garbled"},
    };
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        accel_inventory *inventory = probed(cases[i][0]);
        assert_acme_failed(inventory, "probe-crash", cases[i][1]);
        assert_int_equal(backend_named(inventory, "acme")->probe, ACCEL_PROBE_CRASH);
        assert_true(has_answers(inventory, BOLT));
        accel_inventory_release(inventory);
    }
}

static void a_hang_that_ignores_sigterm_ends_at_the_deadline(void **state)
{
    (void)state;
    accel_context_options options = {.probe_timeout_ms = 200};
    accel_inventory *inventory = acme_inventory(
        ACME_CONTEXT(&options, "ACME_COUNT=2", "ACME_PROBE=hang"), ACCEL_INVENTORY_PROBE);
    assert_acme_failed(inventory, "probe-timeout", "within 200 ms");
    accel_inventory_release(inventory);
}

static void adopt_orphans(void)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        skip(); /* as under qemu-user */
}

static void what_a_runtime_starts_is_killed_with_it(void **state)
{
    (void)state;
    int status = 0;
    adopt_orphans();
    accel_inventory *inventory = probed("ACME_PROBE=fork");
    assert_true(has_answers(inventory, 0));
    assert_true(wait(&status) > 0);
    assert_int_equal(WTERMSIG(status), SIGKILL);
    accel_inventory_release(inventory);
}

static void a_helper_that_will_not_go_is_reported_and_reaped_later(void **state)
{
    (void)state;
    adopt_orphans();
    accel_context_options options = {.probe_timeout_ms = 3000};
    accel_inventory *inventory = acme_inventory(
        ACME_CONTEXT(&options, "ACME_COUNT=1", "ACME_PROBE=stuck"), ACCEL_INVENTORY_PROBE);
    pid_t tracer = (pid_t)number_in(inventory, 0, "tracer");
    assert_true(tracer > 0);
    kill(tracer, SIGKILL);
    assert_int_equal(waitpid(tracer, NULL, 0), tracer);
    assert_true(has_answers(inventory, 0));
    assert_contains(backend_named(inventory, "acme")->message, "cannot be killed");
    accel_inventory_release(inventory);
    accel_inventory_release(probed("ACME_PROBE="));
}

static void sigchld_may_be_ignored(void **state)
{
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    accel_inventory *inventory = probed("ACME_PROBE=crash");
    assert_ptr_equal(signal(SIGCHLD, SIG_DFL), SIG_IGN);
    assert_acme_failed(inventory, "probe-crash", "crashed");
    assert_true(has_answers(inventory, BOLT));
    accel_inventory_release(inventory);
}

static void *probe_and_check(void *context)
{
    accel_inventory *inventory = NULL;
    bool good = accel_inventory_create(context, ACCEL_INVENTORY_PROBE, &inventory) == ACCEL_OK &&
                has_answers(inventory, 0) && has_answers(inventory, 1);
    accel_inventory_release(inventory);
    return good ? context : NULL;
}

/* Probes in a child whose descriptors 0 to 2 are closed, or else are output. */
static void assert_child_probes(const char *behaviour, int output)
{
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1", "BOLT_COUNT=1", behaviour);
    pid_t child = fork();
    if (child == 0) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            output < 0 ? close(fd) : dup2(output, fd);
        int before = open_descriptors();
        _exit(!probe_and_check(context) || open_descriptors() != before);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    accel_context_release(context);
}

static void standard_descriptors_may_be_closed(void **state)
{
    (void)state;
    assert_child_probes("ACME_PROBE=print", -1);
}

static void what_a_runtime_prints_goes_nowhere(void **state)
{
    (void)state;
    FILE *output = tmpfile();
    struct stat status;
    assert_child_probes("ACME_PROBE=print", fileno(output));
    assert_int_equal(fstat(fileno(output), &status), 0);
    assert_int_equal(status.st_size, 0);
    fclose(output);
}

static void threads_may_probe_at_once(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1", "BOLT_COUNT=1");
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, probe_and_check, context), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    accel_context_release(context);
}

static void without_a_helper_the_scan_stands(void **state)
{
    (void)state;
    accel_context_options options = {.helper_path = "/nowhere/accel-probe"};
    accel_inventory *inventory =
        acme_inventory(ACME_CONTEXT(&options, "ACME_COUNT=1"), ACCEL_INVENTORY_PROBE);
    assert_int_equal(accel_inventory_device(inventory, 0)->state, ACCEL_STATE_READY);
    assert_int_equal(backend_named(inventory, "acme")->probe, ACCEL_PROBE_NO_HELPER);
    assert_contains(backend_named(inventory, "acme")->message, "/nowhere/accel-probe cannot run");
    assert_int_equal(backend_named(inventory, "bolt")->probe, ACCEL_PROBE_NOT_RUN);
    accel_inventory_release(inventory);
}

static void refresh_asks_again_and_sample_only_samples(void **state)
{
    (void)state;
    accel_inventory *first = probed("ACME_PROBE=");
    accel_inventory *refreshed = NULL;
    accel_inventory *sampled = NULL;
    assert_ok(accel_inventory_refresh(first, &refreshed));
    assert_ok(accel_inventory_sample(first, &sampled));
    assert_true(has_answers(refreshed, 0) && has_answers(sampled, 0));
    assert_int_not_equal(number_in(refreshed, 0, "probed_by"), number_in(first, 0, "probed_by"));
    assert_int_equal(number_in(sampled, 0, "probed_by"), number_in(first, 0, "probed_by"));
    assert_int_not_equal(number_in(sampled, 0, "sampled_by"), number_in(first, 0, "sampled_by"));
    accel_inventory_release(first);
    accel_inventory_release(refreshed);
    accel_inventory_release(sampled);
}

static void selection_probes_for_what_the_scan_lacks(void **state)
{
    (void)state;
    accel_inventory *scan = acme_inventory(ACME_CONTEXT(NULL, "ACME_COUNT=2", "BOLT_COUNT=1"), 0);
    accel_selection *selection = NULL;
    assert_fails(accel_select(scan, "acme free>=2G", 1, ACCEL_SELECT_NO_PROBE, &selection),
                 ACCEL_ERROR_NO_MATCH, "a probe would tell");
    assert_ok(accel_select(scan, "acme", 1, ACCEL_SELECT_NO_PROBE, &selection));
    assert_string_equal(accel_selection_info(selection, 0)->id, "platform:acme0");
    accel_selection_release(selection);

    assert_ok(accel_select(scan, "acme", 1, 0, &selection));
    assert_string_equal(accel_selection_info(selection, 0)->id, "platform:acme1");
    const accel_inventory *used = accel_selection_inventory(selection);
    assert_int_equal(backend_named(used, "acme")->probe, ACCEL_PROBE_DONE);
    assert_int_equal(backend_named(used, "bolt")->probe, ACCEL_PROBE_NOT_RUN);
    accel_selection_release(selection);
    accel_inventory_release(scan);
}

#define TEST(function) cmocka_unit_test_teardown(function, left_nothing)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_backend_has_a_process_of_its_own),
        TEST(backends_are_asked_at_the_same_time),
        TEST(a_bad_end_costs_only_that_backend),
        TEST(a_hang_that_ignores_sigterm_ends_at_the_deadline),
        TEST(what_a_runtime_starts_is_killed_with_it),
        TEST(a_helper_that_will_not_go_is_reported_and_reaped_later),
        TEST(sigchld_may_be_ignored),
        TEST(standard_descriptors_may_be_closed),
        TEST(what_a_runtime_prints_goes_nowhere),
        TEST(threads_may_probe_at_once),
        TEST(without_a_helper_the_scan_stands),
        TEST(refresh_asks_again_and_sample_only_samples),
        TEST(selection_probes_for_what_the_scan_lacks),
    };
    descriptors_at_start = open_descriptors();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
