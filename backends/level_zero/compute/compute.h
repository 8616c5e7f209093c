/* What the files that drive an open GPU share. */
#ifndef LEVEL_ZERO_COMPUTE_H
#define LEVEL_ZERO_COMPUTE_H

#include "../runtime.h"

#include <accel/plugin/compute.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    LZ_ALIGNMENT_BYTES = 256
};

typedef struct lz_event lz_event;
typedef struct lz_gpu lz_gpu;
typedef struct lz_pool lz_pool;
typedef struct lz_task lz_task;

/* Calls that a thread makes in order; see backlog.c. It starts with the first. */
typedef struct lz_backlog {
    lz_gpu *gpu;
    lz_task *first;
    lz_task *last;
    atomic_uint length; /* with the call that is under way */
    pthread_t thread;
    bool has_thread;
    bool is_ending;
} lz_backlog;

typedef struct lz_failure {
    const char *function;
    ze_result_t result;
} lz_failure;

/* Intel's extension for pinning. All is NULL with a driver that lacks it. */
typedef struct lz_importer {
    ze_driver_handle_t driver; /* the driver's own handle */
    ze_result_t (*import)(ze_driver_handle_t, void *start, size_t bytes);
    ze_result_t (*release)(ze_driver_handle_t, void *start);
    ze_result_t (*get_base)(ze_driver_handle_t, void *address, void **out_base);
} lz_importer;

struct lz_gpu {
    const accel_host *host;
    lz_api api;
    ze_driver_handle_t driver;
    ze_api_version_t version;
    ze_device_handle_t handle; /* NULL for an NPU, which has nothing below either */
    ze_context_handle_t context;
    bool owns_context;
    uint32_t compute_group; /* the ordinal of the engines that run kernels */
    double tick_ns;         /* 0 if it is not known */
    uint32_t timestamp_bits;
    bool is_discrete;
    lz_importer importer;
    _Atomic int64_t next_health_ns;
    /* None of these four is ever cleared. */
    atomic_bool is_lost;
    atomic_bool has_shared_memory;
    atomic_bool has_pinned_memory;
    atomic_bool reads_other_contexts; /* the driver has taken such a copy */

    /* Guards every backlog of the device. */
    pthread_mutex_t backlog_lock;
    pthread_cond_t backlog_changed;
    atomic_uint late_commands; /* in all the queues' backlogs */
    atomic_uint migrations;    /* those of them that may move shared memory */
    lz_backlog releases;

    /* Guards the rest. Each pair is indexed by whether the events note the time. */
    pthread_mutex_t lock;
    lz_pool *pools[2];
    lz_event *spare_events[2];
    lz_event *orphans; /* unreached events of queues that are gone */
};

/* An event is in one list at a time: its queue's, the orphans or the spare ones. */
struct lz_event {
    lz_gpu *gpu;
    ze_event_handle_t handle;
    lz_event *next;
    atomic_uint references;
    bool is_wrapped;
    bool is_timed;
    atomic_uint is_late;     /* 1 while its signal is in a backlog */
    lz_failure failure;      /* of a late command before it */
    const void *queue;       /* only to compare */
    int64_t recorded_ns;     /* by the host's clock */
    _Atomic int64_t seen_ns; /* when it was first found to be reached; else 0 */
    /* What the work before it uses, and is released once it is reached. Either may be NULL. */
    lz_event *awaited;
    void *scratch;
};

typedef struct lz_queue {
    lz_gpu *gpu;
    ze_command_list_handle_t list; /* immediate, unless it is a recorder's */
    bool is_wrapped;
    bool is_recorder; /* its commands make a regular list, and do not run */
    bool is_timed;
    bool is_in_order;      /* the driver keeps the order; otherwise barriers do */
    atomic_bool is_shared; /* the caller has the list, and may append to it too */

    atomic_bool has_unmarked_work;
    lz_backlog backlog;

    /* Guards the next two, and is taken before list_lock. */
    pthread_mutex_t lock;
    lz_event *first_pending; /* events that the device may still refer to, oldest first */
    lz_event *last_pending;

    /* Guards the list, which is not thread-safe, and the rest. */
    pthread_mutex_t list_lock;
    bool owes_barrier; /* the one after the last command was refused */
    lz_failure last_call;
    lz_failure failure; /* the first of a late command, which every later wait reports */
    atomic_bool has_failed;
} lz_queue;

typedef struct lz_kernel {
    lz_gpu *gpu;
    ze_kernel_handle_t handle;
    uint32_t parameter_count; /* with a last, local pointer */
    bool has_signature;
    uint32_t required_block[3]; /* or zeros */
    /* The handle holds the block size and arguments until a launch is appended. */
    pthread_mutex_t lock;
} lz_kernel;

/* ---- errors.c and find.c ---- */

/* OK for success. Otherwise fails with the status that fits, naming the function. */
accel_status lz_check(lz_gpu *gpu, const char *function, ze_result_t result);
#define LZ_TRY(gpu, name, ...) lz_check(gpu, #name, LZ_CALL(&(gpu)->api, name, __VA_ARGS__))
#define LZ_FAIL(gpu, ...) (gpu)->host->fail((gpu)->host, __VA_ARGS__)

/* The same for a command that failed after the caller had gone on. */
accel_status lz_check_late(lz_gpu *gpu, lz_failure failure);

/* Starts Level Zero, and sets the driver and handle of the device that info describes. */
accel_status lz_find(lz_gpu *gpu, const accel_device_info *info, int32_t device_index);

/* ---- backlog.c ---- */

typedef void lz_task_fn(void *data);
typedef void lz_destroy_fn(lz_gpu *gpu, void *object);

/* Has the backlog's thread call run with a copy of data. Until it has, *count is one higher,
 * unless that is NULL. */
accel_status lz_defer(lz_backlog *backlog, atomic_uint *count, lz_task_fn *run, const void *data,
                      size_t bytes);
/* Blocks until a count that backlogs lower is zero. */
void lz_await_zero(lz_gpu *gpu, const atomic_uint *count);
/* Blocks until its calls are made and its thread has ended. */
void lz_end_backlog(lz_backlog *backlog);
/* Calls destroy: now, or later if the driver may be stuck with its locks held. */
void lz_release(lz_gpu *gpu, lz_destroy_fn *destroy, void *object);

/* ---- memory.c ---- */

/* UNKNOWN for ordinary memory. */
ze_memory_type_t lz_memory_type(const lz_gpu *gpu, const void *address);
/* Whether a command that uses this address may first have to move it to the card. */
bool lz_may_migrate(const lz_gpu *gpu, const void *address);
void lz_free_address(lz_gpu *gpu, void *address);

accel_status lz_allocate(void *device, accel_compute_memory *memory);
accel_status lz_wrap_memory(void *device, accel_compute_memory *memory);
void lz_free(void *device, accel_compute_memory *memory);

/* ---- pin.c ---- */

/* Sets the importer, and returns whether there is one. */
bool lz_find_importer(lz_gpu *gpu);
accel_status lz_pin(void *device, accel_compute_memory *memory);
void lz_unpin(lz_gpu *gpu, void *handle);

/* ---- queue.c ---- */

accel_status lz_create_queue(void *device, uint32_t flags, void **out_queue);
accel_status lz_wrap_queue(void *device, void *native, uint32_t flags, void **out_queue);
accel_status lz_create_recorder(lz_gpu *gpu, lz_queue **out_recorder);
void *lz_native_queue(void *handle);
void lz_destroy_queue(void *handle);

/* ---- commands.c ---- */

accel_status lz_record(void *handle, void **out_event);
accel_status lz_after(void *handle, void *event);
accel_status lz_finish_queue(void *handle);
accel_status lz_query_queue(void *handle);

/* The start of each command's own struct. */
typedef struct lz_command {
    lz_queue *queue;
    /* Appends it through LZ_APPEND, with list_lock held. */
    accel_status (*append)(const struct lz_command *command);
} lz_command;

/* How long the driver may keep the thread that appends a command. */
typedef enum lz_delay {
    LZ_NO_DELAY,
    LZ_UNTIL_DONE,    /* until the list's earlier work is done */
    LZ_UNTIL_MIGRATED /* until its shared memory has moved; other threads wait too */
} lz_delay;

/* Whether lz_submit would leave such a command to the queue's thread. */
bool lz_would_defer(const lz_queue *queue, lz_delay delay);
/* Appends a command of that many bytes, in order, now or on the queue's thread. */
accel_status lz_submit(const lz_command *command, size_t bytes, lz_delay delay);
/* LZ_TRY for a call with list_lock held. */
#define LZ_APPEND(queue, name, ...)                                                                \
    lz_note_call(queue, (lz_failure){#name, LZ_CALL(&(queue)->gpu->api, name, __VA_ARGS__)})
accel_status lz_note_call(lz_queue *queue, lz_failure call);

bool lz_is_idle(lz_queue *queue);
/* Keeps later commands from the driver until the work so far is done. Does not block. */
accel_status lz_hold_back(lz_queue *queue);
/* Frees device memory once the work that has been queued so far is done. */
accel_status lz_free_later(lz_queue *queue, void *scratch);

/* ---- transfer.c ---- */

accel_status lz_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                     const void *pattern, size_t pattern_bytes);
accel_status lz_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                      const void *from, size_t bytes);
accel_status lz_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                     size_t bytes);
accel_status lz_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                     const accel_compute_memory *from, size_t from_offset, size_t bytes);
accel_status lz_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                          size_t to_offset, void *from_device, const accel_compute_memory *from,
                          size_t from_offset, size_t bytes);
accel_status lz_copy_rows(void *handle, const accel_compute_memory *to,
                          const accel_compute_memory *from, const accel_compute_rows *rows);

/* ---- list.c ---- */

bool lz_has_lists(const lz_gpu *gpu);
accel_status lz_create_list(void *opened, const accel_compute_step *const *steps, size_t count,
                            void **out_list);
accel_status lz_submit_list(void *queue_handle, void *handle);
void lz_destroy_list(void *handle);

/* ---- event.c ---- */

/* An unsignalled event with one reference. */
accel_status lz_take_event(lz_gpu *gpu, bool is_timed, lz_event **out_event);
lz_event *lz_retain_event(lz_event *event);
void lz_release_event(void *handle);
/* Releases the reached events at the start of a queue's list, and returns the rest. */
lz_event *lz_drop_reached(lz_event *first);
/* Takes over such a list from a queue that is going. */
void lz_adopt_events(lz_gpu *gpu, lz_event *first);
/* False, with nothing destroyed, if the device still refers to one. */
bool lz_destroy_events(lz_gpu *gpu);

/* Plain TIMEOUT if it is not reached in time. */
accel_status lz_await_event(lz_event *event, uint64_t timeout_ns);
accel_status lz_wrap_event(void *device, void *native, void **out_event);
void *lz_native_event(void *handle);
accel_status lz_finish_event(void *handle);
accel_status lz_query_event(void *handle);
accel_status lz_elapsed(void *start_handle, void *end_handle, int64_t *out_ns);

/* ---- module.c ---- */

accel_status lz_load_module(void *device, const void *image, size_t bytes,
                            const char *build_options, char *log, size_t log_bytes,
                            void **out_module);
void lz_destroy_module(void *loaded);
accel_status lz_create_kernel(void *loaded, const char *name, accel_compute_kernel *made);
void lz_destroy_kernel(void *handle);

/* ---- launch.c ---- */

accel_status lz_launch(void *queue_handle, void *kernel_handle, const accel_launch *launch,
                       void **values, const accel_argument *arguments, size_t argument_count);

/* ---- log.c ---- */

/* Writes a build's log as a string, and destroys it. */
void lz_take_log(const lz_gpu *gpu, ze_module_build_log_handle_t handle, bool build_failed,
                 char *log, size_t log_bytes);

/* ---- test_kernels.c ---- */

accel_status lz_test_image(void *device, const void **out_image, size_t *out_bytes);

#endif
