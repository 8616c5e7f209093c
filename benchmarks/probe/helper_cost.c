/* Prints the median seconds of a scan, of a scan with a probe, and of running PROGRAM. */
#include <accel/accel.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 301
};

enum {
    SCAN,
    PROBE,
    SPAWN,
    STEPS,
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool take_inventory(accel_context *context, uint32_t flags)
{
    accel_inventory *inventory = NULL;
    bool good = accel_inventory_create(context, flags, &inventory) == ACCEL_OK &&
                (!flags || accel_inventory_backend(inventory, 0)->probe == ACCEL_PROBE_DONE);
    accel_inventory_release(inventory);
    return good;
}

static bool run(char **command)
{
    pid_t child;
    return posix_spawn(&child, *command, NULL, NULL, command, environ) == 0 &&
           waitpid(child, NULL, 0) == child;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static double times[STEPS][ROUNDS];
    accel_context *context = NULL;
    bool good = argc == 2 && accel_context_create(NULL, &context) == ACCEL_OK;
    for (int i = 0; i < ROUNDS * STEPS && good; i++) {
        int step = i % STEPS;
        double start = now();
        good = step == SPAWN ? run(argv + 1)
                             : take_inventory(context, step == PROBE ? ACCEL_INVENTORY_PROBE : 0);
        times[step][i / STEPS] = now() - start;
    }
    accel_context_release(context);
    if (!good) {
        fputs("usage: helper-cost PROGRAM, with a first backend that can be probed\n", stderr);
        return 2;
    }
    for (int step = 0; step < STEPS; step++) {
        qsort(times[step], ROUNDS, sizeof(double), compare_times);
        printf("%.9f\n", times[step][ROUNDS / 2]);
    }
    return 0;
}
