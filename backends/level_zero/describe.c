/* Copies what the runtime knows of a device into its entry. */
#include "runtime.h"

#include <string.h>

enum {
    MAX_MEMORIES = 32
};

static void describe_uuid(const accel_host *host, const lz_device *device)
{
    ze_device_uuid_t uuid = device->properties.uuid;
    uint8_t *last = &uuid.id[ZE_MAX_DEVICE_UUID_SIZE - 1];
    host->set_text(device->entry, ACCEL_FIELD_UUID, accel_format_uuid(host, "", &uuid));
    /* A tile's UUID is its card's, with the tile's number plus one in the last byte. */
    if (device->tile != ACCEL_UNKNOWN && *last == device->tile + 1) {
        *last = 0;
        host->set_text(device->entry, ACCEL_FIELD_CARD_UUID, accel_format_uuid(host, "", &uuid));
    }
}

/* NULL from a driver that lacks the extension, which writes no NUL. */
static const char *read_version_string(const accel_host *host, const lz_api *api,
                                       ze_driver_handle_t driver)
{
    ze_result_t (*get_version)(ze_driver_handle_t, char *, size_t *);
    ze_driver_handle_t own_handle =
        lz_find_extension(api, driver, "zeIntelGetDriverVersionString", (void *)&get_version);
    if (!own_handle)
        return NULL;
    char text[64] = "";
    size_t bytes = sizeof text - 1;
    return get_version(own_handle, text, &bytes) == ZE_RESULT_SUCCESS && *text
               ? host->format(host, "%s", text)
               : NULL;
}

/* The number is opaque. Intel's GPU driver packs 1.3 and its build into it, whatever its version.
 */
static const char *read_version_number(const accel_host *host, const lz_api *api,
                                       const lz_device *device)
{
    ze_driver_properties_t driver = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    if (!LZ_OK(api, zeDriverGetProperties, device->driver, &driver) || !driver.driverVersion)
        return NULL;
    uint32_t v = driver.driverVersion;
    bool packed = device->entry->kind == ACCEL_KIND_GPU && v >> 24 == 1;
    return packed ? host->format(host, "1.%u.%u", v >> 16 & 0xff, v & 0xffff)
                  : host->format(host, "%u", v);
}

static void describe_driver(const accel_host *host, const lz_api *api, const lz_device *device)
{
    ze_api_version_t version = 0;
    if (LZ_OK(api, zeDriverGetApiVersion, device->driver, &version) && version)
        host->set_text(
            device->entry, ACCEL_FIELD_RUNTIME_VERSION,
            host->format(host, "%u.%u", ZE_MAJOR_VERSION(version), ZE_MINOR_VERSION(version)));
    const char *text = read_version_string(host, api, device->driver);
    text = text ? text : read_version_number(host, api, device);
    if (text)
        host->set_text(device->entry, ACCEL_FIELD_DRIVER_VERSION, text);
}

/* Execution units, which OpenCL and SYCL also call compute units. The product of the three sizes
 * includes units that are fused off, so the extension's count comes first. */
static uint64_t count_execution_units(const lz_api *api, const lz_device *device)
{
    ze_eu_count_ext_t units = {.stype = ZE_STRUCTURE_TYPE_EU_COUNT_EXT};
    ze_device_properties_t chained = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                      .pNext = &units};
    if (lz_has_extension(api, device->driver, ZE_EU_COUNT_EXT_NAME) &&
        LZ_OK(api, zeDeviceGetProperties, device->handle, &chained) && units.numTotalEUs > 0)
        return units.numTotalEUs;
    const ze_device_properties_t *sizes = &device->properties;
    return (uint64_t)sizes->numSlices * sizes->numSubslicesPerSlice * sizes->numEUsPerSubslice;
}

static void describe_compute(const accel_host *host, const lz_api *api, const lz_device *device)
{
    accel_set_amount(host, device->entry, ACCEL_FIELD_COMPUTE_UNITS,
                     (int64_t)count_execution_units(api, device));
    ze_device_compute_properties_t compute = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    if (!LZ_OK(api, zeDeviceGetComputeProperties, device->handle, &compute))
        return;
    accel_set_amount(host, device->entry, ACCEL_FIELD_SHARED_MEMORY_PER_BLOCK_BYTES,
                     compute.maxSharedLocalMemory);

    /* Each kernel is compiled for one of several widths. */
    uint32_t widest = 0;
    const char *sizes = "";
    for (uint32_t i = 0; i < compute.numSubGroupSizes && i < ZE_SUBGROUPSIZE_COUNT; i++) {
        widest = compute.subGroupSizes[i] > widest ? compute.subGroupSizes[i] : widest;
        sizes = host->format(host, "%s%s%u", sizes, i ? "," : "", compute.subGroupSizes[i]);
    }
    accel_set_amount(host, device->entry, ACCEL_FIELD_WARP_SIZE, widest);
    host->set_property(device->entry, "sub_group_sizes", sizes);
}

static void describe_memory(const accel_host *host, const lz_api *api, const lz_device *device)
{
    ze_device_memory_properties_t memories[MAX_MEMORIES];
    for (size_t i = 0; i < ACCEL_LENGTH_OF(memories); i++)
        memories[i] =
            (ze_device_memory_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
    uint32_t count;
    LZ_LIST(api, zeDeviceGetMemoryProperties, device->handle, count, memories);
    uint64_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += memories[i].totalSize;
    if (total == 0 || total > INT64_MAX)
        return;

    const accel_entry *entry = device->entry;
    host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES, (int64_t)total);
    host->set_text(entry, ACCEL_FIELD_MEMORY_SOURCE, "level_zero");
    if (entry->integrated == 1) {
        host->set_number(entry, ACCEL_FIELD_MEMORY_DEDICATED_BYTES, 0);
        host->set_number(entry, ACCEL_FIELD_MEMORY_SHARED_BYTES, (int64_t)total);
    }
}

void lz_describe(const accel_host *host, const lz_api *api, const lz_device *device)
{
    const accel_entry *entry = device->entry;
    const ze_device_properties_t *properties = &device->properties;
    accel_set_number_property(host, entry, LZ_PROPERTY_DRIVER_INDEX, device->driver_index);
    accel_set_number_property(host, entry, "index_in_driver", device->index_in_driver);
    describe_driver(host, api, device);
    if (device->result != ZE_RESULT_SUCCESS)
        return;

    if (properties->name[0])
        host->set_text(entry, ACCEL_FIELD_NAME,
                       host->format(host, "%.*s", ZE_MAX_DEVICE_NAME, properties->name));
    host->set_number(entry, ACCEL_FIELD_INTEGRATED,
                     (properties->flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED) != 0);
    /* Every NPU has the same UUID. */
    if (entry->kind == ACCEL_KIND_GPU)
        describe_uuid(host, device);
    describe_compute(host, api, device);
    describe_memory(host, api, device);
}
