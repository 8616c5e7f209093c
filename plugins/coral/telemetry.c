/* What the kernel says of a device. The apex driver's unique_id is left unread: that is a serial
 * number from the chip's fuses, and whatever is read goes into snapshots. */
#include "backend.h"

#include <string.h>

enum {
    /* The driver converts any ten bits, so a sensor that is off or gone gives an absurd figure. */
    MAX_MILLICELSIUS = 150000
};

/* libusb claims the one interface, which binds it to the driver "usbfs". */
static bool is_usb_claimed(const accel_host *host, const accel_device_info *info)
{
    const char *path = host->property(info, "edgetpu_path");
    const char *driver = path ? host->link_name(host, "%s:1.0/driver", path) : NULL;
    return driver && strcmp(driver, "usbfs") == 0;
}

/* On PCIe the first process to open the node for writing owns it, and the driver refuses others. */
const char *coral_describe_owner(const accel_host *host, const accel_device_info *info,
                                 int32_t *out_pid)
{
    const char *sysfs = host->property(info, "sysfs");
    if (!sysfs)
        return is_usb_claimed(host, info) ? "a process has it open" : NULL;
    if (host->read_number(host, 10, "%s/is_device_owned", sysfs) != 1)
        return NULL;
    int64_t pid = host->read_number(host, 10, "%s/device_owner", sysfs);
    if (pid <= 0 || pid > INT32_MAX)
        return "another process has it open";
    /* Not getpid(): on another machine's root, no process is the caller. */
    if (pid == host->parse_number(host->link_name(host, "/proc/self"), 10))
        return NULL;
    if (out_pid)
        *out_pid = (int32_t)pid;
    return host->format(host, "process %d has it open", (int)pid);
}

void coral_show_owner(const accel_host *host, const accel_entry *entry)
{
    const char *sysfs = host->property(entry, "sysfs");
    int32_t pid = 0;
    const char *owner = coral_describe_owner(host, entry, &pid);
    int64_t is_owned = sysfs ? host->read_number(host, 10, "%s/is_device_owned", sysfs) : -1;
    if (pid || (!owner && (is_owned == 0 || is_owned == 1)))
        host->set_number(entry, ACCEL_FIELD_PROCESS_COUNT, 0);
    if (pid)
        host->add_holder(entry, pid, ACCEL_UNKNOWN);
    if (owner)
        host->add_fault(
            entry, ACCEL_STATE_BUSY, "in-use", owner,
            "An Edge TPU serves one process at a time: stop that one, or choose another.");
}

void coral_read_status(const accel_host *host, const accel_entry *entry)
{
    const char *sysfs = host->property(entry, "sysfs");
    host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION,
                   host->read_text(host, "%s/driver_version", sysfs));
    coral_show_owner(host, entry);

    const char *status = host->read_text(host, "%s/status", sysfs);
    if (!status)
        return;
    if (strcmp(status, "DEAD") == 0 || strcmp(status, "DRIVER_EXITING") == 0)
        host->add_fault(
            entry, ACCEL_STATE_FAILED, "device-lost",
            host->format(host, "the driver reports it as %s", status),
            "See `sudo dmesg | grep apex`, check its cooling, and restart the machine.");
    else if (strcmp(status, "LAMED") == 0)
        host->add_fault(entry, ACCEL_STATE_FAILED, "driver-degraded",
                        "the driver reports it as LAMED: it could set up only part of it",
                        "See `sudo dmesg | grep apex`. The slot must support MSI-X interrupts.");
}

void coral_read_telemetry(const accel_host *host, const accel_entry *entry)
{
    const char *sysfs = host->property(entry, "sysfs");
    if (!sysfs || host->has_fault(entry, ACCEL_STATE_FAILED))
        return;
    int64_t millicelsius = host->read_number(host, 10, "%s/temp", sysfs);
    if (millicelsius >= 0 && millicelsius <= MAX_MILLICELSIUS)
        host->set_number(entry, ACCEL_FIELD_TEMPERATURE_MILLICELSIUS, millicelsius);
}
