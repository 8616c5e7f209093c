#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void check_status(accel_status actual, accel_status expected, const char *part, const char *file,
                  int line)
{
    if (actual == expected && strstr(accel_last_error(), part))
        return;
    print_error("expected %s with \"%s\", but got %s: %s\n", accel_status_name(expected), part,
                accel_status_name(actual), accel_last_error());
    _fail(file, line);
}

const char *own_lock_dir(void)
{
    static _Thread_local char path[sizeof BUILD_DIR + 128];
    snprintf(path, sizeof path, BUILD_DIR "/tests/locks-%s", program_invocation_short_name);
    return path;
}
