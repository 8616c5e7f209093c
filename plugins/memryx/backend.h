/* What the files of the memryx plugin share. */
#ifndef MEMRYX_BACKEND_H
#define MEMRYX_BACKEND_H

#include <accel/sdk.h>

#define MEMRYX_LIBRARY "libmemx.so"
#define MEMRYX_INSTALL "Install MemryX's memx-drivers package."
#define MEMRYX_RESTART "See `sudo dmesg | grep -i memx`, then power the machine off and on."

/* How a module is attached, in the order in which libmemx counts. */
typedef enum memryx_link {
    MEMRYX_PCIE,
    MEMRYX_USB,
    MEMRYX_USB_SPLIT, /* a chain of chips with one USB device for input and another for output */
} memryx_link;

/* A module whose driver is bound, while the scan works out its nodes. */
typedef struct memryx_module {
    const accel_entry *entry;
    memryx_link link;
    int64_t node_number;    /* the N of /dev/memxN, or ACCEL_UNKNOWN */
    int64_t feature_number; /* the N of its feature node, if that is known to differ */
    bool opens;             /* whether both of its nodes would open */
    struct memryx_module *next;
} memryx_module;

void memryx_scan(const accel_host *host);

/* Ties a module to its node through what the driver registered under the device's directory. */
void memryx_find_node(const accel_host *host, memryx_module *module, const char *device_path);
/* Checks the nodes of all modules, and gives a group_id to those that libmemx would count. */
void memryx_count_modules(const accel_host *host, memryx_module *modules);

void memryx_count_chips(const accel_host *host, const memryx_module *modules);
void memryx_read_telemetry(const accel_host *host, const accel_entry *entry);
bool memryx_has_dead_sensors(const accel_host *host, const accel_entry *entry);
/* Whether its memory reads as all ones, as that of a device which has left the bus does. */
bool memryx_reads_all_ones(const accel_host *host, const accel_entry *entry);
/* Notes on each module that has a group_id how many do, and returns that. */
int64_t memryx_note_module_count(const accel_host *host);

/* Steps through the entries that have a group_id, from *position = 0. NULL after the last. */
const accel_entry *memryx_next_counted(const accel_host *host, size_t *position);

/* For open: loads libmemx, and fails unless it can run a model on exactly this module. */
accel_status memryx_check_module(const accel_host *host, const accel_device_info *info);

void memryx_probe(const accel_host *host);
void memryx_sample(const accel_host *host);

extern const accel_device_table memryx_device_table;
extern const struct accel_model_table memryx_model_table;
extern const struct accel_image_table memryx_images;
extern const struct accel_diagnosis_table memryx_diagnosis;

#endif
