/* HailoRT's C API, loaded at run time. It is in no distribution, so the few declarations that are
 * needed are made here, as hailort.h has them from 4.17 to 5.2. */
#ifndef HAILO_LIBRARY_H
#define HAILO_LIBRARY_H

#include <accel/plugin.h>

typedef int32_t hailo_status;
enum {
    HAILO_SUCCESS = 0,
    HAILO_OUT_OF_HOST_MEMORY = 3,
    HAILO_TIMEOUT = 4,
    HAILO_INVALID_HEF = 26,
    HAILO_DEVICE_IN_USE = 73,
    HAILO_INVALID_DRIVER_VERSION = 76,
    HAILO_OUT_OF_HOST_CMA_MEMORY = 81,
    /* Older releases give HAILO_INVALID_HEF for all three. */
    HAILO_HEF_FILE_CORRUPTED = 91,
    HAILO_HEF_NOT_SUPPORTED = 92,
    HAILO_HEF_NOT_COMPATIBLE_WITH_DEVICE = 93,
};

enum {
    HAILO_MAX_STREAMS_COUNT = 40,
    HAILO_MAX_NETWORK_GROUPS = 8,
    HAILO_MAX_NAME_SIZE = 128,
    HAILO_H2D_STREAM = 0,
    HAILO_ARCH_HAILO8 = 1,
    HAILO_ARCH_HAILO8L = 2,

    HAILO_FORMAT_TYPE_UINT8 = 1,
    HAILO_FORMAT_TYPE_UINT16 = 2,
    HAILO_FORMAT_TYPE_FLOAT32 = 3,

    HAILO_FORMAT_ORDER_NHWC = 1,
    HAILO_FORMAT_ORDER_FCR = 3,
    HAILO_FORMAT_ORDER_F8CR = 4,
    HAILO_FORMAT_ORDER_NHW = 5,
    HAILO_FORMAT_ORDER_NC = 6,
    HAILO_FORMAT_ORDER_HAILO_NMS = 9, /* BY_CLASS, before 4.20 */
    HAILO_FORMAT_ORDER_NCHW = 11,
    HAILO_FORMAT_ORDER_YUY2 = 12,
    HAILO_FORMAT_ORDER_NV12 = 13,
    HAILO_FORMAT_ORDER_NV21 = 14,
    HAILO_FORMAT_ORDER_I420 = 18,
    HAILO_FORMAT_ORDER_HAILO_NMS_WITH_BYTE_MASK = 20,
    HAILO_FORMAT_ORDER_HAILO_NMS_BY_CLASS = 22,
};

typedef struct hailo_release {
    uint32_t major;
    uint32_t minor;
    uint32_t revision;
} hailo_release;

typedef struct hailo_device_id {
    char id[32];
} hailo_device_id;

typedef struct hailo_identity {
    uint32_t protocol_version;
    hailo_release fw_version;
    uint8_t board[40];
    int32_t device_architecture;
    uint8_t serial_and_names[80];
} hailo_identity;

typedef struct hailo_temperature {
    float ts0_temperature;
    float ts1_temperature;
    uint16_t sample_count;
} hailo_temperature;

typedef struct hailo_vdevice_params {
    uint32_t device_count;
    hailo_device_id *device_ids;
    int32_t scheduling_algorithm;
    const char *group_id;
    bool multi_process_service;
} hailo_vdevice_params;

typedef struct hailo_format {
    int32_t type;
    int32_t order;
    int32_t flags;
} hailo_format;

/* The input and output forms of hailo_*_vstream_params_by_name_t. */
typedef struct hailo_vstream_params {
    char name[HAILO_MAX_NAME_SIZE];
    hailo_format user_buffer_format;
    uint32_t timeout_ms;
    uint32_t queue_size;
    uint32_t stats_flags[2];
} hailo_vstream_params;

typedef struct hailo_quant_info {
    float qp_zp;
    float qp_scale;
    float limvals[2];
} hailo_quant_info;

/* As from 4.20. Before, the union was four bytes shorter: hailo_get_stream_infos makes up for it.
 */
typedef struct hailo_vstream_info {
    char name[HAILO_MAX_NAME_SIZE];
    char network_name[2 * HAILO_MAX_NAME_SIZE + 1];
    int32_t direction;
    hailo_format format;
    union {
        struct {
            uint32_t height;
            uint32_t width;
            uint32_t features;
        } shape;
        struct {
            uint32_t number_of_classes;
            uint32_t max_bboxes_per_class;
            uint32_t rest[2];
        } nms_shape;
    };
    hailo_quant_info quant_info;
} hailo_vstream_info;

typedef struct hailo_bbox {
    float y_min;
    float x_min;
    float y_max;
    float x_max;
    float score;
} hailo_bbox;

/* The calls that there are for both inputs and outputs. */
typedef struct hailo_side_calls {
    hailo_status (*make_params)(void *group, bool unused, int32_t type, hailo_vstream_params *out,
                                size_t *count);
    hailo_status (*create)(void *group, const hailo_vstream_params *params, size_t count,
                           void **out_streams);
    hailo_status (*get_info)(void *stream, hailo_vstream_info *out);
    hailo_status (*get_frame_size)(void *stream, size_t *out_bytes);
    hailo_status (*release)(void *const *streams, size_t count);
} hailo_side_calls;

/* Each function has its symbol's name, less "hailo_". A count is the room, and then the number. */
typedef struct hailo_library {
    const accel_host *host;
    hailo_release release;

    hailo_status (*get_library_version)(hailo_release *out);
    const char *(*get_status_message)(hailo_status status);
    hailo_status (*create_device_by_id)(const hailo_device_id *id, void **out_device);
    hailo_status (*release_device)(void *device);
    hailo_status (*identify)(void *device, hailo_identity *out);
    hailo_status (*get_chip_temperature)(void *device, hailo_temperature *out);

    hailo_status (*create_hef_buffer)(void **out_hef, const void *data, size_t bytes);
    hailo_status (*release_hef)(void *hef);
    hailo_status (*hef_get_all_vstream_infos)(void *hef, const char *name, void *out,
                                              size_t *count);
    hailo_status (*init_vdevice_params)(hailo_vdevice_params *out);
    hailo_status (*create_vdevice)(hailo_vdevice_params *params, void **out_vdevice);
    hailo_status (*release_vdevice)(void *vdevice);
    hailo_status (*configure_vdevice)(void *vdevice, void *hef, void *params, void **out_groups,
                                      size_t *count);
    hailo_status (*shutdown_network_group)(void *group);

    hailo_side_calls input;
    hailo_side_calls output;
    hailo_status (*vstream_write_raw_buffer)(void *stream, const void *frame, size_t bytes);
    hailo_status (*vstream_read_raw_buffer)(void *stream, void *frame, size_t bytes);
    hailo_status (*vstream_set_nms_score_threshold)(void *stream, float threshold);
    hailo_status (*vstream_set_nms_iou_threshold)(void *stream, float threshold);
} hailo_library;

/* Loads the HailoRT that fits a module. Returns NULL, or why it cannot be used. */
const char *hailo_load_library(const accel_host *host, const accel_device_info *info,
                               hailo_library *out_library);

hailo_device_id hailo_id_of(const accel_device_info *info);

/* Asks a module's firmware, which claims nothing. Either output may be NULL. */
hailo_status hailo_ask(const hailo_library *library, const accel_device_info *info,
                       hailo_identity *out_identity, hailo_temperature *out_temperature);

/* "hailo8" or "hailo8l"; NULL for any other, which its PCI id names. */
const char *hailo_arch_of(const hailo_identity *identity);

/* hef_get_all_vstream_infos, whatever the release. */
hailo_status hailo_get_stream_infos(const hailo_library *library, void *hef,
                                    hailo_vstream_info *out_infos, size_t *count);

/* The name of a status, such as "HAILO_TIMEOUT". */
const char *hailo_status_name(const hailo_library *library, hailo_status status);

/* ACCEL_OK for HAILO_SUCCESS, and otherwise host->fail() with what the status means. */
accel_status hailo_check(const hailo_library *library, const char *function, hailo_status status);

#endif
