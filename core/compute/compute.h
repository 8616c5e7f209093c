/* What the compute handles are made of. */
#ifndef AX_COMPUTE_H
#define AX_COMPUTE_H

#include "base/error.h"
#include "compute/engine.h"
#include "os/fork.h"

#include <accel/native.h>

/* One allocation, pinned range or wrapped range, or a view of one. */
struct accel_buffer {
    uintptr_t native; /* memory.native again, first, so that a buffer is its own launch argument */
    accel_device *launch_device; /* device, if a launch can take it with no more ado; else NULL */
    accel_compute_memory memory;
    ax_count references;
    accel_device *device;
    accel_buffer *whole; /* itself, unless it is a view */
    size_t offset;       /* in whole */
    size_t bytes;        /* a pool's memory may have more */
    bool is_pinned;
    bool has_plugin_part;

    accel_queue *pool; /* the queue whose pool it is from, or NULL */
    accel_buffer *next_idle;
    uint32_t size_class;
    bool is_reused;
    atomic_bool has_strayed;        /* another queue has used it */
    _Atomic(accel_event *) vacated; /* is reached after its memory's earlier use */
    ax_deferred deferred;
};

/* Another device's buffer, kept alive until a copy has been done. */
typedef struct ax_peer_buffer {
    struct ax_peer_buffer *next;
    accel_buffer *buffer;
    void *event;
} ax_peer_buffer;

/* A plugin's event at the end of a queue's work, which waits and releases share. */
typedef struct ax_mark {
    ax_count references;
    void *event;
} ax_mark;

enum {
    AX_SIZE_CLASSES = 256
};

/* The buffers that wait to be used again, in a stack for each class of size. */
typedef struct ax_pool {
    atomic_bool is_locked;
    accel_buffer *idle[AX_SIZE_CLASSES];
} ax_pool;

struct accel_queue {
    accel_device *device;
    void *handle;
    const accel_compute_table *table;
    ax_count references;
    accel_queue_options options;
    uint64_t serial; /* from 1; no other of the device's queues ever has it */
    bool is_wrapped;
    atomic_bool is_shared;    /* the caller has its native queue, and can add work unseen */
    atomic_bool has_new_work; /* since mark was recorded */
    pthread_mutex_t mark_lock;
    ax_mark *mark;
    struct accel_queue *next;               /* of the device's own queues */
    _Atomic(ax_peer_buffer *) peer_buffers; /* changed under the device's lock */
    ax_peer_buffer *last_peer_buffer;
    ax_deferred deferred;
    ax_pool pool;
};

struct accel_event {
    ax_count references;
    accel_device *device;
    accel_queue *queue; /* NULL if it is wrapped */
    void *handle;
    bool has_descriptor;
    int descriptor;
    accel_event *next_watched;
};

struct accel_module {
    ax_count references;
    accel_device *device;
    void *handle;
    void *image;
    accel_module_info info;
    const char *log; /* the compiler's, not escaped */
    ax_arena arena;
    ax_deferred deferred;
};

#define AX_CONTAINER(type, member, pointer) ((type *)((char *)(pointer)-offsetof(type, member)))

#define ax_fail_unoffered() ax_fail(ACCEL_ERROR_UNSUPPORTED, "its backend does not offer that")

static inline const accel_compute_table *ax_table_of(const accel_device *device)
{
    return &device->backend.plugin->compute;
}

/* ---- engine.c ---- */

/* False for a device that has no engine, is lost, or is a parent process's. */
static inline bool ax_is_usable(const accel_device *device)
{
    return atomic_load_explicit(&device->engine.generation, memory_order_relaxed) ==
           ax_fork_generation;
}

/* Whether it was opened before a fork, so that neither its plugin nor its lock may be touched. */
static inline bool ax_is_inherited(const accel_device *device)
{
    return device->engine.born != ax_fork_generation;
}

/* Says why a device is not usable. */
accel_status ax_refuse(const accel_device *device);

/* Puts the device's name and the action before a plugin's message, and notes a loss. */
accel_status ax_note_failure(accel_device *device, accel_status status, const char *action);

static inline accel_status ax_result(accel_device *device, accel_status status, const char *action)
{
    return status == ACCEL_OK ? ACCEL_OK : ax_note_failure(device, status, action);
}

/* Fails for two handles that should have been of one device. */
accel_status ax_fail_mixed(const char *what, const accel_device *its, const char *other,
                           const accel_device *others);

/* ---- mark.c ---- */

/* As ax_result, for a call that has given the plugin work for a queue. */
static inline accel_status ax_queued(accel_queue *queue, accel_status status, const char *action)
{
    atomic_store_explicit(&queue->has_new_work, true, memory_order_release);
    return ax_result(queue->device, status, action);
}

/* Gives a reference to a mark that is reached when the work so far is done. */
accel_status ax_mark_queue(accel_queue *queue, ax_mark **out_mark);
void ax_mark_release(const accel_compute_table *table, ax_mark *mark);

/* ---- reaper.c: called with the device's lock, which they let go of while they wait ---- */

/* Has the reaper destroy its job. False if that is taking long, and has been left to go on. */
bool ax_reaper_finish(ax_engine *engine);
/* Ends the thread, if there is one. It must be idle. */
void ax_reaper_stop(ax_engine *engine);

/* ---- wait.c ---- */

/* Calls look until it gives something other than TIMEOUT, or the time is up. */
accel_status ax_poll(accel_status (*look)(void *), void *subject, int64_t timeout_ms);

/* How long to sleep before the next look, that far into a wait. 0 means only to yield. */
int64_t ax_pause_us(int64_t waited_us);

/* ---- watcher.c ---- */

void ax_watcher_init(ax_watcher *watcher);
void ax_watcher_stop(ax_watcher *watcher);
/* For an event's last release, if it has a descriptor. */
void ax_unwatch(accel_event *event);

/* ---- retire.c ---- */

enum {
    AX_RETIRE_TIMEOUT_MS = 5000
};

/* Calls destroy once the work that is on the device's queues now has been done, in the order of
 * retiring. In a forked child it is called at once, and told not to touch the plugin. */
void ax_retire(accel_device *device, ax_deferred *deferred, ax_destroy_fn *destroy);

/* Destroys what is due, waiting for the rest. False if something is left. */
bool ax_reap(accel_device *device, int64_t timeout_ms);

/* ---- buffer.c ---- */

/* Checks that the range lies in the buffer, and can be written if it is to be. */
accel_status ax_check_range(const accel_buffer *buffer, size_t offset, size_t bytes, bool to_write);

/* Frees a buffer's memory and handle once the device has done with them. */
void ax_retire_buffer(accel_buffer *buffer);

/* ---- pool.c ---- */

/* For the last release of a buffer from a pool. */
void ax_recycle(accel_buffer *buffer);
/* Retires the idle buffers of all the device's pools. False if there were none. */
bool ax_trim_pools(accel_device *device);
accel_status ax_lend(accel_buffer *whole, accel_queue *queue);

/* Comes before any work on a buffer is queued. */
static inline accel_status ax_use(accel_queue *queue, const accel_buffer *buffer)
{
    accel_buffer *whole = buffer->whole;
    return whole->pool && whole->pool != queue ? ax_lend(whole, queue) : ACCEL_OK;
}

/* ---- transfer.c: the checks that queues and lists share. A step of no bytes is not to be run.
 * ---- */

accel_status ax_check_fill(const accel_buffer *to, size_t to_offset, size_t bytes,
                           const void *pattern, size_t pattern_bytes, accel_compute_step *out_step);
accel_status ax_check_copy(const accel_buffer *to, size_t to_offset, const accel_buffer *from,
                           size_t from_offset, size_t bytes, accel_compute_step *out_step);
/* That a queue can copy between the two, and may. */
accel_status ax_begin_copy(accel_queue *queue, const accel_buffer *to, const accel_buffer *from);
/* Whether two buffers might have bytes in common, and if so where each starts on one scale. */
bool ax_may_overlap(const accel_buffer *a, const accel_buffer *b, uintptr_t *out_a,
                    uintptr_t *out_b);

/* ---- strided.c ---- */

/* Gives the strides with none left zero, and with no planes if there is nothing to copy. */
accel_status ax_check_strides(const accel_buffer *to, const accel_buffer *from,
                              const accel_strides *strides, accel_strides *out_strides);
accel_status ax_copy_strided(accel_queue *queue, accel_buffer *to, accel_buffer *from,
                             const accel_strides *checked);

/* ---- bridge.c ---- */

/* A copy of which one side is not the queue's device's. */
accel_status ax_copy_across(accel_queue *queue, accel_buffer *to, size_t to_offset,
                            accel_buffer *from, size_t from_offset, size_t bytes);

/* Lets go of the buffers whose copies are done, waiting for the rest. False if one is left. */
bool ax_end_peer_buffers(accel_queue *queue, int64_t timeout_ms);

/* Whether one plugin drives both. */
static inline bool ax_are_peers(const accel_device *a, const accel_device *b)
{
    return a->backend.plugin->table.compute == b->backend.plugin->table.compute;
}

#endif
