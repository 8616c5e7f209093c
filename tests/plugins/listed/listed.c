/* A whole vendor on the kit: its imaginary cards are listed, diagnosed, masked and handed over. */
#include <accel/sdk.h>

static const accel_product products[] = {{0x0001, "Listed One", "l1"}, {0}};
static const accel_family family = {
    .vendor = "listed",
    .vendor_id = 0x115d,
    .products = products,
    .driver = "listed",
    .install = "Install the listed-dkms package.",
    .class_name = "listed",
};
static const accel_mask mask = {.variable = "LISTED_VISIBLE_DEVICES", .none = "-1"};

static void scan(const accel_host *host)
{
    accel_scan_family(host, &family);
    accel_count_groups(host);
}

static void number(const accel_host *host)
{
    accel_number_by_mask(host, &mask);
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    return accel_hand_over_by_mask(host, grant, &mask);
}

static const accel_plugin plugin = {
    ACCEL_PLUGIN_HEADER,
    .name = "listed",
    .description = "Cards that are only listed",
    .vendors = (const char *const[]){"listed", NULL},
    .variables = (const char *const[]){"LISTED_VISIBLE_DEVICES", NULL},
    .scan = scan,
    .number = number,
    .telemetry = &(const accel_telemetry_table){.struct_size = sizeof(accel_telemetry_table),
                                                .read = accel_read_hwmon},
    .handover = &(const accel_handover_table){.struct_size = sizeof(accel_handover_table),
                                              .hand_over = hand_over},
};

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    (void)host;
    return &plugin;
}
