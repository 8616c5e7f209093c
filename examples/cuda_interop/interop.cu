/* Shares a stream and memory between accel and CUDA runtime code, each way. Both use the device's
 * primary context, so nothing is copied and nothing waits until the end.
 *
 * Usage: cuda_interop [SELECTOR] */
#include <accel/accel.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

static void check(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "cuda_interop: %s\n", accel_last_error());
        exit(1);
    }
}

static void check_cuda(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "cuda_interop: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

__global__ void add_position(const float *in, float *out)
{
    out[threadIdx.x] = in[threadIdx.x] + threadIdx.x;
}

int main(int argc, char **argv)
{
    enum {
        COUNT = 256
    };
    float results[COUNT];
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    accel_context *context;
    accel_device *device;
    options.backends = "cuda";
    check(accel_context_create(&options, &context));
    check(accel_acquire(context, argc > 1 ? argv[1] : "cuda", NULL, &device));

    /* accel never changes the thread's current device, so tell the runtime which one it chose. */
    check_cuda(cudaSetDevice((int)accel_device_native_device(device)));

    /* The runtime's stream and memory, wrapped for accel. */
    cudaStream_t stream;
    float *theirs;
    accel_queue *queue;
    accel_buffer *wrapped;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check_cuda(cudaMalloc(&theirs, sizeof results));
    check(accel_queue_wrap(device, stream, NULL, &queue));
    check(accel_buffer_wrap(device, (uintptr_t)theirs, sizeof results, &wrapped));

    /* accel's memory, unwrapped for the runtime. */
    accel_buffer *ours;
    check(accel_buffer_create(device, ACCEL_MEMORY_DEVICE, sizeof results, &ours));
    const float *in = (const float *)accel_buffer_native(ours);

    /* The stream keeps the three in order. */
    const float start = 1000;
    check(accel_queue_fill(queue, ours, 0, sizeof results, &start, sizeof start));
    add_position<<<1, COUNT, 0, stream>>>(in, theirs);
    check_cuda(cudaGetLastError());
    check(accel_queue_read(queue, results, wrapped, 0, sizeof results));
    check(accel_queue_wait(queue, 10000));

    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += results[i] == start + i;
    printf("%s: %d of %d values are right\n", accel_device_get_info(device)->name, right, COUNT);

    /* What was wrapped is still the runtime's to free. */
    accel_buffer_release(ours);
    accel_buffer_release(wrapped);
    accel_queue_release(queue);
    check_cuda(cudaFree(theirs));
    check_cuda(cudaStreamDestroy(stream));
    accel_device_release(device);
    accel_context_release(context);
    return right != COUNT;
}
