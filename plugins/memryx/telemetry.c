/* The chips of a PCIe module: how many there are, and how hot. Both come from their sensors.
 *
 * Of /sys/memxN only "temperature" is ever read, and the directory is never listed: with
 * fs_debug_en=1, reading update_flash reflashes the module, and reading throughput resets its
 * counters. verinfo holds the module's serial number. */
#include "backend.h"
#include "dfp.h"

#include <string.h>

enum {
    /* Driver 1.2 offers four hwmon sensors, whatever the module has. */
    OLD_DRIVER_SENSORS = 4,
    /* A sensor with no chip behind it fails, or with driver 1.2 gives what its slot in the module's
     * memory happens to hold, such as 0 kelvin. */
    MIN_MILLICELSIUS = -60000,
    MAX_MILLICELSIUS = 200000,
    ALL_ONES_MILLICELSIUS = (0xffff - 273) * 1000,
};

typedef struct sensors {
    int count;
    int64_t hottest_millicelsius;
} sensors;

static sensors read_hwmon(const accel_host *host, const accel_entry *entry)
{
    sensors found = {0, ACCEL_UNKNOWN};
    const char *hwmon = host->property(entry, "hwmon");
    for (int chip = 1; hwmon && chip <= MEMRYX_MAX_CHIPS; chip++) {
        const char *text = host->read_text(host, "%s/temp%d_input", hwmon, chip);
        bool below_zero = text && text[0] == '-';
        int64_t magnitude = host->parse_number(below_zero ? text + 1 : text, 10);
        int64_t reading = below_zero ? -magnitude : magnitude;
        if (magnitude < 0 || reading < MIN_MILLICELSIUS || reading > MAX_MILLICELSIUS)
            continue;
        if (found.count == 0 || reading > found.hottest_millicelsius)
            found.hottest_millicelsius = reading;
        found.count = chip;
    }
    return found;
}

/* /sys/memxN/temperature has a line for each chip. */
static int count_listed_chips(const accel_host *host, const char *directory)
{
    int count = 0;
    const char *text = host->read_text(host, "/sys/%s/temperature", directory);
    while (text && (text = strstr(text, "CHIP("))) {
        count++;
        text++;
    }
    return count <= MEMRYX_MAX_CHIPS ? count : 0;
}

typedef struct chip_range {
    int fewest;
    int most;
} chip_range;

/* The N of /sys/memxN is picked apart from the node's, and nothing there names a device, so these
 * directories tell only what holds for all modules. Zeros if they cannot tell even that. */
static chip_range listed_chip_range(const accel_host *host, const memryx_module *modules)
{
    chip_range range = {0, 0};
    const char *const *directories = host->list_dir(host, "memx", "/sys");
    size_t count = 0;
    for (const memryx_module *module = modules; module; module = module->next) {
        if (!directories[count++] || module->link != MEMRYX_PCIE || module->entry->suspended == 1)
            return range;
    }
    for (size_t i = 0; directories[i]; i++) {
        int chips = count_listed_chips(host, directories[i]);
        if (i == 0 || chips < range.fewest)
            range.fewest = chips;
        if (chips > range.most)
            range.most = chips;
    }
    return range;
}

static int count_chips(const accel_host *host, const accel_entry *entry, chip_range listed)
{
    if (listed.most > 0 && listed.fewest == listed.most)
        return listed.most;
    int count = read_hwmon(host, entry).count;
    bool may_have_more = count == OLD_DRIVER_SENSORS && listed.most > count &&
                         !host->exists(host, "%s/temp%d_input", host->property(entry, "hwmon"),
                                       OLD_DRIVER_SENSORS + 1);
    return count == 0 || may_have_more ? ACCEL_UNKNOWN : count;
}

void memryx_count_chips(const accel_host *host, const memryx_module *modules)
{
    if (!modules)
        return;
    chip_range listed = listed_chip_range(host, modules);
    for (const memryx_module *module = modules; module; module = module->next) {
        if (module->entry->suspended != 1)
            host->set_number(module->entry, ACCEL_FIELD_CHIP_COUNT,
                             count_chips(host, module->entry, listed));
    }
}

bool memryx_has_dead_sensors(const accel_host *host, const accel_entry *entry)
{
    return host->property(entry, "hwmon") && read_hwmon(host, entry).count == 0;
}

bool memryx_reads_all_ones(const accel_host *host, const accel_entry *entry)
{
    const char *hwmon = host->property(entry, "hwmon");
    return hwmon && host->read_number(host, 10, "%s/temp1_input", hwmon) == ALL_ONES_MILLICELSIUS;
}

/* A part with no sensors in sysfs keeps what libmemx said. */
void memryx_read_telemetry(const accel_host *host, const accel_entry *entry)
{
    sensors found = read_hwmon(host, entry);
    if (found.count)
        host->set_number(entry, ACCEL_FIELD_TEMPERATURE_MILLICELSIUS, found.hottest_millicelsius);
}
