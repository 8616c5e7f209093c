/* The fence of a hand-over: the device nodes that the kernel is to refuse the job. */
#ifndef AX_FENCE_H
#define AX_FENCE_H

#include "inventory/inventory.h"
#include "os/fence.h"

typedef struct ax_fence {
    ax_paths refused;
    bool needs_absence; /* see ACCEL_PROPERTY_NODE_REFUSAL_IS_FATAL */
} ax_fence;

/* Works out the fence around count granted devices of an inventory, in scan's memory. */
accel_status ax_fence_plan(ax_scan *scan, const accel_inventory *inventory,
                           const accel_device_info *const *granted, size_t count,
                           ax_fence *out_fence);

/* Whether a runtime behind it would no longer count this entry. */
bool ax_fence_shuts_out(const ax_fence *fence, ax_scan *scan, const accel_entry *entry);

/* The value of AX_FENCED_NODES behind it. */
const char *ax_fence_variable(const ax_fence *fence, ax_scan *scan);

accel_status ax_fence_raise(const ax_fence *fence);

#endif
