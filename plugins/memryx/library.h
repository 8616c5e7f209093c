/* libmemx, loaded at run time. It is in no distribution, so the few declarations that are needed
 * are made here, as memx.h 2.12.1 has them. Its memx_lock, memx_trylock and memx_unlock are left
 * out on purpose: see device.c. */
#ifndef MEMRYX_LIBRARY_H
#define MEMRYX_LIBRARY_H

#include <accel/plugin.h>

/* The header lists only 0 and 1. The rest are in the library's source. */
typedef uint32_t memx_status;
enum {
    MEMX_OK = 0,
    MEMX_FIRMWARE_TIMEOUT = 0x5,
    MEMX_MODEL_NOT_OPEN = 0x11000001,
    MEMX_OPEN_FAILED = 0x12000001,
    MEMX_OUTPUT_TIMEOUT = 0x1300001d,
    MEMX_INPUT_TIMEOUT = 0x13000022,
};

enum {
    MEMX_MAX_CONTEXTS = 32,
    MEMX_MAX_MODULES = 128,
    MEMX_CASCADE_PLUS = 31,
    MEMX_DOWNLOAD_ALL_FROM_BUFFER = 0x83,

    MEMX_GET_FIRMWARE_COMMIT = 1,
    MEMX_GET_TEMPERATURE = 6,
    MEMX_GET_POWER = 12,
    MEMX_GET_HARDWARE_INFO = 18,
    MEMX_GET_UTILIZATION = 20,
    MEMX_SET_DMA_TRIGGER = 8,
    MEMX_DMA_TRIGGER_HOST = 1,
};

/* Neither takes a length. A timeout of 0 means none. */
typedef memx_status memx_stream_fn(uint8_t model_id, uint8_t flow_id, void *frame,
                                   int32_t timeout_ms);
/* It crashes on a model_id that is not open. */
typedef memx_status memx_size_fn(uint8_t model_id, uint8_t flow_id, int32_t *height, int32_t *width,
                                 int32_t *z, int32_t *channels, int32_t *format);

/* Each has its symbol's name, less "memx_". */
typedef struct memryx_library {
    memx_status (*operation_get_device_count)(void *out_uint32);
    memx_status (*get_total_chip_count)(uint8_t group_id, uint8_t *out_count);
    memx_status (*config_mpu_group)(uint8_t group_id, uint8_t configuration);
    memx_status (*open)(uint8_t model_id, uint8_t group_id, float chip_gen);
    memx_status (*close)(uint8_t model_id);
    memx_status (*get_chip_gen)(uint8_t model_id, uint8_t *out_chip_gen);
    memx_status (*download_model)(uint8_t model_id, const char *source, uint8_t model_idx,
                                  int32_t type);
    memx_status (*set_stream_enable)(uint8_t model_id, int32_t wait);
    memx_status (*set_stream_disable)(uint8_t model_id, int32_t wait);
    memx_status (*set_ifmap_queue_size)(uint8_t model_id, int32_t size);
    memx_status (*set_ofmap_queue_size)(uint8_t model_id, int32_t size);
    memx_size_fn *get_ifmap_size;
    memx_size_fn *get_ofmap_size;
    memx_stream_fn *stream_ifmap;
    memx_stream_fn *stream_ofmap;
    /* NULL in releases that lack them. */
    memx_status (*device_antirollback_check)(uint8_t group_id); /* memx_open's first step */
    memx_status (*set_abort_read)(uint8_t model_id);
    memx_status (*get_feature)(uint8_t group_id, uint8_t chip_id, int32_t opcode, void *out_uint64);
    memx_status (*set_feature)(uint8_t group_id, uint8_t chip_id, int32_t opcode, uint16_t value);
    const char *const *version; /* LIB_VER: "libmemx_version: 2.12.1" */
} memryx_library;

/* Returns NULL, or why the library cannot be used. */
const char *memryx_load_library(const accel_host *host, memryx_library *out_library);

/* How many modules the library found when it was loaded. It never looks again. */
int64_t memryx_module_count(const memryx_library *library);

/* One of a chip's MEMX_GET_* values, or ACCEL_UNKNOWN. It needs no lock and opens no context. */
int64_t memryx_feature(const memryx_library *library, int32_t group_id, int chip, int32_t opcode);

/* Whether the firmware lets a question go unanswered, which takes 3 s. */
bool memryx_is_silent(const memryx_library *library, int32_t group_id);

/* The number of chips that the driver reports, or ACCEL_UNKNOWN. */
int64_t memryx_chip_count(const memryx_library *library, int32_t group_id);

/* ACCEL_OK for MEMX_OK, and otherwise host->fail() with what the status means. */
accel_status memryx_check_call(const accel_host *host, const char *function, memx_status status);

#endif
