/* The table of the fields that plugins set. */
#ifndef AX_FIELDS_H
#define AX_FIELDS_H

#include <accel/plugin.h>

typedef enum ax_field_type {
    AX_TEXT = 1,
    AX_INT32,
    AX_INT64,
} ax_field_type;

/* What a remembered answer depends on, beyond the device. */
enum {
    AX_FIXED = 0,
    AX_NUMBERING = 1 << 0, /* the masks */
    AX_PASSING = 1 << 1,   /* the moment */
};

typedef struct ax_field {
    const char *name; /* in journals, and so in snapshots: never change one */
    size_t offset;
    ax_field_type type;
    unsigned depends;
    int64_t smallest;
    int64_t largest;
} ax_field;

enum {
    AX_FIELD_END = ACCEL_FIELD_PROCESS_COUNT + 1
};

/* NULL, or 0, for a field that this release does not know. */
const ax_field *ax_field_of(accel_field field);
accel_field ax_field_named(const char *name);

/* Stores a number, or ACCEL_UNKNOWN if it is out of range. */
void ax_field_store(accel_device_info *info, const ax_field *field, int64_t value);

#endif
