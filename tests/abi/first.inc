/* The public headers of the first release. scripts/abi.sh made this; do not edit it. */
#ifndef ACCEL_BASE_H
#define ACCEL_BASE_H 
#include <stddef.h>
#include <stdint.h>
#define ACCEL_VERSION_MAJOR 0
#define ACCEL_VERSION_MINOR 1
#define ACCEL_VERSION_PATCH 0
#ifdef __cplusplus
#define ACCEL_API extern "C" __attribute__((visibility("default")))
#else
#define ACCEL_API __attribute__((visibility("default")))
#endif
#define ACCEL_MUST_USE __attribute__((warn_unused_result))
#define ACCEL_UNKNOWN (-1)
#define ACCEL_FOREVER (-1)
#define ACCEL_HAS_FIELD(type,pointer,field) ((pointer)->struct_size > offsetof(type, field))
typedef int32_t accel_status;
enum {
    ACCEL_OK = 0,
    ACCEL_ERROR_INVALID_ARGUMENT = 1,
    ACCEL_ERROR_OUT_OF_MEMORY = 2,
    ACCEL_ERROR_UNSUPPORTED = 3,
    ACCEL_ERROR_IO = 4,
    ACCEL_ERROR_BAD_FORMAT = 5,
    ACCEL_ERROR_BAD_SELECTOR = 6,
    ACCEL_ERROR_NO_MATCH = 7,
    ACCEL_ERROR_BUSY = 8,
    ACCEL_ERROR_DEVICE = 9,
    ACCEL_ERROR_TIMEOUT = 10,
    ACCEL_ERROR_DEVICE_LOST = 11,
    ACCEL_ERROR_INCOMPATIBLE = 12,
    ACCEL_ERROR_NOT_FOUND = 13,
    ACCEL_ERROR_FORKED = 14,
    ACCEL_ERROR_FINISHED = 15,
};
ACCEL_API const char *accel_version(void);
ACCEL_API const char *accel_status_name(accel_status status);
ACCEL_API const char *accel_last_error(void);
ACCEL_API char *accel_escape_text(const char *text, char *buffer, size_t buffer_bytes);
#endif
#ifndef ACCEL_CPU_KERNEL_H
#define ACCEL_CPU_KERNEL_H 
typedef struct accel_cpu_block {
    uint32_t struct_size;
    uint32_t position[3];
    uint32_t grid[3];
    uint32_t size[3];
    void *shared;
} accel_cpu_block;
typedef void accel_cpu_kernel_fn(const accel_cpu_block *block, void *const *arguments);
typedef struct accel_cpu_kernel {
    uint32_t struct_size;
    uint32_t reserved;
    accel_cpu_kernel_fn *function;
    const uint32_t *argument_bytes;
} accel_cpu_kernel;
#define ACCEL_CPU_KERNEL(name,...) static accel_cpu_kernel_fn accel_cpu_body_ ##name; static const uint32_t accel_cpu_sizes_ ##name[] = {__VA_ARGS__, 0}; ACCEL_API const accel_cpu_kernel accel_cpu_kernel_ ##name = { sizeof(accel_cpu_kernel), 0, accel_cpu_body_ ##name, accel_cpu_sizes_ ##name}; static void accel_cpu_body_ ##name(const accel_cpu_block *block __attribute__((unused)), void *const *arguments __attribute__((unused)))
#define ACCEL_CPU_ARGUMENT(position,type) (*(type const *)arguments[position])
#endif
#ifndef ACCEL_TENSOR_H
#define ACCEL_TENSOR_H 
#define ACCEL_MAX_RANK 8
typedef int32_t accel_type;
enum {
    ACCEL_TYPE_FLOAT32 = 0,
    ACCEL_TYPE_UINT8 = 1,
    ACCEL_TYPE_INT8 = 2,
    ACCEL_TYPE_UINT16 = 3,
    ACCEL_TYPE_INT16 = 4,
    ACCEL_TYPE_INT32 = 5,
    ACCEL_TYPE_INT64 = 6,
    ACCEL_TYPE_FLOAT16 = 7,
    ACCEL_TYPE_DETECTION = 8,
};
typedef int32_t accel_layout;
enum {
    ACCEL_LAYOUT_PLAIN = 0,
    ACCEL_LAYOUT_NHWC = 1,
    ACCEL_LAYOUT_NCHW = 2,
};
ACCEL_API const char *accel_type_name(accel_type type);
ACCEL_API const char *accel_layout_name(accel_layout layout);
ACCEL_API size_t accel_type_bytes(accel_type type);
typedef struct accel_detection {
    float x_min;
    float y_min;
    float x_max;
    float y_max;
    float score;
    int32_t class_id;
} accel_detection;
enum {
    ACCEL_TENSOR_VARIABLE = 1 << 0,
};
typedef struct accel_tensor {
    uint32_t struct_size;
    uint32_t flags;
    const char *name;
    accel_type type;
    accel_layout layout;
    float scale;
    int32_t zero_point;
    int32_t class_count;
    uint32_t rank;
    int64_t shape[ACCEL_MAX_RANK];
    size_t count;
    size_t bytes;
    const char *packing;
} accel_tensor;
#endif
#ifndef ACCEL_INFO_H
#define ACCEL_INFO_H 
typedef int32_t accel_kind;
enum {
    ACCEL_KIND_GPU = 1,
    ACCEL_KIND_NPU = 2,
    ACCEL_KIND_CPU = 3,
};
typedef int32_t accel_state;
enum {
    ACCEL_STATE_READY = 0,
    ACCEL_STATE_NO_DRIVER = 1,
    ACCEL_STATE_NO_ACCESS = 2,
    ACCEL_STATE_HIDDEN = 3,
    ACCEL_STATE_BUSY = 4,
    ACCEL_STATE_NO_RUNTIME = 5,
    ACCEL_STATE_FAILED = 6,
    ACCEL_STATE_UNKNOWN = 7,
};
ACCEL_API const char *accel_kind_name(accel_kind kind);
ACCEL_API const char *accel_state_name(accel_state state);
typedef struct accel_reason {
    uint32_t struct_size;
    accel_state state;
    const char *code;
    const char *message;
    const char *remedy;
} accel_reason;
typedef struct accel_route {
    uint32_t struct_size;
    int32_t device_index;
    const char *backend;
} accel_route;
typedef int32_t accel_lease_mode;
enum {
    ACCEL_LEASE_SHARED = 0,
    ACCEL_LEASE_NONE = 1,
    ACCEL_LEASE_EXCLUSIVE = 2,
};
ACCEL_API const char *accel_lease_mode_name(accel_lease_mode mode);
typedef struct accel_holder {
    uint32_t struct_size;
    int32_t pid;
    const char *user;
    const char *command;
    int64_t memory_bytes;
    int64_t since_ms;
    accel_lease_mode lease;
    uint32_t reserved;
} accel_holder;
typedef struct accel_link {
    uint32_t struct_size;
    int32_t count;
    const char *type;
    const char *peer_pci;
} accel_link;
typedef struct accel_pci_hop {
    uint32_t struct_size;
    int32_t speed_mts;
    int32_t max_speed_mts;
    int32_t width;
    int32_t max_width;
    uint32_t reserved;
    const char *pci;
} accel_pci_hop;
typedef struct accel_property {
    uint32_t struct_size;
    uint32_t reserved;
    const char *key;
    const char *value;
} accel_property;
typedef struct accel_device_info {
    uint32_t struct_size;
    accel_kind kind;
    const char *id;
    const char *backend;
    const char *name;
    const char *vendor;
    const char *arch;
    const char *uuid;
    const char *card_uuid;
    const char *driver;
    const char *driver_version;
    const char *runtime_version;
    const char *firmware_version;
    const accel_reason *reason;
    accel_state state;
    int32_t group_id;
    int32_t device_index;
    int32_t unmasked_index;
    int32_t partition;
    int32_t numa_node;
    const char *pci;
    const char *pci_root;
    int32_t pci_vendor_id;
    int32_t pci_device_id;
    int32_t integrated;
    int32_t suspended;
    int32_t chip_count;
    int32_t compute_units;
    int32_t warp_size;
    int32_t shared_memory_per_block_bytes;
    int64_t memory_total_bytes;
    int64_t memory_free_bytes;
    int64_t memory_dedicated_bytes;
    int64_t memory_shared_bytes;
    const char *memory_source;
    int32_t utilization_percent;
    int32_t temperature_millicelsius;
    int32_t power_milliwatts;
    int32_t process_count;
    const accel_reason *const *faults;
    size_t fault_count;
    const accel_route *const *routes;
    size_t route_count;
    const accel_holder *const *holders;
    size_t holder_count;
    const accel_link *const *links;
    size_t link_count;
    const accel_pci_hop *const *pci_hops;
    size_t pci_hop_count;
    const accel_property *const *properties;
    size_t property_count;
} accel_device_info;
ACCEL_API const char *accel_device_info_property(const accel_device_info *info, const char *key);
typedef int32_t accel_proximity;
enum {
    ACCEL_PROXIMITY_SYSTEM = 0,
    ACCEL_PROXIMITY_NUMA_NODE = 10,
    ACCEL_PROXIMITY_HOST_BRIDGE = 20,
    ACCEL_PROXIMITY_PCIE_SWITCH = 30,
    ACCEL_PROXIMITY_FAST_LINK = 40,
    ACCEL_PROXIMITY_SAME_CARD = 50,
};
ACCEL_API accel_proximity accel_device_info_proximity(const accel_device_info *a,
                                                      const accel_device_info *b);
typedef int32_t accel_backend_state;
enum {
    ACCEL_BACKEND_LOADED = 0,
    ACCEL_BACKEND_SCAN_ONLY = 1,
    ACCEL_BACKEND_DISABLED = 2,
    ACCEL_BACKEND_SKIPPED = 3,
};
typedef int32_t accel_probe_result;
enum {
    ACCEL_PROBE_NOT_RUN = 0,
    ACCEL_PROBE_DONE = 1,
    ACCEL_PROBE_ASLEEP = 2,
    ACCEL_PROBE_NO_HELPER = 3,
    ACCEL_PROBE_TIMEOUT = 4,
    ACCEL_PROBE_CRASH = 5,
};
ACCEL_API const char *accel_backend_state_name(accel_backend_state state);
ACCEL_API const char *accel_probe_result_name(accel_probe_result result);
typedef struct accel_backend_info {
    uint32_t struct_size;
    accel_backend_state state;
    const char *name;
    const char *description;
    const char *path;
    const char *message;
    const char *library;
    const char *mask;
    accel_probe_result probe;
    uint32_t device_count;
} accel_backend_info;
#endif
#ifndef ACCEL_CONTEXT_H
#define ACCEL_CONTEXT_H 
typedef struct accel_context accel_context;
typedef int32_t accel_log_level;
enum {
    ACCEL_LOG_ERROR = 1,
    ACCEL_LOG_WARNING = 2,
    ACCEL_LOG_INFO = 3,
    ACCEL_LOG_DEBUG = 4,
};
typedef void accel_log_fn(void *user, accel_log_level level, const char *message);
struct accel_host;
struct accel_plugin;
typedef const struct accel_plugin *accel_plugin_entry_fn(const struct accel_host *host);
enum {
    ACCEL_CONTEXT_NO_PROBE = 1 << 0,
    ACCEL_CONTEXT_PROBE_IN_PROCESS = 1 << 1,
    ACCEL_CONTEXT_IGNORE_DAEMON = 1 << 2,
};
typedef struct accel_context_options {
    uint32_t struct_size;
    uint32_t flags;
    const char *root;
    const char *plugin_path;
    const char *backends;
    const char *module_dir;
    const char *helper_path;
    const char *const *environment;
    accel_plugin_entry_fn *const *plugins;
    accel_log_fn *log;
    void *log_user;
    accel_log_level log_level;
    uint32_t probe_timeout_ms;
    const char *lock_dir;
} accel_context_options;
#define ACCEL_CONTEXT_OPTIONS_INIT {sizeof(accel_context_options), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
ACCEL_API ACCEL_MUST_USE accel_status accel_context_create(const accel_context_options *options,
                                                           accel_context **out_context);
ACCEL_API accel_context *accel_context_retain(accel_context *context);
ACCEL_API void accel_context_release(accel_context *context);
#endif
#ifndef ACCEL_PLUGIN_H
#define ACCEL_PLUGIN_H 
#include <stdbool.h>
#define ACCEL_PLUGIN_ABI_MAJOR 1
#define ACCEL_PLUGIN_ABI_MINOR 0
#define ACCEL_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
typedef struct accel_host accel_host;
typedef accel_device_info accel_entry;
typedef int32_t accel_field;
enum {
    ACCEL_FIELD_ID = 1,
    ACCEL_FIELD_NAME = 2,
    ACCEL_FIELD_VENDOR = 3,
    ACCEL_FIELD_ARCH = 4,
    ACCEL_FIELD_UUID = 5,
    ACCEL_FIELD_CARD_UUID = 6,
    ACCEL_FIELD_DRIVER = 7,
    ACCEL_FIELD_DRIVER_VERSION = 8,
    ACCEL_FIELD_RUNTIME_VERSION = 9,
    ACCEL_FIELD_FIRMWARE_VERSION = 10,
    ACCEL_FIELD_PCI = 11,
    ACCEL_FIELD_MEMORY_SOURCE = 12,
    ACCEL_FIELD_KIND = 13,
    ACCEL_FIELD_GROUP_ID = 14,
    ACCEL_FIELD_DEVICE_INDEX = 15,
    ACCEL_FIELD_UNMASKED_INDEX = 16,
    ACCEL_FIELD_PARTITION = 17,
    ACCEL_FIELD_NUMA_NODE = 18,
    ACCEL_FIELD_PCI_VENDOR_ID = 19,
    ACCEL_FIELD_PCI_DEVICE_ID = 20,
    ACCEL_FIELD_INTEGRATED = 21,
    ACCEL_FIELD_SUSPENDED = 22,
    ACCEL_FIELD_CHIP_COUNT = 23,
    ACCEL_FIELD_COMPUTE_UNITS = 24,
    ACCEL_FIELD_WARP_SIZE = 25,
    ACCEL_FIELD_SHARED_MEMORY_PER_BLOCK_BYTES = 26,
    ACCEL_FIELD_MEMORY_TOTAL_BYTES = 27,
    ACCEL_FIELD_MEMORY_FREE_BYTES = 28,
    ACCEL_FIELD_MEMORY_DEDICATED_BYTES = 29,
    ACCEL_FIELD_MEMORY_SHARED_BYTES = 30,
    ACCEL_FIELD_UTILIZATION_PERCENT = 31,
    ACCEL_FIELD_TEMPERATURE_MILLICELSIUS = 32,
    ACCEL_FIELD_POWER_MILLIWATTS = 33,
    ACCEL_FIELD_PROCESS_COUNT = 34,
};
#define ACCEL_PROPERTY_UPSTREAM_PORT "upstream_port"
typedef int32_t accel_backend_field;
enum {
    ACCEL_BACKEND_FIELD_MESSAGE = 1,
    ACCEL_BACKEND_FIELD_LIBRARY = 2,
    ACCEL_BACKEND_FIELD_MASK = 3,
};
typedef struct accel_pci_function {
    uint32_t struct_size;
    int32_t class_id;
    int32_t vendor_id;
    int32_t device_id;
    int32_t numa_node;
    int32_t suspended;
    const char *address;
    const char *path;
    const char *driver;
} accel_pci_function;
typedef struct accel_usb_device {
    uint32_t struct_size;
    int32_t vendor_id;
    int32_t product_id;
    uint32_t reserved;
    const char *port;
    const char *path;
    const char *node;
    const char *driver;
} accel_usb_device;
typedef struct accel_library {
    uint32_t struct_size;
    uint32_t reserved;
    const char *path;
    const char *real_path;
} accel_library;
struct accel_host {
    uint32_t struct_size;
    uint16_t abi_major;
    uint16_t abi_minor;
    accel_status (*fail)(const accel_host *host, accel_status status, const char *format, ...)
        ACCEL_PRINTF(3);
    void (*log)(const accel_host *host, accel_log_level level, const char *format, ...)
        ACCEL_PRINTF(3);
    void *(*alloc)(const accel_host *host, size_t count, size_t item_bytes);
    const char *(*format)(const accel_host *host, const char *format, ...)ACCEL_PRINTF(2);
    const char *(*value_of)(const accel_host *host, const char *text, const char *key,
                            char separator);
    int64_t (*parse_number)(const char *text, int base);
    const char *(*getenv)(const accel_host *host, const char *name);
    const char *(*read_text)(const accel_host *host, const char *path, ...)ACCEL_PRINTF(2);
    const char *(*read_head)(const accel_host *host, size_t max_bytes, const char *path,
                             ...)ACCEL_PRINTF(3);
    int64_t (*read_number)(const accel_host *host, int base, const char *path, ...) ACCEL_PRINTF(3);
    const char *(*link_name)(const accel_host *host, const char *path, ...)ACCEL_PRINTF(2);
    const char *(*real_path)(const accel_host *host, const char *path, ...)ACCEL_PRINTF(2);
    const char *const *(*list_dir)(const accel_host *host, const char *prefix, const char *path,
                                   ...)ACCEL_PRINTF(3);
    bool (*exists)(const accel_host *host, const char *path, ...) ACCEL_PRINTF(2);
    bool (*capture_lacks)(const accel_host *host, const char *path);
    bool (*in_container)(const accel_host *host);
    const accel_pci_function *(*pci_next)(const accel_host *host, int32_t vendor_id,
                                          int32_t class_value, int32_t class_mask,
                                          const accel_pci_function *previous);
    const accel_pci_function *(*pci_find)(const accel_host *host, const char *address);
    const accel_usb_device *(*usb_next)(const accel_host *host, int32_t vendor_id,
                                        const accel_usb_device *previous);
    const accel_library *(*find_library)(const accel_host *host, const char *name,
                                         const char *const *directories);
    void *(*load_library)(const accel_host *host, const char *name, const char *const *directories,
                          const char **out_error);
    const accel_entry *(*add_entry)(const accel_host *host, accel_kind kind, const char *vendor);
    const accel_entry *(*add_pci_entry)(const accel_host *host, accel_kind kind, const char *vendor,
                                        const char *brand, const accel_pci_function *function);
    const accel_entry *(*add_usb_entry)(const accel_host *host, accel_kind kind, const char *vendor,
                                        const accel_usb_device *device);
    const accel_entry *(*copy_entry)(const accel_host *host, const accel_entry *original);
    void (*remove_entry)(const accel_host *host, const accel_entry *entry);
    size_t (*entry_count)(const accel_host *host);
    const accel_entry *(*entry_at)(const accel_host *host, size_t position);
    void (*set_text)(const accel_entry *entry, accel_field field, const char *value);
    void (*set_number)(const accel_entry *entry, accel_field field, int64_t value);
    void (*set_property)(const accel_entry *entry, const char *key, const char *value);
    const char *(*property)(const accel_entry *entry, const char *key);
    void (*add_holder)(const accel_entry *entry, int32_t pid, int64_t memory_bytes);
    void (*add_link)(const accel_entry *entry, const char *type, const char *peer_pci,
                     int32_t count);
    void (*set_backend_text)(const accel_host *host, accel_backend_field field, const char *value);
    void (*add_fault)(const accel_entry *entry, accel_state state, const char *code,
                      const char *message, const char *remedy);
    void (*remove_fault)(const accel_entry *entry, const char *code);
    bool (*has_fault)(const accel_entry *entry, accel_state state);
    bool (*check_driver)(const accel_host *host, const accel_entry *entry,
                         const char *const *drivers, const char *install);
    int (*check_node)(const accel_host *host, const accel_entry *entry, const char *path);
    void (*set_runtime_numbered)(const accel_host *host);
    bool (*runtime_numbered)(const accel_host *host);
    bool (*ignores_daemon)(const accel_host *host);
};
typedef struct accel_probe_table {
    uint32_t struct_size;
    uint32_t reserved;
    bool (*wanted)(const accel_host *host);
    void (*probe)(const accel_host *host);
} accel_probe_table;
typedef struct accel_telemetry_table {
    uint32_t struct_size;
    uint32_t reserved;
    void (*read)(const accel_host *host, const accel_entry *entry);
    void (*sample)(const accel_host *host);
} accel_telemetry_table;
typedef struct accel_device_table {
    uint32_t struct_size;
    uint32_t reserved;
    accel_status (*open)(const accel_host *host, const accel_device_info *info,
                         int32_t device_index, void **out_device);
    void (*close)(void *device);
} accel_device_table;
typedef int32_t accel_role;
enum {
    ACCEL_ROLE_PRIMARY = 0,
    ACCEL_ROLE_SECONDARY = 1,
    ACCEL_ROLE_LISTING = 2,
};
typedef struct accel_plugin {
    uint32_t struct_size;
    uint16_t abi_major;
    uint16_t abi_minor;
    const char *name;
    const char *description;
    const char *const *vendors;
    const char *const *variables;
    const char *scan_only;
    accel_role role;
    uint32_t reserved;
    void (*scan)(const accel_host *host);
    void (*number)(const accel_host *host);
    int64_t (*arch_rank)(const char *arch);
    const accel_probe_table *probe;
    const accel_telemetry_table *telemetry;
    const accel_device_table *device;
    const struct accel_model_table *model;
    const struct accel_compute_table *compute;
    const struct accel_handover_table *handover;
    const struct accel_image_table *images;
    const struct accel_diagnosis_table *diagnosis;
} accel_plugin;
#define ACCEL_PLUGIN_HEADER .struct_size = sizeof(accel_plugin), .abi_major = ACCEL_PLUGIN_ABI_MAJOR, .abi_minor = ACCEL_PLUGIN_ABI_MINOR
ACCEL_API const accel_plugin *accel_plugin_entry(const accel_host *host);
#endif
#ifndef ACCEL_LEASE_H
#define ACCEL_LEASE_H 
#define ACCEL_DEFAULT_LOCK_DIR "/run/lock/accel"
ACCEL_API const char *accel_context_lock_dir(const accel_context *context);
typedef struct accel_lock_dir_report {
    uint32_t struct_size;
    int32_t exists;
    int32_t open_to_all;
    int32_t mounted;
    const char *path;
    const accel_reason *problem;
} accel_lock_dir_report;
ACCEL_API ACCEL_MUST_USE accel_status accel_lock_dir_inspect(const accel_context *context,
                                                             accel_lock_dir_report **out_report);
ACCEL_API void accel_lock_dir_report_free(accel_lock_dir_report *report);
#endif
#ifndef ACCEL_INVENTORY_H
#define ACCEL_INVENTORY_H 
typedef struct accel_inventory accel_inventory;
enum {
    ACCEL_INVENTORY_PROBE = 1 << 0,
    ACCEL_INVENTORY_WAKE = 1 << 1,
    ACCEL_INVENTORY_TELEMETRY = 1 << 2,
    ACCEL_INVENTORY_TOPOLOGY = 1 << 3,
    ACCEL_INVENTORY_NO_LEASES = 1 << 4,
    ACCEL_INVENTORY_DIAGNOSE = 1 << 5,
};
ACCEL_API ACCEL_MUST_USE accel_status accel_inventory_create(accel_context *context, uint32_t flags,
                                                             accel_inventory **out_inventory);
ACCEL_API ACCEL_MUST_USE accel_status accel_inventory_refresh(const accel_inventory *inventory,
                                                              accel_inventory **out_inventory);
ACCEL_API ACCEL_MUST_USE accel_status accel_inventory_sample(const accel_inventory *inventory,
                                                             accel_inventory **out_inventory);
ACCEL_API ACCEL_MUST_USE accel_status accel_snapshot_write(accel_context *context, uint32_t flags,
                                                           const char *directory,
                                                           accel_inventory **out_inventory);
ACCEL_API accel_inventory *accel_inventory_retain(accel_inventory *inventory);
ACCEL_API void accel_inventory_release(accel_inventory *inventory);
ACCEL_API size_t accel_inventory_device_count(const accel_inventory *inventory);
ACCEL_API const accel_device_info *accel_inventory_device(const accel_inventory *inventory,
                                                          size_t position);
ACCEL_API size_t accel_inventory_backend_count(const accel_inventory *inventory);
ACCEL_API const accel_backend_info *accel_inventory_backend(const accel_inventory *inventory,
                                                            size_t position);
#endif
#ifndef ACCEL_CHECK_H
#define ACCEL_CHECK_H 
typedef int32_t accel_verdict;
enum {
    ACCEL_VERDICT_NO_DEVICE_CODE = 0,
    ACCEL_VERDICT_NATIVE = 1,
    ACCEL_VERDICT_JIT = 2,
    ACCEL_VERDICT_UNKNOWN = 3,
    ACCEL_VERDICT_NO = 4,
};
ACCEL_API const char *accel_verdict_name(accel_verdict verdict);
enum {
    ACCEL_IMAGE_INTERMEDIATE = 1 << 0,
    ACCEL_IMAGE_STUB = 1 << 1,
};
typedef struct accel_image {
    uint32_t struct_size;
    uint32_t flags;
    const char *backend;
    const char *format;
    const char *arch;
    const char *version;
    const char *compression;
    const char *place;
    uint64_t offset;
    uint64_t size_bytes;
    uint32_t container;
    uint32_t traits;
} accel_image;
enum {
    ACCEL_FILE_PYTHON = 1 << 0,
};
typedef struct accel_file_info {
    uint32_t struct_size;
    uint32_t flags;
    const char *path;
    const char *package;
    const char *needed_by;
    const char *problem;
    const char *built_for;
    const accel_image *const *images;
    size_t image_count;
    size_t container_count;
    const char *const *needed;
    size_t needed_count;
    const char *const *missing;
    size_t missing_count;
    const accel_property *const *properties;
    size_t property_count;
} accel_file_info;
typedef struct accel_contents accel_contents;
enum {
    ACCEL_CONTENTS_NO_FOLLOW = 1 << 0,
};
typedef void accel_progress_fn(void *user, uint64_t done_bytes, uint64_t total_bytes);
typedef struct accel_contents_options {
    uint32_t struct_size;
    uint32_t flags;
    accel_progress_fn *progress;
    void *progress_user;
    uint32_t thread_count;
    uint32_t reserved;
} accel_contents_options;
#define ACCEL_CONTENTS_OPTIONS_INIT {sizeof(accel_contents_options), 0, 0, 0, 0, 0}
ACCEL_API ACCEL_MUST_USE accel_status accel_contents_read(accel_context *context,
                                                          const char *const *paths,
                                                          size_t path_count,
                                                          const accel_contents_options *options,
                                                          accel_contents **out_contents);
ACCEL_API ACCEL_MUST_USE accel_status accel_contents_read_memory(accel_context *context,
                                                                 const void *data,
                                                                 size_t data_bytes,
                                                                 const char *name,
                                                                 accel_contents **out_contents);
ACCEL_API accel_contents *accel_contents_retain(accel_contents *contents);
ACCEL_API void accel_contents_release(accel_contents *contents);
ACCEL_API size_t accel_contents_file_count(const accel_contents *contents);
ACCEL_API const accel_file_info *accel_contents_file(const accel_contents *contents,
                                                     size_t position);
typedef struct accel_judgement {
    uint32_t struct_size;
    accel_verdict verdict;
    const accel_file_info *file;
    const accel_device_info *device;
    const char *target;
    const char *reason;
    const char *remedy;
    const char *note;
    uint32_t native_count;
    uint32_t jit_count;
    uint32_t unusable_count;
    uint32_t unknown_count;
} accel_judgement;
typedef struct accel_check accel_check;
enum {
    ACCEL_CHECK_OWN_VENDOR = 1 << 0,
};
ACCEL_API ACCEL_MUST_USE accel_status accel_check_devices(accel_contents *contents,
                                                          const accel_device_info *const *devices,
                                                          size_t device_count, uint32_t flags,
                                                          accel_check **out_check);
ACCEL_API ACCEL_MUST_USE accel_status accel_check_arch(accel_contents *contents, const char *arch,
                                                       const char *driver, accel_check **out_check);
ACCEL_API accel_check *accel_check_retain(accel_check *check);
ACCEL_API void accel_check_release(accel_check *check);
ACCEL_API accel_verdict accel_check_verdict(const accel_check *check);
ACCEL_API size_t accel_check_judgement_count(const accel_check *check);
ACCEL_API const accel_judgement *accel_check_judgement(const accel_check *check, size_t position);
#endif
#ifndef ACCEL_PLUGIN_SPIRV_H
#define ACCEL_PLUGIN_SPIRV_H 
#include <stdlib.h>
#include <string.h>
enum {
    ACCEL_SPIRV_VERSION_AT = 1,
    ACCEL_SPIRV_BOUND_AT = 3,
    ACCEL_SPIRV_HEADER_WORDS = 5,
    ACCEL_SPIRV_OP_MEMORY_MODEL = 14,
    ACCEL_SPIRV_OP_ENTRY_POINT = 15,
    ACCEL_SPIRV_OP_FUNCTION = 54,
    ACCEL_SPIRV_OP_FUNCTION_END = 56,
    ACCEL_SPIRV_OP_FUNCTION_CALL = 57,
};
typedef struct accel_spirv {
    const uint8_t *bytes;
    size_t word_count;
} accel_spirv;
typedef struct accel_spirv_op {
    const accel_spirv *spirv;
    size_t at;
    uint32_t words;
    uint32_t opcode;
} accel_spirv_op;
static inline uint32_t accel_spirv_word(const accel_spirv *spirv, size_t at)
{
    uint32_t word;
    memcpy(&word, spirv->bytes + at * sizeof word, sizeof word);
    return word;
}
static inline bool accel_is_spirv(const void *bytes, size_t size_bytes)
{
    const uint32_t magic = 0x07230203;
    return size_bytes >= sizeof magic && memcmp(bytes, &magic, sizeof magic) == 0;
}
static inline accel_spirv_op accel_spirv_start(const accel_spirv *spirv)
{
    accel_spirv_op op = {spirv, ACCEL_SPIRV_HEADER_WORDS, 0, 0};
    return op;
}
static inline bool accel_spirv_next(accel_spirv_op *op)
{
    op->at += op->words;
    if (op->at >= op->spirv->word_count)
        return false;
    uint32_t first = accel_spirv_word(op->spirv, op->at);
    op->words = first >> 16;
    op->opcode = first & 0xffff;
    return op->words > 0 && op->words <= op->spirv->word_count - op->at;
}
static inline uint32_t accel_spirv_operand(const accel_spirv_op *op, uint32_t position)
{
    return position < op->words ? accel_spirv_word(op->spirv, op->at + position) : 0;
}
static inline bool accel_spirv_seek(accel_spirv_op *op, uint32_t opcode, uint32_t position,
                                    uint32_t value)
{
    while (accel_spirv_next(op))
        if (op->opcode == opcode && accel_spirv_operand(op, position) == value)
            return true;
    return false;
}
static inline bool accel_spirv_is_whole(accel_spirv_op *op, bool *is_function, uint32_t bound)
{
    bool is_closed = false;
    while (accel_spirv_next(op)) {
        if (op->opcode == ACCEL_SPIRV_OP_FUNCTION) {
            uint32_t id = accel_spirv_operand(op, 2);
            if (id == 0 || id >= bound)
                return false;
            is_function[id] = true;
        }
        if (op->opcode == ACCEL_SPIRV_OP_FUNCTION || op->opcode == ACCEL_SPIRV_OP_FUNCTION_END)
            is_closed = op->opcode == ACCEL_SPIRV_OP_FUNCTION_END;
    }
    if (op->at != op->spirv->word_count || !is_closed)
        return false;
    for (*op = accel_spirv_start(op->spirv); accel_spirv_next(op);) {
        bool is_entry = op->opcode == ACCEL_SPIRV_OP_ENTRY_POINT;
        uint32_t named = accel_spirv_operand(op, is_entry ? 2 : 3);
        if ((is_entry || op->opcode == ACCEL_SPIRV_OP_FUNCTION_CALL) &&
            (named >= bound || !is_function[named]))
            return false;
    }
    return true;
}
static inline accel_status accel_spirv_open(const void *bytes, size_t size_bytes, uint32_t max_ids,
                                            accel_spirv *out_spirv, size_t *out_damage_at)
{
    out_spirv->bytes = (const uint8_t *)bytes;
    out_spirv->word_count = size_bytes / sizeof(uint32_t);
    *out_damage_at = 0;
    if (out_spirv->word_count <= ACCEL_SPIRV_HEADER_WORDS || !accel_is_spirv(bytes, size_bytes))
        return ACCEL_ERROR_BAD_FORMAT;
    uint32_t bound = accel_spirv_word(out_spirv, ACCEL_SPIRV_BOUND_AT);
    if (bound == 0 || bound > max_ids)
        return ACCEL_ERROR_BAD_FORMAT;
    bool *is_function = (bool *)calloc(bound, sizeof *is_function);
    if (!is_function)
        return ACCEL_ERROR_OUT_OF_MEMORY;
    accel_spirv_op op = accel_spirv_start(out_spirv);
    bool whole =
        accel_spirv_is_whole(&op, is_function, bound) && size_bytes % sizeof(uint32_t) == 0;
    free(is_function);
    *out_damage_at = op.at * sizeof(uint32_t);
    return whole ? ACCEL_OK : ACCEL_ERROR_BAD_FORMAT;
}
#endif
#ifndef ACCEL_PLUGIN_RUNTIME_H
#define ACCEL_PLUGIN_RUNTIME_H 
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define ACCEL_LENGTH_OF(array) (sizeof(array) / sizeof *(array))
typedef struct accel_symbol {
    const char *name;
    size_t offset;
    bool is_optional;
} accel_symbol;
static inline const char *accel_bind_symbols(void *handle, const accel_symbol *symbols,
                                             void *out_pointers)
{
    const char *missing = NULL;
    for (; symbols->name; symbols++) {
        void *address = dlsym(handle, symbols->name);
        if (!address && !symbols->is_optional && !missing)
            missing = symbols->name;
        memcpy((char *)out_pointers + symbols->offset, &address, sizeof address);
    }
    return missing;
}
static inline const char *accel_load_symbols(const accel_host *host, const char *library,
                                             const accel_symbol *symbols, void *out_pointers)
{
    const char *error = NULL;
    void *handle = host->load_library(host, library, NULL, &error);
    if (!handle)
        return host->format(host, "%s would not load: %s", library, error);
    const char *missing = accel_bind_symbols(handle, symbols, out_pointers);
    return missing ? host->format(host, "%s has no %s", library, missing) : NULL;
}
static inline const char *accel_format_pci(const accel_host *host, unsigned domain, unsigned bus,
                                           unsigned slot, unsigned function)
{
    return host->format(host, "%04x:%02x:%02x.%x", domain, bus, slot, function);
}
static inline const char *accel_format_uuid(const accel_host *host, const char *prefix,
                                            const void *uuid)
{
    const uint8_t *bytes = (const uint8_t *)uuid;
    char text[40];
    size_t length = 0;
    bool is_set = false;
    for (int i = 0; i < 16; i++) {
        const char *dash = i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "";
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%02x", dash, bytes[i]);
        is_set = is_set || bytes[i];
    }
    return is_set ? host->format(host, "%s%s", prefix, text) : NULL;
}
static inline const char *accel_join(const accel_host *host, const char *const *items, size_t count)
{
    size_t bytes = 1;
    for (size_t i = 0; i < count; i++)
        bytes += strlen(items[i]) + 1;
    char *text = (char *)host->alloc(host, bytes, 1);
    for (size_t i = 0, used = 0; text && i < count; i++)
        used += (size_t)snprintf(text + used, bytes - used, "%s%s", i ? "," : "", items[i]);
    return text ? text : "";
}
static inline int64_t accel_meminfo_bytes(const accel_host *host, const char *meminfo,
                                          const char *key)
{
    const char *value = host->value_of(host, meminfo, key, ':');
    char *unit = NULL;
    long long kib = value ? strtoll(value, &unit, 10) : -1;
    bool is_valid = kib >= 0 && kib < INT64_MAX / 1024 && strcmp(unit, " kB") == 0;
    return is_valid ? kib * 1024 : ACCEL_UNKNOWN;
}
static inline bool accel_has_fault_code(const accel_entry *entry, const char *code)
{
    for (size_t i = 0; i < entry->fault_count; i++)
        if (strcmp(entry->faults[i]->code, code) == 0)
            return true;
    return false;
}
static inline void accel_number_by_group(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, entry->group_id);
        host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX, entry->group_id);
    }
}
#endif
#ifndef ACCEL_PLUGIN_MODEL_H
#define ACCEL_PLUGIN_MODEL_H 
typedef struct accel_model_file {
    uint32_t struct_size;
    uint32_t reserved;
    const uint8_t *data;
    size_t bytes;
    const char *path;
} accel_model_file;
typedef struct accel_model_loader accel_model_loader;
struct accel_model_loader {
    uint32_t struct_size;
    uint32_t frame_timeout_ms;
    const accel_device_info *info;
    void *device;
    const accel_model_file *file;
    const char *const *settings;
    void (*add_input)(const accel_model_loader *loader, const accel_tensor *tensor);
    void (*add_output)(const accel_model_loader *loader, const accel_tensor *tensor);
    void (*set_depth)(const accel_model_loader *loader, uint32_t depth);
};
typedef struct accel_model_frame {
    uint32_t struct_size;
    uint32_t reserved;
    const void *const *inputs;
    void *const *outputs;
    size_t *output_counts;
} accel_model_frame;
enum {
    ACCEL_MODEL_ONE_PER_DEVICE = 1 << 0,
    ACCEL_MODEL_KEEPS_FILE = 1 << 1,
};
typedef struct accel_model_table {
    uint32_t struct_size;
    uint32_t flags;
    const char *format;
    const char *extension;
    const char *const *settings;
    bool (*recognize)(const accel_model_file *file);
    accel_status (*check)(const accel_host *host, const accel_device_info *info,
                          const accel_model_file *file);
    accel_status (*load)(const accel_host *host, const accel_model_loader *loader,
                         void **out_model);
    void (*unload)(void *model);
    accel_status (*run)(void *model, const accel_model_frame *frame);
    accel_status (*send)(void *model, const accel_model_frame *frame);
    accel_status (*collect)(void *model, const accel_model_frame *frame);
    void (*interrupt)(void *model);
} accel_model_table;
#endif
#ifndef ACCEL_PLUGIN_HANDOVER_H
#define ACCEL_PLUGIN_HANDOVER_H 
typedef struct accel_grant {
    uint32_t struct_size;
    uint32_t reserved;
    const accel_entry *const *entries;
    size_t entry_count;
    void (*set_variable)(const struct accel_grant *grant, const char *name, const char *value);
} accel_grant;
typedef struct accel_handover_table {
    uint32_t struct_size;
    uint32_t reserved;
    accel_status (*hand_over)(const accel_host *host, const accel_grant *grant);
} accel_handover_table;
#endif
#ifndef ACCEL_DIAGNOSIS_H
#define ACCEL_DIAGNOSIS_H 
typedef int32_t accel_severity;
enum {
    ACCEL_SEVERITY_NOTE = 1,
    ACCEL_SEVERITY_WARNING = 2,
    ACCEL_SEVERITY_ERROR = 3,
};
typedef int32_t accel_layer;
enum {
    ACCEL_LAYER_BUS = 0,
    ACCEL_LAYER_LINK = 1,
    ACCEL_LAYER_DRIVER = 2,
    ACCEL_LAYER_NODE = 3,
    ACCEL_LAYER_CONTAINER = 4,
    ACCEL_LAYER_MASK = 5,
    ACCEL_LAYER_LIBRARY = 6,
    ACCEL_LAYER_RUNTIME = 7,
    ACCEL_LAYER_HEALTH = 8,
};
ACCEL_API const char *accel_severity_name(accel_severity severity);
ACCEL_API const char *accel_layer_name(accel_layer layer);
typedef struct accel_finding {
    uint32_t struct_size;
    accel_severity severity;
    accel_layer layer;
    uint32_t reserved;
    const accel_device_info *device;
    const char *backend;
    const char *code;
    const char *message;
    const char *remedy;
} accel_finding;
typedef struct accel_layer_check {
    uint32_t struct_size;
    accel_layer layer;
    int32_t checked;
    uint32_t reserved;
    const char *summary;
    const accel_finding *finding;
} accel_layer_check;
ACCEL_API size_t accel_inventory_finding_count(const accel_inventory *inventory);
ACCEL_API const accel_finding *accel_inventory_finding(const accel_inventory *inventory,
                                                       size_t position);
ACCEL_API const accel_layer_check *accel_inventory_layer_check(const accel_inventory *inventory,
                                                               size_t device_position,
                                                               size_t position);
#endif
#ifndef ACCEL_SELECT_H
#define ACCEL_SELECT_H 
typedef struct accel_selection accel_selection;
enum {
    ACCEL_COUNT_ALL = -1,
    ACCEL_COUNT_DEFAULT = -2,
    ACCEL_COUNT_LISTING = -3,
};
enum {
    ACCEL_SELECT_NO_PROBE = 1 << 0,
};
ACCEL_API ACCEL_MUST_USE accel_status accel_select(accel_inventory *inventory, const char *selector,
                                                   int32_t count, uint32_t flags,
                                                   accel_selection **out_selection);
ACCEL_API ACCEL_MUST_USE accel_status accel_count(accel_context *context, const char *selector,
                                                  size_t *out_count);
ACCEL_API accel_selection *accel_selection_retain(accel_selection *selection);
ACCEL_API void accel_selection_release(accel_selection *selection);
ACCEL_API size_t accel_selection_count(const accel_selection *selection);
ACCEL_API const accel_device_info *accel_selection_info(const accel_selection *selection,
                                                        size_t position);
ACCEL_API const accel_route *accel_selection_route(const accel_selection *selection,
                                                   size_t position);
ACCEL_API const char *accel_selection_explanation(const accel_selection *selection);
ACCEL_API accel_inventory *accel_selection_inventory(const accel_selection *selection);
#endif
#ifndef ACCEL_PLUGIN_IMAGES_H
#define ACCEL_PLUGIN_IMAGES_H 
enum {
    ACCEL_HEAD_BYTES = 1024,
    ACCEL_MAX_VIEW_BYTES = 1 << 30,
    ACCEL_ARCH_BYTES = 64,
};
typedef int32_t accel_codec;
enum {
    ACCEL_CODEC_STORED = 0,
    ACCEL_CODEC_ZLIB = 1,
    ACCEL_CODEC_ZSTD = 2,
    ACCEL_CODEC_LZ4_BLOCK = 3,
};
typedef struct accel_section {
    uint32_t struct_size;
    uint32_t is_data;
    const char *name;
    uint64_t offset;
    uint64_t size_bytes;
} accel_section;
typedef struct accel_part {
    uint32_t struct_size;
    accel_codec codec;
    uint64_t offset;
    uint64_t size_bytes;
    uint64_t unpacked_bytes;
    uint64_t wanted_bytes;
} accel_part;
typedef struct accel_reader accel_reader;
struct accel_reader {
    uint32_t struct_size;
    int32_t elf_machine;
    int32_t is_relocatable;
    uint32_t reserved;
    const accel_host *host;
    const char *name;
    uint64_t size_bytes;
    const accel_section *const *sections;
    size_t section_count;
    const char *const *needed;
    size_t needed_count;
    const uint8_t *(*view)(const accel_reader *reader, uint64_t offset, size_t size_bytes);
    uint64_t (*find)(const accel_reader *reader, uint64_t offset, uint64_t end, const void *pattern,
                     size_t pattern_bytes, size_t step);
    const accel_reader *(*open_part)(const accel_reader *reader, const accel_part *part);
    const char *(*cannot_unpack)(const accel_reader *reader);
    void (*begin_container)(const accel_reader *reader);
    bool (*add_image)(const accel_reader *reader, const accel_image *image);
    void (*set_property)(const accel_reader *reader, const char *key, const char *value);
    void (*add_companion)(const accel_reader *reader, const char *path);
    bool (*damaged)(const accel_reader *reader, uint64_t offset, const char *format, ...)
        ACCEL_PRINTF(3);
    bool (*give_up)(const accel_reader *reader, const char *sentence);
};
typedef struct accel_target {
    uint32_t struct_size;
    uint32_t reserved;
    const accel_device_info *device;
    const char *arch;
    const char *driver;
    const char *label;
    const void *rules;
} accel_target;
typedef struct accel_container {
    uint32_t struct_size;
    uint32_t reserved;
    const accel_file_info *file;
    const accel_image *const *images;
    size_t image_count;
} accel_container;
typedef struct accel_image_table {
    uint32_t struct_size;
    accel_kind kind;
    const char *const *driver_libraries;
    const char *const *kernel_libraries;
    bool (*recognize)(const uint8_t *head, size_t head_bytes, const char *name);
    void (*read)(const accel_reader *reader);
    size_t (*kernel_directory)(const char *path, char out_arch[ACCEL_ARCH_BYTES]);
    accel_status (*aim)(const accel_host *host, accel_target *target);
    accel_verdict (*fit)(const accel_target *target, const accel_container *container);
    void (*conclude)(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement);
} accel_image_table;
static inline uint64_t accel_little_endian(const uint8_t *bytes, size_t size_bytes)
{
    uint64_t value = 0;
    while (size_bytes--)
        value = value << 8 | bytes[size_bytes];
    return value;
}
static inline bool accel_lies_within(uint64_t offset, uint64_t size_bytes, uint64_t end)
{
    return offset <= end && size_bytes <= end - offset;
}
static inline bool accel_has_suffix(const char *name, const char *suffix)
{
    size_t length = __builtin_strlen(name);
    size_t suffix_length = __builtin_strlen(suffix);
    return length >= suffix_length && !__builtin_strcmp(name + length - suffix_length, suffix);
}
static inline const char *accel_file_property(const accel_file_info *file, const char *key)
{
    for (size_t i = 0; i < file->property_count; i++)
        if (!__builtin_strcmp(file->properties[i]->key, key))
            return file->properties[i]->value;
    return NULL;
}
#endif
#ifndef ACCEL_PLUGIN_DIAGNOSIS_H
#define ACCEL_PLUGIN_DIAGNOSIS_H 
typedef struct accel_examiner accel_examiner;
struct accel_examiner {
    uint32_t struct_size;
    uint32_t reserved;
    const accel_host *host;
    void (*add_finding)(const accel_examiner *examiner, const accel_entry *entry,
                        accel_severity severity, accel_layer layer, const char *code,
                        const char *message, const char *remedy);
    void (*amend)(const accel_examiner *examiner, const accel_entry *entry, const char *code,
                  accel_severity severity, const char *evidence, const char *remedy);
    bool (*has_finding)(const accel_examiner *examiner, const accel_entry *entry, const char *code);
    void (*describe)(const accel_examiner *examiner, const accel_entry *entry, accel_layer layer,
                     bool checked, const char *summary);
    void (*blame_mask)(const accel_examiner *examiner, const char *evidence, const char *remedy);
    bool (*means_none)(const char *value);
    void (*set_upstream_port)(const accel_examiner *examiner, const accel_entry *entry,
                              const char *address);
    void (*set_fewest_lanes)(const accel_examiner *examiner, const accel_entry *entry,
                             int32_t lanes);
    const char *(*kernel_log)(const accel_examiner *examiner, const accel_entry *entry);
    const char *(*library_origin)(const accel_examiner *examiner, const accel_library *library);
};
typedef struct accel_diagnosis_table {
    uint32_t struct_size;
    uint32_t reserved;
    void (*examine)(const accel_examiner *examiner, const accel_entry *entry);
    void (*examine_backend)(const accel_examiner *examiner);
} accel_diagnosis_table;
#endif
#ifndef ACCEL_DEVICE_H
#define ACCEL_DEVICE_H 
typedef struct accel_device accel_device;
enum {
    ACCEL_ACQUIRE_NO_PROBE = 1 << 0,
    ACCEL_ACQUIRE_NO_OPEN = 1 << 1,
    ACCEL_ACQUIRE_DRY_RUN = 1 << 2,
    ACCEL_ACQUIRE_BY_RANK = 1 << 3,
    ACCEL_ACQUIRE_RANK_MASKED = 1 << 4,
};
typedef int32_t accel_waiting_fn(void *user, const char *why);
typedef struct accel_acquire_options {
    uint32_t struct_size;
    uint32_t flags;
    accel_lease_mode lease;
    int32_t wait_ms;
    accel_waiting_fn *waiting;
    void *waiting_user;
    accel_inventory *inventory;
    uint32_t rank;
    uint32_t rank_count;
} accel_acquire_options;
#define ACCEL_ACQUIRE_OPTIONS_INIT {sizeof(accel_acquire_options), 0, 0, 0, 0, 0, 0, 0, 0}
ACCEL_API ACCEL_MUST_USE accel_status accel_acquire(accel_context *context, const char *selector,
                                                    const accel_acquire_options *options,
                                                    accel_device **out_device);
ACCEL_API ACCEL_MUST_USE accel_status accel_acquire_set(accel_context *context,
                                                        const char *selector, int32_t count,
                                                        const accel_acquire_options *options,
                                                        accel_selection **out_selection);
ACCEL_API accel_device *accel_selection_device(const accel_selection *selection, size_t position);
ACCEL_API accel_device *accel_device_retain(accel_device *device);
ACCEL_API void accel_device_release(accel_device *device);
ACCEL_API const accel_device_info *accel_device_get_info(const accel_device *device);
ACCEL_API const accel_route *accel_device_route(const accel_device *device);
ACCEL_API const char *accel_device_explanation(const accel_device *device);
ACCEL_API int32_t accel_device_is_open(const accel_device *device);
ACCEL_API int64_t accel_device_open_time_ns(const accel_device *device);
ACCEL_API accel_lease_mode accel_device_lease(const accel_device *device);
#endif
#ifndef ACCEL_MODEL_H
#define ACCEL_MODEL_H 
typedef struct accel_model accel_model;
typedef struct accel_stream accel_stream;
ACCEL_API ACCEL_MUST_USE accel_status accel_model_identify(accel_context *context, const char *path,
                                                           const char **out_backend);
ACCEL_API const char *accel_device_model_extension(const accel_device *device);
typedef struct accel_model_options {
    uint32_t struct_size;
    uint32_t frame_timeout_ms;
    const char *name;
    const char *const *settings;
    float pixel_mean[4];
    float pixel_std[4];
} accel_model_options;
#define ACCEL_MODEL_OPTIONS_INIT {sizeof(accel_model_options), 0, 0, 0, {0, 0, 0, 0}, {0, 0, 0, 0}}
ACCEL_API ACCEL_MUST_USE accel_status accel_model_load(accel_device *const *devices,
                                                       size_t device_count, const char *path,
                                                       const accel_model_options *options,
                                                       accel_model **out_model);
ACCEL_API ACCEL_MUST_USE accel_status accel_model_load_memory(accel_device *const *devices,
                                                              size_t device_count, const void *data,
                                                              size_t data_bytes,
                                                              const accel_model_options *options,
                                                              accel_model **out_model);
ACCEL_API accel_device *const *accel_selection_devices(const accel_selection *selection);
ACCEL_API accel_model *accel_model_retain(accel_model *model);
ACCEL_API void accel_model_release(accel_model *model);
ACCEL_API const char *accel_model_backend(const accel_model *model);
ACCEL_API size_t accel_model_input_count(const accel_model *model);
ACCEL_API const accel_tensor *accel_model_input(const accel_model *model, size_t position);
ACCEL_API size_t accel_model_output_count(const accel_model *model);
ACCEL_API const accel_tensor *accel_model_output(const accel_model *model, size_t position);
ACCEL_API size_t accel_model_device_count(const accel_model *model);
ACCEL_API accel_device *accel_model_device(const accel_model *model, size_t position);
ACCEL_API uint64_t accel_model_device_frame_count(const accel_model *model, size_t position);
ACCEL_API const char *accel_model_device_failure(const accel_model *model, size_t position);
typedef struct accel_input {
    const void *data;
    size_t bytes;
    accel_type type;
    accel_layout layout;
} accel_input;
typedef struct accel_output {
    void *data;
    size_t bytes;
    accel_type type;
    accel_layout layout;
    size_t count;
} accel_output;
ACCEL_API ACCEL_MUST_USE accel_status accel_model_run(accel_model *model, const accel_input *inputs,
                                                      size_t input_count, accel_output *outputs,
                                                      size_t output_count, int64_t timeout_ms);
typedef struct accel_stream_options {
    uint32_t struct_size;
    uint32_t capacity;
} accel_stream_options;
typedef struct accel_frame_result {
    uint32_t struct_size;
    int32_t device_position;
    uint64_t tag;
    int64_t latency_us;
    int64_t device_us;
} accel_frame_result;
#define ACCEL_STREAM_OPTIONS_INIT {sizeof(accel_stream_options), 0}
#define ACCEL_FRAME_RESULT_INIT {sizeof(accel_frame_result), 0, 0, 0, 0}
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_create(accel_model *model,
                                                          const accel_stream_options *options,
                                                          accel_stream **out_stream);
ACCEL_API accel_stream *accel_stream_retain(accel_stream *stream);
ACCEL_API void accel_stream_release(accel_stream *stream);
ACCEL_API size_t accel_stream_capacity(const accel_stream *stream);
ACCEL_API size_t accel_stream_pending(const accel_stream *stream);
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_submit(accel_stream *stream,
                                                          const accel_input *inputs,
                                                          size_t input_count, uint64_t tag,
                                                          int64_t timeout_ms);
ACCEL_API ACCEL_MUST_USE accel_status accel_stream_receive(accel_stream *stream,
                                                           accel_output *outputs,
                                                           size_t output_count, int64_t timeout_ms,
                                                           accel_frame_result *out_result);
ACCEL_API void accel_stream_finish(accel_stream *stream);
#endif
#ifndef ACCEL_MEMORY_H
#define ACCEL_MEMORY_H 
enum {
    ACCEL_FEATURE_SHARED_BUFFERS = 1 << 0,
    ACCEL_FEATURE_HOST_ARGUMENTS = 1 << 1,
    ACCEL_FEATURE_PINNING = 1 << 2,
};
typedef struct accel_capabilities {
    uint32_t struct_size;
    uint32_t features;
    uint32_t max_grid[3];
    uint32_t max_block[3];
    uint32_t max_block_threads;
    uint32_t max_shared_bytes;
    uint32_t alignment_bytes;
    uint32_t view_alignment_bytes;
    int32_t fp16;
    int32_t bf16;
    int32_t fp8;
    uint32_t reserved;
    int64_t max_allocation_bytes;
    const char *image_formats;
} accel_capabilities;
ACCEL_API const accel_capabilities *accel_device_capabilities(const accel_device *device);
typedef struct accel_buffer accel_buffer;
typedef int32_t accel_memory_kind;
enum {
    ACCEL_MEMORY_DEVICE = 0,
    ACCEL_MEMORY_HOST = 1,
    ACCEL_MEMORY_SHARED = 2,
};
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_create(accel_device *device,
                                                          accel_memory_kind kind, size_t bytes,
                                                          accel_buffer **out_buffer);
enum {
    ACCEL_PIN_READ_ONLY = 1 << 0,
};
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_pin(accel_device *device, const void *memory,
                                                       size_t bytes, uint32_t flags,
                                                       accel_buffer **out_buffer);
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_view(accel_buffer *parent, size_t offset,
                                                        size_t bytes, accel_buffer **out_buffer);
ACCEL_API accel_buffer *accel_buffer_retain(accel_buffer *buffer);
ACCEL_API void accel_buffer_release(accel_buffer *buffer);
ACCEL_API accel_device *accel_buffer_device(const accel_buffer *buffer);
ACCEL_API accel_memory_kind accel_buffer_kind(const accel_buffer *buffer);
ACCEL_API size_t accel_buffer_bytes(const accel_buffer *buffer);
ACCEL_API void *accel_buffer_host_pointer(const accel_buffer *buffer);
#endif
#ifndef ACCEL_HANDOVER_H
#define ACCEL_HANDOVER_H 
typedef struct accel_handover accel_handover;
typedef struct accel_variable {
    uint32_t struct_size;
    uint32_t reserved;
    const char *name;
    const char *value;
} accel_variable;
ACCEL_API ACCEL_MUST_USE accel_status accel_handover_create(accel_selection *selection,
                                                            size_t first, size_t count,
                                                            accel_handover **out_handover);
ACCEL_API accel_handover *accel_handover_retain(accel_handover *handover);
ACCEL_API void accel_handover_release(accel_handover *handover);
ACCEL_API size_t accel_handover_variable_count(const accel_handover *handover);
ACCEL_API const accel_variable *accel_handover_variable(const accel_handover *handover,
                                                        size_t position);
ACCEL_API char *const *accel_handover_environment(const accel_handover *handover);
ACCEL_API ACCEL_MUST_USE accel_status accel_handover_apply(const accel_handover *handover);
ACCEL_API ACCEL_MUST_USE accel_status accel_handover_bind_numa(const accel_handover *handover);
ACCEL_API ACCEL_MUST_USE accel_status accel_handover_exec(const accel_handover *handover,
                                                          char *const *arguments);
#endif
#ifndef ACCEL_QUEUE_H
#define ACCEL_QUEUE_H 
typedef struct accel_queue accel_queue;
typedef struct accel_event accel_event;
enum {
    ACCEL_QUEUE_TIMING = 1 << 0,
};
typedef struct accel_queue_options {
    uint32_t struct_size;
    uint32_t flags;
    int64_t bridge_timeout_ms;
} accel_queue_options;
#define ACCEL_QUEUE_OPTIONS_INIT {sizeof(accel_queue_options), 0, 0}
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_create(accel_device *device,
                                                         const accel_queue_options *options,
                                                         accel_queue **out_queue);
ACCEL_API accel_queue *accel_queue_retain(accel_queue *queue);
ACCEL_API void accel_queue_release(accel_queue *queue);
ACCEL_API accel_device *accel_queue_device(const accel_queue *queue);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_fill(accel_queue *queue, accel_buffer *to,
                                                       size_t to_offset, size_t bytes,
                                                       const void *pattern, size_t pattern_bytes);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_write(accel_queue *queue, accel_buffer *to,
                                                        size_t to_offset, const void *from,
                                                        size_t bytes);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_read(accel_queue *queue, void *to,
                                                       accel_buffer *from, size_t from_offset,
                                                       size_t bytes);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_copy(accel_queue *queue, accel_buffer *to,
                                                       size_t to_offset, accel_buffer *from,
                                                       size_t from_offset, size_t bytes);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_wait(accel_queue *queue, int64_t timeout_ms);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_record(accel_queue *queue,
                                                         accel_event **out_event);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_after(accel_queue *queue, accel_event *event);
ACCEL_API accel_event *accel_event_retain(accel_event *event);
ACCEL_API void accel_event_release(accel_event *event);
ACCEL_API ACCEL_MUST_USE accel_status accel_event_wait(accel_event *event, int64_t timeout_ms);
ACCEL_API ACCEL_MUST_USE accel_status accel_event_query(accel_event *event, int32_t *out_reached);
ACCEL_API ACCEL_MUST_USE accel_status accel_event_elapsed(accel_event *start, accel_event *end,
                                                          int64_t *out_ns);
#endif
#ifndef ACCEL_NATIVE_H
#define ACCEL_NATIVE_H 
ACCEL_API void *accel_device_native_context(const accel_device *device);
ACCEL_API uintptr_t accel_device_native_device(const accel_device *device);
ACCEL_API void *accel_queue_native(const accel_queue *queue);
ACCEL_API void *accel_event_native(const accel_event *event);
ACCEL_API uintptr_t accel_buffer_native(const accel_buffer *buffer);
ACCEL_API ACCEL_MUST_USE accel_status accel_device_wrap(accel_device *device, void *native_context,
                                                        accel_device **out_device);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_wrap(accel_device *device, void *native_queue,
                                                       const accel_queue_options *options,
                                                       accel_queue **out_queue);
ACCEL_API ACCEL_MUST_USE accel_status accel_event_wrap(accel_device *device, void *native_event,
                                                       accel_event **out_event);
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_wrap(accel_device *device, uintptr_t native,
                                                        size_t bytes, accel_buffer **out_buffer);
#endif
#ifndef ACCEL_KERNEL_H
#define ACCEL_KERNEL_H 
typedef struct accel_module accel_module;
typedef struct accel_kernel accel_kernel;
typedef struct accel_module_options {
    uint32_t struct_size;
    uint32_t reserved;
    const char *build_options;
    char *log;
    size_t log_bytes;
} accel_module_options;
#define ACCEL_MODULE_OPTIONS_INIT {sizeof(accel_module_options), 0, 0, 0, 0}
ACCEL_API ACCEL_MUST_USE accel_status accel_module_load(accel_device *device, const char *path,
                                                        const accel_module_options *options,
                                                        accel_module **out_module);
ACCEL_API ACCEL_MUST_USE accel_status accel_module_load_memory(accel_device *device,
                                                               const void *image, size_t bytes,
                                                               const accel_module_options *options,
                                                               accel_module **out_module);
ACCEL_API ACCEL_MUST_USE accel_status accel_device_test_image(accel_device *device,
                                                              const void **out_image,
                                                              size_t *out_bytes);
ACCEL_API accel_module *accel_module_retain(accel_module *loaded);
ACCEL_API void accel_module_release(accel_module *loaded);
ACCEL_API ACCEL_MUST_USE accel_status accel_kernel_create(accel_module *loaded, const char *name,
                                                          accel_kernel **out_kernel);
ACCEL_API accel_kernel *accel_kernel_retain(accel_kernel *kernel);
ACCEL_API void accel_kernel_release(accel_kernel *kernel);
typedef struct accel_kernel_info {
    uint32_t struct_size;
    int32_t argument_count;
    uint32_t max_block_threads;
    uint32_t max_shared_bytes;
    const char *name;
} accel_kernel_info;
ACCEL_API const accel_kernel_info *accel_kernel_get_info(const accel_kernel *kernel);
typedef struct accel_launch {
    uint32_t struct_size;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
} accel_launch;
typedef struct accel_argument {
    const void *value;
    size_t bytes;
} accel_argument;
#define ACCEL_IS_BUFFER SIZE_MAX
#define ACCEL_MAX_ARGUMENTS 128
#define ACCEL_LAUNCH_INIT {sizeof(accel_launch), {1, 1, 1}, {1, 1, 1}, 0}
#define ACCEL_LAUNCH_1D(blocks,threads) {sizeof(accel_launch), {(blocks), 1, 1}, {(threads), 1, 1}, 0}
#define ACCEL_ARGUMENT_VALUE(variable) {&(variable), sizeof(variable)}
#define ACCEL_ARGUMENT_BUFFER(buffer) {(buffer), ACCEL_IS_BUFFER}
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_launch(accel_queue *queue, accel_kernel *kernel,
                                                         const accel_launch *launch,
                                                         const accel_argument *arguments,
                                                         size_t argument_count);
#endif
#ifndef ACCEL_PLUGIN_COMPUTE_H
#define ACCEL_PLUGIN_COMPUTE_H 
typedef struct accel_compute_device {
    uint32_t struct_size;
    uint32_t reserved;
    accel_capabilities *capabilities;
    void *native_context;
    uintptr_t native_device;
} accel_compute_device;
typedef struct accel_compute_memory {
    uint32_t struct_size;
    accel_memory_kind kind;
    uint32_t flags;
    uint32_t reserved;
    size_t bytes;
    void *host_pointer;
    uintptr_t native;
    void *handle;
} accel_compute_memory;
enum {
    ACCEL_PARAMETER_ANY = 0,
    ACCEL_PARAMETER_VALUE = 1,
    ACCEL_PARAMETER_BUFFER = 2,
};
typedef struct accel_compute_kernel {
    uint32_t struct_size;
    int32_t argument_count;
    uint32_t max_block_threads;
    uint32_t max_shared_bytes;
    uint32_t *argument_bytes;
    uint8_t *argument_kinds;
    void *handle;
} accel_compute_kernel;
enum {
    ACCEL_COMPUTE_OPENS_AFTER_FORK = 1 << 0,
    ACCEL_COMPUTE_FREE_WAITS = 1 << 1,
};
typedef struct accel_compute_table {
    uint32_t struct_size;
    uint32_t flags;
    accel_status (*describe)(void *device, accel_compute_device *out);
    accel_status (*open_in)(const accel_host *host, const accel_device_info *info,
                            int32_t device_index, void *native_context, void **out_device);
    accel_status (*test_image)(void *device, const void **out_image, size_t *out_bytes);
    accel_status (*allocate)(void *device, accel_compute_memory *memory);
    accel_status (*pin)(void *device, accel_compute_memory *memory);
    accel_status (*wrap_memory)(void *device, accel_compute_memory *memory);
    accel_status (*view)(void *device, const accel_compute_memory *whole, size_t offset,
                         accel_compute_memory *memory);
    void (*free)(void *device, accel_compute_memory *memory);
    accel_status (*create_queue)(void *device, uint32_t flags, void **out_queue);
    accel_status (*wrap_queue)(void *device, void *native, uint32_t flags,
                               void **out_queue);
    void *(*native_queue)(void *queue);
    void (*destroy_queue)(void *queue);
    accel_status (*fill)(void *queue, const accel_compute_memory *to, size_t to_offset,
                         size_t bytes, const void *pattern, size_t pattern_bytes);
    accel_status (*write)(void *queue, const accel_compute_memory *to, size_t to_offset,
                          const void *from, size_t bytes);
    accel_status (*read)(void *queue, void *to, const accel_compute_memory *from,
                         size_t from_offset, size_t bytes);
    accel_status (*copy)(void *queue, const accel_compute_memory *to, size_t to_offset,
                         const accel_compute_memory *from, size_t from_offset, size_t bytes);
    accel_status (*copy_peer)(void *queue, void *to_device, const accel_compute_memory *to,
                              size_t to_offset, void *from_device, const accel_compute_memory *from,
                              size_t from_offset, size_t bytes);
    accel_status (*finish_queue)(void *queue);
    accel_status (*query_queue)(void *queue);
    accel_status (*record)(void *queue, void **out_event);
    accel_status (*wrap_event)(void *device, void *native, void **out_event);
    void *(*native_event)(void *event);
    void (*destroy_event)(void *event);
    accel_status (*after)(void *queue, void *event);
    accel_status (*after_peer)(void *queue, void *event);
    accel_status (*finish_event)(void *event);
    accel_status (*query_event)(void *event);
    accel_status (*elapsed)(void *start, void *end, int64_t *out_ns);
    accel_status (*load_module)(void *device, const void *image, size_t bytes,
                                const char *build_options, char *log, size_t log_bytes,
                                void **out_module);
    void (*destroy_module)(void *loaded);
    accel_status (*create_kernel)(void *loaded, const char *name, accel_compute_kernel *kernel);
    void (*destroy_kernel)(void *kernel);
    accel_status (*launch)(void *queue, void *kernel, const accel_launch *launch, void **values,
                           const accel_argument *arguments, size_t argument_count);
} accel_compute_table;
#endif
#ifndef ACCEL_ACCEL_H
#define ACCEL_ACCEL_H 
#endif
