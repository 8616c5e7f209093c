/* How near two devices are, from their places in the PCI tree. */
#include "unit.h"

typedef struct place {
    const char *pci;
    const char *root;
    const char *root_port;
    int32_t numa_node;
} place;

static accel_proximity between(place a, place b)
{
    place places[] = {a, b};
    accel_pci_hop hops[2][2];
    const accel_pci_hop *paths[2][2];
    accel_device_info infos[2];
    for (int i = 0; i < 2; i++) {
        for (int k = 0; k < 2; k++) {
            hops[i][k] = (accel_pci_hop){.pci = k ? places[i].pci : places[i].root_port};
            paths[i][k] = &hops[i][k];
        }
        infos[i] = (accel_device_info){.struct_size = sizeof *infos,
                                       .id = i ? "b" : "a",
                                       .pci = places[i].pci,
                                       .pci_root = places[i].root,
                                       .pci_hops = paths[i],
                                       .pci_hop_count = 2,
                                       .numa_node = places[i].numa_node};
    }
    return accel_device_info_proximity(&infos[0], &infos[1]);
}

static void the_nearest_thing_in_common_counts(void **state)
{
    (void)state;
    const place own = {"0000:13:00.0", "0000:10", "0000:10:01.0", 0};
    const struct {
        place other;
        accel_proximity expected;
    } cases[] = {
        {own, ACCEL_PROXIMITY_SAME_CARD},
        {{"0000:14:00.0", "0000:10", "0000:10:01.0", 0}, ACCEL_PROXIMITY_PCIE_SWITCH},
        {{"0000:15:00.0", "0000:10", "0000:10:02.0", 0}, ACCEL_PROXIMITY_HOST_BRIDGE},
        {{"0000:15:00.0", "0000:10", "0000:10:02.0", 1}, ACCEL_PROXIMITY_SYSTEM},
        {{"0000:21:00.0", "0000:20", "0000:20:01.0", 0}, ACCEL_PROXIMITY_NUMA_NODE},
        {{"0000:21:00.0", "0000:20", "0000:20:01.0", ACCEL_UNKNOWN}, ACCEL_PROXIMITY_SYSTEM},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(between(own, cases[i].other), cases[i].expected);
        assert_int_equal(between(cases[i].other, own), cases[i].expected);
    }
    assert_int_equal(accel_device_info_proximity(NULL, NULL), ACCEL_PROXIMITY_SYSTEM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_nearest_thing_in_common_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
