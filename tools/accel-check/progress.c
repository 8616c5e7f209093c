/* A progress bar, which appears only once the work has taken a moment. */
#include "check.h"

#include <time.h>

#define DELAY_SECONDS 0.2
#define INTERVAL_SECONDS 0.1

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void check_draw_progress(void *user, uint64_t done_bytes, uint64_t total_bytes)
{
    static const char full[] = "####################";
    check_progress *progress = user;
    double moment = now();
    if (progress->started == 0)
        progress->started = moment;
    if (moment < progress->started + DELAY_SECONDS || moment < progress->drawn + INTERVAL_SECONDS)
        return;
    progress->drawn = moment;
    int width = (int)sizeof full - 1;
    double part = done_bytes < total_bytes ? (double)done_bytes / (double)total_bytes : 1;
    fprintf(stderr, "\r[%-*.*s] %llu/%llu MiB", width, (int)(part * width), full,
            (unsigned long long)(done_bytes >> 20), (unsigned long long)(total_bytes >> 20));
}

void check_clear_progress(const check_progress *progress)
{
    if (progress->drawn > 0)
        fputs("\r\033[K", stderr);
}
