/* What the model benchmarks share. Any failure ends the program. */
#ifndef MODEL_COMMON_H
#define MODEL_COMMON_H

#include <accel/accel.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void must(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        exit(1);
    }
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline accel_selection *acquire_all(const char *selector)
{
    accel_acquire_options options = ACCEL_ACQUIRE_OPTIONS_INIT;
    options.lease = ACCEL_LEASE_NONE;
    accel_context *context = NULL;
    accel_selection *set = NULL;
    must(accel_context_create(NULL, &context));
    must(accel_acquire_set(context, selector, ACCEL_COUNT_ALL, &options, &set));
    accel_context_release(context);
    return set;
}

#endif
