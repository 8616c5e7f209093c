/* Which card a device is. Core OpenCL does not say, and four extensions do. */
#include "devices.h"

#include <string.h>

/* NVIDIA's driver answers these under cl_nv_device_attribute_query, but no header has them. */
enum {
    QUERY_PCI_BUS_NV = 0x4008,
    QUERY_PCI_SLOT_NV = 0x4009, /* the device number above the function's three bits */
    QUERY_PCI_DOMAIN_NV = 0x400a,
};

enum {
    PCI_VENDOR_AMD = 0x1002,
    PCI_VENDOR_NVIDIA = 0x10de,
};

static const char *read_uuid(const opencl_library *cl, const opencl_device *device)
{
    cl_uchar bytes[CL_UUID_SIZE_KHR];
    if (!opencl_has_extension(device, "cl_khr_device_uuid") ||
        !opencl_device_value(cl, device->handle, CL_DEVICE_UUID_KHR, bytes, sizeof bytes))
        return NULL;
    return accel_format_uuid(cl->host, "", bytes);
}

/* "3b:00.0", or NULL for numbers that PCI does not have. */
static const char *format_slot(const accel_host *host, int64_t bus, int64_t device,
                               int64_t function)
{
    if (bus < 0 || bus > 0xff || device < 0 || device > 0x1f || function < 0 || function > 7)
        return NULL;
    return host->format(host, "%02x:%02x.%x", (int)bus, (int)device, (int)function);
}

/* Where a query leaves out the domain, the bus supplies it, unless several domains have such a card
 * in that slot, as under Hyper-V. The function need not exist: see find_amd_partition. */
static const char *find_in_any_domain(const accel_host *host, int32_t vendor_id, const char *slot)
{
    const char *found = NULL;
    const accel_pci_function *function = NULL;
    while (slot && (function = host->pci_next(host, vendor_id, 0, 0, function))) {
        const char *own_slot = strchr(function->address, ':') + 1;
        if (strncmp(own_slot, slot, strlen(slot) - 1) != 0)
            continue;
        const char *address = host->format(host, "%.*s%s", (int)(own_slot - function->address),
                                           function->address, slot);
        if (found && strcmp(found, address) != 0)
            return NULL;
        found = address;
    }
    return found;
}

static const char *read_pci_khr(const opencl_library *cl, const opencl_device *device)
{
    cl_device_pci_bus_info_khr info;
    if (!opencl_has_extension(device, "cl_khr_pci_bus_info") ||
        !opencl_device_value(cl, device->handle, CL_DEVICE_PCI_BUS_INFO_KHR, &info, sizeof info))
        return NULL;
    /* 0000:00:00.0 is the host bridge: zeros mean that the driver does not know. */
    if (!(info.pci_domain | info.pci_bus | info.pci_device | info.pci_function))
        return NULL;
    const char *slot = format_slot(cl->host, info.pci_bus, info.pci_device, info.pci_function);
    return slot ? cl->host->format(cl->host, "%04x:%s", info.pci_domain, slot) : NULL;
}

static const char *read_pci_nvidia(const opencl_library *cl, const opencl_device *device)
{
    if (!opencl_has_extension(device, "cl_nv_device_attribute_query"))
        return NULL;
    int64_t bus = opencl_device_uint(cl, device->handle, QUERY_PCI_BUS_NV);
    int64_t packed = opencl_device_uint(cl, device->handle, QUERY_PCI_SLOT_NV);
    const char *slot = packed < 0 ? NULL : format_slot(cl->host, bus, packed >> 3, packed & 7);
    if (!slot)
        return NULL;
    /* The domain came with CUDA 10.2. */
    int64_t domain = opencl_device_uint(cl, device->handle, QUERY_PCI_DOMAIN_NV);
    if (domain < 0)
        return find_in_any_domain(cl->host, PCI_VENDOR_NVIDIA, slot);
    return cl->host->format(cl->host, "%04x:%s", (unsigned)domain, slot);
}

static const char *read_pci_amd(const opencl_library *cl, const opencl_device *device)
{
    cl_device_topology_amd where;
    if (!opencl_has_extension(device, "cl_amd_device_attribute_query") ||
        !opencl_device_value(cl, device->handle, CL_DEVICE_TOPOLOGY_AMD, &where, sizeof where) ||
        where.raw.type != CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD)
        return NULL;
    /* The fields are signed chars, so a bus from 0x80 up comes out negative. */
    const char *slot = format_slot(cl->host, (cl_uchar)where.pcie.bus, (cl_uchar)where.pcie.device,
                                   (cl_uchar)where.pcie.function);
    return find_in_any_domain(cl->host, PCI_VENDOR_AMD, slot);
}

static const char *read_pci(const opencl_library *cl, const opencl_device *device)
{
    const char *address = read_pci_khr(cl, device);
    if (!address)
        address = read_pci_nvidia(cl, device);
    return address ? address : read_pci_amd(cl, device);
}

/* KFD puts the number of a compute partition in place of the card's function, and ROCm passes that
 * on. Only the card's mode tells partition 0 from the whole card. */
static void find_amd_partition(const accel_host *host, opencl_device *device)
{
    if (!device->pci || !opencl_has_extension(device, "cl_amd_device_attribute_query"))
        return;
    int slot_length = (int)strlen(device->pci) - 1;
    const accel_pci_function *card =
        host->pci_find(host, host->format(host, "%.*s0", slot_length, device->pci));
    if (!card)
        return;
    const accel_pci_function *named = host->pci_find(host, device->pci);
    if (named == card) {
        const char *mode = host->read_text(host, "%s/current_compute_partition", card->path);
        if (!mode || strcmp(mode, "SPX") == 0)
            return;
    } else if (named) {
        return;
    }
    device->partition = device->pci[slot_length] - '0';
    device->pci = card->address;
}

/* Drivers have given distinct cards one UUID. Joined by it, a card would vanish into the other. */
static void drop_shared_uuid(opencl_device *device)
{
    const char *uuid = device->uuid;
    for (opencl_device *other = device->next; other; other = other->next) {
        if (accel_same_text(uuid, other->uuid))
            device->uuid = other->uuid = NULL;
    }
}

/* The same holds for an address, but two devices can truly have one: ROCm and Mesa each offer the
 * same card, and the tiles of a card have one address and a UUID each. */
static void drop_shared_address(opencl_device *device)
{
    const char *pci = device->pci;
    for (opencl_device *other = device->next; other; other = other->next) {
        if (!accel_same_text(pci, other->pci) || device->partition != other->partition)
            continue;
        if (device->platform_index != other->platform_index || (device->uuid && other->uuid))
            device->pci_is_shared = other->pci_is_shared = true;
        else
            device->pci = other->pci = NULL;
    }
}

void opencl_identify(const opencl_library *cl, opencl_device *device)
{
    device->uuid = read_uuid(cl, device);
    device->pci = read_pci(cl, device);
    find_amd_partition(cl->host, device);
}

void opencl_drop_shared_identities(opencl_device *devices)
{
    for (opencl_device *device = devices; device; device = device->next)
        drop_shared_uuid(device);
    for (opencl_device *device = devices; device; device = device->next)
        drop_shared_address(device);
}
