/* GPUs that stand still. A call that waits for one never returns, and the test times out. */
#include "user.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES = 1 << 20,  /* enough for a copy engine */
    SMALL_BYTES = 64, /* which a kernel copies */
    RELEASES = 20000, /* more than HIP's ring has room for */
    KINDS = 4,        /* DEVICE, HOST, SHARED and pinned */
};

void set_flag(const char *name, bool is_set)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("SIM_DIR"), name);
    FILE *file = is_set ? fopen(path, "w") : NULL;
    CHECK(is_set ? file && fclose(file) == 0 : remove(path) == 0);
}

void hang_then_lose(void)
{
    gpu gpus[] = {open_gpu("hip:0"), open_gpu("hip:1")};
    accel_buffer *buffers[] = {new_buffer(gpus[0], 4), new_buffer(gpus[1], 4)};
    set_flag("stall-0", true);
    OK(accel_queue_fill(gpus[0].queue, buffers[0], 0, 4, "", 1));
    for (int i = 0; i < 10; i++)
        FAILS(accel_queue_wait(gpus[0].queue, 2), TIMEOUT, "hip:0");
    set_flag("lose-0", true);
    FAILS(accel_queue_wait(gpus[0].queue, ACCEL_FOREVER), DEVICE_LOST, "hipErrorLaunchFailure");
    FAILS(accel_queue_fill(gpus[0].queue, buffers[0], 0, 4, "", 1), DEVICE_LOST, "earlier");
    OK(accel_queue_fill(gpus[1].queue, buffers[1], 0, 4, "", 1));
    OK(accel_queue_wait(gpus[1].queue, ACCEL_FOREVER));
    for (int i = 0; i < 2; i++) {
        accel_buffer_release(buffers[i]);
        close_gpu(gpus[i]);
    }
}

static accel_buffer *new_of_kind(gpu g, int kind, char *own)
{
    accel_buffer *buffer;
    OK(kind <= ACCEL_MEMORY_SHARED ? accel_buffer_create(g.device, kind, BYTES, &buffer)
                                   : accel_buffer_pin(g.device, own, BYTES, 0, &buffer));
    return buffer;
}

static bool repeats(const char *start, size_t bytes, uint32_t word)
{
    return memcmp(start, &word, sizeof word) == 0 &&
           memcmp(start, start + sizeof word, bytes - sizeof word) == 0;
}

/* Each pair of kinds passes a word of its own along, so work out of order gives a wrong one. */
void queue_while_stalled(void)
{
    static char own[2][BYTES];
    gpu g = open_gpu("hip:0");
    accel_buffer *from[KINDS];
    accel_buffer *to[KINDS];
    for (int kind = 0; kind < KINDS; kind++) {
        from[kind] = new_of_kind(g, kind, own[0]);
        to[kind] = new_of_kind(g, kind, own[1]);
    }
    accel_buffer *results;
    OK(accel_buffer_create(g.device, ACCEL_MEMORY_HOST, (size_t)KINDS * KINDS * BYTES, &results));
    char *result = accel_buffer_host_pointer(results);
    /* HIP sets up each copy engine at its first use, and needs the GPU for that. */
    OK(accel_queue_copy(g.queue, to[0], 0, from[1], 0, BYTES));
    OK(accel_queue_copy(g.queue, to[1], 0, from[0], 0, BYTES));
    OK(accel_queue_wait(g.queue, ACCEL_FOREVER));

    set_flag("stall-0", true);
    for (uint32_t pair = 0; pair < KINDS * KINDS; pair++) {
        accel_buffer *source = from[pair / KINDS];
        accel_buffer *target = to[pair % KINDS];
        OK(accel_queue_fill(g.queue, source, 0, BYTES, &pair, sizeof pair));
        OK(accel_queue_copy(g.queue, target, 0, source, 0, SMALL_BYTES));
        OK(accel_queue_copy(g.queue, target, SMALL_BYTES, source, 0, BYTES - SMALL_BYTES));
        OK(accel_queue_read(g.queue, result + (size_t)pair * BYTES, target, 0, BYTES));
        OK(accel_queue_write(g.queue, target, 0, result, BYTES));
    }
    FAILS(accel_queue_wait(g.queue, 20), TIMEOUT, "hip:0");
    for (int i = 0; i < RELEASES; i++) {
        accel_buffer *wrapped;
        OK(accel_buffer_wrap(g.device, accel_buffer_native(to[0]), BYTES, &wrapped));
        accel_buffer_release(wrapped);
    }
    set_flag("stall-0", false);
    OK(accel_queue_wait(g.queue, ACCEL_FOREVER));
    for (uint32_t pair = 0; pair < KINDS * KINDS; pair++)
        CHECK(repeats(result + (size_t)pair * BYTES, BYTES, pair));
    for (int kind = 0; kind < KINDS; kind++) {
        accel_buffer_release(from[kind]);
        accel_buffer_release(to[kind]);
    }
    accel_buffer_release(results);
    close_gpu(g);
}

/* hipFree waits for every stream, and accel does not know of this one. */
void release_beside_a_stalled_stream(void)
{
    gpu g = open_gpu("hip:0");
    accel_buffer *buffers[] = {new_buffer(g, BYTES), new_buffer(g, BYTES)};
    void *memory;
    hipStream_t stream;
    HIP(hipMalloc, &memory, BYTES);
    HIP(hipStreamCreateWithFlags, &stream, hipStreamNonBlocking);
    set_flag("stall-0", true);
    HIP(hipMemsetD8Async, memory, 0, BYTES, stream);
    uintptr_t address = accel_buffer_native(buffers[1]);
    accel_buffer_release(buffers[0]);
    accel_buffer_release(buffers[1]);
    int version;
    HIP(hipRuntimeGetVersion, &version);
    if (version >= 60000000) /* HIP 5.2 keeps its streams locked while hipFree waits */
        OK(accel_queue_wait(g.queue, 20));
    set_flag("stall-0", false);
    close_gpu(g);
    hipDeviceptr_t base;
    size_t bytes;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): HIP's device addresses are pointers */
    CHECK(HIP_RESULT(hipMemGetAddressRange, &base, &bytes, (void *)address) != hipSuccess);
    HIP(hipStreamDestroy, stream);
    HIP(hipFree, memory);
}
