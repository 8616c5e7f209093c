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
typedef struct lz_pool lz_pool;

typedef struct lz_gpu {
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
    _Atomic int64_t next_checkup_ns;

    /* Guards the rest. Each pair is indexed by whether the events note the time. */
    pthread_mutex_t lock;
    lz_pool *pools[2];
    lz_event *spare_events[2];
    lz_event *orphans; /* unreached events of queues that are gone */
} lz_gpu;

/* An event is in one list at a time: its queue's, the orphans or the spare ones. */
struct lz_event {
    lz_gpu *gpu;
    ze_event_handle_t handle;
    lz_event *next;
    atomic_uint references;
    bool is_wrapped;
    bool is_timed;
    const void *queue;       /* only to compare */
    int64_t recorded_ns;     /* by the host's clock */
    _Atomic int64_t seen_ns; /* when it was first found to be reached; else 0 */
    /* What the work before it uses, and is let go once it is reached. Either may be NULL. */
    lz_event *awaited;
    void *scratch;
};

typedef struct lz_queue {
    lz_gpu *gpu;
    ze_command_list_handle_t list; /* immediate */
    bool is_wrapped;
    bool is_timed;
    bool is_in_order;      /* the driver keeps the order; otherwise barriers do */
    atomic_bool is_shared; /* the caller has the list, and may append to it too */

    /* Guards the list, which is not thread-safe, and the rest. */
    pthread_mutex_t lock;
    bool has_unmarked_work;
    bool owes_barrier;       /* the one after the last command was refused */
    lz_event *first_pending; /* events that the device may still refer to, oldest first */
    lz_event *last_pending;
} lz_queue;

/* ---- errors.c and find.c ---- */

/* OK for success. Otherwise fails with the status that fits, naming the function. */
accel_status lz_check(const lz_gpu *gpu, const char *function, ze_result_t result);
#define LZ_TRY(gpu, name, ...) lz_check(gpu, #name, LZ_CALL(&(gpu)->api, name, __VA_ARGS__))
#define LZ_FAIL(gpu, ...) (gpu)->host->fail((gpu)->host, __VA_ARGS__)

/* Starts Level Zero, and sets the driver and handle of the device that info describes. */
accel_status lz_find(lz_gpu *gpu, const accel_device_info *info, int32_t device_index);

/* ---- memory.c ---- */

accel_status lz_allocate(void *device, accel_compute_memory *memory);
accel_status lz_pin(void *device, accel_compute_memory *memory);
accel_status lz_wrap_memory(void *device, accel_compute_memory *memory);
void lz_free(void *device, accel_compute_memory *memory);

/* ---- queue.c ---- */

accel_status lz_create_queue(void *device, uint32_t flags, void **out_queue);
accel_status lz_wrap_queue(void *device, void *native, uint32_t flags, void **out_queue);
void *lz_native_queue(void *handle);
void lz_destroy_queue(void *handle);
accel_status lz_record(void *handle, void **out_event);
accel_status lz_after(void *handle, void *event);
accel_status lz_finish_queue(void *handle);
accel_status lz_query_queue(void *handle);

/* These go round each command, and keep it in order. lz_end_command must follow whatever
 * lz_begin_command returns, and passes on the status that it is given. */
accel_status lz_begin_command(lz_queue *queue);
accel_status lz_end_command(lz_queue *queue, accel_status status);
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
accel_status lz_launch(void *queue_handle, void *kernel_handle, const accel_launch *launch,
                       void **values, const accel_argument *arguments, size_t argument_count);

/* ---- log.c ---- */

/* Writes a build's log as a string, and destroys it. */
void lz_take_log(const lz_gpu *gpu, ze_module_build_log_handle_t handle, bool build_failed,
                 char *log, size_t log_bytes);

/* ---- test_kernels.c ---- */

accel_status lz_test_image(void *device, const void **out_image, size_t *out_bytes);

#endif
