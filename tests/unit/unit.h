/* CMocka, and the checks that every test of the library uses. */
#ifndef UNIT_H
#define UNIT_H

#include <accel/accel.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

#define assert_ok(call) assert_fails(call, ACCEL_OK, "")

/* The call has this status, and its message contains part. */
#define assert_fails(call, status, part) check_status((call), (status), (part), __FILE__, __LINE__)
void check_status(accel_status actual, accel_status expected, const char *part, const char *file,
                  int line);

/* A lock directory for this program alone. Give it to any context that has its own environment. */
const char *own_lock_dir(void);

#endif
