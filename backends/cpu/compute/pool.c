/* Spreading a launch's blocks over the processors. */
#include "compute.h"

#include <signal.h>
#include <time.h>

enum {
    STACK_BYTES = 8 << 20,
    SHARES_PER_PROCESSOR = 2,
    /* A sleep and a wake cost more than a short kernel, so threads first spin for this long. */
    SPIN_NS = 50000,
};

int64_t ax_cpu_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int ax_cpu_start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t blocked;
    sigset_t before;
    /* A kernel's own faults must still reach the program's handlers. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(thread, &attributes, function, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

/* Runs the blocks from first up to end, a row of the grid at a time. */
static void run_range(const cpu_job *job, uint64_t first, uint64_t end)
{
    _Alignas(64) char shared[CPU_MAX_SHARED_BYTES];
    const uint32_t *grid = job->launch.grid;
    const uint32_t *size = job->launch.block;
    accel_cpu_kernel_fn *function = job->function;
    void *const *arguments = job->arguments;
    accel_cpu_block block = {
        sizeof block, {0}, {grid[0], grid[1], grid[2]}, {size[0], size[1], size[2]}, shared};
    uint32_t x = 0;
    if (first) {
        x = (uint32_t)(first % grid[0]);
        block.position[1] = (uint32_t)(first / grid[0] % grid[1]);
        block.position[2] = (uint32_t)(first / grid[0] / grid[1]);
    }
    for (uint64_t left = end - first; left; x = 0) {
        uint32_t row_end = left < block.grid[0] - x ? x + (uint32_t)left : block.grid[0];
        for (left -= row_end - x; x < row_end; x++) {
            block.position[0] = x;
            function(&block, arguments);
        }
        if (++block.position[1] == block.grid[1]) {
            block.position[1] = 0;
            block.position[2]++;
        }
    }
}

/* Each run is a share of what is left. So there are few, and the threads still end together. */
static void take_runs(const cpu_device *device, cpu_job *job)
{
    uint64_t count = job->block_count,
             shares = SHARES_PER_PROCESSOR * (uint64_t)device->processor_count;
    for (uint64_t end = job->next_block; end < count;) {
        uint64_t length = (count - end) / shares + 1;
        uint64_t first = atomic_fetch_add(&job->next_block, length);
        end = first + length;
        if (first < count)
            run_range(job, first, end < count ? end : count);
    }
}

/* Pauses, and says whether to go on spinning. *deadline_ns starts as 0. */
static bool spin(int64_t *deadline_ns)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
    int64_t now_ns = ax_cpu_now_ns();
    if (!*deadline_ns)
        *deadline_ns = now_ns + SPIN_NS;
    return now_ns < *deadline_ns;
}

static void lock(cpu_device *device)
{
    for (int64_t deadline_ns = 0; pthread_mutex_trylock(&device->lock) != 0;) {
        if (!spin(&deadline_ns)) {
            pthread_mutex_lock(&device->lock);
            return;
        }
    }
}

static cpu_job *find_open_job(const cpu_device *device)
{
    cpu_job *job = device->jobs;
    while (job && job->next_block >= job->block_count)
        job = job->next;
    return job;
}

/* The job may be gone as soon as the count falls. */
static void leave(cpu_device *device, cpu_job *job)
{
    if (--job->helper_count == 0 && device->sleeping_count) {
        lock(device);
        pthread_cond_broadcast(&device->helper_left);
        pthread_mutex_unlock(&device->lock);
    }
}

static void *help(void *argument)
{
    cpu_device *device = argument;
    unsigned seen = 0;
    for (lock(device); !device->closing; lock(device)) {
        cpu_job *job = find_open_job(device);
        /* A job that ended without this helper is still a sign that more will come. */
        if (!job && seen == device->posted_count) {
            pthread_cond_wait(&device->job_posted, &device->lock);
            pthread_mutex_unlock(&device->lock);
            continue;
        }
        seen = device->posted_count;
        bool has_others = job && job->next;
        if (job)
            job->helper_count++;
        pthread_mutex_unlock(&device->lock);
        if (job) {
            take_runs(device, job);
            leave(device, job);
        }
        for (int64_t deadline_ns = 0; !has_others && seen == device->posted_count;)
            if (!spin(&deadline_ns))
                break;
    }
    pthread_mutex_unlock(&device->lock);
    return NULL;
}

static void wait_for_helpers(cpu_device *device, const cpu_job *job)
{
    for (int64_t deadline_ns = 0; job->helper_count && spin(&deadline_ns);)
        continue;
    if (!job->helper_count)
        return;
    lock(device);
    device->sleeping_count++;
    while (job->helper_count)
        pthread_cond_wait(&device->helper_left, &device->lock);
    device->sleeping_count--;
    pthread_mutex_unlock(&device->lock);
}

void ax_cpu_run_job(cpu_device *device, cpu_job *job)
{
    const uint32_t *grid = job->launch.grid;
    job->block_count = (uint64_t)grid[0] * grid[1] * grid[2];
    if (job->block_count == 1 || device->processor_count == 1) {
        run_range(job, 0, job->block_count);
        return;
    }
    lock(device);
    /* With fewer helpers than were wanted, the launch is only slower. */
    while (device->helper_count < device->processor_count - 1 &&
           ax_cpu_start_thread(&device->helpers[device->helper_count], help, device) == 0)
        device->helper_count++;
    job->next = device->jobs;
    device->jobs = job;
    device->posted_count++;
    pthread_cond_broadcast(&device->job_posted);
    pthread_mutex_unlock(&device->lock);

    take_runs(device, job);

    lock(device);
    cpu_job **link = &device->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    pthread_mutex_unlock(&device->lock);
    wait_for_helpers(device, job);
}

void ax_cpu_stop_helpers(cpu_device *device)
{
    pthread_mutex_lock(&device->lock);
    device->closing = true;
    pthread_cond_broadcast(&device->job_posted);
    pthread_mutex_unlock(&device->lock);
    for (int i = 0; i < device->helper_count; i++)
        pthread_join(device->helpers[i], NULL);
}
