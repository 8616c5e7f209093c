/* Living beside other users of the driver. */
#include "stories.h"

#include <pthread.h>
#include <sys/mman.h>

static const uint32_t seven = 7;

static void enter(const card *c)
{
    assert_cu(cuCtxPushCurrent, accel_device_native_context(c->device));
}

static void leave(void)
{
    assert_cu(cuCtxPopCurrent, NULL);
}

static void the_primary_context_is_shared_and_outlives_us(void)
{
    CUcontext primary;
    CUdeviceptr theirs;
    assert_int_equal(accel_device_native_device(cards[1].device), 1);
    assert_cu(cuDevicePrimaryCtxRetain, &primary, 1);
    assert_ptr_equal(accel_device_native_context(cards[1].device), primary);
    enter(&cards[1]);
    assert_cu(cuMemAlloc, &theirs, BYTES);
    accel_kernel_release(cards[1].index);
    accel_buffer_release(cards[1].buffer);
    accel_queue_release(cards[1].queue);
    accel_device_release(cards[1].device);
    cards[1] = (card){0};
    assert_ptr_equal(current_context(), primary);
    assert_cu(cuMemFree, theirs);
    leave();
    assert_cu(cuDevicePrimaryCtxRelease, 1);
}

static void another_current_context_stays(void)
{
    accel_event *event;
    accel_buffer *buffer;
    enter(&cards[1]);
    assert_ok(accel_buffer_create(cards[0].device, ACCEL_MEMORY_HOST, BYTES, &buffer));
    assert_ok(number(&cards[0], cards[0].queue, buffer));
    assert_ok(accel_queue_record(cards[0].queue, &event));
    assert_ok(accel_event_wait(event, ACCEL_FOREVER));
    assert_words(cards[0].queue, buffer, 0, 1);
    accel_event_release(event);
    accel_buffer_release(buffer);
    assert_ptr_equal(current_context(), accel_device_native_context(cards[1].device));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    assert_cu(cuThreadExchangeStreamCaptureMode, &mode);
    assert_int_equal(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    leave();
}

static void the_driver_takes_our_objects(void)
{
    const card *c = &cards[0];
    unsigned flags;
    accel_event *event;
    enter(c);
    assert_cu(cuStreamGetFlags, accel_queue_native(c->queue), &flags);
    assert_int_equal(flags, CU_STREAM_NON_BLOCKING);
    assert_ok(number(c, c->queue, c->buffer));
    assert_ok(accel_queue_record(c->queue, &event));
    assert_cu(cuStreamWaitEvent, NULL, accel_event_native(event), 0);
    assert_cu(cuMemsetD32Async, accel_buffer_native(c->buffer), seven, WORDS, NULL);
    assert_cu(cuStreamSynchronize, NULL);
    assert_words(c->queue, c->buffer, seven, 0);
    accel_event_release(event);
    leave();
}

static void we_take_the_drivers_objects(void)
{
    const card *c = &cards[0];
    CUstream stream;
    CUevent event;
    CUdeviceptr memory;
    accel_queue *queue;
    accel_event *mark;
    accel_buffer *buffer;
    int64_t ns;
    enter(c);
    assert_cu(cuStreamCreate, &stream, 0);
    assert_cu(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    assert_cu(cuMemAlloc, &memory, (size_t)2 * BYTES);

    accel_device *other = cards[1].device;
    const accel_status refused = ACCEL_ERROR_INVALID_ARGUMENT;
    assert_fails(accel_queue_wrap(other, stream, NULL, &queue), refused, "another device");
    assert_fails(accel_buffer_wrap(other, memory, BYTES, &buffer), refused, "memory of cuda:0");
    assert_fails(accel_buffer_wrap(c->device, (uintptr_t)&ns, 1, &buffer), refused, "not device");
    assert_fails(accel_buffer_wrap(c->device, memory + BYTES, BYTES + 1, &buffer), refused,
                 "ends after 256 of the 257 bytes");

    assert_ok(accel_queue_wrap(c->device, stream, NULL, &queue));
    assert_ok(accel_buffer_wrap(c->device, memory + BYTES, BYTES, &buffer));
    assert_ok(accel_event_wrap(c->device, event, &mark));
    assert_ok(number(c, queue, buffer));
    assert_cu(cuEventRecord, event, stream);
    assert_ok(accel_queue_after(c->queue, mark));
    assert_words(c->queue, buffer, 0, 1);
    assert_ok(accel_event_wait(mark, PATIENCE_MS));
    assert_fails(accel_event_elapsed(mark, mark, &ns), refused, "made without timing");
    accel_event_release(mark);
    accel_buffer_release(buffer);
    accel_queue_release(queue);
    assert_cu(cuEventDestroy, event);
    assert_cu(cuMemFree, memory);
    assert_cu(cuStreamDestroy, stream);
    leave();

    assert_ok(accel_queue_wrap(c->device, NULL, NULL, &queue));
    assert_ok(number(c, queue, c->buffer));
    assert_words(queue, c->buffer, 0, 1);
    accel_queue_release(queue);
}

static void a_context_of_the_callers_is_wrapped(void)
{
    CUcontext context;
    card wrapped = {0};
    CUresult (*create)(CUcontext *, unsigned, CUdevice) =
        __extension__(__typeof__(create)) find_symbol("cuCtxCreate_v2");
    assert_int_equal(create(&context, 0, 1), CUDA_SUCCESS);
    leave();
    assert_fails(accel_device_wrap(cards[0].device, context, &wrapped.device),
                 ACCEL_ERROR_INVALID_ARGUMENT, "the context is for cuda:1");
    assert_ok(accel_device_wrap(cards[1].device, context, &wrapped.device));
    assert_ptr_equal(accel_device_native_context(wrapped.device), context);
    assert_ok(accel_queue_create(wrapped.device, NULL, &wrapped.queue));
    assert_ok(accel_buffer_create(wrapped.device, ACCEL_MEMORY_DEVICE, BYTES, &wrapped.buffer));
    wrapped.index = test_kernel(wrapped.device, "accel_test_index");
    assert_ok(number(&wrapped, wrapped.queue, wrapped.buffer));
    assert_words(wrapped.queue, wrapped.buffer, 0, 1);
    accel_kernel_release(wrapped.index);
    accel_buffer_release(wrapped.buffer);
    accel_queue_release(wrapped.queue);
    accel_device_release(wrapped.device);
    assert_cu(cuCtxDestroy, context);
}

/* All that CUDA would hold against a capture if the thread's mode were not relaxed. */
static void *work_elsewhere(void *unused)
{
    const card *c = &cards[1];
    accel_buffer *buffer;
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, BYTES, &buffer));
    assert_ok(number(c, c->queue, buffer));
    assert_words(c->queue, buffer, 0, 1);
    accel_buffer_release(buffer);
    return unused;
}

static void capture(accel_queue *queue)
{
    const card *c = &cards[0];
    CUstream stream = accel_queue_native(queue);
    CUgraph graph;
    CUgraphExec runnable;
    accel_buffer *copy;
    accel_buffer *spare;
    accel_event *event;
    pthread_t thread;
    size_t nodes;
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, BYTES, &copy));
    assert_ok(accel_queue_fill(queue, copy, 0, BYTES, &seven, sizeof seven));
    enter(c);
    assert_cu(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);

    assert_ok(accel_queue_fill(queue, c->buffer, 0, BYTES, &seven, sizeof seven));
    assert_ok(number(c, queue, c->buffer));
    assert_ok(accel_queue_copy(queue, copy, 0, c->buffer, 0, BYTES));
    assert_ok(accel_queue_record(queue, &event));
    assert_fails(accel_event_wait(event, 0), ACCEL_ERROR_INVALID_ARGUMENT, "capture");
    assert_fails(accel_queue_wait(queue, 0), ACCEL_ERROR_INVALID_ARGUMENT, "captured");
    assert_fails(accel_queue_wait(queue, ACCEL_FOREVER), ACCEL_ERROR_INVALID_ARGUMENT, "captured");
    accel_event_release(event);
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, BYTES, &spare));
    accel_buffer_release(spare);
    work_elsewhere(NULL);
    assert_int_equal(pthread_create(&thread, NULL, work_elsewhere, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);

    assert_cu(cuStreamEndCapture, stream, &graph);
    assert_cu(cuGraphGetNodes, graph, NULL, &nodes);
    assert_int_equal(nodes, 3);
    assert_words(queue, copy, seven, 0);
    assert_cu(cuGraphInstantiateWithFlags, &runnable, graph, 0);
    assert_cu(cuGraphLaunch, runnable, stream);
    assert_words(queue, copy, 0, 1);
    accel_buffer_release(copy);
    leave();
}

static void a_wrapped_stream_is_captured(void)
{
    CUstream stream;
    accel_queue *queue;
    enter(&cards[0]);
    assert_cu(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    assert_ok(accel_queue_wrap(cards[0].device, stream, NULL, &queue));
    capture(queue);
    accel_queue_release(queue);
    assert_cu(cuStreamDestroy, stream);
    leave();
}

static void our_own_stream_is_captured(void)
{
    capture(cards[0].queue);
}

static void weights_are_pinned_for_both_cards(void)
{
    uint32_t *weights =
        mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    accel_buffer *pinned[2];
    for (uint32_t i = 0; i < WORDS; i++)
        weights[i] = 3 * i;
    assert_int_equal(mprotect(weights, BYTES, PROT_READ), 0);
    assert_fails(accel_buffer_pin(cards[0].device, weights, BYTES, 0, &pinned[0]),
                 ACCEL_ERROR_INVALID_ARGUMENT, "pass ACCEL_PIN_READ_ONLY");
    for (int i = 0; i < 2; i++)
        assert_ok(
            accel_buffer_pin(cards[i].device, weights, BYTES, ACCEL_PIN_READ_ONLY, &pinned[i]));
    for (int i = 0; i < 2; i++) {
        assert_ok(accel_queue_copy(cards[i].queue, cards[i].buffer, 0, pinned[i], 0, BYTES));
        assert_words(cards[i].queue, cards[i].buffer, 0, 3);
        accel_buffer_release(pinned[i]);
    }
}

static void memory_that_another_has_registered_is_left_to_it(void)
{
    static uint32_t words[WORDS];
    const card *c = &cards[0];
    accel_buffer *pinned;
    enter(c);
    assert_cu(cuMemHostRegister, words, BYTES, 0);
    assert_ok(accel_buffer_pin(c->device, words, BYTES, 0, &pinned));
    assert_fails(number(c, c->queue, pinned), ACCEL_ERROR_INVALID_ARGUMENT, "cannot reach");
    assert_ok(accel_queue_fill(c->queue, pinned, 0, BYTES, &seven, sizeof seven));
    assert_words(c->queue, pinned, seven, 0);
    accel_buffer_release(pinned);
    assert_cu(cuMemHostUnregister, words);
    leave();
}

static void an_array_that_is_pinned_in_parts_is_copied_whole(void)
{
    static uint32_t words[WORDS];
    const card *c = &cards[0];
    accel_buffer *parts[2];
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = 3 * i;
    for (int i = 0; i < 2; i++)
        assert_ok(accel_buffer_pin(c->device, words + i * WORDS / 4, BYTES / 4, 0, &parts[i]));
    assert_ok(accel_queue_write(c->queue, c->buffer, 0, words, BYTES));
    assert_words(c->queue, c->buffer, 0, 3);
    assert_ok(number(c, c->queue, c->buffer));
    assert_ok(accel_queue_read(c->queue, words, c->buffer, 0, BYTES));
    assert_ok(accel_queue_wait(c->queue, PATIENCE_MS));
    for (uint32_t i = 0; i < WORDS; i++)
        assert_int_equal(words[i], i);
    for (int i = 0; i < 2; i++)
        accel_buffer_release(parts[i]);
}

static void a_copy_goes_from_card_to_card(void)
{
    accel_event *event;
    assert_ok(number(&cards[0], cards[0].queue, cards[0].buffer));
    assert_ok(accel_queue_record(cards[0].queue, &event));
    assert_ok(accel_queue_after(cards[1].queue, event));
    assert_ok(accel_queue_copy(cards[1].queue, cards[1].buffer, 0, cards[0].buffer, 0, BYTES));
    assert_words(cards[1].queue, cards[1].buffer, 0, 1);
    accel_event_release(event);
}

static void a_launch_takes_all_shared_memory(void)
{
    const card *c = &cards[0];
    accel_kernel *reverse = test_kernel(c->device, "accel_test_reverse");
    uint32_t words = WORDS;
    accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(c->buffer), ACCEL_ARGUMENT_VALUE(words)};
    accel_launch launch = ACCEL_LAUNCH_1D(1, 32);
    launch.shared_bytes = 163 * 1024;
    assert_ok(number(c, c->queue, c->buffer));
    assert_ok(accel_queue_launch(c->queue, reverse, &launch, arguments, 2));
    launch.shared_bytes++;
    assert_fails(accel_queue_launch(c->queue, reverse, &launch, arguments, 2),
                 ACCEL_ERROR_INVALID_ARGUMENT, "the limit is 166912");
    assert_words(c->queue, c->buffer, WORDS - 1, UINT32_MAX);
    accel_kernel_release(reverse);
}

/* The simulator's clock gives this fill 1 ms, and each step 1 us. */
static void elapsed_time_is_in_nanoseconds(void)
{
    accel_queue_options options = ACCEL_QUEUE_OPTIONS_INIT;
    options.flags = ACCEL_QUEUE_TIMING;
    accel_queue *queue;
    accel_buffer *buffer;
    accel_event *marks[2];
    int64_t ns;
    assert_ok(accel_queue_create(cards[0].device, &options, &queue));
    assert_ok(accel_buffer_create(cards[0].device, ACCEL_MEMORY_DEVICE, 16000000, &buffer));
    assert_ok(accel_queue_record(queue, &marks[0]));
    assert_ok(accel_queue_fill(queue, buffer, 0, 16000000, "time", 4));
    assert_ok(accel_queue_record(queue, &marks[1]));
    assert_ok(accel_event_wait(marks[1], PATIENCE_MS));
    assert_ok(accel_event_elapsed(marks[0], marks[1], &ns));
    assert_in_range(ns, 1001999, 1002001);
    accel_event_release(marks[0]);
    accel_event_release(marks[1]);
    accel_buffer_release(buffer);
    accel_queue_release(queue);
}

const story interop_stories[] = {
    STORY(elapsed_time_is_in_nanoseconds),
    STORY(the_primary_context_is_shared_and_outlives_us),
    STORY(another_current_context_stays),
    STORY(the_driver_takes_our_objects),
    STORY(we_take_the_drivers_objects),
    STORY(a_context_of_the_callers_is_wrapped),
    STORY(a_wrapped_stream_is_captured),
    STORY(our_own_stream_is_captured),
    STORY(weights_are_pinned_for_both_cards),
    STORY(memory_that_another_has_registered_is_left_to_it),
    STORY(an_array_that_is_pinned_in_parts_is_copied_whole),
    STORY(a_copy_goes_from_card_to_card),
    STORY(a_launch_takes_all_shared_memory),
    {0},
};
