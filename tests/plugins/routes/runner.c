/* An imaginary runtime that finds no device itself. It attaches to every GPU, and lacks a library
 * for those of the architecture a_1. */
#include <accel/plugin.h>
#include <accel/plugin/handover.h>
#include <string.h>

static void attach(const accel_host *host)
{
    const accel_device_info *device;
    for (size_t i = 0; (device = host->device_at(host, i)); i++) {
        if (device->kind != ACCEL_KIND_GPU)
            continue;
        const accel_entry *route = host->add_route(host, device, 10 + device->group_id);
        if (device->arch && strcmp(device->arch, "a_1") == 0)
            host->add_fault(route, ACCEL_STATE_NO_RUNTIME, "library-missing",
                            "librunner-a1.so was not found", "Install it.");
    }
}

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    const char *list = "";
    for (size_t i = 0; i < grant->entry_count; i++)
        list = host->format(host, "%s%s%d", list, i ? "," : "", grant->entries[i]->device_index);
    grant->set_variable(grant, "RUNNER_GRANTED", list);
    return ACCEL_OK;
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const accel_handover_table handover = {sizeof handover, .hand_over = hand_over};
    static const accel_plugin plugin = {ACCEL_PLUGIN_HEADER, .name = "runner", .attach = attach,
                                        .handover = &handover};
    (void)host;
    return &plugin;
}
