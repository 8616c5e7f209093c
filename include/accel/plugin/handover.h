/* The optional table of a plugin whose vendor's runtime obeys a mask. */
#ifndef ACCEL_PLUGIN_HANDOVER_H
#define ACCEL_PLUGIN_HANDOVER_H

#include <accel/plugin.h>

enum {
    /* The program cannot read UUIDs in the variable that it takes its devices from. A plugin whose
     * mask is read by such programs writes numbers, or fails if they would not be certain. */
    ACCEL_GRANT_NUMBERS = 1 << 0,
};

/* The devices that another program is to get. Valid until hand_over returns. */
typedef struct accel_grant {
    uint32_t struct_size;
    uint32_t reserved;
    /* Those of this plugin's entries that are granted, as devices or as their routes, in the order
     * wanted. Often there are none. */
    const accel_entry *const *entries;
    size_t entry_count;
    /* Copies both. A NULL value unsets the variable. */
    void (*set_variable)(const struct accel_grant *grant, const char *name, const char *value);
    uint64_t flags; /* ACCEL_GRANT_*; since 1.1, so test it with ACCEL_HAS_FIELD */
    /* Since 1.1: every granted device, whichever plugin lists it, in the same order. */
    const accel_device_info *const *devices;
    size_t device_count;
} accel_grant;

enum {
    /* For a secondary plugin that names devices by accel_grant.devices alone. Any other is probed
     * before each acquire that does not open, since until then it has no entries. */
    ACCEL_HANDOVER_NEEDS_NO_PROBE = 1 << 0,
};

typedef struct accel_handover_table {
    uint32_t struct_size;
    uint32_t reserved;
    /* Sets the variables under which the runtime counts the granted entries and no others. They
     * replace the caller's masks, so they must not let through anything that those hide. It is
     * called for every hand-over, on any thread, with the entries of a finished inventory: read
     * them, and change none. Returns host->fail() with UNSUPPORTED if no mask says that. */
    accel_status (*hand_over)(const accel_host *host, const accel_grant *grant);
    uint64_t flags; /* ACCEL_HANDOVER_NEEDS_NO_PROBE or 0; since 1.1 */
} accel_handover_table;

#endif
