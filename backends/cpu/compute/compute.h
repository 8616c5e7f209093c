/* What the files that run kernels on the processors share. */
#ifndef CPU_COMPUTE_H
#define CPU_COMPUTE_H

#include "../backend.h"

#include <accel/cpu_kernel.h>
#include <accel/plugin/compute.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    CPU_MAX_SHARED_BYTES = 256 * 1024
};

/* One launch, whose blocks the threads take a run at a time. */
typedef struct cpu_job {
    struct cpu_job *next;
    accel_cpu_kernel_fn *function;
    accel_launch launch;
    void *const *arguments;
    uint64_t block_count;
    _Atomic uint64_t next_block;
    atomic_int helper_count; /* rises only under the device's lock */
} cpu_job;

typedef struct cpu_device {
    const accel_host *host;
    const accel_device_info *info;
    int processor_count;

    /* The helpers, which start with the first launch of several blocks. */
    pthread_mutex_t lock;
    pthread_cond_t job_posted;
    pthread_cond_t helper_left;
    cpu_job *jobs;
    atomic_uint posted_count;  /* what idle helpers watch before they sleep */
    atomic_int sleeping_count; /* of the threads that wait for helper_left */
    bool closing;
    int helper_count;
    pthread_t helpers[];
} cpu_device;

#define cpu_fail(device, ...) (device)->host->fail((device)->host, __VA_ARGS__)
#define cpu_fail_memory(device) cpu_fail(device, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory")

/* ---- pool.c ---- */

int64_t ax_cpu_now_ns(void);

/* Starts a thread that takes none of the program's signals. Returns 0 or an errno value. */
int ax_cpu_start_thread(pthread_t *thread, void *(*function)(void *), void *argument);

/* Runs every block, on this thread and the helpers. */
void ax_cpu_run_job(cpu_device *device, cpu_job *job);
void ax_cpu_stop_helpers(cpu_device *device);

/* ---- The compute table's functions, from queue.c and module.c ---- */

accel_status ax_cpu_create_queue(void *device, uint32_t flags, void **out_queue);
void ax_cpu_destroy_queue(void *queue);
accel_status ax_cpu_fill(void *queue, const accel_compute_memory *to, size_t to_offset,
                         size_t bytes, const void *pattern, size_t pattern_bytes);
accel_status ax_cpu_write(void *queue, const accel_compute_memory *to, size_t to_offset,
                          const void *from, size_t bytes);
accel_status ax_cpu_read(void *queue, void *to, const accel_compute_memory *from,
                         size_t from_offset, size_t bytes);
accel_status ax_cpu_copy(void *queue, const accel_compute_memory *to, size_t to_offset,
                         const accel_compute_memory *from, size_t from_offset, size_t bytes);
accel_status ax_cpu_launch(void *queue, void *kernel, const accel_launch *launch, void **values,
                           const accel_argument *arguments, size_t argument_count);
accel_status ax_cpu_copy_rows(void *queue, const accel_compute_memory *to,
                              const accel_compute_memory *from, const accel_compute_rows *rows);
accel_status ax_cpu_create_list(void *device, const accel_compute_step *const *steps, size_t count,
                                void **out_list);
accel_status ax_cpu_submit_list(void *queue, void *list);
void ax_cpu_destroy_list(void *list);
accel_status ax_cpu_finish_queue(void *queue);
accel_status ax_cpu_query_queue(void *queue);
accel_status ax_cpu_record(void *queue, void **out_event);
accel_status ax_cpu_after(void *queue, void *event);
void ax_cpu_destroy_event(void *event);
accel_status ax_cpu_finish_event(void *event);
accel_status ax_cpu_query_event(void *event);
accel_status ax_cpu_elapsed(void *start, void *end, int64_t *out_ns);

accel_status ax_cpu_test_image(void *device, const void **out_image, size_t *out_bytes);
accel_status ax_cpu_load_module(void *device, const void *image, size_t bytes,
                                const char *build_options, char *log, size_t log_bytes,
                                void **out_module);
void ax_cpu_destroy_module(void *loaded);
accel_status ax_cpu_create_kernel(void *loaded, const char *name, accel_compute_kernel *kernel);

#endif
