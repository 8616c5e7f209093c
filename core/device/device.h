/* A chosen device, which may be open. */
#ifndef AX_DEVICE_H
#define AX_DEVICE_H

#include "device/engine.h"
#include "lease/claim.h"
#include "lease/registry.h"
#include "select/selection.h"

struct accel_device {
    ax_engine engine; /* first, for the launch path */
    ax_count references;
    accel_device *original; /* if this one was opened in the caller's context; it has the lease */
    accel_inventory *inventory;
    const accel_device_info *info;
    const accel_route *route;
    const char *explanation;
    ax_scan scan;       /* the plugin's memory for as long as the device is open, */
    ax_backend backend; /* and its host */
    /* Set by opening. False if work is still running, so that it is neither closed nor freed. */
    bool (*stop)(accel_device *device);
    bool is_open;
    int64_t open_us;
    void *opened;
    uint32_t opened_in;      /* the fork generation */
    atomic_uint model_count; /* if it is an NPU */
    ax_registration registration;
    ax_claim *lease; /* NULL if it has none */
};

/* NULL when memory runs out. */
accel_device *ax_device_create(accel_inventory *inventory, const accel_device_info *info,
                               const accel_route *route, const char *explanation);

#endif
