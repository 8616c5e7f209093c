/* Leases and hand-overs within one program: contexts, threads, fork and exec. */
#include "acme.h"

#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const accel_acquire_options exclusive = {.struct_size = sizeof exclusive,
                                                .lease = ACCEL_LEASE_EXCLUSIVE};

static accel_device *acquire(accel_context *context, const accel_acquire_options *how)
{
    accel_device *device = NULL;
    assert_ok(accel_acquire(context, "gpu", how, &device));
    return device;
}

static size_t leased_count(accel_context *context)
{
    accel_inventory *inventory = acme_inventory(accel_context_retain(context), 0);
    size_t count = 0;
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++)
        count += accel_inventory_device(inventory, i)->holder_count > 0;
    accel_inventory_release(inventory);
    return count;
}

static int exit_status_of(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void two_contexts_never_have_one_device_exclusively(void **state)
{
    (void)state;
    accel_context *one = ACME_CONTEXT(NULL, "ACME_COUNT=2");
    accel_context *other = ACME_CONTEXT(NULL, "ACME_COUNT=2");
    accel_device *first = acquire(one, &exclusive);
    accel_device *second = acquire(other, &exclusive);
    accel_device *third = NULL;
    assert_string_not_equal(accel_device_get_info(first)->id, accel_device_get_info(second)->id);
    assert_fails(accel_acquire(one, "gpu", &exclusive, &third), ACCEL_ERROR_BUSY, "leased by pid");
    /* A library that the program calls can still use what the program has reserved. */
    third = acquire(other, NULL);
    assert_int_equal(accel_device_lease(first), ACCEL_LEASE_EXCLUSIVE);
    assert_int_equal(accel_device_lease(third), ACCEL_LEASE_SHARED);
    accel_device_release(first);
    accel_device_release(second);
    assert_int_equal(leased_count(one), 1);
    accel_device_release(third);
    assert_int_equal(leased_count(one), 0);
    accel_context_release(one);
    accel_context_release(other);
}

static void each_device_of_a_set_keeps_its_own_lease(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=4", "ACME_BROKEN=1");
    accel_selection *set = NULL;
    assert_ok(accel_acquire_set(context, "gpu", 3, &exclusive, &set));
    assert_int_equal(leased_count(context), 3); /* not the one that would not open */
    accel_device *kept = accel_device_retain(accel_selection_device(set, 2));
    accel_selection_release(set);
    assert_int_equal(leased_count(context), 1);
    accel_device_release(kept);
    accel_context_release(context);
}

/* The first try assumes that nothing is leased, and must notice the program's own leases too. */
static void shared_leases_for_workers_spread(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=2");
    accel_acquire_options how = ACCEL_ACQUIRE_OPTIONS_INIT;
    how.flags = ACCEL_ACQUIRE_NO_OPEN;
    accel_device *first = acquire(context, &how);
    accel_device *second = acquire(context, &how);
    assert_int_equal(leased_count(context), 2);
    accel_device_release(first);
    accel_device_release(second);
    accel_context_release(context);
}

enum {
    THREADS = 6,
    TURNS = 40,
};

static atomic_int users[2];
static atomic_int faults;

static void *take_turns(void *context)
{
    accel_acquire_options how = exclusive;
    how.wait_ms = 100 * 1000;
    how.flags = ACCEL_ACQUIRE_NO_PROBE;
    for (int turn = 0; turn < TURNS; turn++) {
        accel_device *device = NULL;
        faults += accel_acquire(context, "gpu", &how, &device) != ACCEL_OK;
        if (!device)
            break;
        faults += users[accel_device_route(device)->device_index]++ != 0;
        usleep(100);
        users[accel_device_route(device)->device_index]--;
        accel_device_release(device);
    }
    return NULL;
}

static void threads_take_turns(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=2");
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, take_turns, context), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(faults, 0);
    accel_context_release(context);
}

static void a_forked_child_can_neither_use_nor_end_a_lease(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1");
    accel_device *device = acquire(context, &exclusive);
    pid_t child = fork();
    if (child == 0) {
        bool has_none = accel_device_lease(device) == ACCEL_LEASE_NONE;
        accel_device_release(device);
        _exit(!has_none || accel_acquire(context, "gpu", NULL, &device) != ACCEL_ERROR_BUSY);
    }
    assert_int_equal(exit_status_of(child), 0);
    assert_int_equal(leased_count(context), 1);
    accel_device_release(device);
    accel_context_release(context);
}

/* The holder forks, and then dies or calls exec. Its child, or the new program, lives on until the
 * test closes a pipe. */
static void a_lease_ends_though_a_child_or_a_new_program_lives(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1");
    for (int by_exec = 0; by_exec < 2; by_exec++) {
        int leased[2];
        int life[2];
        char byte = 0;
        accel_device *device = NULL;
        assert_int_equal(pipe(leased) | pipe(life), 0);
        pid_t holder = fork();
        if (holder == 0) {
            close(life[1]);
            dup2(life[0], STDIN_FILENO);
            if (accel_acquire(context, "gpu", &exclusive, &device) != ACCEL_OK ||
                write(leased[1], &byte, 1) != 1)
                _exit(1);
            if (by_exec)
                execlp("cat", "cat", NULL);
            _exit(fork() == 0 && read(STDIN_FILENO, &byte, 1) != 0);
        }
        close(leased[1]);
        assert_int_equal(read(leased[0], &byte, 1), 1);
        accel_acquire_options how = exclusive;
        how.wait_ms = 60 * 1000;
        accel_device_release(acquire(context, &how));
        close(life[0]);
        close(life[1]);
        close(leased[0]);
        assert_int_equal(exit_status_of(holder), 0);
    }
    accel_context_release(context);
}

static int32_t give_up_at_the_third_call(void *calls, const char *why)
{
    assert_contains(why, "leased by pid");
    return ++*(int *)calls == 3;
}

static void a_wait_can_be_given_up(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1");
    accel_device *held = acquire(context, &exclusive);
    accel_device *device = NULL;
    int calls = 0;
    accel_acquire_options how = exclusive;
    how.wait_ms = ACCEL_FOREVER;
    how.waiting = give_up_at_the_third_call;
    how.waiting_user = &calls;
    assert_fails(accel_acquire(context, "gpu", &how, &device), ACCEL_ERROR_BUSY, "leased by pid");
    assert_int_equal(calls, 3);
    accel_device_release(held);
    accel_device_release(acquire(context, &exclusive)); /* it has left the queue */
    accel_context_release(context);
}

static void an_old_inventory_does_not_decide_what_is_leased(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1");
    accel_context *other = ACME_CONTEXT(NULL, "ACME_COUNT=1");
    accel_acquire_options how = exclusive;
    how.inventory = acme_inventory(accel_context_retain(context), 0);
    accel_device *held = acquire(context, &how);
    accel_device *device = NULL;
    assert_fails(accel_acquire(context, "gpu", &how, &device), ACCEL_ERROR_BUSY, "leased");
    assert_fails(accel_acquire(other, "gpu", &how, &device), ACCEL_ERROR_INVALID_ARGUMENT,
                 "another context");
    accel_device_release(held);
    accel_inventory_release(how.inventory);
    accel_context_release(context);
    accel_context_release(other);
}

static void options_out_of_range_are_refused(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1");
    accel_device *device = NULL;
    accel_acquire_options how = exclusive;
    how.wait_ms = -2;
    assert_fails(accel_acquire(context, "gpu", &how, &device), ACCEL_ERROR_INVALID_ARGUMENT,
                 "-2 ms is not a time");
    how.lease = 9;
    assert_fails(accel_acquire(context, "gpu", &how, &device), ACCEL_ERROR_INVALID_ARGUMENT,
                 "9 is not a lease mode");
    accel_context_release(context);
}

static const char *value_in(const accel_handover *handover, const char *name)
{
    for (size_t i = 0; i < accel_handover_variable_count(handover); i++)
        if (strcmp(accel_handover_variable(handover, i)->name, name) == 0)
            return accel_handover_variable(handover, i)->value;
    return NULL;
}

static void a_hand_over_serves_a_worker_and_keeps_its_device(void **state)
{
    (void)state;
    if (getenv("ACCEL_TEST_EMULATED")) /* qemu-user cannot start a child that has no exit signal */
        skip();
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=3", "ACCEL_GROUP_IDS=stale");
    accel_selection *set = NULL;
    accel_handover *handover = NULL;
    assert_ok(accel_acquire_set(context, "gpu", 3, &exclusive, &set));
    assert_fails(accel_handover_create(set, 2, 2, &handover), ACCEL_ERROR_INVALID_ARGUMENT, "of 3");
    assert_ok(accel_handover_create(set, 1, 1, &handover));
    accel_selection_release(set);
    assert_string_equal(value_in(handover, "ACCEL_VISIBLE_DEVICES"), "platform:acme1");

    /* The worker's own exclusive lease goes through, on the device that this process holds. */
    char program[] = BUILD_DIR "/bin/accel-run";
    char *command[] = {program, "/bin/sh", "-c", "exit $ACCEL_GROUP_IDS", NULL};
    pid_t worker;
    assert_int_equal(
        posix_spawn(&worker, *command, NULL, NULL, command, accel_handover_environment(handover)),
        0);
    assert_int_equal(WEXITSTATUS(exit_status_of(worker)), 1);

    assert_fails(accel_handover_exec(handover, (char *[]){"/no/such/command", NULL}),
                 ACCEL_ERROR_IO, "No such file");
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    accel_handover_release(accel_handover_retain(handover));
    assert_int_equal(leased_count(context), 1);

    assert_null(getenv("ACCEL_LEASE"));
    assert_ok(accel_handover_apply(handover));
    assert_string_equal(getenv("ACCEL_LEASE"), value_in(handover, "ACCEL_LEASE"));
    accel_handover_release(handover);
    assert_int_equal(leased_count(context), 0);
    accel_context_release(context);
}

static void assert_report(const accel_context *context, int32_t exists, int32_t open_to_all,
                          const char *code)
{
    accel_lock_dir_report *report = NULL;
    assert_ok(accel_lock_dir_inspect(context, &report));
    assert_string_equal(report->path, accel_context_lock_dir(context));
    assert_int_equal(report->exists, exists);
    assert_int_equal(report->open_to_all, open_to_all);
    assert_string_equal(report->problem ? report->problem->code : "", code);
    accel_lock_dir_report_free(report);
}

static void the_lock_directory_tells_how_it_stands(void **state)
{
    (void)state;
    char parent[] = BUILD_DIR "/tests/locks-XXXXXX";
    char path[sizeof parent + 8];
    char file[sizeof path + 16];
    assert_non_null(mkdtemp(parent));
    snprintf(path, sizeof path, "%s/locks", parent);
    snprintf(file, sizeof file, "%s/platform:acme0", path);
    accel_context *context =
        ACME_CONTEXT(&(accel_context_options){.lock_dir = path}, "ACME_COUNT=1");
    assert_report(context, 0, ACCEL_UNKNOWN, "");
    accel_device_release(acquire(context, NULL));
    assert_report(context, 1, 1, "");
    assert_int_equal(chmod(path, 0700) | unlink(file) | mkfifo(file, 0600), 0);
    assert_report(context, 1, 0, "lock-dir-foreign");
    assert_int_equal(unlink(file) | rmdir(path) | rmdir(parent), 0);
    assert_report(context, 0, ACCEL_UNKNOWN, "lock-dir-missing");

    accel_device *device = NULL;
    assert_fails(accel_acquire(context, "gpu", &exclusive, &device), ACCEL_ERROR_IO, path);
    device = acquire(context, NULL);
    assert_int_equal(accel_device_lease(device), ACCEL_LEASE_NONE);
    assert_contains(accel_device_explanation(device), "without a lease");
    accel_device_release(device);
    accel_context_release(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_contexts_never_have_one_device_exclusively),
        cmocka_unit_test(each_device_of_a_set_keeps_its_own_lease),
        cmocka_unit_test(shared_leases_for_workers_spread),
        cmocka_unit_test(threads_take_turns),
        cmocka_unit_test(a_forked_child_can_neither_use_nor_end_a_lease),
        cmocka_unit_test(a_lease_ends_though_a_child_or_a_new_program_lives),
        cmocka_unit_test(a_wait_can_be_given_up),
        cmocka_unit_test(an_old_inventory_does_not_decide_what_is_leased),
        cmocka_unit_test(options_out_of_range_are_refused),
        cmocka_unit_test(a_hand_over_serves_a_worker_and_keeps_its_device),
        cmocka_unit_test(the_lock_directory_tells_how_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
