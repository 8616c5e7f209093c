/* The platform bus. Each device's uevent has its ids, and reading it wakes nothing. */
#include "host/scan.h"

#include <string.h>

#define DEVICES "/sys/bus/platform/devices"

typedef struct ax_platform_bus {
    accel_platform_device *devices; /* ids is NULL until read, and struct_size 0 until described */
    size_t count;
} ax_platform_bus;

static ax_platform_bus *bus_of(ax_scan *scan)
{
    if (scan->platform)
        return scan->platform;
    const char *const *names = ax_list_dir(scan, "", DEVICES);
    size_t count = 0;
    while (names[count])
        count++;
    ax_platform_bus *bus = ax_alloc(&scan->arena, 1, sizeof *bus);
    if (!bus || !(bus->devices = ax_alloc(&scan->arena, count, sizeof *bus->devices)))
        return NULL;
    for (; bus->count < count; bus->count++) {
        bus->devices[bus->count].name = names[bus->count];
        bus->devices[bus->count].path = ax_format(&scan->arena, DEVICES "/%s", names[bus->count]);
    }
    return scan->platform = bus;
}

/* From lines such as "OF_COMPATIBLE_0=acme,npu" and "MODALIAS=acpi:ACME0001:ACME0000:". */
static const char *const *ids_of(ax_scan *scan, accel_platform_device *device)
{
    static const char *const none[] = {NULL};
    static const char tree[] = "OF_COMPATIBLE_";
    static const char acpi[] = "MODALIAS=acpi:";
    if (device->ids)
        return device->ids;
    ax_arena *arena = &scan->arena;
    const char **ids = NULL;
    size_t count = 0;
    size_t line_count;
    const char *text = ax_read_text(scan, ax_format(arena, "%s/uevent", device->path));
    const char **lines = ax_split(arena, text, "\r\n", &line_count);
    for (size_t i = 0; i < line_count; i++) {
        const char *value = strchr(lines[i], '=');
        size_t found = 0;
        const char **words = ax_starts_with(lines[i], acpi)
                                 ? ax_split(arena, lines[i] + strlen(acpi), ":", &found)
                                 : NULL;
        for (size_t w = 0; w < found; w++)
            AX_APPEND(arena, ids, count, words[w]);
        if (value && ax_starts_with(lines[i], tree) && ax_is_digit(lines[i][strlen(tree)]))
            AX_APPEND(arena, ids, count, value + 1);
    }
    AX_APPEND(arena, ids, count, NULL);
    return device->ids = arena->failed ? none : ids;
}

static const accel_platform_device *described(ax_scan *scan, accel_platform_device *device)
{
    if (device->struct_size)
        return device;
    device->struct_size = sizeof *device;
    device->ids = ids_of(scan, device);
    device->driver = ax_link_name(scan, ax_format(&scan->arena, "%s/driver", device->path));
    device->suspended = ax_is_suspended(scan, device->path);
    return device;
}

/* The kernel compares compatible strings without regard to case. */
static bool has_one_of(const char *const *own, const char *const *wanted)
{
    for (; wanted && *wanted; wanted++) {
        size_t length = strcspn(*wanted, "*");
        for (const char *const *id = own; *id; id++)
            if (strncasecmp(*id, *wanted, length) == 0 && ((*wanted)[length] || !(*id)[length]))
                return true;
    }
    return false;
}

const accel_platform_device *ax_platform_next(const accel_host *host, const char *const *ids,
                                              const accel_platform_device *previous)
{
    ax_scan *scan = ax_scan_of(host);
    ax_platform_bus *bus = bus_of(scan);
    if (!bus)
        return NULL;
    for (size_t i = previous ? (size_t)(previous - bus->devices) + 1 : 0; i < bus->count; i++)
        if (has_one_of(ids_of(scan, &bus->devices[i]), ids))
            return described(scan, &bus->devices[i]);
    return NULL;
}

const accel_platform_device *ax_platform_find(const accel_host *host, const char *name)
{
    ax_platform_bus *bus = bus_of(ax_scan_of(host));
    for (size_t i = 0; bus && i < bus->count; i++)
        if (ax_equal(bus->devices[i].name, name))
            return described(ax_scan_of(host), &bus->devices[i]);
    return NULL;
}
