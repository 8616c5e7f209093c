/* Runs a story of calls to the library again and again, with one fault each time. */
#ifndef INJECTOR_H
#define INJECTOR_H

#include "sim.h"

#include <accel/accel.h>

typedef enum fault_kind {
    MEMORY,      /* an allocation fails */
    EXHAUSTED,   /* a system call lacks a descriptor, a process or memory */
    BROKEN,      /* a system call gives EIO, or the loader finds nothing */
    STALE,       /* from one call on, every call on a file gives ESTALE */
    INTERRUPTED, /* a call that can block gives EINTR */
    FORK,        /* another thread forks as a system call is made */
    VENDOR,      /* a simulator's function fails, in a helper too */
    DESCRIPTORS, /* only so many descriptors are left */
    SIGNALS,     /* a handler runs thousands of times a second */
    KIND_COUNT
} fault_kind;

/* ---- calls.c ---- */

/* Comes between the C library and whatever of accel is loaded. */
void watch_calls(void);

/* Counts the calls that a kind of fault can strike, and strikes the one that is due. */
void arm(fault_kind kind, sim_countdown *countdown);
void disarm(void);

/* How many of accel's own allocations have not been freed. */
long live_allocations(void);

/* ---- forker.c ---- */

/* Has another thread fork, and returns when it has, or seems to wait for this one. */
void fork_now(void);

/* Lets that child, which has been idle, run the story. Returns its wait status. */
int finish_forked_child(void);

/* ---- stories.c ---- */

enum {
    RESULT_BYTES = 8192,
    IMAGE_BYTES = 1 << 20,
};

typedef struct outcome {
    char result[RESULT_BYTES];
    int complaints; /* how often the library said that the result is not whole */
    char wrong[256];
} outcome;

typedef struct setting {
    const char *story;
    const char *selector;
    const char *file; /* a model, a directory for a snapshot, or a second selector */
    accel_context *context;
    accel_inventory *inventory;
    /* Shared by all trials, since making the test kernels can take a compiler. */
    struct {
        size_t bytes;
        char data[IMAGE_BYTES];
    } * image;
} setting;

extern setting given;

/* Does what all trials share. */
accel_status prepare_story(void);
accel_status tell_story(outcome *out);

/* Removes the files that a story must start without. */
void clear_stage(void);

#endif
