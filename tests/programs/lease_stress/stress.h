#ifndef STRESS_H
#define STRESS_H

#include <accel/accel.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    DEVICES = 8
};

/* What all processes share: the start of the witness's file. */
typedef struct shared_tally {
    atomic_long granted;
    atomic_long doubled;
    atomic_long failed;
    atomic_long whole_machine;
    atomic_long killed_wrappers;
    atomic_long detached_workers;
    atomic_long rank_jobs;
    atomic_long beside_outsiders; /* grants that had to keep off an outsider's card */
    atomic_long outsider;         /* 0, or DEVICES times its serial number plus its card */
    atomic_bool takes_none;
    atomic_bool kills_keepers; /* else the lock files are being removed */
} shared_tally;

extern shared_tally *tally;
extern accel_context *context;
extern accel_inventory *inventory;

void check(accel_status status);

/* Opens the witness's file, and maps the tally. */
void join_witness(const char *path);

/* Takes one lease of a random size and kind, uses it and gives it up. */
void take_turn(unsigned *seed);

/* This program as a job's command, or as its worker. Returns unless the arguments ask for that. */
void play_part(int argc, char **argv);

#endif
