/* Who may use a module: the vendor's lock file and the vendor's daemon. */
#ifndef MEMRYX_DEVICE_H
#define MEMRYX_DEVICE_H

#include <accel/plugin.h>

/* A module that this process holds. It is what the device table's open gives. */
typedef struct memryx_device memryx_device;

/* A module runs one model, however often the process has opened it. False if it has one. */
bool memryx_device_occupy(memryx_device *device);
void memryx_device_vacate(memryx_device *device);

/* Shows on each entry who has its locks. Only for a helper: it opens and closes the lock files,
 * which would drop a lock that its own process had. */
void memryx_show_holders(const accel_host *host);

#endif
