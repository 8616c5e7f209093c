/* What the files of the coral plugin share. */
#ifndef CORAL_BACKEND_H
#define CORAL_BACKEND_H

#include <accel/sdk.h>

#define CORAL_LIBRARY "libedgetpu.so.1"
#define CORAL_INSTALL "Install Coral's libedgetpu1-std package."
#define CORAL_NOT_LISTED "libedgetpu does not find it"
#define CORAL_TFLITE "libtensorflowlite_c.so"
#define CORAL_NEEDS_TFLITE "needs " CORAL_TFLITE ", and that was not found"

void coral_scan(const accel_host *host);

/* From the directory in the entry's "sysfs" property, which only a PCIe device has. */
void coral_read_status(const accel_host *host, const accel_entry *entry);
void coral_read_telemetry(const accel_host *host, const accel_entry *entry);

/* Marks a device that another process has open. */
void coral_show_owner(const accel_host *host, const accel_entry *entry);
/* Who has the device now, as a sentence, or NULL if that is nobody or the caller. On USB, where no
 * pid is known, the caller cannot be told from another. out_pid may be NULL. */
const char *coral_describe_owner(const accel_host *host, const accel_device_info *info,
                                 int32_t *out_pid);

/* A loaded copy of a model, while it has a delegate or is making one. */
typedef struct coral_user {
    const char *path;
    struct coral_user *next;
} coral_user;

/* BUSY if another process has the device; else joiner, unless it is NULL, becomes a user of it.
 * This must be asked first: libedgetpu resets a USB device before it tries to claim it, under
 * whoever is running a model there. */
accel_status coral_join_users(const accel_host *host, const accel_device_info *info,
                              coral_user *joiner);
void coral_leave_users(const coral_user *leaver);

void coral_probe(const accel_host *host);

extern const accel_device_table coral_device_table;
extern const struct accel_model_table coral_model_table;
extern const struct accel_image_table coral_images;
extern const struct accel_diagnosis_table coral_diagnosis;

#endif
