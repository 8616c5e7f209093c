/* The USB bus. Every file read here is a copy that the kernel keeps, so no device is woken. */
#include "host/scan.h"

#include <string.h>

#define DEVICES "/sys/bus/usb/devices"

typedef struct ax_usb_bus {
    accel_usb_device *devices; /* struct_size is 0 until one has been described */
    size_t count;
} ax_usb_bus;

static int32_t read_number(ax_scan *scan, int base, const char *directory, const char *file)
{
    int64_t value = ax_read_number(scan, base, ax_format(&scan->arena, "%s/%s", directory, file));
    return value < 0 || value > 0xffff ? ACCEL_UNKNOWN : (int32_t)value;
}

static ax_usb_bus *bus_of(ax_scan *scan)
{
    if (scan->usb)
        return scan->usb;
    const char *const *names = ax_list_dir(scan, "", DEVICES);
    size_t count = 0;
    while (names[count])
        count++;
    ax_usb_bus *bus = ax_alloc(&scan->arena, 1, sizeof *bus);
    if (!bus || !(bus->devices = ax_alloc(&scan->arena, count, sizeof *bus->devices)))
        return NULL;
    for (size_t i = 0; i < count; i++) {
        /* Root hubs are "usbN", and interfaces have a colon. */
        if (names[i][strspn(names[i], "0123456789-.")])
            continue;
        accel_usb_device *device = &bus->devices[bus->count++];
        device->port = names[i];
        device->path = ax_format(&scan->arena, DEVICES "/%s", names[i]);
        device->vendor_id = read_number(scan, 16, device->path, "idVendor");
    }
    return scan->usb = bus;
}

static const accel_usb_device *described(ax_scan *scan, accel_usb_device *device)
{
    if (device->struct_size)
        return device;
    device->struct_size = sizeof *device;
    device->product_id = read_number(scan, 16, device->path, "idProduct");
    device->driver = ax_link_name(scan, ax_format(&scan->arena, "%s:1.0/driver", device->path));
    int32_t bus = read_number(scan, 10, device->path, "busnum");
    int32_t number = read_number(scan, 10, device->path, "devnum");
    if (bus >= 0 && number >= 0)
        device->node = ax_format(&scan->arena, "/dev/bus/usb/%03d/%03d", bus, number);
    return device;
}

const accel_usb_device *ax_usb_next(const accel_host *host, int32_t vendor_id,
                                    const accel_usb_device *previous)
{
    ax_usb_bus *bus = bus_of(ax_scan_of(host));
    if (!bus)
        return NULL;
    for (size_t i = previous ? (size_t)(previous - bus->devices) + 1 : 0; i < bus->count; i++)
        if (bus->devices[i].vendor_id == vendor_id)
            return described(ax_scan_of(host), &bus->devices[i]);
    return NULL;
}
