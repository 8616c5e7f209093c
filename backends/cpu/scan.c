/* All of the host's processors, as one device. */
#include "backend.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_PROCESSOR_BYTES = 4096, /* the kernel takes milliseconds to describe hundreds */
    ALL_PROCESSORS_BYTES = 4 << 20,
    MAX_PROCESSORS = 1 << 20,
};

/* Counts a list such as "0-3,8". */
static int64_t count_listed(const char *list)
{
    int64_t count = 0;
    for (char *end; list && *list >= '0' && *list <= '9'; list = end + 1) {
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        if (last < first || last > MAX_PROCESSORS)
            break;
        count += last - first + 1;
        if (*end != ',')
            return *end ? ACCEL_UNKNOWN : count;
    }
    return ACCEL_UNKNOWN;
}

static int64_t count_described(const char *cpuinfo)
{
    int64_t count = 0;
    for (const char *line = cpuinfo; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        count += strncmp(line, "processor", strlen("processor")) == 0;
    }
    return count ? count : ACCEL_UNKNOWN;
}

static const char *vendor_of(const accel_host *host, const char *cpuinfo)
{
    static const char *const vendors[][2] = {
        {"GenuineIntel", "intel"}, {"AuthenticAMD", "amd"}, {"HygonGenuine", "hygon"},
        {"0x41", "arm"},           {"0x46", "fujitsu"},     {"0x48", "hisilicon"},
        {"0x4e", "nvidia"},        {"0x51", "qualcomm"},    {"0x61", "apple"},
        {"0xc0", "ampere"},
    };
    const char *id = host->value_of(host, cpuinfo, "vendor_id", ':');
    if (!id)
        id = host->value_of(host, cpuinfo, "CPU implementer", ':');
    for (size_t i = 0; id && i < ACCEL_LENGTH_OF(vendors); i++)
        if (strcmp(id, vendors[i][0]) == 0)
            return vendors[i][1];
    return NULL;
}

/* From the file, not from how we were compiled, since the root may be another machine's. */
static const char *arch_of(const accel_host *host, const char *cpuinfo)
{
    const char *flags = host->value_of(host, cpuinfo, "flags", ':');
    const char *features = host->value_of(host, cpuinfo, "Features", ':');
    if (flags && strstr(host->format(host, " %s ", flags), " lm "))
        return "x86_64";
    return features && strstr(features, "asimd") ? "aarch64" : NULL;
}

/* Arm's cpuinfo has no model name, but a board's has a "Model" line at its end. */
static const char *name_of(const accel_host *host, const char *cpuinfo)
{
    const char *name = host->value_of(host, cpuinfo, "model name", ':');
    if (!name)
        name = host->value_of(host, cpuinfo, "Model", ':');
    char *tidy = name ? host->alloc(host, strlen(name) + 1, 1) : NULL;
    for (char *out = tidy; tidy && *name; name++)
        if (name[0] != ' ' || name[1] != ' ')
            *out++ = *name;
    return tidy ? tidy : "CPU";
}

void ax_cpu_scan(const accel_host *host)
{
    int64_t count = count_listed(host->read_text(host, "/sys/devices/system/cpu/online"));
    const char *cpuinfo = host->read_head(
        host, count < 0 ? ALL_PROCESSORS_BYTES : FIRST_PROCESSOR_BYTES, "/proc/cpuinfo");
    const char *meminfo = host->read_text(host, "/proc/meminfo");
    const accel_entry *cpu = host->add_entry(host, ACCEL_KIND_CPU, vendor_of(host, cpuinfo));
    host->set_text(cpu, ACCEL_FIELD_ID, "cpu:0");
    host->set_text(cpu, ACCEL_FIELD_NAME, name_of(host, cpuinfo));
    host->set_text(cpu, ACCEL_FIELD_ARCH, arch_of(host, cpuinfo));
    host->set_number(cpu, ACCEL_FIELD_GROUP_ID, 0);
    host->set_number(cpu, ACCEL_FIELD_INTEGRATED, 1);
    host->set_number(cpu, ACCEL_FIELD_COMPUTE_UNITS, count < 0 ? count_described(cpuinfo) : count);
    host->set_number(cpu, ACCEL_FIELD_MEMORY_TOTAL_BYTES,
                     accel_meminfo_bytes(host, meminfo, "MemTotal"));
    host->set_number(cpu, ACCEL_FIELD_MEMORY_FREE_BYTES,
                     accel_meminfo_bytes(host, meminfo, "MemAvailable"));
    if (cpu->memory_total_bytes > 0)
        host->set_text(cpu, ACCEL_FIELD_MEMORY_SOURCE, "/proc/meminfo");
}

void ax_cpu_number(const accel_host *host)
{
    const accel_entry *cpu = host->entry_at(host, 0);
    host->set_number(cpu, ACCEL_FIELD_DEVICE_INDEX, 0);
    host->set_number(cpu, ACCEL_FIELD_UNMASKED_INDEX, 0);
}
