/* Tables that turn a vendor's error codes into statuses and words. */
#ifndef ACCEL_SDK_ERRORS_H
#define ACCEL_SDK_ERRORS_H

#include <accel/plugin/runtime.h>

ACCEL_BEGIN_C

/* One row. A table ends with {0}. */
typedef struct accel_vendor_error {
    int64_t code;
    accel_status status; /* never ACCEL_OK */
    const char *name;    /* the vendor's, or NULL */
    const char *meaning; /* a phrase for the user, or NULL */
} accel_vendor_error;

/* Rows for a vendor's constant. status is the end of a name: DEVICE_LOST, BUSY. */
// clang-format off
#define ACCEL_MAPS(code, status) {code, ACCEL_ERROR_##status, #code, NULL}
#define ACCEL_MEANS(code, status, meaning) {code, ACCEL_ERROR_##status, #code, meaning}
// clang-format on

/* The first row for code. One that is not in the table has ACCEL_ERROR_DEVICE and no texts. */
accel_vendor_error accel_find_error(const accel_vendor_error *table, int64_t code);

/* host->fail() with code's status, and "MEANING (CALL returned NAME)" or "CALL returned NAME".
 *   call  the vendor's function
 *   name  how to show the code; NULL for the table's name, or else its number */
accel_status accel_fail_call(const accel_host *host, const accel_vendor_error *table,
                             const char *call, int64_t code, const char *name);

/* host->fail() with OUT_OF_MEMORY, for when the plugin's own allocation fails. */
static inline accel_status accel_fail_memory(const accel_host *host)
{
    host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    return ACCEL_ERROR_OUT_OF_MEMORY;
}

ACCEL_END_C

#endif
