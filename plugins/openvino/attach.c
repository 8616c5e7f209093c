/* Makes OpenVINO a route of the CPU and of Intel's devices. Until a probe says otherwise they count
 * as reached; opening one looks for it again. */
#include "backend.h"

#define INSTALL "run `pip install openvino`"

const char *vino_advise(const accel_host *host, const accel_device_info *info)
{
    (void)host;
    return vino_family_of(info) ? INSTALL : NULL;
}

const char *vino_driver_remedy(const char *family)
{
    return strcmp(family, "GPU") == 0
               ? "Install Intel's OpenCL driver (intel-opencl-icd), and check that clinfo lists it."
               : "Install Intel's NPU driver and compiler (intel-level-zero-npu and "
                 "intel-driver-compiler-npu).";
}

/* The probe's entries, as a list again. */
static const vino_listed *probed_devices(const accel_host *host, const char *family)
{
    vino_listed *list = NULL;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        const char *name = host->property(entry, VINO_NOTE_DEVICE);
        vino_listed *item =
            accel_starts_with(name, family) ? host->alloc(host, 1, sizeof *item) : NULL;
        if (item) {
            *item = (vino_listed){name, entry->pci, entry->uuid, list};
            list = item;
        }
    }
    return list;
}

static void judge(const accel_host *host, const accel_entry *route, const accel_device_info *device,
                  const char *family)
{
    const accel_entry *note = accel_find_entry(host, VINO_NOTE_FAMILY, family);
    const char *why = note ? host->property(note, VINO_NOTE_ANSWER) : NULL;
    if (note && note->reason)
        host->add_fault(route, note->reason->state, note->reason->code, note->reason->message,
                        note->reason->remedy);
    else if (why && device->state != ACCEL_STATE_HIDDEN &&
             !vino_match(probed_devices(host, family), device))
        host->add_fault(route, ACCEL_STATE_NO_RUNTIME, "runtime-refused", why,
                        vino_driver_remedy(family));
}

void vino_attach(const accel_host *host)
{
    vino_search search;
    const accel_library *library = vino_locate(host, &search);
    if (!library) {
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE,
                               "libopenvino_c.so was not found; " INSTALL);
        return;
    }
    host->set_backend_text(host, ACCEL_BACKEND_FIELD_LIBRARY, library->path);
    /* OpenVINO numbers each family apart, so these numbers are our own: the CPU's is 0. */
    int32_t next_index = 1;
    const accel_device_info *device;
    for (size_t i = 0; (device = host->device_at(host, i)); i++) {
        const char *family = vino_family_of(device);
        int32_t index = family && device->kind != ACCEL_KIND_CPU ? next_index++ : 0;
        if (family)
            judge(host, host->add_route(host, device, index), device, family);
    }
}
