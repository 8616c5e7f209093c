/* cuda-launch-cost accel|native empty|saxpy current|none THREADS LAUNCHES
 *
 * Launches without waiting, each thread on a queue of its own, and prints the processor time of one
 * launch in seconds. With "none" the threads have no current context, which only accel can do with.
 * It is meant for the library that does nothing; the functions named loop_* are what to count. */
#include "rig.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>

enum {
    MAX_THREADS = 16
};

typedef struct worker {
    pthread_t thread;
    accel_queue *queue;
    double seconds;
} worker;

static bool is_native, is_saxpy, has_context;
static long launch_count;
static accel_buffer *x, *y;
static uint32_t n = 1;
static float a = 2;
static pthread_barrier_t start;

static __attribute__((noinline)) void loop_through_accel(accel_queue *queue, long count)
{
    const accel_launch shape = ACCEL_LAUNCH_1D(1, 1);
    const accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(a),
                                        ACCEL_ARGUMENT_BUFFER(x), ACCEL_ARGUMENT_BUFFER(y)};
    accel_kernel *kernel = is_saxpy ? rig.saxpy : rig.empty;
    size_t argument_count = is_saxpy ? 4 : 0;
    while (count--)
        MUST(accel_queue_launch(queue, kernel, &shape, arguments, argument_count));
}

static __attribute__((noinline)) void loop_natively(CUstream stream, long count)
{
    CUdeviceptr native_x = accel_buffer_native(x);
    CUdeviceptr native_y = accel_buffer_native(y);
    void *arguments[] = {&n, &a, &native_x, &native_y};
    CUfunction kernel = is_saxpy ? rig.native_saxpy : rig.native_empty;
    while (count--)
        MUST(rig.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

static double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void *work(void *argument)
{
    worker *w = argument;
    if (has_context)
        MUST(rig.cuCtxPushCurrent_v2(rig.context));
    pthread_barrier_wait(&start);
    double before = thread_seconds();
    if (is_native)
        loop_natively(accel_queue_native(w->queue), launch_count);
    else
        loop_through_accel(w->queue, launch_count);
    w->seconds = thread_seconds() - before;
    return NULL;
}

int main(int argc, char **argv)
{
    long thread_count = argc == 6 ? strtol(argv[4], NULL, 10) : 0;
    launch_count = argc == 6 ? strtol(argv[5], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MAX_THREADS || launch_count < 1) {
        fprintf(stderr, "usage: %s accel|native empty|saxpy current|none THREADS LAUNCHES\n",
                *argv);
        return 2;
    }
    is_native = strcmp(argv[1], "native") == 0;
    is_saxpy = strcmp(argv[2], "saxpy") == 0;
    has_context = is_native || strcmp(argv[3], "current") == 0;
    open_rig("cuda", ACCEL_CONTEXT_NO_PROBE);
    MUST(accel_buffer_create(rig.device, ACCEL_MEMORY_DEVICE, sizeof a, &x));
    MUST(accel_buffer_create(rig.device, ACCEL_MEMORY_DEVICE, sizeof a, &y));

    worker workers[MAX_THREADS];
    double seconds = 0;
    MUST(pthread_barrier_init(&start, NULL, (unsigned)thread_count));
    for (worker *w = workers; w < workers + thread_count; w++) {
        MUST(accel_queue_create(rig.device, NULL, &w->queue));
        MUST(pthread_create(&w->thread, NULL, work, w));
    }
    for (worker *w = workers; w < workers + thread_count; w++) {
        MUST(pthread_join(w->thread, NULL));
        seconds += w->seconds;
        accel_queue_release(w->queue);
    }
    printf("%g\n", seconds / (double)(thread_count * launch_count));
    accel_buffer_release(x);
    accel_buffer_release(y);
    close_rig();
    return 0;
}
