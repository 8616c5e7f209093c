/* For the message of a load that failed. */
#ifndef AX_MISFIT_H
#define AX_MISFIT_H

#include <accel/check.h>

/* Adds to this thread's error what the bytes were built for and why they do not fit the device, or
 * how they are damaged. Adds nothing if no backend knows their format. */
void ax_explain_misfit(accel_context *context, const accel_device_info *device, const void *bytes,
                       size_t size_bytes);

#endif
