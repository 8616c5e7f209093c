/* Timing copies and launches. */
#include "bench.h"

#include <stdlib.h>

enum {
    COPY_BYTES = 64 << 20,
    BATCH = 256,
    MIN_SAMPLES = 3,
    MAX_SAMPLES = 4096,
    WAIT_MS = 60000,
};

typedef struct rig {
    accel_device *device;
    accel_queue *queue;
    accel_buffer *host;
    accel_buffer *first;
    accel_buffer *second;
    accel_kernel *kernel;
    size_t bytes;
} rig;

static accel_status copy_to_device(const rig *r)
{
    return accel_queue_copy(r->queue, r->first, 0, r->host, 0, r->bytes);
}

static accel_status copy_from_device(const rig *r)
{
    return accel_queue_copy(r->queue, r->host, 0, r->first, 0, r->bytes);
}

static accel_status copy_within(const rig *r)
{
    return accel_queue_copy(r->queue, r->second, 0, r->first, 0, r->bytes);
}

static accel_status launch_one(const rig *r)
{
    return accel_queue_launch(r->queue, r->kernel, &(accel_launch)ACCEL_LAUNCH_1D(1, 1), NULL, 0);
}

static accel_status launch_batch(const rig *r)
{
    accel_status status = ACCEL_OK;
    for (int i = 0; status == ACCEL_OK && i < BATCH; i++)
        status = launch_one(r);
    return status;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* The median time of the work and a wait for it. A first run warms up, and shows with a timeout
 * that the device answers; the rest wait as the vendor does, since that is what is being timed. */
static accel_status time_work(const rig *r, accel_status (*work)(const rig *), double seconds,
                              double *out_s)
{
    static int64_t samples[MAX_SAMPLES];
    size_t count = 0;
    accel_status status = work(r);
    if (status == ACCEL_OK)
        status = accel_queue_wait(r->queue, WAIT_MS);
    int64_t now_ns = tool_now_ns();
    int64_t end_ns = now_ns + (int64_t)(seconds * 1e9);
    while (status == ACCEL_OK && count < MAX_SAMPLES && (count < MIN_SAMPLES || now_ns < end_ns)) {
        int64_t start_ns = now_ns;
        status = work(r);
        if (status == ACCEL_OK)
            status = accel_queue_wait(r->queue, ACCEL_FOREVER);
        now_ns = tool_now_ns();
        samples[count++] = now_ns - start_ns;
    }
    qsort(samples, count, sizeof *samples, compare_times);
    int64_t median_ns = samples[count / 2];
    *out_s = (double)median_ns / 1e9;
    return status;
}

static accel_status set_up(rig *r)
{
    const accel_capabilities *can = accel_device_capabilities(r->device);
    const void *image = NULL;
    size_t image_bytes = 0;
    accel_module *loaded = NULL;
    r->bytes = COPY_BYTES;
    while (can && can->max_allocation_bytes > 0 && r->bytes > (size_t)can->max_allocation_bytes)
        r->bytes /= 2;
    accel_status status = accel_queue_create(r->device, NULL, &r->queue);
    accel_buffer **buffers[] = {&r->host, &r->first, &r->second};
    for (size_t i = 0; status == ACCEL_OK && i < COUNT_OF(buffers); i++) {
        status = accel_buffer_create(r->device, i ? ACCEL_MEMORY_DEVICE : ACCEL_MEMORY_HOST,
                                     r->bytes, buffers[i]);
        if (status == ACCEL_OK) /* untouched pages would all be one page of zeros */
            status = accel_queue_fill(r->queue, *buffers[i], 0, r->bytes, "\1", 1);
    }
    if (status == ACCEL_OK)
        status = accel_device_test_image(r->device, &image, &image_bytes);
    if (status == ACCEL_OK)
        status = accel_module_load_memory(r->device, image, image_bytes, NULL, &loaded);
    if (status == ACCEL_OK)
        status = accel_kernel_create(loaded, "accel_test_empty", &r->kernel);
    accel_module_release(loaded);
    return status;
}

static accel_status run_steps(const rig *r, const bench_options *options, compute_figures *figures)
{
    const struct {
        const char *name;
        accel_status (*work)(const rig *);
        double amount; /* for a rate, or 0 for the time itself */
        double *figure;
    } steps[] = {
        {"copies to the device", copy_to_device, (double)r->bytes, &figures->to_device_bytes_per_s},
        {"copies from it", copy_from_device, (double)r->bytes, &figures->from_device_bytes_per_s},
        {"copies within it", copy_within, (double)r->bytes, &figures->within_bytes_per_s},
        {"launch latency", launch_one, 0, &figures->launch_latency_s},
        {"launch throughput", launch_batch, BATCH, &figures->launches_per_s},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        double taken_s;
        tool_progress("%s: %s (%zu of %zu)", figures->info->id, steps[i].name, i + 1,
                      COUNT_OF(steps));
        accel_status status = time_work(r, steps[i].work, options->seconds, &taken_s);
        if (status != ACCEL_OK)
            return status;
        *steps[i].figure = steps[i].amount > 0 ? steps[i].amount / taken_s : taken_s;
    }
    return ACCEL_OK;
}

void measure_compute(accel_context *context, const bench_options *options, compute_figures *figures)
{
    rig r = {0};
    figures->open_s = figures->launch_latency_s = figures->launches_per_s = -1;
    figures->to_device_bytes_per_s = figures->from_device_bytes_per_s =
        figures->within_bytes_per_s = -1;
    tool_progress("%s: opening", figures->info->id);
    const char *selector = tool_format("%s %s", figures->route->backend, figures->info->id);
    accel_status status = accel_acquire(context, selector, NULL, &r.device);
    if (status == ACCEL_OK && accel_device_is_open(r.device))
        figures->open_s = (double)accel_device_open_time_ns(r.device) / 1e9;
    /* A device that runs only models has no more to measure; one that is not open says why. */
    if (status == ACCEL_OK && (accel_device_capabilities(r.device) || figures->open_s < 0)) {
        status = set_up(&r);
        figures->copy_bytes = r.bytes;
        if (status == ACCEL_OK)
            status = run_steps(&r, options, figures);
    }
    if (status != ACCEL_OK)
        figures->error = tool_format("%s", accel_last_error());
    tool_progress_end();
    accel_kernel_release(r.kernel);
    accel_buffer_release(r.second);
    accel_buffer_release(r.first);
    accel_buffer_release(r.host);
    accel_queue_release(r.queue);
    accel_device_release(r.device);
}
