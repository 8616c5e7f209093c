/* Three imaginary cards, whose mask on the kit takes UUIDs, only filters, and may be empty. */
#include <accel/sdk.h>

static const accel_mask mask = {.variable = "LISTED_VISIBLE_DEVICES",
                                .none = "none",
                                .empty_is_unset = true,
                                .keeps_order = true,
                                .takes_uuids = true};

static void scan(const accel_host *host)
{
    static const char *const uuids[] = {"NPU-aa01", "NPU-ab02", NULL};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(uuids); i++) {
        const accel_entry *entry = host->add_entry(host, ACCEL_KIND_NPU, NULL);
        host->set_text(entry, ACCEL_FIELD_ID, host->format(host, "platform:named%zu", i));
        host->set_text(entry, ACCEL_FIELD_UUID, uuids[i]);
        host->set_property(entry, "node", host->format(host, "/dev/named%zu", i));
    }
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

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const char *const variables[] = {"LISTED_VISIBLE_DEVICES", NULL};
    static const accel_handover_table handover = {.struct_size = sizeof handover,
                                                  .hand_over = hand_over};
    static const accel_plugin plugin = {
        ACCEL_PLUGIN_HEADER, .name = "named",  .variables = variables,
        .scan = scan,        .number = number, .handover = &handover,
    };
    (void)host;
    return &plugin;
}
