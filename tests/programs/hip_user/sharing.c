/* Living in one process with code that calls HIP itself. */
#include "user.h"

#include <string.h>
#include <sys/mman.h>

enum {
    COUNT = 64,
    BYTES = COUNT * sizeof(float),
    PAGE = 4096,
};

/* y += 2 * y */
static accel_status launch_triple(accel_queue *queue, accel_kernel *saxpy, accel_buffer *y)
{
    uint32_t count = COUNT;
    float factor = 2;
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(count), ACCEL_ARGUMENT_VALUE(factor),
                                  ACCEL_ARGUMENT_BUFFER(y), ACCEL_ARGUMENT_BUFFER(y)};
    return accel_queue_launch(queue, saxpy, &(accel_launch)ACCEL_LAUNCH_1D(1, COUNT), arguments, 4);
}

static void triple(accel_queue *queue, accel_kernel *saxpy, accel_buffer *y)
{
    OK(launch_triple(queue, saxpy, y));
}

static void check_untouched(void)
{
    int current = -1;
    HIP(hipPeekAtLastError, );
    HIP(hipGetDevice, &current);
    CHECK(current == 0);
}

void keep_manners(void)
{
    gpu g = open_gpu("hip:1");
    check_untouched();
    accel_kernel *saxpy = test_kernel(g, "accel_test_saxpy");
    accel_buffer *y = new_buffer(g, BYTES);
    accel_buffer *all;
    size_t most = (size_t)accel_device_capabilities(g.device)->max_allocation_bytes;
    FAILS(accel_buffer_create(g.device, ACCEL_MEMORY_DEVICE, most, &all), OUT_OF_MEMORY,
          "hipMalloc");
    check_untouched();
    set_flag("stall-1", true);
    triple(g.queue, saxpy, y);
    FAILS(accel_queue_wait(g.queue, 0), TIMEOUT, "hip:1");
    set_flag("stall-1", false);
    check_untouched();
    OK(accel_queue_wait(g.queue, ACCEL_FOREVER));
    accel_buffer_release(y);
    accel_kernel_release(saxpy);
    close_gpu(g);
    check_untouched();
}

static void refuse_strangers(gpu g, gpu other, char *memory, hipStream_t stream)
{
    accel_buffer *buffer;
    accel_queue *queue;
    accel_device *device;
    FAILS(accel_buffer_wrap(other.device, (uintptr_t)memory, BYTES, &buffer), INVALID_ARGUMENT,
          "device 1");
    FAILS(accel_queue_wrap(other.device, stream, NULL, &queue), INVALID_ARGUMENT, "device 1");
    FAILS(accel_queue_wrap(g.device, &queue, NULL, &queue), INVALID_ARGUMENT, "does not know");
    void *native = accel_device_native_context(g.device);
    FAILS(accel_device_wrap(other.device, native, &device), INVALID_ARGUMENT, "context");
    OK(accel_device_wrap(g.device, native, &device));
    accel_device_release(device);
}

/* The data passes from HIP's stream to accel's queue and back, ordered only by events. */
void share_objects(void)
{
    gpu g = open_gpu("hip:1");
    gpu other = open_gpu("hip:0");
    accel_kernel *saxpy = test_kernel(g, "accel_test_saxpy");
    float values[COUNT] = {[COUNT - 1] = 5};
    void *memory;
    hipStream_t stream;
    hipEvent_t written;
    HIP(hipSetDevice, (int)accel_device_native_device(g.device));
    HIP(hipMalloc, &memory, BYTES);
    HIP(hipStreamCreateWithFlags, &stream, hipStreamNonBlocking);
    HIP(hipEventCreateWithFlags, &written, hipEventDisableTiming);
    HIP(hipMemcpyAsync, memory, values, BYTES, hipMemcpyHostToDevice, stream);
    HIP(hipEventRecord, written, stream);
    refuse_strangers(g, other, memory, stream);

    accel_buffer *y;
    accel_event *before;
    accel_event *after;
    OK(accel_buffer_wrap(g.device, (uintptr_t)memory, BYTES, &y));
    OK(accel_event_wrap(g.device, written, &before));
    OK(accel_queue_after(g.queue, before));
    triple(g.queue, saxpy, y);
    OK(accel_queue_record(g.queue, &after));
    HIP(hipStreamWaitEvent, stream, accel_event_native(after), 0);
    HIP(hipMemcpyAsync, values, memory, BYTES, hipMemcpyDeviceToHost, stream);
    HIP(hipStreamSynchronize, stream);
    CHECK(values[COUNT - 1] == 15);
    HIP(hipStreamSynchronize, accel_queue_native(g.queue));

    accel_event_release(before);
    accel_event_release(after);
    accel_buffer_release(y);
    accel_kernel_release(saxpy);
    close_gpu(g);
    close_gpu(other);
    HIP(hipEventDestroy, written);
    HIP(hipStreamDestroy, stream);
    HIP(hipFree, memory);
}

void capture_graph(void)
{
    gpu g = open_gpu("hip:0");
    accel_kernel *saxpy = test_kernel(g, "accel_test_saxpy");
    accel_buffer *y = new_buffer(g, 2 * (size_t)BYTES);
    hipStream_t stream;
    hipGraph_t graph;
    accel_buffer *on_host;
    OK(accel_buffer_create(g.device, ACCEL_MEMORY_HOST, 2 * (size_t)BYTES, &on_host));
    size_t nodes = 0;
    accel_queue *queue;
    HIP(hipStreamCreateWithFlags, &stream, hipStreamNonBlocking);
    HIP(hipStreamBeginCapture, stream, hipStreamCaptureModeGlobal);
    OK(accel_queue_wrap(g.device, stream, NULL, &queue));
    OK(accel_queue_fill(queue, y, 0, BYTES, "", 1));
    int version;
    HIP(hipRuntimeGetVersion, &version);
    bool captures_launches = version >= 50400000;
    if (captures_launches)
        triple(queue, saxpy, y);
    else
        FAILS(launch_triple(queue, saxpy, y), UNSUPPORTED, "leave it out of the graph");
    OK(accel_queue_copy(queue, y, BYTES, y, 0, BYTES));
    OK(accel_queue_fill(queue, on_host, 0, BYTES, "", 1));
    OK(accel_queue_copy(queue, on_host, BYTES, on_host, 0, BYTES));
    accel_queue_release(queue);
    HIP(hipStreamEndCapture, stream, &graph);
    HIP(hipGraphGetNodes, graph, NULL, &nodes);
    CHECK(nodes == 4U + captures_launches);
    HIP(hipStreamDestroy, stream);
    accel_buffer_release(on_host);
    accel_buffer_release(y);
    accel_kernel_release(saxpy);
    close_gpu(g);
}

void tell_memory_apart(void)
{
    static char ordinary[2 * PAGE];
    gpu g = {0};
    accel_buffer *buffers[5];
    accel_buffer *none;
    OK(accel_acquire(context, "hip:0", NULL, &g.device));
    buffers[0] = new_buffer(g, PAGE);
    uintptr_t inside = accel_buffer_native(buffers[0]) + 8;
    OK(accel_buffer_wrap(g.device, inside, PAGE - 8, &buffers[1]));
    FAILS(accel_buffer_wrap(g.device, inside, PAGE, &none), INVALID_ARGUMENT, "4088 bytes");
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the mistake that is being made */
    FAILS(accel_buffer_pin(g.device, (void *)inside, 1, 0, &none), INVALID_ARGUMENT,
          "device's memory");
    FAILS(accel_buffer_wrap(g.device, (uintptr_t)ordinary, 1, &none), INVALID_ARGUMENT,
          "not device memory");
    OK(accel_buffer_create(g.device, ACCEL_MEMORY_HOST, PAGE, &buffers[2]));
    FAILS(accel_buffer_wrap(g.device, accel_buffer_native(buffers[2]), 1, &none), INVALID_ARGUMENT,
          "not device memory");
    OK(accel_buffer_pin(g.device, ordinary, sizeof ordinary, 0, &buffers[3]));
    OK(accel_buffer_pin(g.device, ordinary + 8, 8, 0, &buffers[4]));
    CHECK(accel_buffer_native(buffers[4]) == accel_buffer_native(buffers[3]) + 8);
    for (int i = 4; i >= 0; i--)
        accel_buffer_release(buffers[i]);
    close_gpu(g);
}

/* The second pin outlives the first, and its device. */
void pin_twice(void)
{
    static float values[3 * COUNT] = {[COUNT] = 1};
    gpu first = open_gpu("hip:0");
    gpu second = open_gpu("hip:1");
    accel_kernel *saxpy = test_kernel(second, "accel_test_saxpy");
    accel_buffer *whole;
    accel_buffer *part;
    OK(accel_buffer_pin(first.device, values, 2 * (size_t)BYTES, 0, &whole));
    FAILS(accel_buffer_pin(second.device, values, sizeof values, 0, &part), INVALID_ARGUMENT,
          "only part");
    OK(accel_buffer_pin(second.device, values + COUNT, BYTES, 0, &part));
    accel_buffer_release(whole);
    close_gpu(first);
    triple(second.queue, saxpy, part);
    accel_buffer_release(part);
    CHECK(values[COUNT] == 3);

    HIP(hipHostRegister, values, sizeof values, hipHostRegisterDefault);
    OK(accel_buffer_pin(second.device, values + COUNT, BYTES, 0, &part));
    triple(second.queue, saxpy, part);
    accel_buffer_release(part);
    HIP(hipHostUnregister, values);
    CHECK(values[COUNT] == 9);
    accel_kernel_release(saxpy);
    close_gpu(second);
}

void pin_read_only(void)
{
    char *weights = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(weights, 'w', PAGE);
    CHECK(mprotect(weights, PAGE, PROT_READ) == 0);
    gpu g = open_gpu("hip:0");
    accel_buffer *pinned;
    accel_buffer *copy = new_buffer(g, PAGE);
    char back[PAGE];
    OK(accel_buffer_pin(g.device, weights, PAGE, ACCEL_PIN_READ_ONLY, &pinned));
    OK(accel_queue_copy(g.queue, copy, 0, pinned, 0, PAGE));
    OK(accel_queue_read(g.queue, back, copy, 0, PAGE));
    OK(accel_queue_wait(g.queue, ACCEL_FOREVER));
    CHECK(memcmp(back, weights, PAGE) == 0);
    accel_buffer_release(pinned);
    accel_buffer_release(copy);
    close_gpu(g);
}

/* The range starts in a pin of accel's, and runs on through one of the caller's and plain memory.
 */
void copy_partly_pinned(void)
{
    static _Alignas(PAGE) char host[16 * PAGE];
    static char wanted[sizeof host];
    for (size_t i = 0; i < sizeof host; i++)
        wanted[i] = host[i] = (char)(i % 251);
    gpu g = open_gpu("hip:0");
    accel_buffer *on_gpu = new_buffer(g, sizeof host);
    accel_buffer *pinned;
    OK(accel_buffer_pin(g.device, host, 3 * (size_t)PAGE, 0, &pinned));
    HIP(hipHostRegister, host + 3 * (size_t)PAGE, 2 * PAGE + 5, hipHostRegisterDefault);
    OK(accel_queue_write(g.queue, on_gpu, 0, host, sizeof host));
    OK(accel_queue_wait(g.queue, ACCEL_FOREVER));
    memset(host, 0, sizeof host);
    OK(accel_queue_read(g.queue, host, on_gpu, 0, sizeof host));
    HIP(hipPeekAtLastError, );
    OK(accel_queue_wait(g.queue, ACCEL_FOREVER));
    CHECK(memcmp(host, wanted, sizeof host) == 0);
    HIP(hipHostUnregister, host + 3 * (size_t)PAGE);
    accel_buffer_release(pinned);
    accel_buffer_release(on_gpu);
    close_gpu(g);
}
