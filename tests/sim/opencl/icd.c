/* An installable client driver (cl_khr_icd) for the real loader to load.
 *
 * The profile "opencl" has [platform] sections (name, error: what clGetDeviceIDs returns) and
 * [device] sections (platform, and a key for each query below). A query whose key is missing fails
 * with CL_INVALID_VALUE. It is a violation to use a handle of the wrong type,
 * or to make an extension's query of a device that does not name the extension.
 *
 * A device's key "faulty" names one of its queries, or is "listing" for its platform's
 * clGetDeviceIDs. What is planted on "faulty_call" happens there. */
#include "icd.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_OBJECTS = 32
};

/* The loader finds the dispatch table at the start of every object. */
struct _cl_platform_id {
    const cl_icd_dispatch *dispatch;
};
struct _cl_device_id {
    const cl_icd_dispatch *dispatch;
};

static struct _cl_platform_id platforms[MAX_OBJECTS];
static struct _cl_device_id devices[MAX_OBJECTS];

typedef enum value_type {
    TEXT,
    UINT,
    ULONG,
    BYTES, /* in hex: a UUID, or a struct as it lies in memory */
} value_type;

#define NV "cl_nv_device_attribute_query"
#define AMD "cl_amd_device_attribute_query"

static const struct query {
    cl_device_info name;
    value_type type;
    const char *key;
    const char *extension;
} queries[] = {
    {CL_DEVICE_TYPE, ULONG, "type", NULL},
    {CL_DEVICE_NAME, TEXT, "name", NULL},
    {CL_DEVICE_VENDOR, TEXT, "vendor", NULL},
    {CL_DEVICE_VENDOR_ID, UINT, "vendor_id", NULL},
    {CL_DEVICE_VERSION, TEXT, "version", NULL},
    {CL_DRIVER_VERSION, TEXT, "driver_version", NULL},
    {CL_DEVICE_EXTENSIONS, TEXT, "extensions", NULL},
    {CL_DEVICE_AVAILABLE, UINT, "available", NULL},
    {CL_DEVICE_MAX_COMPUTE_UNITS, UINT, "compute_units", NULL},
    {CL_DEVICE_GLOBAL_MEM_SIZE, ULONG, "memory", NULL},
    {CL_DEVICE_LOCAL_MEM_SIZE, ULONG, "local_memory", NULL},
    {CL_DEVICE_HOST_UNIFIED_MEMORY, UINT, "unified", NULL},
    {CL_DEVICE_MEM_BASE_ADDR_ALIGN, UINT, "alignment_bits", NULL},
    {CL_DEVICE_MAX_WORK_GROUP_SIZE, ULONG, "group_size", NULL},
    {CL_DEVICE_MAX_WORK_ITEM_SIZES, BYTES, "item_sizes", NULL},
    {CL_DEVICE_SVM_CAPABILITIES, ULONG, "svm", NULL},
    {CL_DEVICE_UUID_KHR, BYTES, "uuid", "cl_khr_device_uuid"},
    {CL_DEVICE_PCI_BUS_INFO_KHR, BYTES, "pci_bus_info", "cl_khr_pci_bus_info"},
    {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, UINT, "nv_major", NV},
    {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, UINT, "nv_minor", NV},
    {CL_DEVICE_WARP_SIZE_NV, UINT, "nv_warp_size", NV},
    {0x4008, UINT, "nv_bus", NV},
    {0x4009, UINT, "nv_slot", NV},
    {0x400a, UINT, "nv_domain", NV},
    {CL_DEVICE_TOPOLOGY_AMD, BYTES, "amd_topology", AMD},
    {CL_DEVICE_BOARD_NAME_AMD, TEXT, "amd_board", AMD},
    {CL_DEVICE_WAVEFRONT_WIDTH_AMD, UINT, "amd_wavefront", AMD},
};

static int platform_number(cl_platform_id platform)
{
    for (int i = 0; i < MAX_OBJECTS; i++) {
        if (platform == &platforms[i])
            return i;
    }
    sim_violation("not a platform");
    return -1;
}

int device_number(cl_device_id device)
{
    for (int i = 0; i < MAX_OBJECTS; i++) {
        if (device == &devices[i])
            return i;
    }
    sim_violation("not a device");
    return -1;
}

static void strike_if_faulty(int device, const char *key)
{
    long long ignored;
    if (strcmp(sim_text("opencl", "device", device, "faulty", ""), key) == 0)
        sim_enter("faulty_call", &ignored);
}

cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *out_bytes)
{
    if (out && room < bytes)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, bytes);
    if (out_bytes)
        *out_bytes = bytes;
    return CL_SUCCESS;
}

static cl_int answer_as(value_type type, const char *text, size_t room, void *out,
                        size_t *out_bytes)
{
    if (!text)
        return CL_INVALID_VALUE;
    if (type == TEXT)
        return answer(text, strlen(text) + 1, room, out, out_bytes);
    cl_ulong wide = strtoull(text, NULL, 0);
    cl_uint narrow = (cl_uint)wide;
    if (type == ULONG)
        return answer(&wide, sizeof wide, room, out, out_bytes);
    if (type == UINT)
        return answer(&narrow, sizeof narrow, room, out, out_bytes);
    cl_uchar bytes[64];
    size_t count = 0;
    for (; text[0] && text[1] && count < sizeof bytes; text += 2)
        bytes[count++] = (cl_uchar)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return answer(bytes, count, room, out, out_bytes);
}

/* The definitions below name their parameters more briefly than Khronos's header does. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *out,
                         size_t *out_bytes)
{
    SIM_ENTER(cl_int);
    int number = platform_number(platform);
    if (number < 0)
        return CL_INVALID_PLATFORM;
    const char *text = NULL;
    if (name == CL_PLATFORM_NAME)
        text = sim_text("opencl", "platform", number, "name", NULL);
    else if (name == CL_PLATFORM_EXTENSIONS)
        text = "cl_khr_icd";
    else if (name == CL_PLATFORM_ICD_SUFFIX_KHR || name == CL_PLATFORM_VENDOR)
        text = "SIM";
    else if (name == CL_PLATFORM_VERSION)
        text = "OpenCL 3.0 simulated";
    else if (name == CL_PLATFORM_PROFILE)
        text = "FULL_PROFILE";
    return answer_as(TEXT, text, room, out, out_bytes);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out,
                      cl_uint *out_count)
{
    SIM_ENTER(cl_int);
    int number = platform_number(platform);
    if (number < 0)
        return CL_INVALID_PLATFORM;
    if (out ? room == 0 : !out_count) {
        sim_violation("clGetDeviceIDs has nowhere to answer");
        return CL_INVALID_VALUE;
    }
    cl_int error = (cl_int)sim_number("opencl", "platform", number, "error", CL_SUCCESS);
    if (error != CL_SUCCESS)
        return error;
    cl_uint count = 0;
    for (int i = 0; i < sim_count("opencl", "device") && i < MAX_OBJECTS; i++) {
        if (sim_number("opencl", "device", i, "platform", 0) != number ||
            !(sim_number("opencl", "device", i, "type", CL_DEVICE_TYPE_GPU) & type))
            continue;
        strike_if_faulty(i, "listing");
        devices[i].dispatch = platform->dispatch;
        if (out && count < room)
            out[count] = &devices[i];
        count++;
    }
    if (out_count)
        *out_count = count;
    return count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *out,
                       size_t *out_bytes)
{
    SIM_ENTER(cl_int);
    int number = device_number(device);
    if (number < 0)
        return CL_INVALID_DEVICE;
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        const struct query *query = &queries[i];
        if (query->name != name)
            continue;
        strike_if_faulty(number, query->key);
        const char *extensions = sim_text("opencl", "device", number, "extensions", "");
        if (query->extension && !strstr(extensions, query->extension))
            sim_violation("%s was asked of a device without %s", query->key, query->extension);
        const char *text = sim_text("opencl", "device", number, query->key, NULL);
        return answer_as(query->type, text, room, out, out_bytes);
    }
    return CL_INVALID_VALUE;
}

cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id *out, cl_uint *out_count)
{
    SIM_ENTER(cl_int);
    cl_uint count = (cl_uint)sim_count("opencl", "platform");
    for (cl_uint i = 0; out && i < count && i < room && i < MAX_OBJECTS; i++) {
        platforms[i].dispatch = &dispatch;
        out[i] = &platforms[i];
    }
    if (out_count)
        *out_count = count;
    return count ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? __extension__(void *)
                                                             clIcdGetPlatformIDsKHR
                                                       : NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
