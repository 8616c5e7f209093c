/* The types of HailoRT's C API, under their own names, for the release SIM_MAJOR.SIM_MINOR. */
#ifndef SIM_HAILORT_H
#define SIM_HAILORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    HAILO_SUCCESS = 0,
    HAILO_INVALID_ARGUMENT = 2,
    HAILO_TIMEOUT = 4,
    HAILO_INSUFFICIENT_BUFFER = 5,
    HAILO_INVALID_OPERATION = 6,
    HAILO_NOT_IMPLEMENTED = 7,
    HAILO_INVALID_HEF = 26,
    HAILO_NOT_FOUND = 61,
    HAILO_NETWORK_GROUP_NOT_ACTIVATED = 69,
    HAILO_DEVICE_IN_USE = 73,
    HAILO_INVALID_DRIVER_VERSION = 76,
} hailo_status;

typedef enum {
    HAILO_FORMAT_TYPE_AUTO,
    HAILO_FORMAT_TYPE_UINT8,
    HAILO_FORMAT_TYPE_UINT16,
    HAILO_FORMAT_TYPE_FLOAT32,
} hailo_format_type_t;

typedef struct _hailo_device *hailo_device;
typedef struct _hailo_vdevice *hailo_vdevice;
typedef struct _hailo_hef *hailo_hef;
typedef struct _hailo_configured_network_group *hailo_configured_network_group;
typedef struct _hailo_input_vstream *hailo_input_vstream;
typedef struct _hailo_output_vstream *hailo_output_vstream;
typedef struct hailo_configure_params hailo_configure_params_t;

typedef struct {
    uint32_t major, minor, revision;
} hailo_version_t, hailo_firmware_version_t;

typedef struct {
    char id[32];
} hailo_device_id_t;

typedef struct {
    uint32_t protocol_version;
    hailo_firmware_version_t fw_version;
    uint32_t logger_version;
    uint8_t board_name_length;
    char board_name[32];
    bool is_release, extended_context_switch_buffer;
    int device_architecture;
    uint8_t serial_number_length;
    char serial_number[16];
    uint8_t part_number_length;
    char part_number[16];
    uint8_t product_name_length;
    char product_name[42];
} hailo_device_identity_t;

typedef struct {
    float ts0_temperature, ts1_temperature;
    uint16_t sample_count;
} hailo_chip_temperature_info_t;

typedef struct {
    uint32_t device_count;
    hailo_device_id_t *device_ids;
    int scheduling_algorithm;
    const char *group_id;
    bool multi_process_service;
} hailo_vdevice_params_t;

typedef struct {
    hailo_format_type_t type;
    int order, flags;
} hailo_format_t;

typedef struct {
    hailo_format_t user_buffer_format;
    uint32_t timeout_ms, queue_size;
    int vstream_stats_flags, pipeline_elements_stats_flags;
} hailo_vstream_params_t;

typedef struct {
    char name[128];
    hailo_vstream_params_t params;
} hailo_input_vstream_params_by_name_t, hailo_output_vstream_params_by_name_t;

typedef struct {
    char name[128];
    char network_name[257];
    int direction;
    hailo_format_t format;
    union {
        struct {
            uint32_t height, width, features;
        } shape;
        struct {
            uint32_t number_of_classes, max_bboxes_per_class;
#if SIM_MAJOR > 4 || SIM_MINOR >= 20
            uint32_t max_bboxes_total;
#endif
            uint32_t max_accumulated_mask_size;
        } nms_shape;
    };
    struct {
        float qp_zp, qp_scale, limvals_min, limvals_max;
    } quant_info;
} hailo_vstream_info_t;

#endif
