/* The NPUs of systems on a chip. */
#include "backend.h"

#include <ctype.h>
#include <string.h>

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

/* The most exact of a device's compatible strings that has that end, or NULL. */
static const char *id_ending(const accel_platform_device *device, const char *end)
{
    const char *const *id = device->ids;
    while (*id && !ends_with(*id, end))
        id++;
    return *id;
}

/* From "rockchip,rk3588-rknpu", or "rockchip,rknpu", which names no chip. */
static void name_rockchip(const accel_host *host, const accel_entry *entry, const char *id)
{
    char chip[16] = "";
    const char *start = id + strcspn(id, ",") + (strchr(id, ',') != NULL);
    size_t length = strspn(start, "0123456789abcdefghijklmnopqrstuvwxyz");
    if (start[length] == '-' && length < sizeof chip - 1)
        memcpy(chip, start, length);
    host->set_text(entry, ACCEL_FIELD_ARCH, chip);
    for (char *at = chip; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    host->set_text(entry, ACCEL_FIELD_NAME,
                   host->format(host, "Rockchip %s%sNPU", chip, *chip ? " " : ""));
}

/* Rockchip's own driver makes a DRM device or a misc one, by an option of its build. */
static void add_rknpu(const accel_host *host, const accel_platform_device *device, const char *id)
{
    const accel_entry *entry = host->add_platform_entry(host, ACCEL_KIND_NPU, "rockchip", device);
    name_rockchip(host, entry, id);
    if (!host->check_driver(host, entry, (const char *const[]){"RKNPU", NULL},
                            "Boot Rockchip's vendor kernel with CONFIG_ROCKCHIP_RKNPU, and run "
                            "`sudo modprobe rknpu` if that is a module."))
        return;
    host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION,
                   host->read_text(host, "/sys/module/rknpu/version"));
    if (generic_class_node(host, entry, device->path, "drm", "renderD", "dri/"))
        return;
    if (host->exists(host, "/sys/class/misc/rknpu") || host->exists(host, "/dev/rknpu"))
        generic_own_node(host, entry, "/dev/rknpu");
    else
        generic_lacks_node(host, entry, NULL);
}

/* Linux's driver binds each core, and puts one node for all under a device that it calls rknn. */
static void add_rocket(const accel_host *host, const accel_platform_device *core, int64_t working)
{
    const accel_entry *entry = host->add_platform_entry(host, ACCEL_KIND_NPU, "rockchip", core);
    host->set_text(entry, ACCEL_FIELD_ID, "platform:rknn");
    host->set_number(entry, ACCEL_FIELD_SUSPENDED, ACCEL_UNKNOWN);
    name_rockchip(host, entry, id_ending(core, "-rknn-core"));
    accel_set_amount(host, entry, ACCEL_FIELD_COMPUTE_UNITS, working);
    if (host->check_driver(host, entry, (const char *const[]){"rocket", NULL},
                           "Use Linux 6.18 or later with CONFIG_DRM_ACCEL_ROCKET, and run `sudo "
                           "modprobe rocket`.") &&
        !generic_class_node(host, entry, "/sys/bus/platform/devices/rknn", "accel", "accel",
                            "accel/") &&
        !generic_class_node(host, entry, core->path, "accel", "accel", "accel/"))
        generic_lacks_node(host, entry, NULL);
}

void generic_scan_rockchip(const accel_host *host)
{
    static const char *const ids[] = {"rockchip,rk*", "rockchip,rv*", NULL};
    const accel_platform_device *core = NULL;
    const accel_platform_device *device = NULL;
    int64_t working = 0;
    while ((device = host->platform_next(host, ids, device))) {
        if (id_ending(device, "rknpu"))
            add_rknpu(host, device, id_ending(device, "rknpu"));
        if (!id_ending(device, "-rknn-core"))
            continue;
        bool works = accel_same_text(device->driver, "rocket");
        if (!core || (works && !working))
            core = device;
        working += works;
    }
    if (core)
        add_rocket(host, core, working);
}

/* A Snapdragon's NPU is its compute DSP, which has an ordinary node, a secure one, or both. */
void generic_scan_snapdragon(const accel_host *host)
{
    const char *const *node = host->list_dir(host, "fastrpc-cdsp", "/sys/class/misc");
    if (!*node)
        return;
    const accel_entry *entry = host->add_platform_entry(host, ACCEL_KIND_NPU, "qualcomm", NULL);
    host->set_text(entry, ACCEL_FIELD_ID, "platform:fastrpc-cdsp");
    host->set_text(entry, ACCEL_FIELD_NAME, "Qualcomm Hexagon NPU");
    host->set_text(entry, ACCEL_FIELD_DRIVER, "fastrpc");
    generic_own_node(host, entry, host->format(host, "/dev/%s", *node));
    while (*++node)
        host->add_node(entry, host->format(host, "/dev/%s", *node), false);
}
