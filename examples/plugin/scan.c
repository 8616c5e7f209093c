/* What the kernel's files tell. They are read only through the host, so that --root and snapshots
 * work (D7). What cannot be read is NULL or ACCEL_UNKNOWN, which leaves a field unknown (D5). */
#include "backend.h"

#define DEVICE_FILE(name) "/sys/bus/pci/devices/%s/" name

static const accel_product products[] = {{0x0001, "Skeleton S1", "s1"}, {0}};

/* The kit checks each module's driver and node, and adds a fault with a remedy for each (D4). */
static const accel_family family = {
    .vendor = NAME,
    .vendor_id = 0x5ce1,
    .products = products,
    .driver = NAME,
    .install = "Install the skeleton-dkms package.",
    .class_name = NAME,
};

void scan(const accel_host *host)
{
    accel_scan_family(host, &family);
    accel_count_groups(host);
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++)
        host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES,
                         host->read_number(host, 10, DEVICE_FILE("memory_bytes"), entry->pci));
    /* This only looks for the library: a scan runs no vendor code (D1). */
    accel_require_library(host, LIBRARY, NULL, "Install the libskeleton1 package.");
}

void read_sensors(const accel_host *host, const accel_entry *entry)
{
    host->set_number(entry, ACCEL_FIELD_TEMPERATURE_MILLICELSIUS,
                     host->read_number(host, 10, DEVICE_FILE("temperature"), entry->pci));
}
