#include "base/error.h"

#include <stdio.h>
#include <string.h>

enum {
    MESSAGE_BYTES = 4096,
    LARGEST_OPTIONS_BYTES = 4096,
};

static _Thread_local char last_error[MESSAGE_BYTES];

void ax_vset_error(const char *format, va_list arguments)
{
    char raw[MESSAGE_BYTES];
    vsnprintf(raw, sizeof raw, format, arguments);
    size_t used = 0;
    for (char *rest = raw, *line; (line = strsep(&rest, "\n")) && used + 2 < sizeof last_error;) {
        if (line != raw)
            last_error[used++] = '\n';
        used += strlen(accel_escape_text(line, last_error + used, sizeof last_error - used));
    }
}

void ax_set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ax_vset_error(format, arguments);
    va_end(arguments);
}

const char *accel_last_error(void)
{
    return last_error;
}

const char *ax_errno_text(int error)
{
    static _Thread_local char buffer[64];
    return strerror_r(error, buffer, sizeof buffer);
}

void ax_copy_sized(void *ours, size_t our_bytes, const void *theirs)
{
    memset(ours, 0, our_bytes);
    if (theirs) {
        size_t their_bytes = *(const uint32_t *)theirs;
        memcpy(ours, theirs, their_bytes < our_bytes ? their_bytes : our_bytes);
    }
}

accel_status ax_read_options(void *ours, size_t our_bytes, const void *theirs, const char *type)
{
    size_t their_bytes = theirs ? *(const uint32_t *)theirs : our_bytes;
    if (their_bytes < 8 || their_bytes % 8 || their_bytes > LARGEST_OPTIONS_BYTES)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "%s.struct_size is %zu; set the struct up with its _INIT macro", type,
                       their_bytes);
    for (size_t i = our_bytes; i < their_bytes; i++)
        if (((const char *)theirs)[i])
            return ax_fail(ACCEL_ERROR_UNSUPPORTED, "%s has an option set that accel %s predates",
                           type, accel_version());
    ax_copy_sized(ours, our_bytes, theirs);
    return ACCEL_OK;
}

accel_status ax_check_flags(uint32_t flags, uint32_t known, const char *function)
{
    if (flags & ~known)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s: accel %s does not know the flags %#x",
                       function, accel_version(), flags & ~known);
    return ACCEL_OK;
}
