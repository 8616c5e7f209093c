/* Numbers the GPUs as "opencl:N" does: over all devices of all platforms, but for those of NVIDIA
 * and AMD, which SYCL passes over. The few declarations spare the build OpenCL's headers. */
#include "sycl.h"

#include <string.h>

enum {
    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_VENDOR_ID = 0x1001,
    CL_DEVICE_UUID_KHR = 0x106a,
    CL_DEVICE_PCI_BUS_INFO_KHR = 0x410f,
    MAX_HANDLES = 256,
};

#define CL_DEVICE_TYPE_ALL UINT32_MAX

typedef struct opencl_api {
    int32_t (*clGetPlatformIDs)(uint32_t, void **, uint32_t *);
    int32_t (*clGetPlatformInfo)(void *, uint32_t, size_t, void *, size_t *);
    int32_t (*clGetDeviceIDs)(void *, uint64_t, uint32_t, void **, uint32_t *);
    int32_t (*clGetDeviceInfo)(void *, uint32_t, size_t, void *, size_t *);
} opencl_api;

#define SYMBOL(name) ACCEL_REQUIRED(opencl_api, name, #name)
static const accel_symbol symbols[] = {
    SYMBOL(clGetPlatformIDs),
    SYMBOL(clGetPlatformInfo),
    SYMBOL(clGetDeviceIDs),
    SYMBOL(clGetDeviceInfo),
    {0},
};

static bool is_passed_over(const opencl_api *cl, void *platform)
{
    char name[256] = "";
    cl->clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    return strstr(name, "NVIDIA CUDA") || strstr(name, "AMD Accelerated Parallel Processing");
}

/* Under WSL2 an entry has no address. */
static bool is_same_card(const accel_host *host, const opencl_api *cl, void *device,
                         const accel_entry *entry)
{
    uint32_t id[4];
    if (cl->clGetDeviceInfo(device, entry->pci ? CL_DEVICE_PCI_BUS_INFO_KHR : CL_DEVICE_UUID_KHR,
                            sizeof id, id, NULL) != 0)
        return false;
    if (entry->pci)
        return strcmp(entry->pci, accel_format_pci(host, id[0], id[1], id[2], id[3])) == 0;
    return accel_same_uuid(accel_format_uuid(host, "", id), entry->uuid);
}

/* A card's tiles come in order, so a device is the first visible one that has no number yet. */
static void number_device(const accel_host *host, const lz_lineup *lineup, const opencl_api *cl,
                          void *device, uint32_t number)
{
    uint32_t vendor = 0;
    cl->clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL);
    const accel_entry *entry;
    for (size_t i = 0; vendor == LZ_VENDOR_INTEL && (entry = host->entry_at(host, i)); i++) {
        if (lz_is_visible(lineup, entry) && !host->property(entry, LZ_PROPERTY_OPENCL_INDEX) &&
            is_same_card(host, cl, device, entry)) {
            accel_set_number_property(host, entry, LZ_PROPERTY_OPENCL_INDEX, number);
            return;
        }
    }
}

static void number_devices(const accel_host *host, const opencl_api *cl)
{
    lz_lineup lineup = lz_line_up(host);
    void *platforms[MAX_HANDLES];
    uint32_t platform_count = 0;
    uint32_t number = 0;
    if (cl->clGetPlatformIDs(MAX_HANDLES, platforms, &platform_count) != 0)
        return;
    for (uint32_t p = 0; p < platform_count && p < MAX_HANDLES; p++) {
        void *devices[MAX_HANDLES];
        uint32_t count = 0;
        if (is_passed_over(cl, platforms[p]) ||
            cl->clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_HANDLES, devices, &count) != 0)
            continue;
        for (uint32_t d = 0; d < count && d < MAX_HANDLES; d++)
            number_device(host, &lineup, cl, devices[d], number++);
    }
}

void lz_number_as_opencl(const accel_host *host)
{
    opencl_api cl = {0};
    if (!accel_load_symbols(host, "libOpenCL.so.1", symbols, &cl) && cl.clGetPlatformIDs)
        number_devices(host, &cl);
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (entry->kind == ACCEL_KIND_GPU && !host->property(entry, LZ_PROPERTY_OPENCL_INDEX))
            host->set_property(entry, LZ_PROPERTY_OPENCL_INDEX, "none");
    }
}
