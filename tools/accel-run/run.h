#ifndef RUN_H
#define RUN_H

#include "tool.h"

typedef struct run_options {
    const char *root;
    const char *selector;
    int32_t count;   /* as for accel_acquire_set */
    int32_t wait_ms; /* likewise */
    bool shared;
    bool allow_busy;
    bool by_rank;
    bool no_bind;
    bool numbers;
    bool fence;
    bool no_probe;
    bool dry_run;
    char **command; /* empty only for a dry run */
} run_options;

/* Exits on a mistake, and after --help or --version. */
run_options run_parse_options(int argc, char **argv);

#endif
