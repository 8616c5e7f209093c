#include "host/fields.h"

#include "base/text.h"

#include <string.h>

#define TYPE_OF(member)                                                                            \
    _Generic(((accel_device_info *)0)->member, int32_t : AX_INT32, int64_t : AX_INT64)
#define TEXT(member)                                                                               \
    {                                                                                              \
        .name = #member, .offset = offsetof(accel_device_info, member), .type = AX_TEXT            \
    }
#define NUMBER(member, depends_on, low, high)                                                      \
    {                                                                                              \
        .name = #member, .offset = offsetof(accel_device_info, member), .type = TYPE_OF(member),   \
        .depends = (depends_on), .smallest = (low), .largest = (high)                              \
    }

static const ax_field fields[AX_FIELD_END] = {
    [ACCEL_FIELD_ID] = TEXT(id),
    [ACCEL_FIELD_NAME] = TEXT(name),
    [ACCEL_FIELD_VENDOR] = TEXT(vendor),
    [ACCEL_FIELD_ARCH] = TEXT(arch),
    [ACCEL_FIELD_UUID] = TEXT(uuid),
    [ACCEL_FIELD_CARD_UUID] = TEXT(card_uuid),
    [ACCEL_FIELD_DRIVER] = TEXT(driver),
    [ACCEL_FIELD_DRIVER_VERSION] = TEXT(driver_version),
    [ACCEL_FIELD_RUNTIME_VERSION] = TEXT(runtime_version),
    [ACCEL_FIELD_FIRMWARE_VERSION] = TEXT(firmware_version),
    [ACCEL_FIELD_PCI] = TEXT(pci),
    [ACCEL_FIELD_MEMORY_SOURCE] = TEXT(memory_source),
    [ACCEL_FIELD_KIND] = NUMBER(kind, AX_FIXED, ACCEL_KIND_GPU, ACCEL_KIND_CPU),
    [ACCEL_FIELD_GROUP_ID] = NUMBER(group_id, AX_FIXED, 0, INT32_MAX),
    [ACCEL_FIELD_DEVICE_INDEX] = NUMBER(device_index, AX_NUMBERING, 0, INT32_MAX),
    [ACCEL_FIELD_UNMASKED_INDEX] = NUMBER(unmasked_index, AX_NUMBERING, 0, INT32_MAX),
    [ACCEL_FIELD_PARTITION] = NUMBER(partition, AX_FIXED, 0, INT32_MAX),
    [ACCEL_FIELD_NUMA_NODE] = NUMBER(numa_node, AX_FIXED, 0, INT16_MAX),
    [ACCEL_FIELD_PCI_VENDOR_ID] = NUMBER(pci_vendor_id, AX_FIXED, 0, 0xffff),
    [ACCEL_FIELD_PCI_DEVICE_ID] = NUMBER(pci_device_id, AX_FIXED, 0, 0xffff),
    [ACCEL_FIELD_INTEGRATED] = NUMBER(integrated, AX_FIXED, 0, 1),
    [ACCEL_FIELD_SUSPENDED] = NUMBER(suspended, AX_PASSING, 0, 1),
    [ACCEL_FIELD_CHIP_COUNT] = NUMBER(chip_count, AX_FIXED, 1, INT32_MAX),
    [ACCEL_FIELD_COMPUTE_UNITS] = NUMBER(compute_units, AX_FIXED, 1, INT32_MAX),
    [ACCEL_FIELD_WARP_SIZE] = NUMBER(warp_size, AX_FIXED, 1, INT32_MAX),
    [ACCEL_FIELD_SHARED_MEMORY_PER_BLOCK_BYTES] =
        NUMBER(shared_memory_per_block_bytes, AX_FIXED, 1, INT32_MAX),
    [ACCEL_FIELD_MEMORY_TOTAL_BYTES] = NUMBER(memory_total_bytes, AX_FIXED, 1, INT64_MAX),
    [ACCEL_FIELD_MEMORY_FREE_BYTES] = NUMBER(memory_free_bytes, AX_PASSING, 0, INT64_MAX),
    [ACCEL_FIELD_MEMORY_DEDICATED_BYTES] = NUMBER(memory_dedicated_bytes, AX_FIXED, 0, INT64_MAX),
    [ACCEL_FIELD_MEMORY_SHARED_BYTES] = NUMBER(memory_shared_bytes, AX_FIXED, 0, INT64_MAX),
    [ACCEL_FIELD_UTILIZATION_PERCENT] = NUMBER(utilization_percent, AX_PASSING, 0, 100),
    [ACCEL_FIELD_TEMPERATURE_MILLICELSIUS] =
        NUMBER(temperature_millicelsius, AX_PASSING, -200000, 300000),
    [ACCEL_FIELD_POWER_MILLIWATTS] = NUMBER(power_milliwatts, AX_PASSING, 0, INT32_MAX),
    [ACCEL_FIELD_PROCESS_COUNT] = NUMBER(process_count, AX_PASSING, 0, INT32_MAX),
};

const ax_field *ax_field_of(accel_field field)
{
    return field > 0 && field < AX_FIELD_END ? &fields[field] : NULL;
}

accel_field ax_field_named(const char *name)
{
    for (accel_field field = 1; field < AX_FIELD_END; field++)
        if (ax_equal(fields[field].name, name))
            return field;
    return 0;
}

void ax_field_store(accel_device_info *info, const ax_field *field, int64_t value)
{
    if (value < field->smallest || value > field->largest)
        value = ACCEL_UNKNOWN;
    if (field->type == AX_INT64)
        memcpy((char *)info + field->offset, &value, sizeof value);
    else if (field->type == AX_INT32)
        memcpy((char *)info + field->offset, &(int32_t){(int32_t)value}, sizeof(int32_t));
}
