#include "library.h"

#include "backend.h"
#include "dfp.h"
#include "patch.h"

#define REQUIRED(member) ACCEL_REQUIRED(memryx_library, member, "memx_" #member)
#define OPTIONAL(member) ACCEL_OPTIONAL(memryx_library, member, "memx_" #member)

static const accel_symbol symbols[] = {
    REQUIRED(operation_get_device_count),
    REQUIRED(get_total_chip_count),
    REQUIRED(config_mpu_group),
    REQUIRED(open),
    REQUIRED(close),
    REQUIRED(get_chip_gen),
    REQUIRED(download_model),
    REQUIRED(set_stream_enable),
    REQUIRED(set_stream_disable),
    REQUIRED(set_ifmap_queue_size),
    REQUIRED(set_ofmap_queue_size),
    REQUIRED(get_ifmap_size),
    REQUIRED(get_ofmap_size),
    REQUIRED(stream_ifmap),
    REQUIRED(stream_ofmap),
    OPTIONAL(device_antirollback_check),
    OPTIONAL(set_abort_read),
    OPTIONAL(get_feature),
    OPTIONAL(set_feature),
    ACCEL_OPTIONAL(memryx_library, version, "LIB_VER"),
    {0},
};

const char *memryx_load_library(const accel_host *host, memryx_library *out_library)
{
    const char *error = accel_load_symbols(host, MEMRYX_LIBRARY, symbols, out_library);
    if (!error)
        memryx_rebind_imports((uintptr_t)out_library->open);
    return error;
}

int64_t memryx_module_count(const memryx_library *library)
{
    uint32_t count = 0;
    return library->operation_get_device_count(&count) == MEMX_OK ? count : 0;
}

int64_t memryx_feature(const memryx_library *library, int32_t group_id, int chip, int32_t opcode)
{
    uint64_t value = 0;
    if (!library->get_feature ||
        library->get_feature((uint8_t)group_id, (uint8_t)chip, opcode, &value) != MEMX_OK)
        return ACCEL_UNKNOWN;
    return value <= INT64_MAX ? (int64_t)value : ACCEL_UNKNOWN;
}

bool memryx_is_silent(const memryx_library *library, int32_t group_id)
{
    uint64_t ignored;
    return library->get_feature &&
           library->get_feature((uint8_t)group_id, 0, MEMX_GET_FIRMWARE_COMMIT, &ignored) ==
               MEMX_FIRMWARE_TIMEOUT;
}

int64_t memryx_chip_count(const memryx_library *library, int32_t group_id)
{
    int64_t info = memryx_feature(library, group_id, 0, MEMX_GET_HARDWARE_INFO);
    int64_t count = info < 0 ? 0 : info >> 16 & 0xff;
    return count > 0 && count <= MEMRYX_MAX_CHIPS ? count : ACCEL_UNKNOWN;
}

static const accel_vendor_error errors[] = {
    {MEMX_FIRMWARE_TIMEOUT, ACCEL_ERROR_DEVICE, NULL, "the module's firmware did not answer"},
    {0x8, ACCEL_ERROR_OUT_OF_MEMORY, NULL, "libmemx ran out of memory"},
    {0x12000000, ACCEL_ERROR_DEVICE, NULL, "libmemx has no such module"},
    {MEMX_OPEN_FAILED, ACCEL_ERROR_DEVICE, NULL, "the module would not open"},
    {0x13020000, ACCEL_ERROR_BAD_FORMAT, NULL, "libmemx could not read it"},
    {0x13020001, ACCEL_ERROR_BAD_FORMAT, NULL, "libmemx could not read it"},
    {0x13020002, ACCEL_ERROR_BAD_FORMAT, NULL, "libmemx could not read it"},
    {0x13020003, ACCEL_ERROR_BAD_FORMAT, NULL, "it is too old for libmemx; compile it again"},
    {0x13020004, ACCEL_ERROR_BAD_FORMAT, NULL, "libmemx could not read it"},
    {0x14000003, ACCEL_ERROR_INCOMPATIBLE, NULL, "the module has too few chips"},
    {0},
};

accel_status memryx_check_call(const accel_host *host, const char *function, memx_status status)
{
    if (status == MEMX_OK)
        return ACCEL_OK;
    return accel_fail_call(host, errors, function, status, host->format(host, "%#x", status));
}
