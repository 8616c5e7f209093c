/* Contexts, inventories, selections and devices, as a program uses and misuses them. */
#include "acme.h"

#include <accel/plugin.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 6,
    ROUNDS = 20,
    LOG_BYTES = 8192,
};

static const accel_context_options no_probe = {.flags = ACCEL_CONTEXT_NO_PROBE};
static const accel_acquire_options no_lease = {.struct_size = sizeof no_lease,
                                               .lease = ACCEL_LEASE_NONE};

static void a_fall_back_is_explained_and_outlives_its_context(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=1");
    accel_device *device = NULL;
    assert_ok(accel_acquire(context, "gpu free>=8G else cpu", NULL, &device));
    accel_context_release(context);
    assert_string_equal(accel_device_get_info(device)->id, "cpu:0");
    assert_string_equal(accel_device_route(device)->backend, "cpu");
    assert_true(accel_device_is_open(device));
    assert_contains(accel_device_explanation(device), "acme:0: does not meet free>=8G (1.0 GiB");
    accel_device_release(device);
}

static void a_device_that_will_not_open_is_passed_over(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(&no_probe, "ACME_COUNT=2", "ACME_BROKEN=0");
    accel_device *device = NULL;
    accel_selection *set = NULL;
    assert_fails(accel_acquire_set(context, "gpu", 2, &no_lease, &set), ACCEL_ERROR_NO_MATCH,
                 "platform:acme0 is on fire");
    assert_null(set);
    assert_ok(accel_acquire(context, NULL, &no_lease, &device));
    assert_int_equal(accel_device_route(device)->device_index, 1);
    assert_contains(accel_device_explanation(device), "platform:acme0 is on fire");
    accel_device_release(device);
    accel_context_release(context);
}

static int32_t best_index(accel_context *context)
{
    accel_device *device = NULL;
    accel_status status = accel_acquire(context, "gpu", &no_lease, &device);
    int32_t index = status == ACCEL_OK ? accel_device_route(device)->device_index : -1;
    accel_device_release(device);
    return index;
}

static void an_open_device_ranks_first_but_not_after_a_fork(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(&no_probe, "ACME_COUNT=3");
    accel_device *device = NULL;
    assert_ok(accel_acquire(context, "acme:2", &no_lease, &device));
    assert_int_equal(best_index(context), 2);
    pid_t child = fork();
    if (child == 0) {
        int32_t index = best_index(context);
        accel_device_release(device);
        _exit(index);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    accel_device_release(device);
    assert_int_equal(best_index(context), 0);
    accel_context_release(context);
}

static void counts_follow_the_contract(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(&no_probe, "ACME_COUNT=3", "BOLT_COUNT=1");
    size_t count = 0;
    assert_ok(accel_count(context, "gpu", &count));
    assert_int_equal(count, 4);
    assert_ok(accel_count(context, "npu", &count));
    assert_int_equal(count, 0);
    assert_fails(accel_count(context, "gup", &count), ACCEL_ERROR_BAD_SELECTOR, "mean \"gpu\"");

    accel_inventory *inventory = acme_inventory(context, 0);
    accel_selection *set = NULL;
    assert_fails(accel_select(inventory, "gpu", 0, 0, &set), ACCEL_ERROR_INVALID_ARGUMENT, "0 is");
    assert_fails(accel_select(inventory, "gpu", 4, 0, &set), ACCEL_ERROR_NO_MATCH,
                 "4 devices are wanted for \"gpu\", but only 3");
    const struct {
        const char *selector;
        int32_t asked;
        size_t chosen;
    } cases[] = {
        {"gpu", ACCEL_COUNT_ALL, 3},          {"gpu", ACCEL_COUNT_LISTING, 4},
        {"gpu", ACCEL_COUNT_DEFAULT, 1},      {"acme:2,0", ACCEL_COUNT_DEFAULT, 2},
        {"acme:0,0", ACCEL_COUNT_DEFAULT, 1}, {"acme:0-2 !acme:1", ACCEL_COUNT_DEFAULT, 2},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_ok(accel_select(inventory, cases[i].selector, cases[i].asked, 0, &set));
        assert_int_equal(accel_selection_count(set), cases[i].chosen);
        assert_null(accel_selection_info(set, cases[i].chosen));
        assert_null(accel_selection_device(set, 0));
        accel_selection_release(set);
    }
    accel_inventory_release(inventory);
}

#define assert_invalid(call, part) assert_fails(call, ACCEL_ERROR_INVALID_ARGUMENT, part)

static void null_arguments_are_errors_and_clear_the_outputs(void **state)
{
    accel_inventory *inventory = (void *)state;
    accel_selection *selection = (void *)state;
    accel_device *device = (void *)state;
    size_t count = 1;
    assert_invalid(accel_context_create(NULL, NULL), "out_context is NULL");
    assert_invalid(accel_inventory_create(NULL, 0, &inventory), "context is NULL");
    assert_invalid(accel_inventory_refresh(NULL, &inventory), "inventory is NULL");
    assert_invalid(accel_inventory_sample(NULL, &inventory), "inventory is NULL");
    assert_invalid(accel_snapshot_write(NULL, 0, "x", NULL), "context is NULL");
    assert_invalid(accel_select(NULL, "gpu", 1, 0, &selection), "inventory is NULL");
    assert_invalid(accel_acquire(NULL, "gpu", NULL, &device), "context is NULL");
    assert_invalid(accel_count(NULL, "gpu", &count), "accel_count: context is NULL");
    assert_true(!inventory && !selection && !device && !count);

    accel_context *context = ACME_CONTEXT(NULL, "ACME_COUNT=0");
    assert_invalid(accel_inventory_create(context, 0, NULL), "out_inventory is NULL");
    assert_invalid(accel_inventory_create(context, 1U << 31, &inventory), "flags 0x80000000");
    assert_invalid(accel_snapshot_write(context, 0, NULL, NULL), "directory is NULL");
    assert_invalid(accel_acquire(context, "cpu", NULL, NULL), "out_device is NULL");
    assert_invalid(accel_count(context, "cpu", NULL), "out_count is NULL");
    accel_context_release(context);
}

static void accessors_take_null(void **state)
{
    (void)state;
    assert_true(!accel_context_retain(NULL) && !accel_inventory_retain(NULL) &&
                !accel_selection_retain(NULL) && !accel_device_retain(NULL));
    assert_true(!accel_inventory_device_count(NULL) && !accel_inventory_device(NULL, 0) &&
                !accel_inventory_backend_count(NULL) && !accel_inventory_backend(NULL, 0));
    assert_true(!accel_selection_count(NULL) && !accel_selection_info(NULL, 0) &&
                !accel_selection_route(NULL, 0) && !accel_selection_explanation(NULL) &&
                !accel_selection_inventory(NULL));
    assert_true(!accel_device_get_info(NULL) && !accel_device_route(NULL) &&
                !accel_device_is_open(NULL) && !accel_device_info_property(NULL, "key"));
    assert_string_equal(accel_status_name(-5), "unknown");
    accel_context_release(NULL);
    accel_inventory_release(NULL);
    accel_selection_release(NULL);
    accel_device_release(NULL);
}

static void options_of_other_releases_are_read_by_their_size(void **state)
{
    (void)state;
    struct {
        accel_context_options known;
        uint64_t later;
    } options = {{.root = "/nowhere"}, 0};
    accel_context *context = NULL;
    assert_invalid(accel_context_create(&options.known, &context), "_INIT macro");

    options.known.struct_size = offsetof(accel_context_options, root);
    assert_ok(accel_context_create(&options.known, &context));
    accel_context_release(context);

    options.known.struct_size = sizeof options;
    assert_fails(accel_context_create(&options.known, &context), ACCEL_ERROR_IO, "/nowhere");
    options.later = 1;
    assert_fails(accel_context_create(&options.known, &context), ACCEL_ERROR_UNSUPPORTED,
                 "predates");
    assert_null(context);
}

static void collect(void *log, accel_log_level level, const char *message)
{
    size_t used = strlen(log);
    snprintf((char *)log + used, LOG_BYTES - used, "%d %s\n", level, message);
}

static void the_log_callback_gets_what_the_level_allows(void **state)
{
    (void)state;
    char log[LOG_BYTES] = "";
    accel_context_options options = {.log = collect, .log_user = log, .plugin_path = "/no\nwhere"};
    accel_context_release(ACME_CONTEXT(&options, "ACCEL_LOG="));
    assert_contains(log, "2 /no\\x0awhere is not loaded");
    assert_null(strstr(log, "loaded the plugin"));

    accel_context_release(ACME_CONTEXT(&options, "ACCEL_LOG= Debug "));
    assert_contains(log, "4 loaded the plugin cpu\n");

    *log = '\0';
    options.log_level = ACCEL_LOG_ERROR;
    accel_context_release(ACME_CONTEXT(&options, "ACCEL_LOG=debug"));
    assert_string_equal(log, "");
}

static void scan_inside(const accel_host *host)
{
    host->set_text(host->add_entry(host, ACCEL_KIND_NPU, NULL), ACCEL_FIELD_NAME, "scanned");
}

static void probe_inside(const accel_host *host)
{
    host->set_number(host->entry_at(host, 0), ACCEL_FIELD_CHIP_COUNT, getpid());
}

static const accel_plugin *enter_inside(const accel_host *host)
{
    static const accel_probe_table probing = {.struct_size = sizeof probing, .probe = probe_inside};
    static const accel_plugin plugin = {ACCEL_PLUGIN_HEADER, .name = "acme", .scan = scan_inside,
                                        .probe = &probing};
    (void)host;
    return &plugin;
}

static void a_linked_in_plugin_wins_and_is_probed_only_on_request(void **state)
{
    (void)state;
    accel_plugin_entry_fn *const plugins[] = {enter_inside, NULL};
    for (int opt_in = 0; opt_in < 2; opt_in++) {
        accel_context_options options = {.plugins = plugins,
                                         .flags = opt_in ? ACCEL_CONTEXT_PROBE_IN_PROCESS : 0};
        accel_inventory *inventory =
            acme_inventory(ACME_CONTEXT(&options, "ACME_COUNT=3"), ACCEL_INVENTORY_PROBE);
        const accel_device_info *info = accel_inventory_device(inventory, 0);
        assert_int_equal(accel_inventory_device_count(inventory), 2);
        assert_string_equal(info->id, "acme:0");
        assert_string_equal(info->name, "scanned");
        assert_int_equal(info->chip_count, opt_in ? getpid() : ACCEL_UNKNOWN);
        assert_null(backend_named(inventory, "acme")->path);
        accel_inventory_release(inventory);
    }
}

static void *use_and_fail(void *context)
{
    char word[32];
    bool good = true;
    snprintf(word, sizeof word, "thread%lx", (unsigned long)pthread_self());
    for (int i = 0; i < ROUNDS && good; i++) {
        char selector[64];
        size_t count;
        snprintf(selector, sizeof selector, "%s>1", word);
        good = best_index(context) >= 0 &&
               accel_count(context, selector, &count) == ACCEL_ERROR_BAD_SELECTOR &&
               strstr(accel_last_error(), word);
    }
    return good ? context : NULL;
}

static void threads_share_a_context_but_not_their_errors(void **state)
{
    (void)state;
    accel_context *context = ACME_CONTEXT(&no_probe, "ACME_COUNT=2");
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_and_fail, context), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_ptr_equal(result, context);
    }
    accel_context_release(context);
}

static void any_selector_gives_devices_or_a_reason(void **state)
{
    static const char *const parts[] = {
        "gpu", "cpu",  "acme", "bolt", "else", "name", "mem", "arch", "group", "idle",    "util",
        "pci", "uuid", "3b",   "0",    "1",    "20G",  ".",   ":",    ",",     "-",       "!",
        "=",   ">=",   "~",    "\"",   " ",    " ",    " ",   "/",    "\xff",  "platform"};
    (void)state;
    accel_inventory *inventory = acme_inventory(ACME_CONTEXT(&no_probe, "ACME_COUNT=2"), 0);
    unsigned seed = 1;
    size_t met = 0;
    for (int round = 0; round < 20000; round++) {
        char text[128] = "";
        char *end = text;
        for (int left = rand_r(&seed) % 9; left > 0; left--)
            end = stpcpy(end, parts[(size_t)rand_r(&seed) % (sizeof parts / sizeof *parts)]);
        accel_selection *selection = NULL;
        accel_status status = accel_select(inventory, text, ACCEL_COUNT_DEFAULT, 0, &selection);
        met += accel_selection_count(selection) > 0;
        if (status == ACCEL_OK)
            assert_non_null(accel_selection_info(selection, 0));
        else if (status != ACCEL_ERROR_NO_MATCH)
            assert_fails(status, ACCEL_ERROR_BAD_SELECTOR, "at position");
        accel_selection_release(selection);
    }
    assert_true(met > 100);
    accel_inventory_release(inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fall_back_is_explained_and_outlives_its_context),
        cmocka_unit_test(a_device_that_will_not_open_is_passed_over),
        cmocka_unit_test(an_open_device_ranks_first_but_not_after_a_fork),
        cmocka_unit_test(counts_follow_the_contract),
        cmocka_unit_test(null_arguments_are_errors_and_clear_the_outputs),
        cmocka_unit_test(accessors_take_null),
        cmocka_unit_test(options_of_other_releases_are_read_by_their_size),
        cmocka_unit_test(the_log_callback_gets_what_the_level_allows),
        cmocka_unit_test(a_linked_in_plugin_wins_and_is_probed_only_on_request),
        cmocka_unit_test(threads_share_a_context_but_not_their_errors),
        cmocka_unit_test(any_selector_gives_devices_or_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
