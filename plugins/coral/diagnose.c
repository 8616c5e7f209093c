/* The diagnosis of Edge TPUs: what libedgetpu calls each, heat, and the dual card. */
#include "backend.h"

#include <accel/plugin/diagnosis.h>

/* PCIe devices are counted first, so a group_id is the N of "pci:N". */
static void describe_node(const accel_examiner *examiner, const accel_entry *entry)
{
    const accel_host *host = examiner->host;
    const char *node = host->property(entry, "node");
    if (node && entry->group_id >= 0 && !host->capture_lacks(host, "/dev"))
        examiner->describe(
            examiner, entry, ACCEL_LAYER_NODE, true,
            host->format(host, "%s, which is pci:%d to libedgetpu here", node, entry->group_id));
}

/* From its first trip point on, the driver halves the clock. */
static void examine_heat(const accel_examiner *examiner, const accel_entry *entry)
{
    const accel_host *host = examiner->host;
    int32_t now = entry->temperature_millicelsius;
    if (now == ACCEL_UNKNOWN)
        return;
    int64_t limit =
        host->read_number(host, 10, "%s/trip_point0_temp", host->property(entry, "sysfs"));
    if (limit > 0 && now >= limit)
        examiner->add_finding(examiner, entry, ACCEL_SEVERITY_WARNING, ACCEL_LAYER_HEALTH,
                              "throttled",
                              host->format(host, "It is at %d C, and slows down from %d C.",
                                           now / 1000, (int)(limit / 1000)),
                              "Fit a heat sink, and give it some airflow.");
}

static void examine(const accel_examiner *examiner, const accel_entry *entry)
{
    if (!entry->pci)
        return;
    describe_node(examiner, entry);
    examine_heat(examiner, entry);
}

/* The two halves of a dual card are separate devices, and nothing marks either as a half. */
static void examine_count(const accel_examiner *examiner)
{
    const accel_host *host = examiner->host;
    const accel_entry *only = NULL;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (entry->pci && only)
            return;
        only = entry->pci ? entry : only;
    }
    if (only)
        examiner->add_finding(
            examiner, only, ACCEL_SEVERITY_NOTE, ACCEL_LAYER_BUS, "single-edge-tpu",
            "One Edge TPU is on the PCIe bus. Nothing tells whether its card is a single or a dual "
            "one. If it is dual, the slot wires only one of the two PCIe buses that it needs, and "
            "the driver is not at fault.",
            "For a single card, nothing. For a dual one, use an M.2 E-key slot with two PCIe "
            "buses, or an adapter with a PCIe switch.");
}

const accel_diagnosis_table coral_diagnosis = {
    .struct_size = sizeof coral_diagnosis,
    .examine = examine,
    .examine_backend = examine_count,
};
