#include <accel/sdk/errors.h>
#include <inttypes.h>
#include <stdio.h>

accel_vendor_error accel_find_error(const accel_vendor_error *table, int64_t code)
{
    for (; table->status != ACCEL_OK; table++)
        if (table->code == code)
            return *table;
    return (accel_vendor_error){.code = code, .status = ACCEL_ERROR_DEVICE};
}

accel_status accel_fail_call(const accel_host *host, const accel_vendor_error *table,
                             const char *call, int64_t code, const char *name)
{
    accel_vendor_error error = accel_find_error(table, code);
    char number[32];
    snprintf(number, sizeof number, "error %" PRId64, code);
    if (!name)
        name = error.name ? error.name : number;
    return error.meaning
               ? host->fail(host, error.status, "%s (%s returned %s)", error.meaning, call, name)
               : host->fail(host, error.status, "%s returned %s", call, name);
}
