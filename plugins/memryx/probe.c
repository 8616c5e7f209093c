/* What libmemx says of the modules. Only its feature calls are used: they need no lock, and leave
 * the data path, which another process may be using, alone. */
#include "backend.h"
#include "device.h"
#include "library.h"

#include <inttypes.h>

enum {
    KELVIN_AT_ZERO = 273, /* as MemryX's tools have it */
    MIN_KELVIN = 213,
    MAX_KELVIN = 473,
    MAX_MILLIWATTS = 17000, /* a module with no meter reports more */
};

typedef struct firmware_fault {
    accel_state state;
    const char *code;
    const char *message;
    const char *remedy;
} firmware_fault;

static const firmware_fault silent = {ACCEL_STATE_FAILED, "device-lost",
                                      "its firmware does not answer", MEMRYX_RESTART};
static const firmware_fault outdated = {
    ACCEL_STATE_NO_DRIVER, "firmware-outdated", "its firmware is older than libmemx accepts",
    "Flash the firmware that came with this memx-drivers package, with MemryX's pcieupdateflash or "
    "memx_usb_update_flash_tool, then power the machine off and on."};

static void add_fault(const accel_host *host, const accel_entry *entry, const firmware_fault *fault)
{
    host->add_fault(entry, fault->state, fault->code, fault->message, fault->remedy);
}

/* libmemx counts a module whose firmware was silent when the library was loaded, and takes that
 * firmware for too old. Where the sensors confirm the silence, it is not waited for again. */
static const firmware_fault *check_firmware(const accel_host *host, const memryx_library *library,
                                            const accel_entry *entry)
{
    bool is_refused =
        library->device_antirollback_check &&
        library->device_antirollback_check((uint8_t)entry->group_id) == MEMX_OPEN_FAILED;
    if ((is_refused && memryx_reads_all_ones(host, entry)) ||
        memryx_is_silent(library, entry->group_id))
        return &silent;
    return is_refused ? &outdated : NULL;
}

accel_status memryx_check_module(const accel_host *host, const accel_device_info *info)
{
    memryx_library library;
    const char *error = memryx_load_library(host, &library);
    if (error)
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s. " MEMRYX_INSTALL, error);
    int64_t found = accel_number_property(host, info, "module_count");
    int64_t counted = memryx_module_count(&library);
    if (counted < found)
        return host->fail(host, ACCEL_ERROR_DEVICE,
                          "libmemx counts %" PRId64 " of the %" PRId64 " modules, so its numbers "
                          "cannot be trusted. One does not answer (see accel-ls), or was added "
                          "after this process loaded the library",
                          counted, found);
    if (counted > found)
        return host->fail(host, ACCEL_ERROR_DEVICE,
                          "libmemx counts %" PRId64 " modules where %" PRId64 " can be used, so "
                          "its numbers cannot be trusted. If one has gone or come back since this "
                          "process started, restart it",
                          counted, found);
    const firmware_fault *fault = check_firmware(host, &library, info);
    return fault ? host->fail(host, ACCEL_ERROR_DEVICE, "%s. %s", fault->message, fault->remedy)
                 : ACCEL_OK;
}

static void fault_all(const accel_host *host, accel_state state, const char *code,
                      const char *message, const char *remedy)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = memryx_next_counted(host, &i));)
        host->add_fault(entry, state, code, message, remedy);
}

static void drop_from_count(const accel_host *host, const accel_entry *lost)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = memryx_next_counted(host, &i));)
        if (entry->group_id > lost->group_id)
            host->set_number(entry, ACCEL_FIELD_GROUP_ID, entry->group_id - 1);
    host->set_number(lost, ACCEL_FIELD_GROUP_ID, ACCEL_UNKNOWN);
    add_fault(host, lost, &silent);
}

/* libmemx passes over a module for which the driver fails its first question, and does not say
 * which that was. Unless the sensors tell, any number could lead to the wrong module. So it could
 * if libmemx opens the nodes of one that sysfs does not show. */
static void correct_numbers(const accel_host *host, int64_t found, int64_t counted)
{
    const accel_entry *entry;
    int64_t dead = 0;
    for (size_t i = 0; (entry = memryx_next_counted(host, &i));)
        dead += memryx_has_dead_sensors(host, entry);
    if (counted == 0 || dead == found - counted) {
        for (size_t i = 0; (entry = memryx_next_counted(host, &i));)
            if (counted == 0 || memryx_has_dead_sensors(host, entry))
                drop_from_count(host, entry);
        memryx_note_module_count(host);
        return;
    }
    fault_all(host, ACCEL_STATE_FAILED, "miscounted",
              host->format(host,
                           "libmemx's count of modules is %" PRId64 " and the kernel's %" PRId64
                           ", and nothing tells which is which",
                           counted, found),
              MEMRYX_RESTART);
    for (size_t i = 0; (entry = memryx_next_counted(host, &i));)
        host->set_number(entry, ACCEL_FIELD_GROUP_ID, ACCEL_UNKNOWN);
}

void memryx_probe(const accel_host *host)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = memryx_next_counted(host, &i));)
        host->remove_fault(entry, "needs-probe");
    memryx_library library;
    const char *error = memryx_load_library(host, &library);
    if (error) {
        fault_all(host, ACCEL_STATE_NO_RUNTIME, "version-mismatch", error, MEMRYX_INSTALL);
        return;
    }
    int64_t found = memryx_note_module_count(host);
    int64_t counted = memryx_module_count(&library);
    if (counted != found)
        correct_numbers(host, found, counted);

    const char *version =
        library.version ? host->value_of(host, *library.version, "libmemx_version", ':') : NULL;
    for (size_t i = 0; (entry = memryx_next_counted(host, &i));) {
        host->set_text(entry, ACCEL_FIELD_RUNTIME_VERSION, version);
        if (!accel_ask_about(host, entry))
            continue;
        const firmware_fault *fault = check_firmware(host, &library, entry);
        if (fault)
            add_fault(host, entry, fault);
        if (fault == &silent)
            continue;
        accel_set_amount(host, entry, ACCEL_FIELD_CHIP_COUNT,
                         memryx_chip_count(&library, entry->group_id));
        int64_t commit = memryx_feature(&library, entry->group_id, 0, MEMX_GET_FIRMWARE_COMMIT);
        if (commit > 0)
            host->set_text(entry, ACCEL_FIELD_FIRMWARE_VERSION,
                           host->format(host, "0x%08" PRIx64, commit));
    }
}

static void sample_module(const accel_host *host, const memryx_library *library,
                          const accel_entry *entry)
{
    if (host->has_fault(entry, ACCEL_STATE_FAILED) || !accel_ask_about(host, entry))
        return;
    /* It may have died since the probe, and each question would then take 3 s. */
    if (memryx_is_silent(library, entry->group_id)) {
        add_fault(host, entry, &silent);
        return;
    }
    int64_t hottest = 0;
    int64_t busiest = ACCEL_UNKNOWN;
    for (int chip = 0; chip == 0 || chip < entry->chip_count; chip++) {
        int64_t kelvin = memryx_feature(library, entry->group_id, chip, MEMX_GET_TEMPERATURE);
        if (kelvin > hottest && kelvin <= MAX_KELVIN)
            hottest = kelvin;
        int64_t percent = memryx_feature(library, entry->group_id, chip, MEMX_GET_UTILIZATION);
        if (percent > busiest && percent <= 100)
            busiest = percent;
    }
    if (hottest >= MIN_KELVIN)
        host->set_number(entry, ACCEL_FIELD_TEMPERATURE_MILLICELSIUS,
                         (hottest - KELVIN_AT_ZERO) * 1000);
    host->set_number(entry, ACCEL_FIELD_UTILIZATION_PERCENT, busiest);
    int64_t milliwatts = memryx_feature(library, entry->group_id, 0, MEMX_GET_POWER);
    if (milliwatts > 0 && milliwatts < MAX_MILLIWATTS)
        host->set_number(entry, ACCEL_FIELD_POWER_MILLIWATTS, milliwatts);
}

void memryx_sample(const accel_host *host)
{
    accel_ask_about(host, NULL);
    memryx_show_holders(host);
    memryx_library library;
    if (memryx_load_library(host, &library))
        return;
    const accel_entry *entry;
    for (size_t i = 0; (entry = memryx_next_counted(host, &i));)
        sample_module(host, &library, entry);
}
