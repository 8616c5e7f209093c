/* The diagnosis as a program and as a plugin's author see it. */
#include "acme.h"

#include <accel/plugin/diagnosis.h>

static void scan(const accel_host *host)
{
    const accel_entry *entry = host->add_entry(host, ACCEL_KIND_GPU, NULL);
    host->add_fault(entry, ACCEL_STATE_FAILED, "odd-stuck", "it is stuck", "Shake it.");
}

static void examine(const accel_examiner *examiner, const accel_entry *entry)
{
    examiner->add_finding(examiner, entry, 99, 99, NULL, NULL, NULL);
    examiner->add_finding(examiner, entry, ACCEL_SEVERITY_NOTE, ACCEL_LAYER_BUS, "odd-stuck",
                          "A second one.", "Is ignored.");
    examiner->amend(examiner, entry, "odd-stuck", 0, "the fan says \033[0m", NULL);
    examiner->amend(examiner, entry, "odd-absent", ACCEL_SEVERITY_NOTE, "Nothing.", "Nothing.");
    examiner->describe(examiner, entry, -1, true, "nowhere");
}

static void examine_backend(const accel_examiner *examiner)
{
    examiner->add_finding(examiner, NULL, ACCEL_SEVERITY_NOTE, ACCEL_LAYER_RUNTIME, "odd-late",
                          "Only a table that is long enough has this.", "Nothing.");
}

static const accel_plugin *odd_entry(const accel_host *host)
{
    static const accel_diagnosis_table table = {offsetof(accel_diagnosis_table, examine_backend),
                                                .examine = examine,
                                                .examine_backend = examine_backend};
    static const accel_plugin plugin = {ACCEL_PLUGIN_HEADER, .name = "odd", .scan = scan,
                                        .scan_only = "built without odd.h", .diagnosis = &table};
    (void)host;
    return &plugin;
}

static accel_inventory *odd_inventory(uint32_t flags)
{
    static accel_plugin_entry_fn *const plugins[] = {odd_entry, NULL};
    accel_context_options options = {.plugins = plugins, .backends = "odd"};
    return acme_inventory(ACME_CONTEXT(&options, "ACME_COUNT=0"),
                          flags | ACCEL_INVENTORY_NO_LEASES);
}

static void there_is_none_unless_it_is_asked_for(void **state)
{
    (void)state;
    accel_inventory *inventory = odd_inventory(0);
    assert_int_equal(accel_inventory_finding_count(inventory), 0);
    assert_null(accel_inventory_finding(inventory, 0));
    assert_null(accel_inventory_layer_check(inventory, 0, 0));
    assert_null(accel_inventory_finding(NULL, 0));
    assert_null(accel_inventory_layer_check(NULL, 0, 0));
    accel_inventory_release(inventory);
}

static void a_plugin_adds_to_the_host_s_findings_and_cannot_spoil_them(void **state)
{
    (void)state;
    accel_inventory *first = odd_inventory(ACCEL_INVENTORY_DIAGNOSE);
    accel_inventory *inventory = NULL;
    assert_int_equal(accel_inventory_refresh(first, &inventory), ACCEL_OK);
    accel_inventory_release(first);

    assert_int_equal(accel_inventory_finding_count(inventory), 3);
    const accel_finding *stuck = accel_inventory_finding(inventory, 0);
    assert_int_equal(stuck->severity, ACCEL_SEVERITY_ERROR);
    assert_ptr_equal(stuck->device, accel_inventory_device(inventory, 0));
    assert_string_equal(stuck->message, "It is stuck. The fan says \\x1b[0m.");
    assert_string_equal(stuck->remedy, "Shake it.");
    const accel_finding *careless = accel_inventory_finding(inventory, 1);
    assert_int_equal(careless->severity, ACCEL_SEVERITY_WARNING);
    assert_string_equal(careless->message, "unspecified");
    const accel_finding *partial = accel_inventory_finding(inventory, 2);
    assert_string_equal(partial->code, "scan-only");
    assert_null(partial->device);
    assert_string_equal(partial->backend, "odd");

    size_t position = 0;
    while (accel_inventory_layer_check(inventory, 0, position)->layer != ACCEL_LAYER_RUNTIME)
        position++;
    assert_ptr_equal(accel_inventory_layer_check(inventory, 0, position)->finding, stuck);
    assert_null(accel_inventory_layer_check(inventory, 0, position + 2));
    assert_null(accel_inventory_layer_check(inventory, 99, 0));
    accel_inventory_release(inventory);
}

static void a_missing_helper_is_a_warning(void **state)
{
    (void)state;
    accel_context_options options = {.helper_path = "/nowhere/accel-probe"};
    accel_inventory *inventory = acme_inventory(ACME_CONTEXT(&options, "ACME_COUNT=1"),
                                                ACCEL_INVENTORY_PROBE | ACCEL_INVENTORY_DIAGNOSE |
                                                    ACCEL_INVENTORY_NO_LEASES);
    const accel_finding *finding = accel_inventory_finding(inventory, 0);
    assert_string_equal(finding->code, "probe-unavailable");
    assert_int_equal(finding->severity, ACCEL_SEVERITY_WARNING);
    assert_contains(finding->message, "/nowhere/accel-probe");
    accel_inventory_release(inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_none_unless_it_is_asked_for),
        cmocka_unit_test(a_plugin_adds_to_the_host_s_findings_and_cannot_spoil_them),
        cmocka_unit_test(a_missing_helper_is_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
