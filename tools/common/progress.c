#include "progress.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool is_showing;

void tool_progress(const char *format, ...)
{
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;
    char raw[512];
    char line[80];
    size_t columns = tool_columns();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "\r%s\033[K",
            accel_escape_text(raw, line, columns < sizeof line ? columns : sizeof line));
    is_showing = true;
}

void tool_progress_end(void)
{
    if (is_showing)
        fputs("\r\033[K", stderr);
    is_showing = false;
}

int64_t tool_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}
