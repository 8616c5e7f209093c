/* The networks that this process has on a module. They share one virtual device, whose scheduler
 * gives them turns. It has just that module in it, since HailoRT refuses several 8Ls in one. */
#ifndef HAILO_MODULE_H
#define HAILO_MODULE_H

#include "library.h"

/* Not every release of HailoRT copies a file, and the C API cannot take a network off a virtual
 * device. So a file that was configured is kept for as long as that is. */
typedef struct hailo_file {
    struct hailo_file *next;
    void *hef;
    size_t bytes;
    _Alignas(16) uint8_t data[];
} hailo_file;

/* It starts zeroed. */
typedef struct hailo_network {
    hailo_file *file;
    struct hailo_module *module; /* once it is set, the file is the module's */
    void *group;
} hailo_network;

/* Has HailoRT read the file, which claims nothing. */
accel_status hailo_network_read(const hailo_library *library, const uint8_t *data, size_t bytes,
                                hailo_network *network);
accel_status hailo_network_configure(const hailo_library *library, const accel_device_info *info,
                                     hailo_network *network);

/* Also after a failure of either. Its streams must be closed. */
void hailo_network_release(const hailo_library *library, hailo_network *network);

#endif
