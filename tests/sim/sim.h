/* What every simulator shares: its profile, planted faults, and a record of calls and misuse.
 *
 * SIM_DIR names a directory that the test owns. For a simulator NAME it holds:
 *     NAME.profile   "[section]" lines, each followed by "key=value" lines (read)
 *     faults         "FUNCTION ACTION [ARGUMENT]" lines (read)
 *     countdown      a sim_countdown, which all processes share (mapped)
 *     NAME.down.N    while this exists, the Nth device of the profile finishes no frame (read)
 *     calls          "PID FUNCTION" for each call (appended)
 *     violations     each misuse of the API, which fails the test (appended) */
#ifndef SIM_H
#define SIM_H

#include <stdatomic.h>
#include <stdbool.h>

/* How many sections of this name the profile has. */
int sim_count(const char *name, const char *section);

/* A key of the nth such section, or fallback. Numbers are written as in C. */
const char *sim_text(const char *name, const char *section, int nth, const char *key,
                     const char *fallback);
long long sim_number(const char *name, const char *section, int nth, const char *key,
                     long long fallback);

bool sim_is_down(const char *name, int nth);

/* Records a call and carries out any fault planted on it: crash, abort, exit STATUS, hang (deaf to
 * SIGTERM), sleep MS, print (on stdout and stderr), or error CODE. For the last it returns true. */
bool sim_enter(const char *function, long long *out_code);

/* Makes one call fail with code, whichever function it is to. */
typedef struct sim_countdown {
    long due; /* from 1; 0 only counts */
    long long code;
    atomic_long calls;
    char struck[64];
} sim_countdown;

/* Counts a call, and returns whether it is the one. */
bool sim_count_down(sim_countdown *countdown, const char *function);

#define SIM_ENTER(result_type)                                                                     \
    do {                                                                                           \
        long long planted = 0;                                                                     \
        if (sim_enter(__func__, &planted))                                                         \
            return (result_type)planted;                                                           \
    } while (0)

void sim_violation(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
