/* What the simulated GPUs share: memory, streams whose work is deferred, events and kernels.
 *
 * No work is done until someone waits for it or asks after it twice, so a missing wait shows as
 * wrong data. Using memory that has been freed is a violation, as is leaving memory, a stream or an
 * event behind at exit. While SIM_DIR has a file stall-N, device N does no work; with a file
 * lose-N, it is lost. Every function here can be called on any thread. */
#ifndef SIM_DEVICE_H
#define SIM_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The lock that these functions take. It is recursive, so a simulator can use it too. */
void sim_lock(void);
void sim_unlock(void);

bool sim_is_lost(int device);
bool sim_is_stalled(int device);

typedef enum sim_memory_kind {
    SIM_DEVICE,     /* the host faults on touching it */
    SIM_HOST,       /* pinned or shared */
    SIM_REGISTERED, /* the caller's */
} sim_memory_kind;

typedef struct sim_memory {
    char *address;
    size_t bytes;
    sim_memory_kind kind;
    int device;
    uintptr_t tag; /* the simulator's own, such as a context or flags */
} sim_memory;

/* New memory is filled with a pattern that is not zero. NULL if this machine has too little. */
void *sim_allocate(int device, sim_memory_kind kind, size_t bytes, uintptr_t tag);
/* False if part of it is known already. */
bool sim_register(int device, void *address, size_t bytes, uintptr_t tag);
/* False unless live memory of that kind starts there. */
bool sim_free(void *address, sim_memory_kind kind);
/* The live memory that contains address. False for ordinary host memory too. */
bool sim_find(const void *address, sim_memory *out_memory);
size_t sim_bytes_used(int device);

typedef enum sim_progress {
    SIM_DONE,
    SIM_PENDING,
    SIM_LOST,
} sim_progress;

typedef struct sim_stream sim_stream;
typedef struct sim_mark sim_mark; /* one point in one stream, from which to build events */

sim_stream *sim_stream_create(int device);
/* Its work is done first, unless the device is stalled or lost. */
void sim_stream_destroy(sim_stream *stream);
sim_progress sim_stream_query(sim_stream *stream);
sim_progress sim_stream_finish(sim_stream *stream); /* blocks while the device is stalled */
sim_progress sim_device_finish(int device);

/* Addresses are of any kind of memory, and are checked when the work is done. */
void sim_fill(sim_stream *stream, void *to, size_t bytes, const void *pattern,
              size_t pattern_bytes);
void sim_copy(sim_stream *stream, void *to, const void *from, size_t bytes);
void sim_call(sim_stream *stream, void (*function)(void *), void *argument);

void sim_copy_rows(sim_stream *stream, void *to, size_t to_stride, const void *from,
                   size_t from_stride, size_t row_bytes, size_t rows);

/* A stream whose work is never done, but can be queued on others. Destroy it as any other. */
sim_stream *sim_recording_create(void);
void sim_replay(sim_stream *stream, const sim_stream *recording);

/* Plays one of the test kernels, or "saxpy". values points to each argument, and is copied. Any
 * other name does nothing. */
void sim_launch(sim_stream *stream, const char *name, const uint32_t grid[3],
                const uint32_t block[3], size_t shared_bytes, void *const *values);

sim_mark *sim_mark_create(sim_stream *stream);
void sim_mark_destroy(sim_mark *mark);
void sim_wait_for_mark(sim_stream *stream, sim_mark *mark);
sim_progress sim_mark_query(sim_mark *mark);
sim_progress sim_mark_finish(sim_mark *mark);
/* The made-up time at which it was reached, or -1 if it has not been. It does no work. */
int64_t sim_mark_time_ns(const sim_mark *mark);

/* ---- Between the files that implement this ---- */

/* Where a range's contents really are; NULL, after a violation, if it is not all live. */
void *sim_contents(const void *address, size_t bytes, bool must_be_known);
void sim_count_live(const char *what, int change);

typedef struct sim_kernel {
    void (*play)(const struct sim_kernel *kernel);
    uint32_t grid[3];
    uint32_t block[3];
    size_t shared_bytes;
    uint32_t count;
    float factor;
    void *first;
    void *second;
} sim_kernel;
void sim_bind_kernel(sim_kernel *kernel, const char *name, void *const *values);

#endif
