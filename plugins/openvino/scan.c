/* Lists nothing. It only notes which of OpenVINO's families are worth a probe. */
#include "backend.h"

enum {
    CLASS_MASK = 0xff0000,
    CLASS_DISPLAY = 0x030000,
    CLASS_ACCELERATOR = 0x120000,
};

const char *vino_family_of(const accel_device_info *info)
{
    if (strcmp(info->backend, "cpu") == 0)
        return "CPU";
    if (info->pci_vendor_id != VINO_VENDOR_INTEL)
        return NULL;
    if (info->kind == ACCEL_KIND_GPU)
        return "GPU";
    /* Intel's FPGA cards and radio accelerators have the NPU's class too. */
    bool is_npu =
        accel_same_text(info->driver, "intel_vpu") || strcmp(info->backend, "level_zero") == 0;
    return info->kind == ACCEL_KIND_NPU && is_npu ? "NPU" : NULL;
}

static void note_family(const accel_host *host, const char *family, int32_t class_value)
{
    const accel_pci_function *function = NULL;
    while ((function = host->pci_next(host, VINO_VENDOR_INTEL, class_value, CLASS_MASK, function)))
        if (function->driver)
            break;
    vino_search search;
    if (function && vino_locate(host, &search))
        host->set_property(host->add_entry(host, 0, NULL), VINO_NOTE_FAMILY, family);
}

void vino_scan(const accel_host *host)
{
    note_family(host, "GPU", CLASS_DISPLAY);
    note_family(host, "NPU", CLASS_ACCELERATOR);
}
