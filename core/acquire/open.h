#ifndef AX_OPEN_H
#define AX_OPEN_H

#include "device/device.h"

/* Loads the runtime of the device's route in this process, and opens the device in it. */
accel_status ax_device_open(accel_device *device);

#endif
