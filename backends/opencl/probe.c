/* Makes an entry of each OpenCL device. The core turns into routes those that another backend has.
 */
#include "devices.h"

#include <string.h>

static const struct {
    const char *vendor;
    int64_t vendor_id;
    const char *words[2]; /* what CL_DEVICE_VENDOR has in it */
} vendors[] = {
    {"nvidia", 0x10de, {"NVIDIA"}},     {"amd", 0x1002, {"AMD", "Advanced Micro Devices"}},
    {"intel", 0x8086, {"Intel"}},       {"arm", 0x13b5, {"ARM"}},
    {"qualcomm", 0x5143, {"QUALCOMM"}}, {"imagination", 0x1010, {"Imagination"}},
};

/* 0 if the driver does not say. */
static accel_kind kind_of(int64_t type)
{
    if (type < 0)
        return 0;
    if (type & CL_DEVICE_TYPE_CPU)
        return ACCEL_KIND_CPU;
    return type & CL_DEVICE_TYPE_GPU ? ACCEL_KIND_GPU : ACCEL_KIND_NPU;
}

/* A CPU's vendor id is not asked for: PoCL 3.1 gives Intel's on an AMD processor. */
static const char *read_vendor(const opencl_library *cl, cl_device_id handle, accel_kind kind)
{
    const char *text = opencl_device_text(cl, handle, CL_DEVICE_VENDOR);
    int64_t id = kind == ACCEL_KIND_CPU ? ACCEL_UNKNOWN
                                        : opencl_device_uint(cl, handle, CL_DEVICE_VENDOR_ID);
    for (size_t i = 0; i < ACCEL_LENGTH_OF(vendors); i++) {
        const char *const *words = vendors[i].words;
        bool is_named = text && (strstr(text, words[0]) || (words[1] && strstr(text, words[1])));
        if (is_named || id == vendors[i].vendor_id)
            return vendors[i].vendor;
    }
    return NULL;
}

static void describe(const opencl_library *cl, cl_device_id handle, const accel_entry *entry)
{
    const accel_host *host = cl->host;
    host->set_text(entry, ACCEL_FIELD_DRIVER_VERSION,
                   opencl_device_text(cl, handle, CL_DRIVER_VERSION));
    host->set_text(entry, ACCEL_FIELD_RUNTIME_VERSION,
                   opencl_device_text(cl, handle, CL_DEVICE_VERSION));
    accel_set_amount(host, entry, ACCEL_FIELD_COMPUTE_UNITS,
                     opencl_device_uint(cl, handle, CL_DEVICE_MAX_COMPUTE_UNITS));
    accel_set_amount(host, entry, ACCEL_FIELD_SHARED_MEMORY_PER_BLOCK_BYTES,
                     opencl_device_ulong(cl, handle, CL_DEVICE_LOCAL_MEM_SIZE));
    accel_set_amount(host, entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES,
                     opencl_device_ulong(cl, handle, CL_DEVICE_GLOBAL_MEM_SIZE));
    if (entry->memory_total_bytes > 0)
        host->set_text(entry, ACCEL_FIELD_MEMORY_SOURCE, "opencl");
    host->set_number(entry, ACCEL_FIELD_INTEGRATED,
                     opencl_device_uint(cl, handle, CL_DEVICE_HOST_UNIFIED_MEMORY));
    const char *languages = opencl_device_text(cl, handle, CL_DEVICE_IL_VERSION);
    if (languages && strstr(languages, "SPIR-V"))
        host->set_property(entry, OPENCL_SPIRV, languages);
    if (opencl_device_uint(cl, handle, CL_DEVICE_AVAILABLE) == CL_FALSE)
        host->add_fault(entry, ACCEL_STATE_FAILED, "device-lost",
                        "its OpenCL driver says that it is not available",
                        "Run clinfo, and see `sudo dmesg` for errors from the driver.");
}

static void describe_nvidia(const opencl_library *cl, cl_device_id handle, const accel_entry *entry)
{
    const accel_host *host = cl->host;
    int64_t major = opencl_device_uint(cl, handle, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
    int64_t minor = opencl_device_uint(cl, handle, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    if (major > 0 && minor >= 0)
        host->set_text(entry, ACCEL_FIELD_ARCH,
                       host->format(host, "sm_%u%u", (unsigned)major, (unsigned)minor));
    accel_set_amount(host, entry, ACCEL_FIELD_WARP_SIZE,
                     opencl_device_uint(cl, handle, CL_DEVICE_WARP_SIZE_NV));
}

/* AMD's CL_DEVICE_NAME is the compiler's target, such as "gfx90a:sramecc+:xnack-". */
static void describe_amd(const opencl_library *cl, cl_device_id handle, const accel_entry *entry)
{
    const accel_host *host = cl->host;
    const char *target = opencl_device_text(cl, handle, CL_DEVICE_NAME);
    if (target && strncmp(target, "gfx", 3) == 0)
        host->set_text(entry, ACCEL_FIELD_ARCH,
                       host->format(host, "%.*s", (int)strcspn(target, ":"), target));
    accel_set_amount(host, entry, ACCEL_FIELD_WARP_SIZE,
                     opencl_device_uint(cl, handle, CL_DEVICE_WAVEFRONT_WIDTH_AMD));
}

static void locate(const accel_host *host, const opencl_device *device, const accel_entry *entry)
{
    host->set_property(entry, "platform", device->platform_name);
    accel_set_number_property(host, entry, "platform_index", device->platform_index);
    accel_set_number_property(host, entry, "index_in_platform", device->index_in_platform);
    host->set_text(entry, ACCEL_FIELD_UUID, device->uuid);
    host->set_text(entry, ACCEL_FIELD_PCI, device->pci);
    host->set_number(entry, ACCEL_FIELD_PARTITION, device->partition);
    /* The host would derive one id for both devices at a shared address. */
    if (!device->uuid && (!device->pci || device->pci_is_shared))
        host->set_text(entry, ACCEL_FIELD_ID, host->format(host, "opencl:%d", entry->device_index));
    else if (device->pci_is_shared)
        host->set_text(entry, ACCEL_FIELD_ID, host->format(host, "uuid:%s", device->uuid));

    const accel_pci_function *function = device->pci ? host->pci_find(host, device->pci) : NULL;
    if (!function)
        return;
    host->set_text(entry, ACCEL_FIELD_DRIVER, function->driver);
    host->set_number(entry, ACCEL_FIELD_NUMA_NODE, function->numa_node);
    host->set_number(entry, ACCEL_FIELD_PCI_VENDOR_ID, function->vendor_id);
    host->set_number(entry, ACCEL_FIELD_PCI_DEVICE_ID, function->device_id);
}

static void add_device(const opencl_library *cl, const opencl_device *device, int32_t device_index)
{
    const accel_host *host = cl->host;
    accel_kind kind = kind_of(device->type);
    if (!kind) {
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE,
                               host->format(host, "device %u of platform %u does not tell its type",
                                            device->index_in_platform, device->platform_index));
        return;
    }
    const accel_entry *entry = host->add_entry(host, kind, NULL);
    host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, device_index);
    locate(host, device, entry);
    if (!accel_ask_about(host, entry))
        return;
    host->set_text(entry, ACCEL_FIELD_VENDOR, read_vendor(cl, device->handle, kind));
    host->set_text(entry, ACCEL_FIELD_NAME, opencl_device_name(cl, device));
    describe(cl, device->handle, entry);
    if (opencl_has_extension(device, "cl_nv_device_attribute_query"))
        describe_nvidia(cl, device->handle, entry);
    if (opencl_has_extension(device, "cl_amd_device_attribute_query"))
        describe_amd(cl, device->handle, entry);
}

/* Nothing is known of a place before it is asked, so an entry of no kind stands in for it. The host
 * knows that by its position among those made, which is the same in the next helper. One that has
 * failed stays, for the diagnosis. */
static bool ask_about_place(const accel_host *host, void *context, const char *place)
{
    const char **left_out = context;
    const accel_entry *stand_in = host->add_entry(host, ACCEL_UNKNOWN, NULL);
    bool may_ask = accel_ask_about(host, stand_in);
    if (may_ask) {
        host->remove_entry(host, stand_in);
        return true;
    }
    host->set_property(stand_in, OPENCL_PLACE, place);
    *left_out = *left_out ? host->format(host, "%s,%s", *left_out, place) : place;
    return false;
}

void opencl_probe(const accel_host *host)
{
    opencl_library cl;
    const char *error = opencl_library_load(host, &cl);
    if (error) {
        host->set_backend_text(host, ACCEL_BACKEND_FIELD_MESSAGE, error);
        return;
    }
    const char *left_out = NULL;
    const opencl_device *device = opencl_list_devices(&cl, ask_about_place, (void *)&left_out);
    for (int32_t device_index = 0; device; device = device->next, device_index++)
        if (!device->is_left_out)
            add_device(&cl, device, device_index);
    for (size_t i = 0; left_out && i < host->entry_count(host); i++)
        host->set_property(host->entry_at(host, i), OPENCL_LEFT_OUT, left_out);
    host->set_runtime_numbered(host);
}
