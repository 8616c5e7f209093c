/* Asks Level Zero which devices it gives this process, and explains those that it leaves out. */
#include "runtime.h"
#include "sycl/sycl.h"

bool lz_probe_wanted(const accel_host *host)
{
    /* A device whose user-mode driver was not found is asked about too: the loader knows best. */
    bool possible =
        host->getenv(host, LZ_ALT_DRIVERS) ||
        (host->exists(host, "/dev/dxg") && host->find_library(host, LZ_GPU_DRIVER, NULL));
    const accel_entry *entry;
    for (size_t i = 0; !possible && (entry = host->entry_at(host, i)); i++)
        possible = lz_is_counted(host, entry);
    lz_selector selector = lz_read_selector(host);
    return possible &&
           (host->find_library(host, LZ_LOADER, NULL) || lz_selector_needs_opencl(&selector));
}

static void add_refusal(const accel_host *host, const accel_entry *entry, const char *message)
{
    const char *remedy = "Install a release of Intel's Level Zero driver that supports this device "
                         "and kernel. ZE_ENABLE_LOADER_DEBUG_TRACE=1 shows which drivers load.";
    int64_t bar_bytes = lz_bar_bytes(host, entry);
    if (lz_is_small_bar(entry, bar_bytes)) {
        message = host->format(host, "%s, and its PCI memory window is only %d MiB", message,
                               (int)(bar_bytes >> 20));
        remedy = LZ_SMALL_BAR_REMEDY;
    }
    host->add_fault(entry, ACCEL_STATE_NO_RUNTIME, LZ_CODE_REFUSED, message, remedy);
}

static void add_loss(const accel_host *host, const accel_entry *entry, ze_result_t result)
{
    host->add_fault(entry, ACCEL_STATE_FAILED, "device-lost",
                    host->format(host, "it does not answer Level Zero: %s", lz_result_name(result)),
                    "Look in the kernel's log (dmesg), then reset the device or reboot.");
}

static void add_start_error(const accel_host *host, const accel_entry *entry, ze_result_t result)
{
    const char *message =
        host->format(host, "Level Zero did not start: %s", lz_result_name(result));
    if (lz_means_lost(result))
        add_loss(host, entry, result);
    else if (result == ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS)
        host->add_fault(entry, ACCEL_STATE_NO_ACCESS, "node-permission", message,
                        "Join the group that owns the device's node, usually render, and log in "
                        "again.");
    else if (result == ZE_RESULT_ERROR_UNSUPPORTED_VERSION)
        host->add_fault(entry, ACCEL_STATE_NO_RUNTIME, "version-mismatch", message,
                        "Install a Level Zero loader and driver of the same age.");
    else
        add_refusal(host, entry, message);
}

static void record_device(const accel_host *host, const lz_api *api, const lz_device *device,
                          size_t device_index)
{
    /* The runtime lists it, so whatever the scan missed is there after all. */
    static const char *const disproved[] = {"library-missing", "node-missing", LZ_CODE_TOO_OLD};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(disproved); i++)
        host->remove_fault(device->entry, disproved[i]);
    host->set_number(device->entry, ACCEL_FIELD_DEVICE_INDEX, (int64_t)device_index);
    if (!accel_ask_about(host, device->entry))
        return;
    lz_describe(host, api, device);

    ze_result_t status = LZ_CALL(api, zeDeviceGetStatus, device->handle);
    if (lz_means_lost(status))
        add_loss(host, device->entry, status);
    else if (device->result != ZE_RESULT_SUCCESS)
        add_loss(host, device->entry, device->result);
}

/* The number step explains what the mask hides. Where the runtime's tiles are not the scan's, our
 * reading of the mask is void, and any GPU that is left out may be hidden by it. */
static void explain_absences(const accel_host *host, const lz_lineup *lineup, ze_result_t result,
                             bool tiles_changed)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        bool masked = entry->kind == ACCEL_KIND_GPU && lineup->mask &&
                      (tiles_changed || !lz_is_visible(lineup, entry));
        if (entry->device_index != ACCEL_UNKNOWN || entry->reason || masked)
            continue;
        if (result == ZE_RESULT_SUCCESS)
            add_refusal(host, entry, "Level Zero does not list it");
        else
            add_start_error(host, entry, result);
    }
}

/* Whether a card that the scan expects of the runtime is not among its devices. */
static bool lacks_a_card(const accel_host *host, const lz_lineup *lineup, const lz_device *devices,
                         size_t count)
{
    for (const lz_card *card = lineup->cards; card < lineup->cards + lineup->count; card++) {
        bool lacking = card->visible_tiles && !card->entry->reason;
        for (size_t i = 0; lacking && i < count; i++)
            lacking = lz_entry_at_address(host, devices[i].pci) != card->entry;
        if (lacking)
            return true;
    }
    return false;
}

static void ask_level_zero(const accel_host *host)
{
    lz_lineup lineup = lz_line_up(host);
    const char *error = NULL;
    const lz_runtime *runtime = lz_start_core(host, &error);
    if (!runtime) {
        accel_add_library_missing(host, NULL, error, LZ_LOADER_REMEDY);
        return;
    }

    size_t count = 0;
    lz_device *devices = lz_list_devices(host, &runtime->api, &runtime->drivers, &count);
    if (lacks_a_card(host, &lineup, devices, count) && lz_start_older_drivers())
        devices = lz_list_devices(host, &runtime->api, &runtime->drivers, &count);
    bool tiles_changed = lz_join(host, &lineup, devices, count);
    for (size_t i = 0; i < count; i++) {
        if (devices[i].entry)
            record_device(host, &runtime->api, &devices[i], i);
    }
    explain_absences(host, &lineup, runtime->result, tiles_changed);
    host->set_runtime_numbered(host);
}

void lz_probe(const accel_host *host)
{
    ask_level_zero(host);
    lz_selector selector = lz_read_selector(host);
    if (lz_selector_needs_opencl(&selector) && accel_ask_about(host, NULL))
        lz_number_as_opencl(host);
}
