/* An imaginary NPU on the platform bus. Each has two nodes, and all need one more. */
#include <accel/plugin.h>

static void scan(const accel_host *host)
{
    static const char *const ids[] = {"soc,npu-v*", "SOCN0001", NULL};
    static const char *const drivers[] = {"socnpu", NULL};
    int number = 0;
    for (const accel_platform_device *d = NULL; (d = host->platform_next(host, ids, d)); number++) {
        const accel_entry *entry = host->add_platform_entry(host, ACCEL_KIND_NPU, NULL, d);
        host->set_text(entry, ACCEL_FIELD_NAME, d->ids[0]);
        if (!host->check_driver(host, entry, drivers, "Load socnpu."))
            continue;
        host->set_number(entry, ACCEL_FIELD_GROUP_ID, number);
        host->check_node(host, entry, "/dev/socctl");
        host->check_node(host, entry, host->format(host, "/dev/socnpu%d", number));
        host->add_node(entry, host->format(host, "/dev/socdma%d", number), false);
        host->add_node(entry, "/dev/socmem", true);
    }
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const accel_plugin plugin = {ACCEL_PLUGIN_HEADER, .name = "soc", .scan = scan};
    (void)host;
    return &plugin;
}
