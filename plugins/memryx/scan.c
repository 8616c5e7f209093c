/* Finds the modules on both buses, and checks their drivers and the library. */
#include "backend.h"

enum {
    PCI_VENDOR = 0x1fe9,
    PCI_DEVICE = 0x0100,

    USB_VENDOR = 0x0559,
    USB_BOOT_LOADER = 0x40ff,
    /* A running chip's product id is its role, with a board number from 0 to 3 in these bits. */
    USB_BOARD_BITS = 0x0030,
    USB_SINGLE = 0x4006,
    USB_FIRST_OF_CHAIN = 0x4007, /* 0x4008 is the same board's last chip, and is not listed */
};

#define NAME "MemryX MX3"

/* Appends a module, and returns the new end of the list. */
static memryx_module **append(const accel_host *host, memryx_module **end, const accel_entry *entry,
                              memryx_link link, const char *device_path)
{
    memryx_module *module = host->alloc(host, 1, sizeof *module);
    if (!module)
        return end;
    module->entry = entry;
    module->link = link;
    memryx_find_node(host, module, device_path);
    *end = module;
    return &module->next;
}

static memryx_module **scan_pcie(const accel_host *host, memryx_module **end)
{
    static const char *const drivers[] = {"memx_pcie_ai_chip", NULL};
    const accel_pci_function *function = NULL;
    while ((function = host->pci_next(host, PCI_VENDOR, 0, 0, function))) {
        if (function->device_id != PCI_DEVICE)
            continue;
        const accel_entry *entry =
            host->add_pci_entry(host, ACCEL_KIND_NPU, "memryx", "MemryX", function);
        if (!host->check_driver(host, entry, drivers, MEMRYX_INSTALL))
            continue;
        host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION,
                       host->read_text(host, "/sys/module/memx_cascade_plus_pcie/version"));
        end = append(host, end, entry, MEMRYX_PCIE, function->path);
    }
    return end;
}

static bool is_usb_running(const accel_host *host, const accel_entry *entry,
                           const accel_usb_device *device)
{
    static const char *const drivers[] = {"memx_ai_chip", NULL};
    if (!host->check_driver(host, entry, drivers, "Install MemryX's USB driver."))
        return false;
    if (device->product_id != USB_BOOT_LOADER)
        return true;
    host->add_fault(entry, ACCEL_STATE_NO_DRIVER, "firmware-missing",
                    "it is waiting in its boot loader for firmware",
                    "Check that /lib/firmware has cascade.bin, then plug it in again.");
    return false;
}

static void scan_usb(const accel_host *host, memryx_module **end)
{
    const accel_usb_device *device = NULL;
    while ((device = host->usb_next(host, USB_VENDOR, device))) {
        int32_t role = device->product_id & ~USB_BOARD_BITS;
        if (role != USB_SINGLE && role != USB_FIRST_OF_CHAIN &&
            device->product_id != USB_BOOT_LOADER)
            continue;
        const accel_entry *entry = host->add_usb_entry(host, ACCEL_KIND_NPU, "memryx", device);
        if (!is_usb_running(host, entry, device))
            continue;
        const char *interface = host->format(host, "%s/%s:1.0", device->path, device->port);
        host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION,
                       host->read_text(host, "%s/driver/module/version", interface));
        end =
            append(host, end, entry, role == USB_SINGLE ? MEMRYX_USB : MEMRYX_USB_SPLIT, interface);
    }
}

void memryx_scan(const accel_host *host)
{
    memryx_module *modules = NULL;
    scan_usb(host, scan_pcie(host, &modules));
    if (host->entry_count(host) == 0)
        return;
    memryx_count_modules(host, modules);
    memryx_note_module_count(host);
    memryx_count_chips(host, modules);

    /* The library has no soname, so there is no versioned name to look for. */
    accel_require_library(host, MEMRYX_LIBRARY, NULL, MEMRYX_INSTALL);
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        host->set_text(entry, ACCEL_FIELD_NAME, NAME);
        host->set_number(entry, ACCEL_FIELD_INTEGRATED, 0);
        if (host->ignores_daemon(host)) /* the helper has not the caller's flags */
            host->set_property(entry, "daemon", "ignored");
        if (entry->group_id >= 0 && entry->suspended != 1 && memryx_reads_all_ones(host, entry))
            host->add_fault(entry, ACCEL_STATE_UNKNOWN, "needs-probe",
                            "its sensors give no reading, and only a probe can tell whether its "
                            "firmware answers",
                            "Run accel-ls without --no-probe.");
    }
}
