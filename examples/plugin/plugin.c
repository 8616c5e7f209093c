/* A plugin to start from, for an imaginary PCIe module: its table, its mask and its hand-over. */
#include "backend.h"

/* The kit reads and writes a mask of the common grammar (D3, H1, H2). */
static const accel_mask mask = {.variable = "SKELETON_VISIBLE_DEVICES", .none = ""};

static void number(const accel_host *host)
{
    accel_number_by_mask(host, &mask);
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    return accel_hand_over_by_mask(host, grant, &mask);
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const char *const vendors[] = {NAME, NULL};
    static const char *const variables[] = {"SKELETON_VISIBLE_DEVICES", NULL};
    static const accel_probe_table probing = {.struct_size = sizeof probing, .probe = probe};
    static const accel_telemetry_table telemetry = {.struct_size = sizeof telemetry,
                                                    .read = read_sensors};
    static const accel_handover_table handover = {.struct_size = sizeof handover,
                                                  .hand_over = hand_over};
    static const accel_plugin plugin = {
        ACCEL_PLUGIN_HEADER,
        .name = NAME,
        .description = "An imaginary module",
        .vendors = vendors,
        .variables = variables,
        .scan = scan,
        .number = number,
        .probe = &probing,
        .telemetry = &telemetry,
        .handover = &handover,
        .device = &device_table,
        .model = &model_table,
    };
    (void)host;
    return &plugin;
}
