/* Loading modules. */
#ifndef AX_MODULE_H
#define AX_MODULE_H

#include "check/image_set.h"
#include "device/device.h"

/* ---- module.c ---- */

/* Loads one image, and takes over its data. The message of a failure does not name it. Of the
 * options only the log counts. */
accel_status ax_module_load(accel_device *device, const ax_image *image,
                            const accel_module_options *options, accel_module **out_module);

/* Copies a compiler's log to the caller's options, escaped. */
void ax_give_log(const char *log, const accel_module_options *options);

/* For a module that holds no reference to its device. */
void ax_module_retire(accel_module *loaded);

/* ---- module_set.c ---- */

/* Loads the best image of the set, and keeps it in the device for accel_module_load_set. */
accel_status ax_prepare_module(accel_device *device, const accel_image_set *set);

#endif
