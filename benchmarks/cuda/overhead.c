/* cuda-overhead [SELECTOR [TURNS]]: the same work through accel and straight to the driver API,
 * taking turns on one stream of one GPU. Prints "NAME OURS NATIVE" for each kind of work, as
 * medians in seconds. It needs no other tool, and takes some seconds. */
#include "rig.h"

#include <string.h>

enum {
    COPY_BYTES = 64 << 20,
    TIMEOUT_MS = 60000,
};

static accel_queue *queue;
static accel_buffer *buffer;
static CUstream stream;
static void *host;

static void launch_and_wait(int64_t timeout_ms)
{
    static const accel_launch single = ACCEL_LAUNCH_1D(1, 1);
    MUST(accel_queue_launch(queue, rig.empty, &single, NULL, 0));
    MUST(accel_queue_wait(queue, timeout_ms));
}

static void launch(void)
{
    launch_and_wait(ACCEL_FOREVER);
}

static void launch_with_timeout(void)
{
    launch_and_wait(TIMEOUT_MS);
}

static void launch_natively(void)
{
    MUST(rig.cuLaunchKernel(rig.native_empty, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    MUST(rig.cuStreamSynchronize(stream));
}

/* CUDA has no wait with a timeout; a program that wants one polls. */
static void launch_and_poll_natively(void)
{
    CUresult result = rig.cuLaunchKernel(rig.native_empty, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
    MUST(result);
    while ((result = rig.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY)
        continue;
    MUST(result);
}

static void upload(void)
{
    MUST(accel_queue_write(queue, buffer, 0, host, COPY_BYTES));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
}

static void upload_natively(void)
{
    MUST(rig.cuMemcpyAsync(accel_buffer_native(buffer), (uintptr_t)host, COPY_BYTES, stream));
    MUST(rig.cuStreamSynchronize(stream));
}

static void download(void)
{
    MUST(accel_queue_read(queue, host, buffer, 0, COPY_BYTES));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
}

static void download_natively(void)
{
    MUST(rig.cuMemcpyAsync((uintptr_t)host, accel_buffer_native(buffer), COPY_BYTES, stream));
    MUST(rig.cuStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    int turns = read_turns(argc, argv, 101);
    accel_buffer *pinned;
    open_rig(argc > 1 ? argv[1] : "cuda", 0);
    MUST(accel_queue_create(rig.device, NULL, &queue));
    MUST(accel_buffer_create(rig.device, ACCEL_MEMORY_DEVICE, COPY_BYTES, &buffer));
    MUST(accel_buffer_create(rig.device, ACCEL_MEMORY_HOST, COPY_BYTES, &pinned));
    host = memset(accel_buffer_host_pointer(pinned), 1, COPY_BYTES);
    stream = accel_queue_native(queue);

    MUST(rig.cuCtxPushCurrent_v2(rig.context));
    compare("launch", launch, launch_natively, turns, 100);
    compare("timeout", launch_with_timeout, launch_and_poll_natively, turns, 100);
    compare("upload", upload, upload_natively, turns, 1);
    compare("download", download, download_natively, turns, 1);
    MUST(rig.cuCtxPopCurrent_v2(&rig.context));

    accel_buffer_release(pinned);
    accel_buffer_release(buffer);
    accel_queue_release(queue);
    close_rig();
    return 0;
}
