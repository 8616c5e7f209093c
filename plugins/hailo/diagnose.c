/* The diagnosis of Hailo's modules: their lanes, and the Raspberry Pi's interrupts. */
#include "backend.h"

#include <accel/plugin/diagnosis.h>
#include <string.h>

/* The Pi 5's own interrupt controller for PCIe has too few vectors to share under a switch. */
static void examine_unbound(const accel_examiner *examiner, const accel_entry *entry)
{
    const accel_host *host = examiner->host;
    if (!examiner->has_finding(examiner, entry, "driver-unbound") ||
        !*host->list_dir(host, "hailo", "/sys/module"))
        return;
    const char *board = host->read_text(host, "/sys/firmware/devicetree/base/model");
    if (!board)
        board = host->read_text(host, "/proc/device-tree/model");
    if (board && strstr(board, "Raspberry Pi"))
        examiner->amend(examiner, entry, "driver-unbound", 0, NULL,
                        "See sudo dmesg | grep hailo. For an MSI error on a Raspberry Pi 5, as "
                        "behind a PCIe switch, update the kernel, add "
                        "dtoverlay=pciex1-compat-pi5,no-mip to /boot/firmware/config.txt, and "
                        "reboot. For missing firmware, install it (hailofw).");
}

static void examine(const accel_examiner *examiner, const accel_entry *entry)
{
    /* The chip has four lanes and always says so. It is sold on M.2 modules with two or four, and
     * on mini PCIe cards and Raspberry Pi boards with one. */
    examiner->set_fewest_lanes(examiner, entry, 1);
    examine_unbound(examiner, entry);
}

const accel_diagnosis_table hailo_diagnosis = {
    .struct_size = sizeof hailo_diagnosis,
    .examine = examine,
};
