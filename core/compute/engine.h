/* Starting and stopping the part of an open device that runs kernels. */
#ifndef AX_ENGINE_H
#define AX_ENGINE_H

#include "device/device.h"

/* Before the plugin opens the device: refuses a runtime that a parent process had started. */
accel_status ax_engine_prepare(accel_device *device);

/* After it has: learns the capabilities, and proves that a first byte can be allocated. */
accel_status ax_engine_start(accel_device *device);

/* False if work is still running, so that the device must be neither closed nor freed. */
bool ax_engine_stop(accel_device *device);

#endif
