/* Why a device does not work, and what to do about it: the words that accel-doctor prints. Include
 * <accel/accel.h>, which states the common rules.
 *
 * A diagnosis is part of an inventory that was made with ACCEL_INVENTORY_DIAGNOSE, and belongs to
 * it. Any other inventory has no findings and no checks. docs/troubleshooting.md lists the codes.
 */
#ifndef ACCEL_DIAGNOSIS_H
#define ACCEL_DIAGNOSIS_H

#include <accel/inventory.h>

/* A higher value is worse. */
typedef int32_t accel_severity;
enum {
    ACCEL_SEVERITY_NOTE = 1,    /* worth knowing, and most likely meant */
    ACCEL_SEVERITY_WARNING = 2, /* slow, at risk, or likely to surprise */
    ACCEL_SEVERITY_ERROR = 3,   /* a device cannot be used, and nothing suggests that was meant */
};

/* The chain from the slot to a running program. Each layer needs those before it. */
typedef int32_t accel_layer;
enum {
    ACCEL_LAYER_BUS = 0,
    ACCEL_LAYER_LINK = 1,
    ACCEL_LAYER_DRIVER = 2,
    ACCEL_LAYER_NODE = 3,
    ACCEL_LAYER_CONTAINER = 4,
    ACCEL_LAYER_MASK = 5,
    ACCEL_LAYER_LIBRARY = 6,
    ACCEL_LAYER_RUNTIME = 7,
    ACCEL_LAYER_HEALTH = 8,
};

/* The static words that the tools print: "warning", "driver". */
ACCEL_API const char *accel_severity_name(accel_severity severity);
ACCEL_API const char *accel_layer_name(accel_layer layer);

typedef struct accel_finding {
    uint32_t struct_size;
    accel_severity severity;
    accel_layer layer;
    uint32_t reserved;
    const accel_device_info *device; /* NULL if it is about a backend or the whole machine */
    const char *backend;             /* NULL if it is about the whole machine */
    /* None of these is NULL. A finding that explains one of a device's faults has its code. */
    const char *code;
    const char *message; /* what was seen, in whole sentences */
    const char *remedy;  /* a command or a step to try */
} accel_finding;

/* How one layer of one device stands. */
typedef struct accel_layer_check {
    uint32_t struct_size;
    accel_layer layer;
    int32_t checked; /* 0 if nothing could be seen, which says neither good nor bad */
    uint32_t reserved;
    const char *summary;          /* what was seen, or why nothing was, as a phrase; never NULL */
    const accel_finding *finding; /* the worst in this layer; NULL if there is none */
} accel_layer_check;

/* Findings are ordered worst first, then by device, then by layer. So the first tells whether there
 * is any error, and a device's first is the one to show its user. */
ACCEL_API size_t accel_inventory_finding_count(const accel_inventory *inventory);
ACCEL_API const accel_finding *accel_inventory_finding(const accel_inventory *inventory,
                                                       size_t position);

/* The checks of the device at device_position, in the order of the chain; NULL past the last. A
 * layer that the device does not have, such as the link of a built-in GPU, is left out. */
ACCEL_API const accel_layer_check *accel_inventory_layer_check(const accel_inventory *inventory,
                                                               size_t device_position,
                                                               size_t position);

#endif
