/* The first release's skeleton, which is built against that release's headers. Do not change it. */

#include <accel/plugin.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define NAME "skeleton"

enum {
    PCI_VENDOR = 0x5ce1,
    PCI_CLASS = 0x120000, /* processing accelerator */
};

/* Files are read only through the host, so that --root and snapshots work (D7). What cannot be read
 * comes back as NULL or ACCEL_UNKNOWN, and setting that leaves the field unknown (D5). */
static void add_module(const accel_host *host, const accel_pci_function *function)
{
    static const char *const drivers[] = {NAME, NULL};
    const accel_entry *entry =
        host->add_pci_entry(host, ACCEL_KIND_NPU, NAME, "Skeleton", function);
    if (!host->check_driver(host, entry, drivers, "Install the skeleton-dkms package."))
        return;
    host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES,
                     host->read_number(host, 10, "%s/memory_bytes", function->path));

    /* Later steps may run in another process, so what they need travels in the entry. */
    const char *name = host->list_dir(host, NAME, "%s/" NAME, function->path)[0];
    if (name) {
        const char *node = host->format(host, "/dev/%s", name);
        host->set_property(entry, "node", node);
        host->check_node(host, entry, node);
    } else if (!host->capture_lacks(host, "/dev")) {
        host->add_fault(entry, ACCEL_STATE_NO_ACCESS, "node-missing",
                        "The driver is bound, but made no device node.",
                        "Look for its errors with: sudo dmesg | grep " NAME); /* D4 */
    }
}

static void scan(const accel_host *host)
{
    const accel_pci_function *function = NULL;
    while ((function = host->pci_next(host, PCI_VENDOR, PCI_CLASS, 0xffff00, function)))
        add_module(host, function);
}

/* Count as the vendor's own runtime does (D3). A mask variable would be applied here too. */
static void number(const accel_host *host)
{
    int64_t counted = 0;
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        if (host->has_fault(entry, ACCEL_STATE_NO_DRIVER))
            continue;
        host->set_number(entry, ACCEL_FIELD_GROUP_ID, counted);
        host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX, counted);
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, counted++);
    }
}

static void read_sensors(const accel_host *host, const accel_entry *entry)
{
    host->set_number(
        entry, ACCEL_FIELD_TEMPERATURE_MILLICELSIUS,
        host->read_number(host, 10, "/sys/bus/pci/devices/%s/temperature", entry->pci));
}

/* This runs in the user's process. A vendor's library would come from host->load_library. */
static accel_status open_device(const accel_host *host, const accel_device_info *info,
                                int32_t device_index, void **out_device)
{
    (void)device_index;
    const char *node = host->property(info, "node");
    int *file = host->alloc(host, 1, sizeof *file); /* lasts until close */
    if (!file)
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    *file = open(node, O_RDWR | O_CLOEXEC);
    if (*file < 0)
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s: %s", node, strerror(errno));
    *out_device = file;
    return ACCEL_OK;
}

static void close_device(void *device)
{
    close(*(int *)device);
}

const accel_plugin *accel_plugin_entry(const accel_host *host)
{
    static const char *const vendors[] = {NAME, NULL};
    static const accel_telemetry_table telemetry = {.struct_size = sizeof telemetry,
                                                    .read = read_sensors};
    static const accel_device_table device = {
        .struct_size = sizeof device, .open = open_device, .close = close_device};
    static const accel_plugin plugin = {
        ACCEL_PLUGIN_HEADER,     .name = NAME,      .description = "An imaginary module",
        .vendors = vendors,      .scan = scan,      .number = number,
        .telemetry = &telemetry, .device = &device,
    };
    (void)host;
    return &plugin;
}
