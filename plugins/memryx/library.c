#include "library.h"

#include "backend.h"
#include "dfp.h"
#include "patch.h"

#define SYMBOL(member, is_optional)                                                                \
    {                                                                                              \
        "memx_" #member, offsetof(memryx_library, member), is_optional                             \
    }

static const accel_symbol symbols[] = {
    SYMBOL(operation_get_device_count, false),
    SYMBOL(get_total_chip_count, false),
    SYMBOL(config_mpu_group, false),
    SYMBOL(open, false),
    SYMBOL(close, false),
    SYMBOL(get_chip_gen, false),
    SYMBOL(download_model, false),
    SYMBOL(set_stream_enable, false),
    SYMBOL(set_stream_disable, false),
    SYMBOL(set_ifmap_queue_size, false),
    SYMBOL(set_ofmap_queue_size, false),
    SYMBOL(get_ifmap_size, false),
    SYMBOL(get_ofmap_size, false),
    SYMBOL(stream_ifmap, false),
    SYMBOL(stream_ofmap, false),
    SYMBOL(device_antirollback_check, true),
    SYMBOL(set_abort_read, true),
    SYMBOL(get_feature, true),
    SYMBOL(set_feature, true),
    {"LIB_VER", offsetof(memryx_library, version), true},
    {0},
};

const char *memryx_load_library(const accel_host *host, memryx_library *out_library)
{
    const char *error = accel_load_symbols(host, MEMRYX_LIBRARY, symbols, out_library);
    if (!error)
        memryx_redirect_prints((uintptr_t)out_library->open);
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

static const struct {
    memx_status first;
    memx_status last;
    accel_status status;
    const char *meaning;
} meanings[] = {
    {0x5, 0x5, ACCEL_ERROR_DEVICE, "the module's firmware did not answer"},
    {0x8, 0x8, ACCEL_ERROR_OUT_OF_MEMORY, "libmemx ran out of memory"},
    {0x12000000, 0x12000000, ACCEL_ERROR_DEVICE, "libmemx has no such module"},
    {0x12000001, 0x12000001, ACCEL_ERROR_DEVICE, "the module would not open"},
    {0x13020003, 0x13020003, ACCEL_ERROR_BAD_FORMAT, "it is too old for libmemx; compile it again"},
    {0x13020000, 0x13020004, ACCEL_ERROR_BAD_FORMAT, "libmemx could not read it"},
    {0x14000003, 0x14000003, ACCEL_ERROR_INCOMPATIBLE, "the module has too few chips"},
};

accel_status memryx_check(const accel_host *host, const char *function, memx_status status)
{
    if (status == MEMX_OK)
        return ACCEL_OK;
    for (size_t i = 0; i < ACCEL_LENGTH_OF(meanings); i++)
        if (status >= meanings[i].first && status <= meanings[i].last)
            return host->fail(host, meanings[i].status, "%s (%s returned %#x)", meanings[i].meaning,
                              function, status);
    return host->fail(host, ACCEL_ERROR_DEVICE, "%s returned %#x", function, status);
}
