/* A progress bar, which appears only once the work has taken a moment. */
#include "progress.h"

#include "check.h"

enum {
    INTERVAL_NS = 100 * 1000 * 1000
};

void check_draw_progress(void *user, uint64_t done_bytes, uint64_t total_bytes)
{
    static const char full[] = "####################";
    int64_t *last_ns = user;
    int64_t now_ns = tool_now_ns();
    if (now_ns < *last_ns + INTERVAL_NS)
        return;
    *last_ns = now_ns;
    int width = (int)sizeof full - 1;
    double part = done_bytes < total_bytes ? (double)done_bytes / (double)total_bytes : 1;
    tool_progress("[%-*.*s] %llu/%llu MiB", width, (int)(part * width), full,
                  (unsigned long long)(done_bytes >> 20), (unsigned long long)(total_bytes >> 20));
}
