/* The message behind accel_last_error(), and checks of what callers pass in. */
#ifndef AX_ERROR_H
#define AX_ERROR_H

#include "base/arena.h"

#include <accel/base.h>

/* Set this thread's message, escaping all but its line ends. An argument may be the old message. */
void ax_set_error(const char *format, ...) AX_PRINTF(1);
void ax_vset_error(const char *format, va_list arguments);

/* Sets the message and has the value status. */
#define ax_fail(status, ...) (ax_set_error(__VA_ARGS__), (status))
#define ax_fail_memory() ax_fail(ACCEL_ERROR_OUT_OF_MEMORY, "out of memory")
#define ax_fail_null(argument)                                                                     \
    ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", __func__, argument)

/* Starts a function that makes *out from a handle: clears the one and checks both. */
#define AX_BEGIN(handle, out)                                                                      \
    do {                                                                                           \
        if (!(out))                                                                                \
            return ax_fail_null(#out);                                                             \
        *(out) = 0;                                                                                \
        if (!(handle))                                                                             \
            return ax_fail_null(#handle);                                                          \
    } while (0)

/* strerror, but thread-safe. The text lasts until this thread's next call. */
const char *ax_errno_text(int error);

/* Copies a struct that starts with struct_size into ours, zeroing what it does not have. A NULL
 * source gives all zeros. */
void ax_copy_sized(void *ours, size_t our_bytes, const void *theirs);

/* The same for a caller's options, which must have a size, and must not ask for something that only
 * a later release knows. */
accel_status ax_read_options(void *ours, size_t our_bytes, const void *theirs, const char *type);

accel_status ax_check_flags(uint32_t flags, uint32_t known, const char *function);

#endif
